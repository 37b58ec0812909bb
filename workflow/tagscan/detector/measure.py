"""Measured events: an awkward array with a record for each. Units: mm, GeV.

| field | holds |
|---|---|
| `event` | its row among the events |
| `tracks` | a `vector` momentum, `charge`, and the fields of `smearing.TRACK` |
| `beam`, `vertex` | a VERTEX each: the beam spot, and the smeared primary vertex |
| `jets` | if the source finds them: the smeared momentum, and the fields of the generated jet |

The detector's parts add more. The hard collision is at the origin; the beam spot and the other
collisions move around it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import awkward as ak
import numpy as np

from tagscan import seeds
from tagscan.arrays import Array, Awkward, Table, offsets, owners, take
from tagscan.data.lists import columns, fields_of, lengths, lists, records, structured
from tagscan.detector.collisions import (
    OPEN,
    PARTICLE,
    Cones,
    Overlay,
    Particles,
    Windows,
    measure_events,
)
from tagscan.detector.geometry import geometry_of
from tagscan.detector.settings import Detector, Streams
from tagscan.detector.smearing import TRACK
from tagscan.detector.tracker import tracker_of
from tagscan.physics.helix import CORRELATIONS, within_pi
from tagscan.physics.vertex import AXIS, VERTEX

_CHUNK_TRACKS, _CHUNK_EVENTS = 200_000, 2000
_MARGIN_WIDTHS = 10
_VERTEX_SHARE = 0.6  # of that margin: a track must come within three widths to join the vertex
_SCATTERED = 0.2  # rad: the bending of a secondary on its way back to the beam, or a fake's offset


@dataclass(frozen=True)
class Region:
    """The jets and tracks that a channel may use. Prompt ones far from them are skipped."""

    jets: Array  # for each of the events' jets in turn, whether it is wanted
    cone: float
    min_pt: float
    max_d0: float
    max_z0_sin_theta: float
    max_v0_z0_sin_theta: float  # for the tracks of V0s, which are sought in the whole event


@dataclass(frozen=True)
class Simulation:
    """A detector at work: with the seed of its random numbers, and its pool of pile-up events."""

    detector: Detector
    seed: int
    pool: Awkward | None = None

    def measure(self, events: Awkward) -> Awkward:
        """All events, by the tracker and then by each further part."""
        (measured,) = self.in_pieces(events, max(len(events), 1))
        return measured

    def in_pieces(
        self, events: Awkward, size: int, region: Region | None = None
    ) -> Iterator[Awkward]:
        """Likewise, so many events at a time; with a region, of those that have a wanted jet."""
        streams = self._streams(events)
        for measured in self._chunks(events, region, size):
            own, rows = events, np.asarray(measured.event)
            if len(rows) < len(events):
                own = events[rows] if region else events[rows[0] : rows[-1] + 1]
            for part in self.detector.parts.values():
                measured = part.measure(measured, own, self.detector, streams)
            yield measured

    def around_jets(self, events: Awkward, region: Region) -> Iterator[Awkward]:
        """The events with a wanted jet, in chunks. A user's own part is given whole events."""
        if any("." in part.kind for part in self.detector.parts.values()):
            measured = self.measure(events)
            wanted = lists(region.jets, lengths(measured.jets))
            yield ak.with_field(measured, ak.to_packed(measured.jets[wanted]), "jets")
        elif self.detector.parts:  # Their random numbers are paired only if the chunks are alike.
            yield from self.in_pieces(events, _CHUNK_EVENTS, region)
        else:
            yield from self._chunks(events, region, None)

    def _streams(self, events: Awkward) -> Streams:
        return cache(lambda name: seeds.generator(self.seed, name, events.attrs["shard"].stream))

    def _chunks(
        self, events: Awkward, region: Region | None, size: int | None
    ) -> Iterator[Awkward]:
        """The tracker's measurements: of `size` events at a time, or else of as many as fit."""
        detector, rng = self.detector, self._streams(events)("jets and vertices")
        jets = _smeared_jets(events, detector, rng)
        jets = take(jets, region.jets) if region else jets
        counts = np.bincount(jets["event"], minlength=len(events))
        rows, first = np.flatnonzero(counts) if region else np.arange(len(events)), offsets(counts)
        vertex, spot = detector.primary_vertex, detector.beam_spot
        widths = vertex.scale * np.array([vertex.xy, vertex.xy, vertex.z])
        smeared = rng.standard_normal((len(events), 3)) * widths
        key = np.uint64(seeds.integer(self.seed, "tracks", events.attrs["shard"].stream, bits=64))
        cones = Cones(structured(records(jets), AXIS), first, self._reach(region))
        fixed = (_particles(events.particles), _particles(events.shared), self._overlay(region))
        tracker = tracker_of(detector, detector.softest_passing(region.min_pt) if region else 0)
        layers, particles = (
            detector.placed_layers,
            sum((p.stops - p.starts).sum() for p in fixed[:2]),
        )
        geometry = geometry_of(layers, detector.tracking) if layers else None
        room = _CHUNK_TRACKS + int(particles * min((size or 0) / max(len(events), 1), 1))
        while True:  # Even without an event there is one chunk, which gives the fields their types.
            tracks, ahead = np.empty(room, TRACK), rows[:size]
            ends, beam = measure_events(tracker, geometry, key, ahead, *fixed, cones, tracks)
            if len(beam) < len(ahead) and (size or not len(beam)):
                room *= 2
                continue
            done, rows = np.split(rows, [len(beam)])
            own = slice(first[done[0]], first[done[-1] + 1]) if len(done) else slice(0)
            fields = {
                "event": done,
                "beam": _vertices(beam, np.array([spot.xy, spot.xy, spot.z])),
                "vertex": _vertices(smeared[done], widths),
                "jets": lists(records(take(jets, own), "Momentum3D"), counts[done]),
            }
            yield records(fields | {"tracks": track_lists(tracks[: ends[-1]], np.diff(ends))})
            if not len(rows):
                return

    def _reach(self, region: Region | None) -> float:
        """How far from a jet a prompt particle can matter."""
        detector = self.detector
        if not region:
            return np.inf
        widths = (detector.worst_width(name, region.min_pt) for name in ("phi", "cot_theta"))
        reach = region.cone + 0.01 + 2 * _MARGIN_WIDTHS * max(widths)
        # A secondary that turns further than this no longer passes the cuts on impact parameters.
        impact = np.hypot(region.max_d0, region.max_z0_sin_theta)
        radii = [radius for radius, _ in detector.barrels]
        if detector.has_material or detector.fakes.rate:
            reach += _SCATTERED + impact / min(radii, default=np.inf)
        return float(reach)

    def _overlay(self, region: Region | None) -> Overlay:
        detector, pileup, mean, windows = self.detector, self.detector.pileup, 0.0, OPEN
        particles = Particles(np.empty(0, PARTICLE), np.empty(0, "i8"), np.empty(0, "i8"))
        if self.pool is not None:
            drawn = ~np.asarray(self.pool.elastic) | bool(pileup.luminosity)
            rows, starts, stops = _particles(self.pool.particles)
            particles = Particles(rows, starts[drawn], stops[drawn])
            mean = pileup.mean or pileup.luminosity * self.pool.attrs["cross_section"]
        if region:
            vertex = detector.primary_vertex
            blur = detector.worst_width("z0", region.min_pt) + vertex.z * vertex.scale * (
                not vertex.fitted
            )
            margin, cut = _MARGIN_WIDTHS * blur, region.max_z0_sin_theta
            displaced = max(cut, region.max_v0_z0_sin_theta) + margin
            windows = Windows(_VERTEX_SHARE * margin * vertex.fitted, cut + margin, displaced)
        return Overlay(particles, mean, detector.beam_spot.xy, detector.beam_spot.z, windows)


def track_lists(tracks: Array, counts: Array) -> Awkward:
    """Flat TRACKs as lists of these lengths."""
    # `helix` is the same memory again, for `helices` to hand to the fits without a copy.
    raw = tracks.view("u8").reshape(len(tracks), TRACK.itemsize // 8)
    named = {name: own for name, own in fields_of(tracks).items() if name not in CORRELATIONS}
    fields = named | {"charge": np.sign(tracks["q_over_pt"]), "helix": raw}
    return lists(records(fields, "Momentum3D"), counts)


def helices(tracks: Awkward) -> Array:
    """Flat tracks as the fits take them."""
    return np.ascontiguousarray(tracks.helix).view(TRACK)[:, 0]


def _particles(nested: Awkward) -> Particles:
    layout = nested.layout
    stored = ak.Array(layout.content)
    rows = structured(
        records(columns(stored.vertex) | {n: stored[n] for n in stored.fields}), PARTICLE
    )
    return Particles(rows, np.array(layout.starts, "i8"), np.array(layout.stops, "i8"))


def _vertices(positions: Array, widths: Array) -> Awkward:
    found = np.zeros(len(positions), VERTEX)
    for axis, position, width in zip("xyz", positions.T, widths, strict=True):
        found[axis], found[2 * axis] = position, width**2
    return records(fields_of(found))


def _smeared_jets(events: Awkward, detector: Detector, rng: np.random.Generator) -> Table:
    if "jets" not in events.fields:
        return {"event": np.empty(0, "i8")} | dict.fromkeys(("pt", "eta", "phi"), np.empty(0))
    jets, resolution = columns(ak.flatten(events.jets)), detector.jet_resolution
    pt, eta, phi = rng.standard_normal((3, len(jets["pt"])))
    return jets | {
        "event": owners(lengths(events.jets)),
        "pt": jets["pt"] * np.exp(resolution.pt * pt),
        "eta": jets["eta"] + resolution.axis * eta,
        "phi": within_pi(jets["phi"] + resolution.axis * phi),
    }
