"""A source, a detector part, a channel and a tagger from outside the package."""

import awkward as ak
import numpy as np

from tagscan import seeds
from tagscan.arrays import matrix
from tagscan.channels.base import Channel
from tagscan.data.traits import Classes, Traits
from tagscan.detector.settings import Part
from tagscan.generate.batch import Batch
from tagscan.sources.base import Beams, Source
from tagscan.taggers.base import Tagger

LABELS = {"red": 1, "green": 2, "blue": 3, "grey": 4}
_EVENTS = 8000  # in a shard


class Gun(Source):
    """One pion an event. Its pT is 20 GeV less `step` for each class after the first."""

    flavours = tuple(LABELS)

    step: float = 1

    @property
    def collisions(self):
        return Beams((11, -11), 100)

    def per_shard(self, name):
        return _EVENTS

    def batches(self, shard, seed):
        rng, events = seeds.generator(seed, "gun", shard.name), np.arange(_EVENTS)
        own = dict.fromkeys(("x", "y", "z", "origin", "index"), 0 * events) | {
            "event": events,
            "pt": np.full(_EVENTS, 20 - self.step * self.flavours.index(shard.flavour)),
            "eta": rng.uniform(-1, 1, _EVENTS),
            "phi": rng.uniform(-3, 3, _EVENTS),
            "pdg": np.full(_EVENTS, 211),
            "charge": np.ones(_EVENTS),
        }
        yield Batch(events, np.ones(_EVENTS), {name: c[:0] for name, c in own.items()}, own)


class Meter(Part):
    """Measures the sum of pT, with a Gaussian error."""

    width: float = 1

    def measure(self, measured, events, detector, streams):
        noise = self.width * streams("meter").standard_normal(len(events))
        return ak.with_field(measured, ak.sum(events.particles.pt, axis=1) + noise, "reading")


class Colours(Channel):
    traits = Traits("pion", LABELS, "rejection", {"all": ("reading",)})
    source_defaults = {"kind": "toy.Gun"}
    detector_defaults = {"meter": {"kind": "toy.Meter"}}
    parts = ("meter",)

    @property
    def classes(self):
        return Classes("red", {"green": 0.5, "blue": 0.25, "grey": 0.25})

    def candidates(self, work):
        measured, count = work.simulation.measure(work.events), len(work.events)
        tracks = measured.tracks[:, 0]
        label = np.full(count, LABELS[work.events.attrs["shard"].flavour])
        fields = {"reading": measured.reading, "pt": tracks.pt, "eta": tracks.eta}
        yield fields | {"event": np.arange(count), "label": label}


class Centred(Tagger):
    def fit(self, training_set):
        return {"mean": matrix(training_set.candidates, self.features).mean(axis=0)}

    def score(self, state, candidates):
        return (matrix(candidates, self.features) - state["mean"]).sum(axis=1)


class Blinkers(Part):
    """Loses the tracks that go down."""

    def measure(self, measured, events, detector, streams):
        return ak.with_field(measured, measured.tracks[measured.tracks.phi > 0], "tracks")
