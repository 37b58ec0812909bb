"""The inputs of a category-based flavour tagger: the best track for each signature, and sums."""

from collections.abc import Mapping, Sequence

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, offsets
from tagscan.data.lists import flat, lengths, records
from tagscan.features.reductions import largest, summed
from tagscan.physics.shapes import cosine

_SLOW = 0.25  # GeV: the pion from D* -> D pi is slower than this in the centre of mass
_FAST = 1.2


def category_features(tracks: Awkward, wanted: Mapping[str, Sequence[str]]) -> dict[str, Awkward]:
    """The `wanted` columns of each category's best track, zero without one; and sums of charge."""
    charge, p = tracks.charge, tracks.p_cms
    prompt = (tracks.in_kaon == 0) & (tracks.in_lambda == 0)
    # Pions are many, so a species is likely only where its likelihood is far above theirs.
    electron, muon, kaon, proton = (
        tracks[f"{name}_id"] ** 3 * prompt for name in ("electron", "muon", "kaon", "proton")
    )
    slow = (p < _SLOW) * prompt * (1 - tracks.electron_id) * (0.2 + tracks.cos_thrust)
    keys = {
        **{"electron": electron * p, "muon": muon * p, "kaon": kaon, "slow_pion": slow},
        "second_lepton": _without_largest((electron + muon) * p),
        "second_kaon": _without_largest(kaon),
        "fastest": p,
    }
    rows = {category: _best_rows(key) for category, key in keys.items()}
    table = {name: tracks[name] for name in tracks.fields} | {
        "signed_lepton_id": charge * (tracks.electron_id + tracks.muon_id),
        "signed_p_cms": charge * p,
        **{"p": tracks.lab_p, "px": tracks.px, "py": tracks.py, "pz": tracks.pz},
    }

    def of(category: str, name: str) -> Array:
        return np.append(flat(table[name]), 0.0)[rows[category]]

    kaons, slow_pions, fastest = (
        records({name: of(category, name) for name in ("px", "py", "pz")}, "Momentum3D")
        for category in ("kaon", "slow_pion", "fastest")
    )
    weights = {
        "lepton_charge": (electron + muon) * p**2,
        "kaon_charge": kaon,
        "slow_pion_charge": slow,
        "fast_pion_charge": tracks.pion_id * (p > _FAST) * p,
        "proton_charge": proton,
        "momentum_charge": p,
        "total_charge": 1,
        "lambda_flavour": (tracks.in_lambda == charge) * tracks.proton_id,
    }
    return {
        "slow_pion_cos_kaon": cosine(slow_pions, kaons),
        "fastest_cos_slow_pion": cosine(fastest, slow_pions),
        **{f"{c}_{n}": of(c, n) for c, names in wanted.items() for n in names if n in table},
        **{name: summed(charge * weight) for name, weight in weights.items()},
    }


def _without_largest(key: Awkward) -> Awkward:
    return key * (key != largest(key))


def _best_rows(key: Awkward) -> Array:
    """Among all items, the row with each list's largest key; -1 unless that key is positive."""
    place = np.asarray(ak.argmax(key, axis=1, mask_identity=False))
    return np.where(np.asarray(largest(key)) > 0, offsets(lengths(key))[:-1] + place, -1)
