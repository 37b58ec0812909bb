"""Each event's weight: how much likelier its history is in the changed model than as generated."""

import numpy as np

from tagscan.arrays import Array, Table, take
from tagscan.data.history import History, Mark
from tagscan.fields import KeyFault, Settings
from tagscan.modelling.generator import weight_name
from tagscan.modelling.settings import NODES, Modelling

_QUARKS = {"b": 5, "c": 4}
_MESONS = {"B0": 511, "Bplus": 521, "Bs": 531, "D0": 421, "Dplus": 411, "Ds": 431}
_LAMBDA_TO_PROTON = 0.641  # its branching fraction
_ENOUGH_EVENTS = 100  # to be sure that a record without any splitting hides its shower
_SIGMAS = 4  # beyond which a species' mean proper time is not Pythia's
_NEIGHBOURS = 100  # the most events that one production event has
_FEW_HADRONS = 20  # as in a shard of taus, where it is chance what cannot be reached
_NEWTON_STEPS = 50


def event_weights(modelling: Modelling, history: History) -> Array:
    """A factor for each event. Raises a KeyFault at a setting that the history cannot serve."""
    weights = np.ones(history.count)
    for key in modelling.changed:
        try:
            weights *= _factor(key, getattr(modelling, key), history)
        except ValueError as error:
            raise KeyFault(key, str(error)) from error
    return weights


def _factor(key: str, value: float | Settings, history: History) -> Array | float:
    flavour, _, quantity = key.partition("_")
    if isinstance(value, Settings):
        hadrons = _hadrons(history, flavour)
        hadrons = take(hadrons, hadrons["prompt"])
        return _product(history, hadrons, species_weights(hadrons["pdg"], dict(value)))
    if quantity == "lifetime":
        hadrons = _hadrons(history, flavour)
        return _product(history, hadrons, lifetime_weights(_in_own_lifetimes(hadrons), value))
    if quantity == "multiplicity":
        hadrons = _hadrons(history, flavour)
        tilted = multiplicity_weights(hadrons["pdg"], hadrons["charged"], value)
        return _product(history, hadrons, tilted)
    if key in NODES:
        return _between_nodes(key, value, history)
    if flavour == "splitting":
        return _splitting_weights(Mark[key.upper()], value, history)
    if key == "kaon_rate":
        counts = _counts(history, Mark.KAON_SHORT, Mark.KAON_LONG)
        return either_or_weights(*counts, share=0.5, scale=value)
    if key == "lambda_rate":
        counts = _counts(history, Mark.LAMBDA_CHARGED, Mark.LAMBDA_NEUTRAL)
        return either_or_weights(*counts, share=_LAMBDA_TO_PROTON, scale=value)
    return 1.0  # A named weight is the candidate's own.


def lifetime_weights(lifetimes: Array, scale: float) -> Array:
    """The ratio of two exponential laws, for proper times in units of the generated mean."""
    return np.asarray(np.exp(lifetimes * (1 - 1 / scale)) / scale)


def species_weights(pdg: Array, scales: dict[str, float]) -> Array:
    """Each hadron's scale. Those with a scale of 1 make up the total, or else all do alike."""
    weights = np.ones(len(pdg))
    for name, scale in scales.items():
        weights[pdg == _MESONS[name] if name in _MESONS else pdg > 1000] = scale
    if not len(pdg) or not weights.any():
        return weights
    if 1 not in scales.values() or not (free := weights == 1).any():
        return np.asarray(weights / weights.mean())
    if (rest := len(pdg) - weights[~free].sum()) < 0:
        if len(pdg) < _FEW_HADRONS:
            return np.asarray(weights / weights.mean())
        share = weights[~free].sum() / len(pdg)
        raise ValueError(f"the scaled species would make up {share:.0%} of all. Scale all four.")
    weights[free] = rest / free.sum()
    return weights


def multiplicity_weights(pdg: Array, charged: Array, shift: float) -> Array:
    """exp(theta n), normalised within each species: the least change of the multiplicity's
    distribution that moves its mean by `shift`."""
    if not len(pdg):
        return np.ones(0)
    n, species = np.arange(int(charged.max()) + 1), np.unique(pdg, return_inverse=True)[1]
    counts = np.zeros((species.max() + 1, len(n)))
    np.add.at(counts, (species, charged), 1)
    shares, theta = counts.sum(axis=1) / len(pdg), 0.0
    for _ in range(_NEWTON_STEPS):
        tilt = np.exp(theta * n)
        weights = tilt * (counts.sum(axis=1) / (counts @ tilt))[:, None]
        mean, square = ((counts * weights) @ n**power / counts.sum(axis=1) for power in (1, 2))
        if abs(miss := charged.mean() + shift - shares @ mean) < 1e-9:
            return np.asarray(weights[species, charged])
        theta += np.clip(miss / max(shares @ (square - mean**2), 1e-9), -0.2, 0.2)
    if len(pdg) < _FEW_HADRONS:
        return np.ones(len(pdg))
    raise ValueError(f"its {len(pdg)} hadrons cannot give a mean that is moved by {shift:g}")


def either_or_weights(chosen: Array, others: Array, share: float, scale: float) -> Array:
    """For particles that each take one of two ways, the first in `share` of the cases.

    The first is scaled at the cost of the second, so that every event keeps its energy, and every
    jet its weight on average.
    """
    return np.asarray(scale**chosen * ((1 - scale * share) / (1 - share)) ** others)


def interpolation(nodes: Array, at: float) -> Array:
    """The coefficient of each node in Lagrange's polynomial through all of them."""
    others = (np.delete(nodes, n) for n in range(len(nodes)))
    pairs = zip(nodes, others, strict=True)
    return np.array([np.prod((at - rest) / (node - rest)) for node, rest in pairs])


def _between_nodes(key: str, value: float, history: History) -> Array:
    """The sum is linear in the generator's weights, so each efficiency is itself interpolated."""
    default, axis = Modelling.model_fields[key].default, np.log if "scale" in key else np.asarray
    weights = np.zeros(history.count)
    for n, coefficient in enumerate(interpolation(axis(NODES[key]), float(axis(value)))):
        if NODES[key][n] == default:
            weights += coefficient
        elif (name := weight_name(key, n)) in history.events:
            weights += coefficient * history.events[name]
        else:
            raise ValueError("its generator gave no weights for this")
    return weights


def _splitting_weights(mark: Mark, scale: float, history: History) -> Array:
    """`scale` for each splitting. The mean stands for the changed chance of no splitting."""
    own, light = _counts(history, mark, Mark.SPLITTING_LIGHT)
    has_partons = history.events[Mark.KAON_SHORT.column].any()  # Decays to taus have none.
    if history.count >= _ENOUGH_EVENTS and has_partons and not light.any():
        raise ValueError("its record shows no gluon splitting, not even to light quarks")
    weights = scale**own
    return np.asarray(weights / (weights.mean() or 1))


def _counts(history: History, first: Mark, second: Mark) -> tuple[Array, Array]:
    if first.column not in history.events:
        raise ValueError("its source keeps no record of the shower or of hadronisation")
    return history.events[first.column].astype(int), history.events[second.column].astype(int)


def _hadrons(history: History, flavour: str) -> Table:
    """Those whose heaviest quark is of this flavour, with `pdg` unsigned."""
    if not len(pdg := np.abs(history.hadrons["pdg"])) and Mark(1).column not in history.events:
        raise ValueError("its source keeps no record of heavy hadrons")
    heaviest = np.maximum(pdg // 1000 % 10, pdg // 100 % 10)
    return take(history.hadrons | {"pdg": pdg}, heaviest == _QUARKS[flavour])


def _product(history: History, hadrons: Table, weights: Array) -> Array:
    product = np.ones(history.count)
    np.multiply.at(product, hadrons["event"], weights)
    return product


def _in_own_lifetimes(hadrons: Table) -> Array:
    """Proper times over their mean. That is Pythia's, unless the times show that a species was
    made with another, as in a file from another generator."""
    found = hadrons["lifetimes"].astype("f8")
    for pdg in np.unique(hadrons["pdg"]):
        own = hadrons["pdg"] == pdg
        # Neighbours that share a production event share some of their hadrons. Further apart,
        # equal times come only from their rounding.
        near = hadrons["event"][own] // _NEIGHBOURS
        copies = np.unique(near + 1j * found[own], return_counts=True)[1]
        error = np.sqrt(np.sum(copies.astype("f8") ** 2)) / own.sum()
        if (mean := found[own].mean()) and abs(mean - 1) > _SIGMAS * error:
            found[own] /= mean
    return found
