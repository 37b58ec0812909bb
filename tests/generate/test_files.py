import gzip
import re
import tempfile

import awkward as ak
import numpy as np
import pyhepmc
import pytest
from xopen import xopen

from event_files import Z_TO_QUARKS, hepmc_events, lhe_text, run_card, write_hepmc, zh_lhe_text
from support import numbers_in, reconstructed
from tagscan.data.productions import FileFacts, shares_of
from tagscan.data.truth import Origin
from tagscan.errors import UserError
from tagscan.generate import lhe, pythia
from tagscan.generate.batch import inclusive
from tagscan.generate.checks import setting_in
from tagscan.generate.decays import ONLY_DECAYS, decayed
from tagscan.generate.matching import shower_settings
from tagscan.generate.record import next_events
from tagscan.sources.base import Beams, Jets
from tagscan.sources.files import Files

EVENTS = 120  # more than one batch


@pytest.fixture(scope="module")
def read(make_shard):
    return lambda path, **source: make_shard("mixed", role="file", files=[str(path)], **source)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "clean events.hepmc"
    return write_hepmc(path, hepmc_events(EVENTS, weights=(2.0, -1.0)))


def assert_same(ours, theirs):
    ours, theirs = (numbers_in(events[["jets", "weight", "shared"]]) for events in (ours, theirs))
    for name in theirs.keys() - {"shared.index"}:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-4, atol=1e-5, err_msg=name)


def in_order(events, name):
    """One field of all particles, sorted: files list the same particles in other orders."""
    particles = events.shared.vertex if name in "xyz" else events.shared
    return np.sort(np.asarray(ak.flatten(particles[name])))


def test_a_hepmc_file_gives_what_the_generator_would(read, clean):
    events = read(clean, keep={"photons": False})
    jets = ak.flatten(events.jets)
    direct = inclusive(next_events(pythia.start(Z_TO_QUARKS, 1, "file"), EVENTS), Jets())
    np.testing.assert_allclose(jets.pt, direct.jets["pt"], rtol=1e-5)
    assert jets.hadron.tolist() == direct.jets["hadron"].tolist()
    assert set(jets.hadron.tolist()) == {0, 4, 5}
    assert ak.all(events.weight == ak.where(events.number % 2, -1, 2))
    known = direct.shared
    kept = np.isin(known["event"], direct.jets["event"]) & (known["charge"] != 0)
    kept &= (known["pt"] > 0.4) & (np.abs(known["eta"]) < 3.2)
    for name in ("x", "z", "origin", "charge"):
        expected = np.sort(known[name][kept])
        np.testing.assert_allclose(in_order(events, name), expected, rtol=1e-5, atol=1e-6)


def test_units_format_and_a_shifted_collision_change_nothing(read, clean, tmp_path):
    events = hepmc_events(EVENTS, weights=(2.0, -1.0), shift=(0.3, -0.2, 40))
    other = write_hepmc(
        tmp_path / "two.hepmc", events, "hepmc2", (pyhepmc.Units.MEV, pyhepmc.Units.CM)
    )
    ours, theirs = read(other), read(clean)
    np.testing.assert_allclose(ak.flatten(ours.jets.pt), ak.flatten(theirs.jets.pt), rtol=1e-5)
    for name in ("pt", "x", "z", "origin"):
        np.testing.assert_allclose(
            in_order(ours, name), in_order(theirs, name), rtol=1e-5, atol=1e-6
        )


def test_units_in_any_case_and_an_offset_in_cm_change_nothing(read, clean, tmp_path):
    def moved():
        for event in hepmc_events(EVENTS, weights=(2.0, -1.0), shift=(0.25, -0.5, 40)):
            for vertex in event.vertices:  # Those at the collision take the event's own position.
                if tuple(vertex.position)[:3] == (0.25, -0.5, 40):
                    vertex.position = (0, 0, 0, 0)
            yield event

    path = write_hepmc(
        tmp_path / "moved.hepmc", moved(), units=(pyhepmc.Units.MEV, pyhepmc.Units.CM)
    )
    text = re.sub(r"(?m)^E .*", r"\g<0> @ 0.025 -0.05 4 0", path.read_text())
    path.write_text(text.replace("U MEV CM", "U MeV cm"))
    assert_same(read(path), read(clean))


@pytest.mark.parametrize("suffix", ["gz", "zst", "xz", "bz2"])
def test_compression_and_windows_line_ends_change_nothing(read, clean, tmp_path, suffix):
    path = tmp_path / f"events.hepmc.{suffix}"
    with xopen(path, "wb", compresslevel=1, threads=0) as file:
        file.write(clean.read_bytes().replace(b"\n", b"\r\n"))
    assert_same(read(path), read(clean))
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(UserError, match="truncated"):
        read(path)


@pytest.mark.parametrize("form", ["hepmc2", "hepmc3"])
def test_the_nominal_weight_is_taken_by_name(read, tmp_path, form):
    def written(*names):
        weights = [dict(zip(names, (5.0, 2.0, 7.0), strict=True))]
        return write_hepmc(tmp_path / "events.hepmc", hepmc_events(10, weights=weights), form)

    assert set(read(written("A_muR2", "Default", "Z")).weight) == {2.0}
    assert set(read(written("A", "Weight", "Z"), weight="Z").weight) == {7.0}
    with pytest.raises(UserError, match=r"none of its weights .* source.weight.*up, down, mid"):
        read(written("up", "down", "mid"))
    with pytest.raises(UserError, match=r"no weight 'mdi'. Did you mean 'mid'"):
        read(tmp_path / "events.hepmc", weight="mdi")


@pytest.mark.parametrize("form", ["hepmc2", "hepmc3"])
def test_a_files_named_weights_reach_its_candidates(read, tmp_path, form):
    weights = [
        {"muR=2": 3.0, "Default": 2.0, "up": 1.0},
        {"muR=2": -4.0, "Default": -1.0, "up": 0.5},
    ]
    path = write_hepmc(tmp_path / "events.hepmc", hepmc_events(20, weights=weights), form)
    jets = reconstructed(read(path), label="hadron")
    assert set(jets.weight) == {2, -1}
    for jet in jets:
        assert jet.weights.tolist() | {"Default": jet.weight} == weights[jet.event % 2]


def test_what_a_file_leaves_undecayed_is_decayed_as_the_generator_would(read, tmp_path):
    limited = [*Z_TO_QUARKS, "ParticleDecays:limitTau0 = on", "111:mayDecay = off"]
    left, whole = (
        write_hepmc(tmp_path / f"{seed}.hepmc", hepmc_events(600, seed, lines=lines))
        for seed, lines in ((1, limited), (2, Z_TO_QUARKS))
    )
    kept, ours, theirs = read(left, decay_long_lived=False), read(left), read(whole)

    def far(events):
        particles = ak.flatten(events.shared)
        chosen = particles[(particles.vertex.rho > 50) & (particles.charge != 0)]
        return np.asarray(chosen.vertex.rho), np.asarray(chosen.origin)

    assert len(far(kept)[0]) == 0
    (radius, origin), (expected, expected_origin) = far(ours), far(theirs)
    assert len(radius) == pytest.approx(len(expected), rel=0.15)
    error = np.sqrt(sum(2 * np.log(r).var() / len(r) for r in (radius, expected)))  # in pairs
    assert np.log(radius).mean() == pytest.approx(np.log(expected).mean(), abs=3 * float(error))
    assert error < 0.08
    for kind in (Origin.STRANGE, Origin.BOTTOM):  # The ancestry reaches through the new decays.
        assert np.mean(origin == kind) == pytest.approx(np.mean(expected_origin == kind), abs=0.08)
    photons = [ak.sum(events.shared.pdg == 22) for events in (kept, ours, theirs)]
    assert 3 * photons[0] < photons[1] == pytest.approx(photons[2], rel=0.08)


@pytest.mark.parametrize(("pdg", "c_tau", "mass"), [(15, 0.0871, 1.777), (310, 26.84, 0.4976)])
def test_a_particle_that_we_decay_flies_for_its_lifetime(pdg, c_tau, mass):
    count = 2000
    record = dict.fromkeys(("py", "pz", "e", *"xyzt"), np.zeros(count + 1))
    record |= {"id": np.r_[90, [pdg] * count], "px": np.full(count + 1, 10.0)}
    record |= {"status": np.r_[-1, [1] * count], "mother1": np.zeros(count + 1, int)}
    found, _ = decayed(record, np.array([count + 1]), pythia.start(ONLY_DECAYS, 1, "test"))
    flights = np.unique(found["x"][found["id"][found["mother1"]] == pdg])
    assert flights.mean() == pytest.approx(c_tau * 10 / mass, rel=0.08)


def test_decays_conserve_momentum_and_start_where_the_parent_ends():
    pdg, px = np.array([90, 310, 211, 90, 3122, 3312]), np.array([0, 5.0, 1, 0, -8, 3])
    record = dict.fromkeys(("py", "pz", "e", "y", "t"), np.zeros(6))
    record |= {"id": pdg, "px": px, "x": np.zeros(6), "z": 10.0 * np.arange(6)}
    record |= {"status": np.where(pdg == 90, -1, 1), "mother1": np.zeros(6, int)}
    found, counts = decayed(record, np.array([3, 3]), pythia.start(ONLY_DECAYS, 1, "test"))
    event, final = np.repeat([0, 1], counts), found["status"] > 0
    assert not set(found["id"][final]) & {310, 3122, 3312, 111}
    assert np.bincount(event[final], found["px"][final]) == pytest.approx([6, -5])
    mother = found["mother1"] + np.array([0, counts[0]])[event]
    for species, z in ((310, 10), (3312, 50)):
        daughters = found["id"][mother] == species
        assert daughters.sum() == 2
        assert (found["z"][daughters] == z).all() and (found["x"][daughters] > 0).all()


def test_joined_listings_are_all_read(read, clean, tmp_path):
    path = tmp_path / "joined.hepmc"
    more = write_hepmc(tmp_path / "more.hepmc", hepmc_events(30, seed=2))
    path.write_bytes(clean.read_bytes() + more.read_bytes())
    both, first, second = (ak.count(read(file).jets.pt) for file in (path, clean, more))
    assert both == first + second


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("cut.hepmc", lambda text: text[: len(text) // 2], "truncated"),
        ("cut.hepmc.gz", lambda text: gzip.compress(text, 1)[:-500], "truncated"),
        ("cut_and_joined.hepmc", lambda text: text[: text.index(b"E 10 ")] + text, "truncated"),
        (
            "garbled.hepmc",
            lambda text: text.replace(b"\nP 9 ", b"\nP 90 ", 1),
            "event 1 is damaged",
        ),
        ("twice.hepmc", lambda text: text * 2, "of its events are repeats"),
        ("units.hepmc", lambda text: text.replace(b"U GEV MM", b"U TEV MM"), "units are GEV or"),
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


def test_lhe_events_are_showered_and_keep_their_weights(read, tmp_path, monkeypatch):
    path = tmp_path / "two quarks.lhe.gz"
    (tmp_path / "my scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "my scratch"))
    text = f'\ufeff<?xml version="1.0"?>\n{lhe_text([3.0, -1.5] * 10)}'
    path.write_bytes(gzip.compress(text.encode()))
    events = read(path)
    assert events.weight.tolist() == pytest.approx([3.0, -1.5] * 10)
    assert 35 <= ak.sum(events.jets.hadron == 5) <= 46


def test_a_truncated_lhe_file_is_refused(read, tmp_path):
    (tmp_path / "cut.lhe").write_text(lhe_text([1.0] * 5)[:-60])
    with pytest.raises(UserError, match="truncated: it ends in or after event 5"):
        read(tmp_path / "cut.lhe")


@pytest.mark.parametrize(
    ("energy", "lepton", "stated"),
    [(240, 11, None), (240.5, -11, 240), (350, 11, 365), (10_000, 13, None)],
    ids=["plain", "beam spread", "radiation", "muon collider"],
)
def test_lhe_events_of_leptons_record_the_higgs_decay(read, tmp_path, energy, lepton, stated):
    path, decays = tmp_path / "zh.lhe", [5, 4, 3, 21, 1] * 2
    path.write_text(zh_lhe_text([*decays, 0, 0], energy, lepton, stated))
    assert Files(files=str(path)).completed().collisions == Beams(
        (lepton, -lepton), stated or energy
    )
    events = read(path, min_momentum=0.05, pythia=["25:onMode = off", "25:onIfAny = 15"])
    assert events.higgs_decay.tolist() == [*decays, 15, 15]


@pytest.mark.parametrize("form", ["hepmc2", "hepmc3"])
def test_hepmc_events_of_leptons_record_the_higgs_decay(read, tmp_path, form):
    lines = ["Beams:idA = 11", "Beams:idB = -11", "Beams:eCM = 365", "HiggsSM:ffbar2HZ = on"]
    lines += ["25:oneChannel = 1 .4 100 5 -5", "25:addChannel = 1 .3 100 21 21"]
    lines += ["25:addChannel = 1 .3 100 15 -15"]
    path = write_hepmc(tmp_path / "zh.hepmc", hepmc_events(20, lines=lines), form)
    with pyhepmc.open(path) as file:
        daughters = [[d.pid for p in e.particles if p.pid == 25 for d in p.children] for e in file]
    expected = [abs(next(pdg for pdg in own if pdg != 25)) for own in daughters]
    assert set(expected) == {5, 21, 15}
    assert Files(files=str(path)).completed().collisions == Beams((11, -11), 365)
    assert read(path, min_momentum=0.05).higgs_decay.tolist() == expected


def with_weights(weights, blocks, header=""):
    """An LHE file with one of these blocks at the end of each event."""
    blocks = iter(blocks)
    return re.sub(
        "</event>", lambda end: f"{next(blocks)}\n{end[0]}", lhe_text(weights, header=header)
    )


WRITTEN = [5.0, -5.0, 50.0, 2.0]
NAMES = '<initrwgt>\n<weight MUR="2" id="1002"> muR=2 </weight>\n<weight id="low"/>\n</initrwgt>'
BARE = ["PartonLevel:MPI = off"]


def by_id(weight, order=1):
    lines = [
        f'<wgt id="1002" type="x"> {1.1 * weight} </wgt>',
        f"<wgt id='low'>{weight / 2:+E}</wgt>",
    ]
    return "\n".join(["<rwgt>", *lines[::order], "</rwgt>"])


@pytest.mark.parametrize(
    "blocks",
    [
        [by_id(weight, (-1) ** n) for n, weight in enumerate(WRITTEN)],
        [f"<weights>\n{1.1 * weight}\n{weight / 2}\n</weights>" for weight in WRITTEN],
    ],
)
def test_an_lhe_files_named_weights_stay_as_they_are_written(read, tmp_path, blocks):
    (path := tmp_path / "named.lhe").write_text(with_weights(WRITTEN, blocks, NAMES))
    bands = ["UncertaintyBands:doVariations = on", "UncertaintyBands:List = {up fsr:muRfac=2}"]
    events = read(path, pythia=[*BARE, *bands])
    assert events.weight.tolist() == WRITTEN
    assert {"1002", "low", "up"} <= set(events.weights.fields)
    np.testing.assert_allclose(events.weights["1002"], 1.1 * events.weight, rtol=1e-6)
    np.testing.assert_allclose(events.weights["low"], events.weight / 2, rtol=1e-6)
    assert ak.all(events.weights["up"] / events.weight > 0)


PLAIN = lhe_text(WRITTEN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_weights(WRITTEN, [by_id(5)] * 3 + [""]), "event 4 lacks the weight '1002'"),
        (PLAIN.replace("</event>\n<event>", "</event><event>", 1), "event 1 is damaged: .* line"),
        (re.sub("(?m)^-5 .*\n", "", PLAIN, count=1), "event 1 is damaged: it needs 4 lines"),
        (PLAIN.replace(" 4.8 ", " **** ", 1), "event 1 is damaged"),
    ],
    ids=["weight", "line", "short", "stars"],
)
def test_an_lhe_file_loses_no_event_in_silence(read, tmp_path, text, message):
    (path := tmp_path / "faulty.lhe").write_text(text)
    with pytest.raises(UserError, match=f"faulty.lhe: {message}"):
        read(path, pythia=BARE)


def test_lhe_files_that_share_an_event_are_refused_unless_each_repeats_it(read, tmp_path):
    def shares(*momenta):
        facts = []
        for n, own in enumerate(momenta):
            events = (re.search("(?s)<event>.*</event>\n", lhe_text([1], pt))[0] for pt in own)
            path = tmp_path / f"{n}.lhe"
            path.write_text(lhe_text([]).replace("</init>\n", "</init>\n" + "".join(events)))
            facts.append(FileFacts(**read(path, pythia=BARE).attrs["file"]))
        return shares_of(facts)

    assert len(shares([50, 60, 60], [60, 60])) == 2
    with pytest.raises(UserError, match="events in common"):
        shares([50, 60], [60])


def test_a_tune_leaves_the_shower_that_mc_at_nlo_needs(tmp_path):
    (path := tmp_path / "nlo.lhe").write_text(
        lhe_text([1], header=run_card(parton_shower="PYTHIA8"))
    )
    lines = shower_settings(lhe.read_head(path), ["Tune:pp = 21"])
    assert setting_in(lines, "SpaceShower:pTmaxFudge") == 1
    assert setting_in(("Tune:pp = 21",), "SpaceShower:pTmaxFudge") != 1
