import gzip

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagscan.errors import UserError
from tagscan.fields import KeyFault
from tagscan.ntuples.expressions import parse
from toy_tables import by_event, read, toy_jets, toy_tracks, write_hdf5, write_root

JETS = toy_jets(600)
TRACKS = toy_tracks(JETS)
KEPT = (JETS.flavour != 15).to_numpy()
OWN = {"label": "flavour", "weight": "w"}


def assert_the_jets(frame, score="good"):
    expected = JETS[KEPT]
    assert frame.label.tolist() == expected.flavour.tolist()
    assert frame.group.tolist() == expected.event.tolist()
    for ours, theirs in ((score, "good"), ("weight", "w"), ("pt", "pt"), ("eta", "eta")):
        np.testing.assert_allclose(frame[ours], expected[theirs], rtol=1e-6)


def plain_datasets(path):
    with h5py.File(path, "w") as file:
        for name in JETS:
            file[name] = JETS[name].to_numpy()


WRITERS = {
    "ttree": lambda path: write_root(path, JETS),
    "rntuple": lambda path: write_root(path, JETS, rntuple=True),
    "records": lambda path: write_hdf5(path, JETS),
    "datasets": plain_datasets,
    "parquet": lambda path: JETS.to_parquet(path, row_group_size=250),
    "csv": lambda path: JETS.to_csv(path, index=False),
}


@pytest.mark.parametrize("form", WRITERS)
def test_every_format_gives_the_same_jets(tmp_path, form):
    WRITERS[form](path := tmp_path / "jets.dat")
    frame, _, tally = read(path, ["good"], rows=170, **OWN)
    assert_the_jets(frame)
    assert dict(tally.outside) == {"15": (~KEPT).sum()}
    assert tally.negative == (JETS.w[KEPT] < 0).sum() > 0


@pytest.mark.parametrize("form", WRITERS)
def test_a_cut_file_or_a_wrong_column_is_named(tmp_path, form):
    WRITERS[form](path := tmp_path / "jets.dat")
    with pytest.raises(KeyFault, match=r"jets.dat: no column 'flavor'. Near it: flavour"):
        read(path, label="flavor")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 13])
    with pytest.raises((UserError, KeyFault), match=r"jets.dat: (is truncated|line \d+ has)"):
        read(path, ["good"], **OWN)


@pytest.mark.parametrize("form", ["ttree", "rntuple", "parquet"])
def test_nanoaod_needs_no_mapping(tmp_path, form):
    columns = by_event(JETS.rename(columns={"flavour": "hadronFlavour"}))
    columns["genWeight"] = columns.pop("w")
    columns["Muon_pt"] = columns["Jet_pt"][:, :1]
    if form == "parquet":
        ak.to_parquet(ak.zip(columns, depth_limit=1), path := tmp_path / "nano.parquet")
    else:
        write_root(path := tmp_path / "nano.root", columns, "Events", form == "rntuple")
    assert_the_jets(read(path, ["Jet_good"], rows=70)[0], "Jet_good")
    with pytest.raises(UserError, match="lists of 'Muon_pt' are not as long as the label's"):
        read(path, ["Muon_pt"])
    leading = read(path, ["Jet_pt[0]", "Jet_pt[5]"])[0]
    assert (
        leading["Jet_pt[0]"].tolist() == JETS.groupby("event").pt.transform("first")[KEPT].tolist()
    )
    assert leading["Jet_pt[5]"].isna().all()


def test_atlas_needs_no_mapping_and_its_truth_is_no_token(tmp_path):
    names = {"flavour": "HadronConeExclTruthLabelID", "event": "eventNumber"}
    jets = JETS.rename(columns=names).assign(pt=1000 * JETS.pt, half=JETS.good.astype("f2"))
    tracks = ak.with_field(TRACKS, TRACKS.z0, "ftagTruthOriginLabel")
    path = write_hdf5(tmp_path / "a.h5", jets, tracks)
    frame, lists, _ = read(path, ["good", "half"], rows=250, weight="w")
    assert_the_jets(frame)
    assert frame.half.dtype == "f4"
    assert lists["tracks"].tolist() == TRACKS[KEPT].tolist()


@pytest.mark.parametrize("layout", ["by jet", "nested", "records", "pointers"])
def test_lists_of_tracks(tmp_path, layout):
    events, per_event = by_event(JETS), np.unique(JETS.event, return_counts=True)[1]
    nested, own, label = ak.unflatten(TRACKS, per_event), {"d0": "d0", "z0": "z0"}, "Jet_flavour"
    if layout == "by jet":
        path, label = (
            write_root(tmp_path / "t.root", dict(JETS) | {n: TRACKS[n] for n in own}),
            "flavour",
        )
    elif layout == "nested":
        path = write_root(tmp_path / "t.root", events | {n: nested[n] for n in own}, rntuple=True)
    elif layout == "records":
        jets = ak.zip(
            {"flavour": events[label], "pt": events["Jet_pt"], "tracks": nested}, depth_limit=2
        )
        ak.to_parquet(ak.Array({"Jet": jets}), path := tmp_path / "t.parquet")
        own, label = {name: f"Jet.tracks.{name}" for name in own}, "Jet.flavour"
    else:
        place = ak.broadcast_arrays(ak.local_index(nested, axis=1), nested.d0)[0]
        flat = {
            n: ak.flatten(c, axis=2)
            for n, c in (("d0", nested.d0), ("z0", nested.z0), ("i", place))
        }
        order = ak.argsort(-flat["i"], stable=True)
        path = write_root(tmp_path / "t.root", events | {n: c[order] for n, c in flat.items()})
        own |= {"jet": "i"}
    pt = label.replace("flavour", "pt")
    own |= {"select": f"{own['z0']} < 0.8", "scaled": f"{own['d0']} / {pt}"}
    found = read(path, lists={"tracks": own}, label=label, rows=64)[1]["tracks"]
    expected = TRACKS[TRACKS.z0 < 0.8][KEPT]
    assert found[["d0", "z0"]].tolist() == expected.tolist()
    assert ak.all(found.scaled == expected.d0 / JETS.pt.to_numpy()[KEPT])


def test_several_trees_need_a_name(tmp_path):
    import uproot

    with uproot.recreate(path := tmp_path / "two.root") as file:
        for name, rows in (("first", JETS[:50]), ("folder/second", JETS)):
            file.mktree(name, {n: rows[n].to_numpy() for n in rows})
    with pytest.raises(KeyFault, match="holds the trees first, folder/second"):
        read(path, **OWN)
    assert_the_jets(read(path, ["good"], tree="folder/second", **OWN)[0])


CLEAN = JETS.to_csv(index=False)
HEADER, _, ROWS = CLEAN.partition("\n")
EUROPEAN = JETS.to_csv(index=False, sep=";", decimal=",")
AS_SAVED = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs and decimal commas": JETS.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": JETS.to_csv(index=False, decimal=","),
    "spaces and decimal commas": JETS.to_csv(index=False, sep=" ", decimal=","),
    "aligned": JETS.to_string(index=False),
    "savetxt": f"# {JETS.to_csv(index=False, sep=' ')}",
    "an index": JETS.to_csv(),
    "a title": f"Jets of 2024, version 3\n\nby the group\n{CLEAN}",
    "a title in a spreadsheet": f"Jets;;;;;;\n;;;;;;\n{EUROPEAN};;;;;;\n",
    "units": f"{HEADER}\n,,,,GeV,,pb\n{ROWS}",
    "empty rows and comments": CLEAN.replace("\n10,", "\n\n,,,,,,\n# so, far\n10,"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "a space after each comma": CLEAN.replace(",", ", "),
    "a separator at the end": f"{HEADER}\n" + ROWS.replace("\n", ",\n"),
    "joined": JETS[:400].to_csv(index=False) + JETS[400:].to_csv(index=False),
    "labels as floats": JETS.astype({"flavour": float, "event": float}).to_csv(index=False),
    "typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_text_as_people_save_it(tmp_path, name):
    (path := tmp_path / "jets.csv").write_bytes(AS_SAVED[name].encode())
    assert_the_jets(read(path, ["good"], rows=211, **OWN)[0])


def test_compressed_text_with_words_as_labels(tmp_path):
    words = JETS.flavour.map({5: "B", 4: "c", 0: "udsg", 15: "tau"})
    (path := tmp_path / "j.csv.gz").write_bytes(
        gzip.compress(JETS.assign(flavour=words).to_csv().encode())
    )
    frame, _, tally = read(path, ["good"], **OWN, classes={"b": 5, "c": 4, "light": [0, "udsg"]})
    assert_the_jets(frame)
    assert list(tally.outside) == ["tau"]


def with_line(text, number, line):
    lines = text.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number:]]) + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_line(CLEAN, 444, "1,5,0.5,1"), "line 444 has 4 values, but the header has 7"),
        (with_line(CLEAN, 444, "1,5,0,5,1,1,1,1"), "line 444 has 8 values"),
        (with_line(CLEAN, 2, "1,5,0.5,1"), "line 2 has 4 values"),
        (with_line(CLEAN, 7, "#REF!,5,1,1,1,1,1"), "line 7: the column 'event' holds '#REF!'"),
        (with_line(CLEAN, 9, "1,5,high,1,1,1,1"), "line 9: the column 'good' holds 'high'"),
        (with_line(EUROPEAN, 500, "1.234;5;1;1;1;1;1"), "line 500.*'1.234'.*decimal mark is ','"),
        (with_line(CLEAN, 5, "1,5,1,1,1,1,"), "the weight 'w' is nan in row 4"),
        (EUROPEAN.replace(";", ","), "with decimal commas, separate by ';'"),
        (ROWS, "no line above them has as many names"),
        (CLEAN.replace("poor", "good"), "two columns are named 'good'"),
        (HEADER, "holds no row"),
        (CLEAN.encode("utf-16").decode("latin-1"), "Save text as UTF-8"),
    ],
    ids=lambda value: value if len(value) < 70 and "\n" not in value else "",
)
def test_text_that_cannot_be_read_says_why(tmp_path, text, message):
    (path := tmp_path / "jets.csv").write_bytes(text.encode("latin-1"))
    with pytest.raises((UserError, KeyFault), match=f"jets.csv: .*{message}"):
        read(path, ["good"], **OWN)


def test_long_event_numbers_stay_whole_and_rows_are_events_without_any(tmp_path):
    jets = JETS.assign(event=JETS.event + 2**59)
    jets.to_csv(path := tmp_path / "a.csv", index=False)
    assert read(path, **OWN)[0].group.tolist() == jets.event[KEPT].tolist()
    assert read([path, tmp_path / "../" / tmp_path.name / "a.csv"], **OWN, group="none")[
        0
    ].group.is_unique
    both = read(path, **OWN, group=["event", "flavour"])[0]
    assert both.group.nunique() == jets[KEPT].groupby(["event", "flavour"]).ngroups


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("pt > 40 && abs(eta) < 1 || flavour == 4", "(pt > 40 and abs(eta) < 1) or flavour == 4"),
        ("pt > 40 & !(eta < 0)", "pt > 40 and eta >= 0"),
        ("30 < pt <= 60", "pt > 30 and pt <= 60"),
        ("bit(event, 1)", "event % 4 >= 2"),
        (
            "max(good, `poor`) ** 2 > 2",
            "(good >= poor and good**2 > 2) or (good < poor and poor**2 > 2)",
        ),
    ],
)
def test_selections_agree_with_pandas(tmp_path, ours, theirs):
    frame, _, tally = read(write_hdf5(tmp_path / "a.h5", JETS), ["good"], select=ours, **OWN)
    assert frame.good.tolist() == JETS[KEPT].query(theirs).good.tolist()
    assert tally.unselected == len(JETS) - len(JETS.query(theirs)) > 0


@given(st.lists(st.integers(0, 255), min_size=1), st.integers(0, 300))
def test_small_integers_do_not_wrap(values, number):
    column = np.array(values, "u1")
    found = parse(f"x - {number} + x * x", ["x"])({"x": column}, len(values))
    assert found.tolist() == [x - number + x * x for x in values]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('x')", "no function 'open'"),
        ("pt.real", "no column 'pt.real'"),
        ("[x for x in pt]", "cannot evaluate"),
        ("pt = 3", "Compare with =="),
        ("pt ^ 2", r"written \*\*"),
        ("(pt & 2) > 0", r"Test bit\("),
        ("pt & 4 == 4", r"Test bit\("),
        ("pt > 1 && pt & 4 != 0", r"Test bit\("),
        ("pt | abs(2**2) > 0", r"Test bit\("),
        ("!pt * pt", "mixes a condition and arithmetic"),
        ("~(pt > 1) * pt", "mixes a condition and arithmetic"),
        ("(pt > 1) & (pt < 3) * pt", "mixes a condition and arithmetic"),
        ("(pt > 1) & (pt < 3) * (1 + pt)", "mixes a condition and arithmetic"),
        ("jet pt", "no column 'jet pt'. The columns: pt"),
    ],
)
def test_an_expression_is_only_a_formula(text, message):
    with pytest.raises(UserError, match=message):
        parse(text, ["pt"])


def test_missing_values_in_parquet_are_nan(tmp_path):
    jets = JETS.assign(good=pd.array(JETS.good.mask(JETS.index % 5 == 0), dtype="Float32"))
    jets.to_parquet(path := tmp_path / "a.parquet")
    assert (
        read(path, ["good"], **OWN)[0].good.isna().tolist() == (JETS.index % 5 == 0)[KEPT].tolist()
    )


def test_a_formula_of_probabilities_that_are_all_minus_one_has_no_value(tmp_path):
    absent, p = JETS.index % 4 == 0, 1 / (1 + np.exp(JETS.good))
    signs = np.sign(JETS.eta)
    jets = JETS.assign(pb=p.mask(absent, -1), pu=(1 - p).mask(absent, -1), q1=signs, q2=signs)
    frame = read(write_hdf5(tmp_path / "a.h5", jets), ["pb / (pb + pu)", "q1 * q2"], **OWN)[0]
    np.testing.assert_allclose(frame["pb / (pb + pu)"], p.mask(absent)[KEPT], rtol=1e-5)
    assert (frame["q1 * q2"] == 1).all()


def test_minus_one_stays_where_it_is_tested_for_or_no_probability(tmp_path):
    absent, p = JETS.index % 4 == 0, 1 / (1 + np.exp(JETS.good))
    jets = JETS.assign(p=p.mask(absent, -1), mass=JETS.pt.mask(absent, -1))
    expected = {
        "1 - p": (1 - p).mask(absent),
        "p": jets.p,
        "where(p < 0, 0.5, 1 - p)": (1 - p).mask(absent, 0.5),
        "max(p, 0)": p.mask(absent, 0),
        "where(pt > 50, 2, p)": p.mask(absent).mask(JETS.pt > 50, 2),
        "2 * mass": 2 * jets.mass,
    }
    frame = read(write_hdf5(tmp_path / "a.h5", jets), list(expected), **OWN)[0]
    for text, values in expected.items():
        np.testing.assert_allclose(frame[text], values[KEPT], rtol=1e-5, err_msg=text)


@pytest.mark.parametrize("text", ["(!(x > 1)) * x", "x * (!(x * x > 1 || x > 5))", "x * (x < 2)"])
def test_a_condition_in_brackets_can_scale_a_weight(text):
    assert parse(text, ["x"])({"x": np.array([0.5, 3])}, 2).tolist() == [0.5, 0]


def test_half_precision_is_widened_before_any_arithmetic():
    columns = {"a": np.array([1], "f2"), "b": np.array([1e-4], "f2")}
    assert 1 - parse("a / (a + b)", columns)(columns, 1)[0] == pytest.approx(1e-4, rel=0.01)


@pytest.mark.parametrize("group", ["a_up", "z_up"])
def test_a_groups_columns_come_before_those_at_the_root(tmp_path, group):
    plain_datasets(path := tmp_path / "jets.h5")
    with h5py.File(path, "a") as file:
        file[f"{group}/good"] = JETS.good.to_numpy() - 1
    frame = read(path, ["good"], tree=group, **OWN)[0]
    np.testing.assert_allclose(frame.good, JETS.good[KEPT] - 1)


def test_a_label_may_be_categorical(tmp_path):
    names = pd.Categorical(JETS.flavour.map({5: "b", 4: "c", 0: "light", 15: "tau"}))
    JETS.assign(flavour=names).to_parquet(path := tmp_path / "jets.parquet")
    assert_the_jets(read(path, ["good"], **OWN)[0])


def test_first_rows_without_a_number_are_no_units(tmp_path):
    (path := tmp_path / "jets.csv").write_text("flavour,good\nb,nan\nlight,NA\nb,0.5\nlight,0.1\n")
    assert read(path, ["good"], label="flavour")[0].label.tolist() == [5, 0, 5, 0]


def test_row_names_without_a_header_shift_no_column(tmp_path):
    (path := tmp_path / "jets.csv").write_text("flavour,good\n1,5,\n2,0,0.5\n3,5,0.1\n")
    with pytest.raises(KeyFault, match="no line above them has as many names"):
        read(path, ["good"], label="flavour")
