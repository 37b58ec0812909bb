"""Any process in lepton collisions, from a Pythia card that names its own beams."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field

from tagscan.arrays import Table
from tagscan.fields import Integer, KeyFault, Several
from tagscan.generate.cards import name_and_value
from tagscan.generate.processes import process_words
from tagscan.sources.base import Beams
from tagscan.sources.leptons import LeptonSource

if TYPE_CHECKING:
    from tagscan.generate.record import Record

_BEAMS = ("beams:ida", "beams:idb", "beams:ecm")
_SPOT = tuple(
    f"beams:{start}"
    for start in (
        "allowvertexspread",
        "sigmavertex",
        "sigmatime",
        "offset",
        "maxdevvertex",
        "maxdevtime",
    )
)


class LeptonCard(LeptonSource):
    """Its shards are mixed, and each event records the decay of its Higgs boson, if it has one."""

    kind: str = "lepton_card"
    card: Annotated[Several[str], Field(min_length=1)]
    beams: tuple[Integer, Integer] = (11, -11)

    @property
    def collisions(self) -> Beams:
        return Beams(self.beams, self.energy)

    @property
    def process_label(self) -> str:
        return process_words(self.lines)

    @property
    def lines(self) -> tuple[str, ...]:
        return (*self._taken, *self.pythia)

    @property
    def _taken(self) -> tuple[str, ...]:
        """The card without its beams and beam spot, which the study sets."""
        others = (*_BEAMS, *_SPOT)
        return tuple(line for line in self.card if not name_and_value(line)[0].startswith(others))

    @property
    def remarks(self) -> tuple[str, ...]:
        spread = any(name_and_value(line)[0].startswith(_SPOT) for line in self.card)
        remark = "The detector's `beam_spot` takes the place of the card's vertex spread."
        return (*super().remarks, *[remark] * spread)

    def completed(self) -> Self:
        """With the card's own beams and energy."""
        from tagscan.generate.checks import check_lines, setting_in

        given = {name_and_value(line)[0]: line for line in self.card}
        own, found = tuple(given[name] for name in _BEAMS if name in given), dict[str, Any]()
        if given.keys() & _BEAMS[:2]:
            found["beams"] = ids = tuple(setting_in(own, f"Beams:id{side}") for side in "AB")
            if not all(pdg in (11, -11, 13, -13) for pdg in ids):
                raise KeyFault("card", f"has the beams {ids}; this channel needs two leptons")
        if "beams:ecm" in given:
            energy = found["energy"] = setting_in(own, "Beams:eCM")
            check_lines("card", (given["beams:ecm"],), float(energy or 0), "generated")
        # From here on they are its own settings, which a scan can change.
        found["card"] = tuple(line for line in self.card if name_and_value(line)[0] not in _BEAMS)
        source = self.model_copy(update=found)
        return source._checked("generated", source.energy, self._taken)

    def process(self, flavour: str) -> list[str]:
        return []

    def columns(self, record: "Record") -> Table:
        from tagscan.generate.higgs_decay import higgs_decays

        return {"higgs_decay": higgs_decays(record)}
