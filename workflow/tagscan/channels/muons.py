"""Muons in hadronic events, against the hadrons that pass for them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated

from pydantic import Field

from tagscan.arrays import Awkward
from tagscan.channels.base import AT_LEPTON_COLLIDERS, Channel, Mixture, Work
from tagscan.cost import Cost
from tagscan.data.traits import Classes, Traits
from tagscan.data.truth import Fake
from tagscan.detector.settings import Detector
from tagscan.fields import Fraction, Positive, Settings
from tagscan.sources.base import Source

FEATURES = (
    *("match_position", "match_direction", "match_next", "segment_layers"),
    *("hcal_layers", "hcal_last_layer", "hcal_strips", "dedx_pull", "dedx_error", "momentum"),
)
_NEIGHBOURS = 0.5  # of a candidate's least momentum: softer particles do not disturb it
_IDLE = (
    *("beam_spot", "tails", "resolution.d0", "resolution.z0"),
    *("leptons", "jet_resolution", "primary_vertex"),
)


class Selection(Settings):
    min_momentum: Positive = 2
    max_cos_theta: Fraction = 0.9
    max_match: Annotated[Positive, Field(le=100)] = 10


class Muons(Channel):
    """An event gives at most one candidate."""

    traits = Traits(
        noun="candidate",
        labels={"muon": 13, "fake": 0},
        metric="purity",
        feature_sets={"all": FEATURES},
        own_token=FEATURES,
        causes={
            "decay in flight": (Fake.DECAY,),
            "punch-through": (Fake.PUNCH_THROUGH,),
            "mis-association": (Fake.MISASSOCIATION,),
        },
        figure_names={"mistags": "fakes"},
    )
    source_defaults = {
        **{"kind": "annihilation", "energy": 189, "beams": (11, -11), "min_momentum": 1},
        **{"events_per_shard": 50_000, "candidates_per_event": 0.055},
    }
    detector_defaults = AT_LEPTON_COLLIDERS
    parts = ("ionisation", "muon_system")
    after_reconstruction = ("mixture",)

    kind: str = "muons"
    reconstruction: Selection = Selection()
    mixture: Mixture = {"muon": 0.5, "fake": 0.5}

    @property
    def classes(self) -> Classes:
        return self._in_mixture("muon", self.mixture)

    def selection_label(self, source: Source) -> str:
        cuts = self.reconstruction
        return f"p > {cuts.min_momentum:g} GeV, |cos θ| < {cuts.max_cos_theta:g}"

    def cost(self, source: Source, detector: Detector, sizes: Collection[int]) -> Cost:
        return Cost(0.3 + 1e-5 * sum(sizes), 450 + 0.016 * max(sizes), disk=1e-5 * sum(sizes))

    def _needs(self, detector: Detector) -> dict[str, float]:
        return {
            "reconstruction.min_momentum": _NEIGHBOURS * self.reconstruction.min_momentum,
            "detector.muon_system.energy_loss": detector.parts["muon_system"].energy_loss,
        }

    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        import awkward as ak

        from tagscan.features.muons import muon_features

        # So that no feature depends on which of the softer particles were stored.
        detector, particles = work.simulation.detector, work.events.particles
        hard = particles.p > min(self._needs(detector).values()) * (1 - 1e-6)
        events = ak.with_field(work.events, ak.to_packed(particles[hard]), "particles")
        found = muon_features(
            work.simulation.measure(events), events, detector, self.reconstruction
        )
        label = self.traits.labels["muon"] * found.pop("is_muon")
        yield found | {"label": label}

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        return {f"detector.{key}": "no feature depends on it" for key in _IDLE}

    def check(self, source: Source, detector: Detector) -> None:
        self._require_stored(source, self._needs(detector))
