"""Vertices of two tracks, and the V0s among them: K0S, Lambdas and conversions. Units: mm, GeV."""

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import kernel
from tagscan.physics.constants import ELECTRON, K0_SHORT, LAMBDA, PION, PROTON
from tagscan.physics.vertex import crossing, fit_vertex, momentum_at, pair_mass

# To 10 keV. A further digit moves one pair in 100,000 across a window's edge, and with it every
# retrained tagger by its noise of training, so that published numbers would not repeat.
_PROTON = round(PROTON, 5)
PAIR = np.dtype(
    [
        *((name, "i8") for name in ("group", "harder", "softer")),
        *((name, "f8") for name in ("x", "y", "z", "px", "py")),
        *((name, "?") for name in ("is_kaon", "is_lambda", "is_photon")),
    ],
    align=True,
)
"""The rows of two tracks, their vertex and their momentum there, and what they look like."""


@kernel
def find_pairs(
    tracks: Array,
    first: Array,
    displaced: Array,
    bend: float,
    max_chi2: float,
    windows: tuple[float, float, float],
) -> Array:
    """Every PAIR within a group of tracks that fits one vertex, if its softer track is displaced.

    `first` delimits the groups. `windows` are the half-widths in mass of the three kinds of V0.
    """
    sizes, n = np.diff(first), 0
    found = np.empty((sizes * (sizes - 1)).sum() // 2, PAIR)
    rows, chi2 = np.empty(2, np.int64), np.empty(2)
    for group in range(len(sizes)):
        for i in range(first[group], first[group + 1]):
            for j in range(first[group], i):
                harder, softer = (j, i) if tracks[i].pt < tracks[j].pt else (i, j)
                if not displaced[softer]:
                    continue
                rows[0], rows[1] = i, j
                seed = crossing(tracks[i], tracks[j], bend)
                at, _, converged = fit_vertex(tracks, rows, bend, seed, chi2)
                if not converged or chi2[0] + chi2[1] > max_chi2:
                    continue
                p, q = momentum_at(tracks[harder], bend, at), momentum_at(tracks[softer], bend, at)
                pair, neutral = found[n], tracks[i].q_over_pt * tracks[j].q_over_pt < 0
                pair.group, pair.harder, pair.softer = group, harder, softer
                pair.x, pair.y, pair.z = at
                pair.px, pair.py = p[0] + q[0], p[1] + q[1]
                pair.is_kaon = neutral and abs(pair_mass(p, PION, q, PION) - K0_SHORT) < windows[0]
                # A Lambda's proton is the harder track.
                pair.is_lambda = (
                    neutral and abs(pair_mass(p, _PROTON, q, PION) - LAMBDA) < windows[1]
                )
                pair.is_photon = neutral and pair_mass(p, ELECTRON, q, ELECTRON) < windows[2]
                n += 1
    return found[:n]
