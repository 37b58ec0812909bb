"""Electrons and positrons to a Z and a Higgs boson. The Z decays to neutrinos."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from tagscan.cost import Cost
from tagscan.data.samples import MIXED, ShardId
from tagscan.fields import Integer, KeyFault, Number, Positive
from tagscan.sources.leptons import LeptonSource

if TYPE_CHECKING:
    from tagscan.generate.batch import Batch

_DAUGHTERS = {"b": 5, "c": 4, "s": 3, "g": 21, "tau": 15}
_IN_EQUAL_SHARES = {"ud": (1, 2), "light": (1, 2, 3)}
_Z_MASS = 91.2
# Pythia takes long to decay two taus with their spins correlated.
_SECONDS, _TAU_SECONDS = 2.7e-4, 1.2e-3


class ZH(LeptonSource):
    """Each shard has one decay of the Higgs boson, which is boosted into the production events.

    `ud` is up and down quarks in equal shares, and `light` those and strange ones.
    """

    version = 2
    flavours = ("b", "c", "s", "ud", "g", "tau", "light")
    reserved = ("23:on", "23:off", "25:on", "25:off", "25:addchannel", "25:m0")

    kind: str = "zh"
    energy: Annotated[Number, Field(ge=30, le=30_000)] = 240
    candidates_per_event: Annotated[Positive, Field(le=20)] = 1.9
    higgs_mass: Annotated[Number, Field(ge=20, le=160)] = 125
    decays_per_event: Annotated[Integer, Field(ge=1, le=100)] = 20

    @model_validator(mode="after")
    def _above_threshold(self) -> Self:
        if self.energy < (threshold := self.higgs_mass + _Z_MASS):
            raise KeyFault(
                "energy", f"ZH needs {threshold:g} GeV. At the Z, use `kind: annihilation`."
            )
        return self

    @property
    def process_label(self) -> str:
        return "ZH, Z → νν"

    def completed(self) -> Self:
        source = super().completed()
        if source.pythia:
            from tagscan.generate.checks import setting_in

            for limit in ("ParticleDecays:limitRadius", "ParticleDecays:limitCylinder"):
                if setting_in(source.pythia, limit):
                    cause = "would act in the Higgs boson's rest frame. Give a card of the process."
                    raise KeyFault("pythia", f"{limit} {cause}")
        return source

    def shard(self, role: str, flavour: str, index: int) -> ShardId:
        if flavour == MIXED:
            raise KeyFault("flavours", f"ZH events have the classes {', '.join(self.flavours)}")
        shard = super().shard(role, flavour, index)
        return shard.model_copy(update={"digit": self.flavours.index(flavour)})

    def cost(self, shard: ShardId) -> Cost:
        size, is_tau = self.size(shard), shard.flavour == "tau"
        each = _TAU_SECONDS if is_tau else _SECONDS * self._slowdown
        return Cost(0.8 + each * size, 300, disk=(1.3e-4 if is_tau else 9e-4) * size)

    def process(self, flavour: str) -> list[str]:
        """Production and decay in one piece, as another program would make these events."""
        return [*self._production, *_decay(flavour)]

    @property
    def _production(self) -> list[str]:
        from tagscan.generate.factorised import higgs_lines

        neutrinos = ["23:onMode = off", "23:onIfAny = 12 14 16"]
        return ["HiggsSM:ffbar2HZ = on", *higgs_lines(self.higgs_mass), *neutrinos]

    def _batches(self, shard: ShardId, seed: int) -> Iterator["Batch"]:
        from tagscan.generate import factorised, pythia
        from tagscan.generate.record import next_events

        # Checking each event takes a tenth of Pythia's time, and only a user's settings need it.
        given = [factorised.NO_LINK_CHECK if self.lines else "Check:event = off", *self.lines]
        undecayed = [*given, *self.beam_lines, *self._production, "25:mayDecay = off"]
        given = [line for line in given if not line.lower().startswith("beams:")]
        at_rest = [*factorised.at_rest_lines(self.higgs_mass, given), *_decay(shard.flavour)]
        producer = pythia.start(undecayed, seed, self.kind, "production", shard.name)
        decayer = pythia.start(at_rest, seed, self.kind, "decay", shard.name)
        for count in self._batch_sizes():
            production_of = np.arange(count) // self.decays_per_event
            produced = next_events(producer, int(production_of[-1]) + 1)
            factorised.require_each(produced.higgs, 1, produced)
            factorised.require_each((decayed := next_events(decayer, count)).quarks, 2, decayed)
            yield factorised.joined(produced, decayed, production_of)


def _decay(flavour: str) -> list[str]:
    """The channels that are off must stay: the boson at rest is made by one of them."""
    if pdg := _DAUGHTERS.get(flavour):
        return ["25:onMode = off", f"25:onIfMatch = {pdg} {pdg}"]
    added = (f"25:addChannel = 1 0.1 100 {pdg} -{pdg}" for pdg in _IN_EQUAL_SHARES[flavour])
    return ["25:onMode = off", *added]
