"""Our reader of HepMC text gives what the HepMC library does, and names what is damaged."""

import re

import numpy as np
import pyhepmc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from event_files import write_hepmc
from tagscan.errors import UserError
from tagscan.generate import listings
from tagscan.generate.hepmc import read_hepmc
from tagscan.generate.listings import runs_of

FORMS = ["hepmc2", "hepmc3"]


def random_events(seed, count=3):
    """Trees with vertices of one to three mothers, some of them without a position."""
    rng = np.random.default_rng(seed)

    def particle(status):
        momentum = rng.normal(size=4) * 10.0 ** rng.integers(-8, 4)
        return pyhepmc.GenParticle(tuple(momentum), int(rng.integers(-999, 999)), status)

    for number in range(count):
        event, ends = pyhepmc.GenEvent(), [particle(4), particle(4)]
        for _ in range(rng.integers(2, 20)):
            mothers = min(rng.choice([1, 1, 2, 3]), len(ends))
            vertex = pyhepmc.GenVertex(tuple(rng.normal(size=4) * (mothers > rng.integers(2))))
            for _ in range(mothers):
                vertex.add_particle_in(ends.pop(0))
            for _ in range(rng.integers(2, 5)):
                ends.append(particle(int(rng.choice([1, 2, 23]))))
                vertex.add_particle_out(ends[-1])
            event.add_vertex(vertex)
        event.event_number, event.run_info = 5 * number, pyhepmc.GenRunInfo()
        event.run_info.weight_names = ["down", "nominal", "up"]
        event.weights = rng.normal(size=3).tolist()
        event.cross_section = stated = pyhepmc.GenCrossSection()
        stated.set_cross_section(7.0 + number, 0.5)
        yield event


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6))
def test_random_events_are_read_as_by_the_library(tmp_path_factory, form, seed):
    path = write_hepmc(tmp_path_factory.mktemp("hepmc") / "a.hepmc", random_events(seed), form)
    (chunk,) = (read_hepmc(run, None) for run in runs_of(path, 10))
    with pyhepmc.open(path) as file:
        events = list(file)
    assert chunk.counts.tolist() == [len(event.particles) for event in events]
    assert chunk.numbers.tolist() == [event.event_number for event in events]
    assert chunk.weights.tolist() == [event.weight("nominal") for event in events]
    assert chunk.named["up"].tolist() == [event.weight("up") for event in events]
    assert chunk.cross_section == (9.0, 0.5)
    ours = chunk.particles
    row_of = {px: row for row, px in enumerate(ours["px"].tolist())}
    for theirs in (particle for event in events for particle in event.particles):
        own = {name: column[row_of[theirs.momentum.px]] for name, column in ours.items()}
        assert [own[name] for name in ("px", "py", "pz", "e")] == list(theirs.momentum)
        assert (own["id"], own["status"]) == (theirs.pid, theirs.status)
        mothers = [row_of[mother.momentum.px] for mother in theirs.parents]
        assert (own["mother"], own["fused"]) == (min(mothers, default=-1), len(mothers) > 1)
        if mothers:
            assert [own[x] for x in "xyz"] == list(theirs.production_vertex.position)[:3]


@pytest.mark.parametrize("form", FORMS)
def test_spacing_and_the_size_of_blocks_change_nothing(tmp_path, monkeypatch, form):
    path = write_hepmc(tmp_path / "a.hepmc", random_events(1), form)
    (clean,) = (read_hepmc(run, None) for run in runs_of(path, 10))
    head, start, rest = path.read_bytes().partition(b"\nE ")
    rest = re.sub(rb"(?m)^[PV].*", lambda line: line[0].replace(b" ", b" \t"), start + rest)
    path.write_bytes(b"\xef\xbb\xbf" + head + rest.replace(b"\n", b" \r\n\r\n "))
    monkeypatch.setattr(listings, "_BLOCK_BYTES", 50)
    (spaced,) = (read_hepmc(run, None) for run in runs_of(path, 10))
    np.testing.assert_equal(vars(spaced), vars(clean))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"(?s)(.*\n)P [^\n]*\n", r"\1", "lacks some particles"),
        (r"\nV .*", "", "lacks some vertices|a vertex is missing"),
        (r"(\nP \S+ \S+ \S+ )\S+", r"\g<1>1,5", "'1,5'"),
        (r"(\nP \S+ \S+ \S+ )\S+", r"\1nan", "NaN"),
        (r"(\nP \S+ \S+ \S+ ).*", r"\1", "too short"),
    ],
)
def test_a_damaged_event_is_named(tmp_path, form, pattern, replacement, cause):
    path = write_hepmc(tmp_path / "a.hepmc", random_events(2), form)
    head, *events = path.read_text().split("\nE ")
    events[1] = re.sub(pattern, replacement, events[1], count=1)
    path.write_text("\nE ".join([head, *events]))
    with pytest.raises(UserError, match=f"a.hepmc: event 2 is damaged: .*({cause})"):
        read_hepmc(next(runs_of(path, 10)), None)


def test_each_weight_has_its_own_cross_section_and_a_name_may_hold_spaces(tmp_path):
    path = write_hepmc(tmp_path / "a.hepmc", random_events(3, 1))
    text = re.sub("GenCrossSection .*", "GenCrossSection 1 .1 9 9 2 .2 3 .3", path.read_text())
    path.write_text(text.replace("\\|up", "\\|muR = 2"))
    names = ("down", None, "muR = 2")
    found = [read_hepmc(next(runs_of(path, 1)), name).cross_section for name in names]
    assert found == [(1, 0.1), (2, 0.2), (3, 0.3)]
