import awkward as ak
import numpy as np
import pytest
from pydantic import ValidationError

from tagscan.generate import higgs, pythia
from tagscan.generate.origins import Origin
from tagscan.generate.record import from_pythia
from tagscan.generate.settings import Source

DECAYS = [*higgs._at_rest_lines(Source()), *higgs.decay_lines("b")]


def test_batches_have_the_vertices_of_the_plain_loop():
    batched, looped = (pythia.start(DECAYS, 1, "test") for _ in range(2))
    visible = from_pythia(pythia.next_events(batched, 20), batched.particleData).visible
    expected = []
    for _ in range(20):
        assert looped.next()
        final = [p for p in looped.event if p.isFinal() and p.isVisible()]
        expected += [
            (p.id(), p.charge(), p.px(), p.xProd(), p.yProd(), p.zProd(), p.tProd()) for p in final
        ]
    found = np.stack([visible[name] for name in ("pdg", "charge", "px", *"xyzt")], axis=1)
    assert np.count_nonzero(found[:, 3]) > 100
    np.testing.assert_array_equal(found, expected)


def test_origins_agree_with_pythias_own_ancestry():
    batched, looped = (pythia.start(DECAYS, 2, "test") for _ in range(2))
    visible = from_pythia(pythia.next_events(batched, 30), batched.particleData).visible
    expected = []
    for _ in range(30):
        looped.next()
        event = looped.event
        weak_b = [
            p.index() for p in event if p.idAbs() in (511, 521, 531, 541, 5122, 5132, 5232, 5332)
        ]
        descendants = {i for b in weak_b for i in event[b].daughterListRecursive()}
        expected += [p.index() in descendants for p in event if p.isFinal() and p.isVisible()]
    np.testing.assert_array_equal(visible["origin"] == Origin.BOTTOM, expected)


def test_streams_differ_even_if_pythias_own_seeds_collide():
    def first_momenta(purpose):
        generator = pythia.start([*DECAYS, "Random:seed = 5"], 1, purpose)
        return ak.to_list(pythia.next_events(generator, 1).prt.p.px[0, 6:8])

    assert first_momenta("one") == first_momenta("one") != first_momenta("another")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("PartonLevel:MPX = off", "Pythia rejects"),
        ("PartonLevel:MPI = of", "on or off"),
        ("StringZ:aLund = 0,5", "misread"),
        ("StringZ:aLund = 70", "rejects"),
        ("Random:seed = 4", "study's `seed`"),
        ("Beams:eCM = 13000", "source.energy"),
        ("25:m0 = 125", "higgs_mass"),
        ("PartonLevel:earlyResDec = on", "method to plain"),
        ("HadronLevel:BoseEinstein = on", "method to plain"),
        ("HadronLevel:Rescatter = on", "method to plain"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(line, cause):
    with pytest.raises(ValidationError, match=cause):
        Source(pythia=[line])


def test_the_plain_path_takes_what_breaks_factorisation():
    assert Source(pythia=["HadronLevel:BoseEinstein = on"], method="plain").pythia
