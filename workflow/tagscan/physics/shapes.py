"""Shapes of sets of particles. Each takes awkward lists of `vector` momenta, one list a set."""

import math

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, offsets
from tagscan.data.lists import lengths, lists, records, structured
from tagscan.physics.compiled import kernel
from tagscan.physics.elementary import wrapped
from tagscan.physics.vertex import pair_mass

_MOMENTUM = np.dtype([(name, "f8") for name in ("px", "py", "pz")])
_FOUR_MOMENTUM = np.dtype([*_MOMENTUM.descr, ("e", "f8")])
_SEEDS = 4  # The search for the thrust starts from each way of adding the hardest so many.


def thrust(momenta: Awkward) -> tuple[Array, Awkward]:
    """The largest sum of |p . n| over that of |p|, and its unit axis n."""
    values, axes = _thrust(*_sets(momenta))
    return values, records(dict(zip(("px", "py", "pz"), axes.T, strict=True)), "Momentum3D")


def fox_wolfram(momenta: Awkward) -> Array:
    """[set, l]: H_l / H_0 for l = 2, 3, 4, where H_l sums |p_i| |p_j| P_l(cos theta_ij)."""
    return _fox_wolfram(*_sets(momenta))


def sphericity_eigenvalues(momenta: Awkward) -> Array:
    """[set, 3]: the rising eigenvalues of the sum of p_a p_b over that of p^2."""
    parts = (momenta.px, momenta.py, momenta.pz)
    tensor = np.array([[np.asarray(ak.sum(a * b, axis=1)) for a in parts] for b in parts])
    values = np.linalg.eigvalsh(tensor.T)
    return np.asarray(values / np.maximum(values.sum(axis=1, keepdims=True), 1e-30))


def cosine(a: Awkward, b: Awkward) -> Awkward:
    """The cosine of the angle between two momenta; zero where either has no direction."""
    return (a.px * b.px + a.py * b.py + a.pz * b.pz) / np.maximum(a.p * b.p, 1e-30)


def four_momenta(momenta: Awkward, mass: Awkward) -> Awkward:
    """These momenta at a mass in GeV, as `px, py, pz, e`."""
    parts = {"px": momenta.px, "py": momenta.py, "pz": momenta.pz, "e": np.hypot(momenta.p, mass)}
    return ak.zip(parts, with_name="Momentum4D")


def total(momenta: Awkward) -> Awkward:
    """The four-momentum of each set."""
    names = ("px", "py", "pz", "e")
    return records({name: ak.sum(getattr(momenta, name), axis=1) for name in names}, "Momentum4D")


def in_rest_frame(momenta: Awkward, frames: Awkward) -> Awkward:
    """Each set in the rest frame of its four-momentum, which is given at least 1 MeV of mass."""
    return momenta.boostCM_of_p4(four_momenta(frames, np.maximum(frames.mass, 1e-3)))


def mass(momenta: Awkward) -> Awkward:
    """The invariant mass; zero where rounding or the measurement makes its square negative."""
    return np.maximum(momenta.mass, 0)


def energy_against(directions: Awkward, momenta: Awkward) -> Awkward:
    """For each of a set's directions, the set's energy in the hemisphere opposite to it."""
    found = _energy_against(*_sets(directions), *_sets(momenta, _FOUR_MOMENTUM))
    return lists(found, lengths(directions))


def nearest_pair_mass(photons: Awkward, wanted: float) -> Awkward:
    """For each photon, how near in GeV its best pairing comes to a mass; infinite if alone."""
    return lists(_nearest_pair_mass(*_sets(photons), wanted), lengths(photons))


def _sets(momenta: Awkward, dtype: np.dtype[np.void] = _MOMENTUM) -> tuple[Array, Array]:
    return structured(ak.flatten(momenta), dtype), offsets(lengths(momenta))


@kernel
def _energy_against(
    directions: Array, first_direction: Array, momenta: Array, first: Array
) -> Array:
    energies = np.zeros(len(directions))
    for k in range(len(first) - 1):
        for i in range(first_direction[k], first_direction[k + 1]):
            n = directions[i]
            for p in momenta[first[k] : first[k + 1]]:
                energies[i] += p.e * (n.px * p.px + n.py * p.py + n.pz * p.pz < 0)
    return energies


@kernel
def _nearest_pair_mass(photons: Array, first: Array, wanted: float) -> Array:
    nearest = np.full(len(photons), np.inf)
    for k in range(len(first) - 1):
        for i in range(first[k], first[k + 1]):
            for j in range(first[k], i):
                p, q = photons[i], photons[j]
                apart = abs(pair_mass((p.px, p.py, p.pz), 0.0, (q.px, q.py, q.pz), 0.0) - wanted)
                nearest[i], nearest[j] = min(nearest[i], apart), min(nearest[j], apart)
    return nearest


@kernel
def nearest_in_azimuth(phi: Array, counts: Array) -> Array:
    """For each angle of lists with these lengths, how far the next in its list is; pi if alone."""
    nearest, start = np.full(len(phi), np.pi), 0
    for count in counts:
        for i in range(start, start + count):
            for j in range(start, i):
                apart = abs(wrapped(phi[i] - phi[j]))
                nearest[i], nearest[j] = min(nearest[i], apart), min(nearest[j], apart)
        start += count
    return nearest


@kernel
def _thrust(momenta: Array, first: Array) -> tuple[Array, Array]:
    values, axes = np.zeros(len(first) - 1), np.zeros((len(first) - 1, 3))
    hardest, sizes = np.zeros(_SEEDS, np.int64), np.zeros(_SEEDS)
    for k in range(len(values)):
        total, best, sizes[:] = 0.0, 0.0, 0.0
        for i in range(first[k], first[k + 1]):
            size = math.sqrt(momenta[i].px ** 2 + momenta[i].py ** 2 + momenta[i].pz ** 2)
            total, softest = total + size, 0
            for s in range(_SEEDS):
                softest = s if sizes[s] < sizes[softest] else softest
            if size > sizes[softest]:
                hardest[softest], sizes[softest] = i, size
        seeds = min(_SEEDS, first[k + 1] - first[k])
        for signs in range((1 << seeds) >> 1):
            x = y = z = length = 0.0
            for s in range(seeds):
                sign, i = 1 - 2 * (signs >> s & 1), hardest[s]
                x, y, z = (
                    x + sign * momenta[i].px,
                    y + sign * momenta[i].py,
                    z + sign * momenta[i].pz,
                )
            while True:
                a = b = c = 0.0
                for i in range(first[k], first[k + 1]):
                    px, py, pz = momenta[i].px, momenta[i].py, momenta[i].pz
                    side = math.copysign(1.0, px * x + py * y + pz * z)
                    a, b, c = a + side * px, b + side * py, c + side * pz
                if not math.sqrt(a * a + b * b + c * c) > length:
                    break
                x, y, z, length = a, b, c, math.sqrt(a * a + b * b + c * c)
            if length > best:
                best, values[k] = length, length / total
                axes[k, 0], axes[k, 1], axes[k, 2] = x / length, y / length, z / length
    return values, axes


@kernel
def _fox_wolfram(momenta: Array, first: Array) -> Array:
    moments, sizes = np.zeros((len(first) - 1, 3)), np.zeros(len(momenta))
    for k in range(len(moments)):
        h0 = h2 = h3 = h4 = 0.0
        for i in range(first[k], first[k + 1]):
            x, y, z = momenta[i].px, momenta[i].py, momenta[i].pz
            sizes[i] = math.sqrt(x * x + y * y + z * z) + 1e-12
            for j in range(first[k], i + 1):
                product = sizes[i] * sizes[j]
                cos = (x * momenta[j].px + y * momenta[j].py + z * momenta[j].pz) / product
                weight = product if i == j else 2 * product
                h0, h2 = h0 + weight, h2 + weight * (3 * cos**2 - 1) / 2
                h3 += weight * (5 * cos**2 - 3) * cos / 2
                h4 += weight * ((35 * cos**2 - 30) * cos**2 + 3) / 8
        if h0:
            moments[k, 0], moments[k, 1], moments[k, 2] = h2 / h0, h3 / h0, h4 / h0
    return moments
