"""A jet's variables, from measured tracks alone. A variable without its object is zero."""

import numpy as np

from tagscan.arrays import Array, Table, offsets, owners
from tagscan.detect.events import Measured
from tagscan.detect.helix import COT, CURVATURE_PER_TESLA, LEPTON, ORIGIN, Q_OVER_PT
from tagscan.generate.origins import Origin
from tagscan.reconstruct.impact import IMPACT_COLUMNS, associate
from tagscan.reconstruct.primary import fit_primary_vertices
from tagscan.reconstruct.secondary import VERTEX_COLUMNS, Cuts, find_secondary_vertices
from tagscan.reconstruct.settings import Pipeline


def jet_variables(measured: Measured, pipeline: Pipeline) -> tuple[Table, Table]:
    """The columns of the jets, and of their tracks."""
    jets, settings = measured.jets, pipeline.reconstruction
    bend = CURVATURE_PER_TESLA * pipeline.detector.field
    primaries, covariances = _primary_vertices(measured, pipeline, bend)
    cuts = settings.tracks
    counts, rows, impact = associate(
        measured.tracks, measured.first_track, primaries, covariances,
        jets["event"], jets["eta"], jets["phi"], bend,
        (cuts.cone, cuts.min_pt, cuts.max_d0, cuts.max_z0_sin_theta),
    )  # fmt: skip
    helices, tracks = measured.tracks[rows], dict(zip(IMPACT_COLUMNS, impact.T, strict=True))
    error = "full_error" if settings.significance_with_vertex_error else "error"
    cosecant = np.sqrt(1 + helices[:, COT] ** 2)
    tracks |= {
        "d0_significance": tracks["d0"] / tracks[f"d0_{error}"],
        "z0_significance": tracks["z0"] / tracks[f"z0_{error}"],
        "z0_sin_theta": tracks["z0"] / cosecant,
        "pt": 1 / np.abs(helices[:, Q_OVER_PT]),
        "charge": np.sign(helices[:, Q_OVER_PT]).astype("i1"),
        "lepton": helices[:, LEPTON].astype("i1"),
        "origin": helices[:, ORIGIN].astype("i1"),
    }
    tracks["p"] = tracks["pt"] * cosecant

    vertexing = settings.vertex
    displaced = np.abs(tracks["d0"]) > vertexing.min_significance * tracks["d0_full_error"]
    layers = np.array([layer.radius for layer in pipeline.detector.material], float)
    limits = Cuts(**vertexing.model_dump(exclude={"min_significance"}), layers=layers)
    vertices, tracks["in_vertex"] = find_secondary_vertices(
        helices, offsets(counts), displaced, primaries[jets["event"]], covariances[jets["event"]],
        jets["eta"], jets["phi"], bend, limits,
    )  # fmt: skip

    lists = _Lists(counts)
    columns = {name: jets[name] for name in ("pt", "eta", "phi")} | {"n_tracks": counts}
    columns |= dict(zip(VERTEX_COLUMNS, vertices.T, strict=True))
    columns |= {
        "sv_fraction": lists.share(tracks["p"] * tracks["in_vertex"], tracks["p"]),
        "max_d0_significance": lists.maximum(tracks["d0_significance"]),
        "max_z0_significance": lists.maximum(tracks["z0_significance"]),
        "cause": _cause(tracks, lists),
    }
    if pipeline.further_features:
        columns |= _further(tracks, lists, columns) | {"n_displaced": lists.sum(displaced)}
    return columns, tracks


def _primary_vertices(measured: Measured, pipeline: Pipeline, bend: float) -> tuple[Array, Array]:
    vertex, spot = pipeline.detector.primary_vertex, pipeline.detector.beam_spot
    if vertex.fitted:
        return fit_primary_vertices(
            measured.tracks, measured.first_track, measured.vertex,
            (float(spot.xy), float(spot.z)), bend, float(pipeline.reconstruction.tracks.min_pt),
        )  # fmt: skip
    covariance = (vertex.scale * np.array([vertex.xy, 0, 0, vertex.xy, 0, vertex.z])) ** 2
    return measured.vertex, np.tile(covariance, (len(measured.vertex), 1))


class _Lists:
    """Reductions over each jet's tracks."""

    def __init__(self, counts: Array) -> None:
        self.counts, self.first, self.jet = counts, offsets(counts)[:-1], owners(counts)

    def sum(self, values: Array) -> Array:
        return np.bincount(self.jet, values, minlength=len(self.counts))

    def share(self, part: Array, whole: Array) -> Array:
        return np.asarray(self.sum(part) / np.where(self.counts > 0, self.sum(whole), 1))

    def maximum(self, values: Array) -> Array:
        largest, filled = np.zeros(len(self.counts), values.dtype), self.counts > 0
        largest[filled] = np.maximum.reduceat(values, self.first[filled])
        return largest

    def at_maximum(self, key: Array, values: Array) -> Array:
        """The value of the track with the largest key."""
        best, picked = key == self.maximum(key)[self.jet], np.zeros(len(self.counts), values.dtype)
        picked[self.jet[best]] = values[best]
        return picked

    def runners_up(self, values: Array, how_many: int) -> list[Array]:
        """The second largest value, the third, and so on."""
        found = []
        for rank in range(1, how_many + 1):
            values = np.where(values == self.maximum(values)[self.jet], -np.inf, values)
            largest = self.maximum(values)
            found.append(np.where((self.counts > rank) & np.isfinite(largest), largest, 0))
        return found


def _further(tracks: Table, lists: _Lists, jets: Table) -> Table:
    pt, d0 = tracks["pt"], tracks["d0_significance"]
    second, third = lists.runners_up(d0, 2)
    lepton_pt = pt * (tracks["lepton"] != 0)
    # The angle between the track and the jet's axis, from their pseudorapidities and azimuths.
    axis = jets["eta"][lists.jet]
    eta = axis + tracks["delta_eta"]
    cos = (
        (np.cos(tracks["delta_phi"]) + np.sinh(eta) * np.sinh(axis)) / np.cosh(eta) / np.cosh(axis)
    )
    pt_rel = tracks["p"] * np.sqrt(np.maximum(1 - cos**2, 0))
    return {
        "second_d0_significance": second,
        "third_d0_significance": third,
        "second_z0_significance": lists.runners_up(tracks["z0_significance"], 1)[0],
        "leading_track_fraction": lists.maximum(pt) / jets["pt"],
        "leading_track_d0_significance": lists.at_maximum(pt, d0),
        "sv_tracks": lists.sum(tracks["in_vertex"]),
        "lepton_pt_rel": lists.at_maximum(lepton_pt, pt_rel * (lepton_pt > 0)),
        "lepton_fraction": lists.maximum(lepton_pt) / jets["pt"],
        "lepton_d0_significance": lists.at_maximum(lepton_pt, d0 * (lepton_pt > 0)),
    }


def _cause(tracks: Table, lists: _Lists) -> Array:
    """Truth, for the report alone: what would make this jet look displaced.

    Any track from a heavy hadron does; otherwise the most significant track says.
    """
    origin = tracks["origin"]
    heavy = lists.maximum(origin * np.isin(origin, (Origin.CHARM, Origin.BOTTOM)))
    significance = sum((tracks[name] / tracks[f"{name}_full_error"]) ** 2 for name in ("d0", "z0"))
    return np.where(heavy > 0, heavy, lists.at_maximum(np.asarray(significance), origin))
