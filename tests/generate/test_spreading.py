"""One file is read in pieces, with the same result on any number of cores."""

import os

import awkward as ak
import numpy as np
import pytest

from event_files import Z_TO_QUARKS, hepmc_events, lhe_text, write_hepmc, zh_lhe_text
from support import numbers_in
from tagscan.errors import UserError
from tagscan.generate import showered, showering
from tagscan.generate.workers import in_order, using_cores
from tagscan.sources.files import Files


@pytest.fixture
def read(make_shard, monkeypatch):
    monkeypatch.setattr(showering, "_LEPTON_RUN_EVENTS", 8)
    monkeypatch.setattr(showered, "_LEPTON_RUN_EVENTS", 8)
    monkeypatch.setattr(Files, "cores_for", lambda source, path: 2)

    def read(path, cores):
        with using_cores(cores):
            return make_shard("mixed", role="file", files=str(path), min_momentum=0.05)

    return read


def assert_identical(one, other):
    np.testing.assert_equal(numbers_in(one), numbers_in(other))
    assert one.attrs == other.attrs


def test_an_lhe_file_gives_the_same_on_any_cores_and_no_event_twice(read, tmp_path):
    path = tmp_path / "zh.lhe"
    head, *events = zh_lhe_text([5] * 24).replace(" 3 1\n", " 4 1\n").split("6 1 1 ")
    path.write_text(head + "".join(f"6 1 {n + 1} {event}" for n, event in enumerate(events)))
    events = read(path, 1)
    assert_identical(events, read(path, 2))
    assert events.weight.tolist() == (events.number + 1).tolist() == list(range(1, 25))
    assert events.attrs["file"]["cross_section"][0] == 12.5
    # The file's events are all alike, so pieces with one random stream would shower alike.
    assert len(set(ak.sum(events.particles.pt, axis=1).tolist())) == 24


def test_a_compressed_hepmc_file_gives_the_same_on_any_cores(read, tmp_path):
    left = [*Z_TO_QUARKS, "ParticleDecays:limitTau0 = on"]
    events = hepmc_events(60, weights=(2.0, -1.0), lines=left, pb=(3, 0.1))
    events = read(path := write_hepmc(tmp_path / "z.hepmc.gz", events), 1)
    assert_identical(events, read(path, 2))
    assert ak.max(events.particles.vertex.rho) > 100
    assert events.own_number.tolist() == (7 + 3 * events.number).tolist() == list(range(7, 187, 3))
    assert (events.attrs["file"]["events"], events.attrs["file"]["weight"]) == (60, 30)


def test_workers_keep_the_order_and_hand_on_an_error():
    def work(piece):
        if piece == 7:
            raise UserError("piece 7 is damaged")
        return piece, os.getpid()

    found = []
    with using_cores(2), pytest.raises(UserError, match=r"^piece 7 is damaged$"):
        for result in in_order(work, range(100), worth=8):
            found.append(result)
    assert [piece for piece, _ in found] == list(range(7))
    assert os.getpid() not in dict(found).values()


def test_a_large_file_asks_for_many_cores_and_a_small_one_or_one_of_many_for_one(tmp_path):
    def threads(events, copies=1):
        (path := tmp_path / "events.txt").write_text(lhe_text([1.0]))
        os.truncate(path, 1000 * events)
        source = Files(files=[str(path)] * copies)
        return source.cost(source.shards("A", {})[0]).threads

    assert (threads(100), threads(100_000), threads(100_000, copies=50)) == (1, 32, 1)
