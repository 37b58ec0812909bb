"""From shards of truth to candidates: detection and reconstruction in one pass."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagscan import seeds
from tagscan.arrays import Array, Table
from tagscan.detect.events import Interest, measure
from tagscan.detect.settings import Detector, PrimaryVertex
from tagscan.generate.settings import LABELS, ROLES, ShardId, Source, Split
from tagscan.generate.truth import PARTICLE_TYPES, PileupPool, Shard, read_pool, read_shard
from tagscan.reconstruct.candidates import CANDIDATES, Candidates, join
from tagscan.reconstruct.settings import (
    FURTHER,
    LIKELIHOODS,
    TRACK_COLUMNS,
    VERTEX_AND_MAXIMA,
    Pipeline,
    Reconstruction,
    ReconstructOrder,
)
from tagscan.reconstruct.variables import jet_variables
from tagscan.storage import write_trees

log = logging.getLogger(__name__)


def reconstruct_shards(
    order: ReconstructOrder, shards: Sequence[Path], pools: Sequence[Path], path: Path
) -> None:
    pool = read_pool(pools[0]) if pools else None
    extents, jets, tracks = {}, 0, 0
    with write_trees(path, CANDIDATES) as file:
        for source in shards:
            shard = read_shard(source)
            candidates = reconstruct(order, shard, pool)
            file.extend("jets", candidates.columns)
            file.extend("tracks", candidates.tracks)
            labels, counts = np.unique(candidates.columns["label"], return_counts=True)
            extents[shard.id.name] = {
                "jets": [jets, jets := jets + len(candidates)],
                "tracks": [tracks, tracks := tracks + int(candidates.columns["n_tracks"].sum())],
                "labels": dict(zip(map(str, labels), counts.tolist(), strict=True)),
            }
            log.info("%s: %d jets", shard.id.name, len(candidates))
        file.header = order.model_dump(mode="json") | {"shards": extents}


def reconstruct(order: ReconstructOrder, shard: Shard, pool: PileupPool | None) -> Candidates:
    pipeline, cuts = order.pipeline, order.pipeline.reconstruction
    rows, label = _chosen_jets(order, shard)
    interest = Interest(cuts.tracks.cone, cuts.tracks.min_pt, cuts.tracks.max_z0_sin_theta)
    names = ("pt", "eta", "phi", *VERTEX_AND_MAXIMA, *FURTHER * pipeline.further_features)
    track_names = (*TRACK_COLUMNS, "origin") if pipeline.all_track_columns else LIKELIHOODS.values()
    parts = []
    for measured in measure(shard, rows, pipeline.detector, pool, interest, pipeline.seed):
        jets, tracks = jet_variables(measured, pipeline)
        event = shard.jets["event"][measured.rows]
        production = shard.events["production"][event]
        columns = {name: jets[name].astype("f4") for name in names} | {
            "n_tracks": jets["n_tracks"].astype("i4"),
            "label": label[measured.rows].astype("i4"),
            "group": shard.id.first_group + production.astype("i8"),
            "event": shard.events["number"][event],
            "weight": shard.productions["weight"][production],
            "cause": jets["cause"],
            "selected": (jets["pt"] > cuts.jets.min_pt) & (np.abs(jets["eta"]) < cuts.jets.max_eta),
        }
        parts.append(Candidates(columns, {name: _rounded(tracks[name]) for name in track_names}))
    return join(parts)


def _rounded(column: Array) -> Array:
    """Keep 11 significant bits, far finer than any template's bin, so that tracks compress."""
    if column.dtype.kind != "f":
        return column
    return np.asarray((column.astype("f4").view("u4") + 0x1000) & 0xFFFFE000).view("f4")


def _chosen_jets(order: ReconstructOrder, shard: Shard) -> tuple[Array, Array]:
    """The rows of the jets that count, and every jet's label."""
    label, identity = shard.jets["hadron"], shard.id
    if order.label == "parton" and identity.flavour != "mixed":
        label = np.full_like(label, LABELS[identity.flavour])
    eligible = np.ones(len(label), bool)
    if identity.role == "file" and order.role is not None:
        numbers = shard.events["number"][shard.jets["event"]]
        split = order.pipeline.source.split
        eligible = role_of_events(numbers, split, order.pipeline.seed, identity) == ROLES.index(
            order.role
        )
    quota = identity.quota(order.pipeline.source) or dict.fromkeys(LABELS, len(label))
    rows = [
        np.flatnonzero(eligible & (label == LABELS[flavour]))[: quota.get(flavour, 0)]
        for flavour in order.flavours
    ]
    return np.sort(np.concatenate(rows)), label


def role_of_events(numbers: Array, split: Split, seed: int, file: ShardId) -> Array:
    """An event's role depends only on its place in its file, and on the seed."""
    draws = seeds.generator(seed, "roles", file.stream).random(numbers.max(initial=0) + 1)
    shares = np.cumsum([split.A, split.C, split.validation])
    return np.asarray(np.digitize(draws[numbers], shares))


def compile_kernels() -> None:
    """Run every kernel once, on one jet without a track."""
    one = np.zeros(1, "i4")
    axis: Table = {name: np.ones(1, "f4") for name in ("pt", "eta", "phi")}
    none = {name: np.empty(0, kind) for name, kind in PARTICLE_TYPES.items()}
    shard = Shard(
        ShardId(role="test", flavour="light", index=0),
        jets=axis | {"event": one, "hadron": one.astype("i1")},
        events={"production": one, "number": one, "n_particles": one},
        productions={"n_particles": one, "weight": np.ones(1)},
        own_particles=none,
        shared_particles=none,
    )
    pipeline = Pipeline(
        seed=0,
        source=Source(),
        detector=Detector(primary_vertex=PrimaryVertex(fitted=True)),
        reconstruction=Reconstruction(),
        further_features=False,
        all_track_columns=False,
    )
    reconstruct(
        ReconstructOrder(pipeline=pipeline, label="hadron", flavours=("light",)), shard, None
    )
