import gzip

import numpy as np
import pyhepmc
import pytest

from event_files import Z_TO_QUARKS, hepmc_events, lhe_text, write_hepmc
from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.batch import inclusive
from tagscan.generate.record import from_pythia
from tagscan.generate.settings import Jets

EVENTS = 120  # more than one batch


@pytest.fixture(scope="module")
def read(make_shard):
    return lambda path, **source: make_shard("mixed", role="file", files=[str(path)], **source)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "clean events.hepmc"
    return write_hepmc(path, hepmc_events(EVENTS, weights=(2.0, -1.0)))


def assert_same(ours, theirs):
    for tree in ("jets", "productions", "shared_particles"):
        for name, column in getattr(theirs, tree).items():
            if name != "index":
                np.testing.assert_allclose(
                    getattr(ours, tree)[name], column, rtol=1e-4, atol=1e-5, err_msg=name
                )


def test_a_hepmc_file_gives_what_the_generator_would(read, clean):
    shard = read(clean, keep={"photons": False})
    generator = pythia.start(Z_TO_QUARKS, 1, "file")
    direct = inclusive(
        from_pythia(pythia.next_events(generator, EVENTS), generator.particleData), Jets()
    )
    np.testing.assert_allclose(shard.jets["pt"], direct.jets["pt"], rtol=1e-5)
    np.testing.assert_array_equal(shard.jets["hadron"], direct.jets["hadron"])
    assert set(shard.jets["hadron"]) == {0, 4, 5}
    np.testing.assert_array_equal(
        shard.productions["weight"], np.where(shard.events["number"] % 2, -1, 2)
    )
    known = direct.shared
    kept = np.isin(known["event"], direct.jets["event"]) & (known["charge"] != 0)
    kept &= (known["pt"] > 0.4) & (np.abs(known["eta"]) < 3.2)
    for name in ("x", "z", "origin", "charge"):
        np.testing.assert_allclose(
            np.sort(shard.shared_particles[name]), np.sort(known[name][kept]), rtol=1e-5, atol=1e-6
        )


def test_units_format_and_a_shifted_collision_change_nothing(read, clean, tmp_path):
    events = hepmc_events(EVENTS, weights=(2.0, -1.0), shift=(0.3, -0.2, 40))
    other = write_hepmc(
        tmp_path / "two.hepmc", events, "hepmc2", (pyhepmc.Units.MEV, pyhepmc.Units.CM)
    )
    ours, theirs = read(other), read(clean)
    np.testing.assert_allclose(ours.jets["pt"], theirs.jets["pt"], rtol=1e-5)
    for name in ("pt", "x", "z", "origin"):
        np.testing.assert_allclose(
            *(np.sort(s.shared_particles[name]) for s in (ours, theirs)), rtol=1e-5, atol=1e-6
        )


def test_gzip_and_windows_line_ends_change_nothing(read, clean, tmp_path):
    path = tmp_path / "events.hepmc.gz"
    path.write_bytes(gzip.compress(clean.read_bytes().replace(b"\n", b"\r\n"), 1))
    assert_same(read(path), read(clean))


def test_joined_listings_are_all_read(read, clean, tmp_path):
    path = tmp_path / "joined.hepmc"
    path.write_bytes(clean.read_bytes() * 2)
    assert len(read(path).jets["pt"]) == 2 * len(read(clean).jets["pt"])


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("cut.hepmc", lambda text: text[: len(text) // 2], "truncated"),
        ("cut.hepmc.gz", lambda text: gzip.compress(text, 1)[:-500], "truncated"),
        ("cut_and_joined.hepmc", lambda text: text[: text.index(b"E 9 ")] + text, "truncated"),
        (
            "garbled.hepmc",
            lambda text: text.replace(b"\nP 9 ", b"\nP 90 ", 1),
            "event 1 is damaged",
        ),
        ("old.hepmc", lambda text: text.replace(b"Asciiv3", b"IO_Ascii"), "obsolete"),
        ("other.txt", lambda text: b"pt,eta\n1,2\n", "neither an LHE nor a HepMC"),
    ],
)
def test_a_damaged_file_is_refused_by_name(read, clean, tmp_path, name, damage, cause):
    (tmp_path / name).write_bytes(damage(clean.read_bytes()))
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


def test_a_file_without_a_usable_jet_says_so(read, clean):
    with pytest.raises(UserError, match="none of its 120 events has a usable jet"):
        read(clean, jets={"min_pt": 80})


def test_a_file_without_decay_vertices_says_so(read, tmp_path):
    path = write_hepmc(tmp_path / "flat.hepmc", hepmc_events(20, vertices=False))
    with pytest.raises(UserError, match="no displaced decay vertices"):
        read(path)


def test_lhe_events_are_showered_and_keep_their_weights(read, tmp_path):
    path = tmp_path / "two quarks.lhe.gz"
    path.write_bytes(gzip.compress(lhe_text([3.0, -1.5] * 10).encode()))
    shard = read(path)
    assert shard.productions["weight"] == pytest.approx([3.0, -1.5] * 10)
    assert 35 <= np.count_nonzero(shard.jets["hadron"] == 5) <= 46


def test_a_truncated_lhe_file_is_refused(read, tmp_path):
    (tmp_path / "cut.lhe").write_text(lhe_text([1.0] * 5)[:-60])
    with pytest.raises(UserError, match="truncated: it ends in or after event 5"):
        read(tmp_path / "cut.lhe")
