"""Delphes's layout, in files that are written here from Pythia's events."""

from functools import cache

import awkward as ak
import numpy as np
import pytest
import uproot

from support import Builder, numbers_in
from tagscan.data.candidates import join, read_sample
from tagscan.data.samples import ROLES
from tagscan.data.truth import Origin
from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.record import flat_record, from_pythia
from tagscan.sources.files import Files
from toy_tables import load, read, toy_jets, write_root

EVENTS = 12


def write_delphes(path, **branches):
    records = {name: ak.zip(members) for name, members in branches.items()}
    with uproot.recreate(path) as file:
        types = {name: own.type.content for name, own in records.items()}
        file.mktree("Delphes", types, field_name=lambda outer, inner: f"{outer}.{inner}").extend(
            records
        )
    return path


def one_each(values):
    return ak.from_regular(np.asarray(values)[:, None])


def test_jets_need_no_mapping_and_get_the_tracks_in_their_cone(tmp_path):
    jets = {"Flavor": [[5, 21], [], [2, 4, 15]], "PT": [[50.0, 40], [], [30, 20, 10]]}
    jets |= {"Eta": [[0.0, 0], [], [1, -1, 2]], "Phi": [[3.1, 1], [], [0, 0, 0]]}
    jets["Constituents"] = jets["Flavor"]
    tracks = {"PT": [[5.0, 4, 9], [1], [2]], "Eta": [[0.1, 0.3, 0.5], [0], [-1]]}
    tracks |= {"Phi": [[-3.1, 1.1, 1], [0], [0]], "D0": [[0.2, -0.3, 1], [1], [-0.4]]}
    tracks |= {"Xd": [[-1.0, -1, 1], [1], [1]]}
    tracks |= {
        name: ak.zeros_like(ak.Array(tracks["PT"])) for name in ("Yd", "DZ", "Charge", "ErrorD0")
    }
    events = {"Number": one_each([7, 8, 9]), "Weight": one_each([2.0, 1, -1])}
    frame, lists, tally = read(
        write_delphes(tmp_path / "d.root", Event=events, Jet=jets, Track=tracks)
    )
    assert frame[["label", "group", "weight", "pt"]].to_numpy().tolist() == [
        [5, 7, 2, 50],
        [0, 7, 2, 40],
        [0, 9, -1, 30],
        [4, 9, -1, 20],
    ]
    assert lists["tracks"].d0.tolist() == [[0.2], [-0.3], [], [0.4]]
    assert lists["tracks"].delta_phi[0, 0] == pytest.approx(2 * np.pi - 6.2)
    assert dict(tally.outside) == {"15": 1}


@cache
def z_decays(count, quarks="5"):
    lines = ["Beams:idA = 11", "Beams:idB = -11", "Beams:eCM = 91.2", "PDF:lepton = off"]
    lines += ["WeakSingleBoson:ffbar2gmZ = on", "23:onMode = off", f"23:onIfAny = {quarks}"]
    generator = pythia.start(lines, 1, "test")
    batch = pythia.next_batch(generator, count)
    return batch, from_pythia(batch, generator).visible


def as_delphes(path, batch, spot=0.0, merged=0.0):
    """`spot` moves all of each event, and `merged` only its final particles, as pile-up does."""
    flat, counts = flat_record(batch), ak.num(batch["prt"])
    status = np.select([flat["status"] > 0, flat["status"] == -12], [1, 4], 2)
    flat["z"] = flat["z"] + spot + merged * (status == 1)
    own = {name.capitalize(): flat[name].astype("f4") for name in ("px", "py", "pz", "e", *"xyz")}
    own |= {"PID": flat["id"], "Status": status, "M1": flat["mother1"] - 1, "M2": 0 * status - 1}
    particles = {name: ak.unflatten(column, counts)[:, 1:] for name, column in own.items()}
    events = {
        "Number": one_each(range(len(batch))),
        "Weight": one_each(np.arange(len(batch)) + 1.0),
    }
    return str(write_delphes(path, Event=events, Particle=particles))


@pytest.mark.parametrize("moved", [{}, {"spot": 3.0}, {"merged": 20.0}])
def test_the_generator_record_gives_pythias_own_particles(tmp_path, make_shard, moved):
    batch, theirs = z_decays(EVENTS)
    file = as_delphes(tmp_path / "d.root", batch, **moved)
    beams = Files(files=file).completed().collisions
    assert (beams.ids, beams.energy) == ((11, -11), pytest.approx(91.2))
    events = make_shard("mixed", role="file", files=file, min_momentum=0.01)
    ours = numbers_in(events.shared if ak.any(ak.num(events.shared)) else events.particles)
    charged, pt = ours["charge"] != 0, np.hypot(theirs["px"], theirs["py"])
    kept = (theirs["charge"] != 0) & (abs(np.arcsinh(theirs["pz"] / pt)) < 4)
    assert ours["origin"][charged].tolist() == theirs["origin"][kept].tolist()
    assert (ours["origin"] == Origin.BOTTOM).sum() > 5 * EVENTS
    np.testing.assert_allclose(ours["vertex.z"][charged], theirs["z"][kept], rtol=1e-6, atol=1e-5)
    assert events.weight.tolist() == list(range(1, EVENTS + 1))


def test_a_table_in_the_place_of_events_says_where_it_goes(tmp_path):
    toy_jets(50).to_csv(tmp_path / "jets.csv")
    for path in (tmp_path / "jets.csv", write_root(tmp_path / "jets.root", toy_jets(50))):
        with pytest.raises((UserError, ValueError), match="set `channel: table`"):
            Files(files=str(path)).completed()


def test_sizes_all_takes_every_jet_of_event_files(tmp_path):
    file = as_delphes(tmp_path / "d.root", z_decays(500, "1 5")[0])
    source = {"files": file, "split": {"A": 0.3, "C": 0.1, "validation": 0.2}}
    study = load(tmp_path, channel="jets", source=source, detector="paper", taggers={"bdt": {}})
    builder = Builder(study, tmp_path)
    plan, events = builder.plan, set()
    paths = builder.candidates(plan.test_parts() + plan.training_parts("nominal", "bdt"))
    for role in ROLES:
        jets = join(read_sample(paths, plan.study.sample(role), ["group"]))
        assert events.isdisjoint(jets.group.tolist())
        events.update(jets.group.tolist())
    with uproot.open(next(tmp_path.glob("_samples/*/*.root"))) as shard:
        table = shard["jets"].arrays()
    assert len(events) == len(set(table.event[table.hadron != 4].tolist())) > 400
