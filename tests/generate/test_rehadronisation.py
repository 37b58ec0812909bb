"""Events that share their partons are one production event, and otherwise like plain ones."""

import awkward as ak
import numpy as np
import pytest

from tagscan.flow.samples import Stock
from tagscan.sources.card import Card

CARD = ["Top:gg2ttbar = on", "PartonLevel:MPI = off", "PartonLevel:ISR = off"]
WEIGHTS = [
    "VariationFrag:list = {hard frag:rFactB=1.0}",
    "UncertaintyBands:doVariations = on",
    "UncertaintyBands:List = {soft fsr:muRfac=2}",
]


@pytest.fixture(scope="module")
def shards(make_shard):
    settings = {"card": CARD, "pythia": WEIGHTS, "jets_per_shard": {"b": 500, "light": 100}}
    return [make_shard("mixed", hadronisations=n, **settings) for n in (1, 4)]


def test_copies_share_their_partons_and_not_their_hadrons(shards):
    events = shards[1]
    production = np.asarray(events.production)
    assert np.median(np.bincount(production)) == np.bincount(production).max() == 4
    later = np.flatnonzero(np.diff(production) == 0) + 1

    def correlation(values):
        return np.corrcoef(np.asarray(values)[later], np.asarray(values)[later - 1])[0, 1]

    assert correlation(ak.sum(events.particles.pt, axis=1)) > 0.5
    assert correlation(events.weights["soft"]) == pytest.approx(1)
    assert abs(correlation(np.log(events.weights["hard"]))) < 0.25


def test_copies_are_distributed_as_plain_events(shards):
    def means(events):
        particles = ak.concatenate([events.particles, events.shared], axis=1)
        counted = [particles.origin == origin for origin in range(5)]
        counted += [particles.vertex.rho > 1, particles.pt > 5, events.jets.hadron == 5]
        values = [ak.sum(own, axis=1) for own in counted]
        values += [events.weights["soft"], events.weights["hard"], events.weights["hard"] ** 2]
        groups = np.asarray(events.production)
        found = np.array([np.mean(own) for own in values])
        sums = [np.bincount(groups, np.asarray(own) - np.mean(own)) for own in values]
        return found, np.sum(np.square(sums), axis=1) / len(groups) ** 2

    (plain, plain_variance), (copied, variance) = map(means, shards)
    assert np.abs((copied - plain) / np.sqrt(variance + plain_variance)).max() < 3.5


def test_one_hadronisation_keeps_the_samples_key():
    keys = [Stock(1, Card(card=CARD, **own)).key for own in ({}, {"hadronisations": 4})]
    assert "hadronisations" not in Card(card=CARD).model_dump()
    assert keys[0] != keys[1]
