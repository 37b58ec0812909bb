import csv
import io
import sys

import pytest
import yaml

from tagscan.cli import main
from tagscan.detector.delphes import read_card
from tagscan.errors import UserError

WIRES = "".join(
    f"  1 GAS -1 1 {0.4 + 0.05 * k:.2f} 0.05 500 1 {0.03 * (-1) ** k} 0 1e-4 0 1\n"
    for k in range(12)
)
CARD = f"""set FIELD 3.0  ;# tesla
module Other Before {{
  set Bz 1
}}
module TrackCovariance Smearing {{
  set NMinHits 4
  set Bz $FIELD
  set DetectorGeometry {{
  # type label low high place thickness X0 sides angles widths flag
  1 TUBE -100 100 0.012 0.001 0.5 0 0 0 0 0 0
  1 PIX -0.2 0.2 0.04 0.0005 0.1 2 0 1.5708 5e-6 2e-5 0.98
  1 PIX -0.1 0.1 0.02 0.0005 0.1 2 0 1.5708 5e-6 2e-5 1
{WIRES}
  2 END 0.05 0.3 -0.5 0.001 0.1 2 0.02 -0.02 2e-5 2e-5 1
  2 END 0.05 0.3 0.5 0.001 0.1 2 0.02 -0.02 2e-5 2e-5 1
  }}
}}
"""
PIXELS = {"radiation_lengths": 0.005, "resolution": [0.005, 0.02], "group": "pix"}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tagscan", "detector", *map(str, arguments)])
        main()
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    return run


@pytest.mark.parametrize(
    "saved", [CARD, "\ufeff" + CARD.replace("\n", " \r\n").replace("  ", "\t")]
)
def test_a_delphes_card_gives_its_layers(tmp_path, saved):
    (tmp_path / "card.tcl").write_bytes(saved.encode())
    assert read_card(tmp_path / "card.tcl") == {
        "field": 3,
        "tracking": {"min_hits": 4, "min_wires": 4},
        "layers": {
            "tube": {"radius": 12, "radiation_lengths": 0.002},
            "pix1": PIXELS | {"radius": 20, "half_length": 100},
            "pix2": PIXELS | {"radius": 40, "half_length": 200, "efficiency": 0.98},
            "gas": {"radius": 375, "outer_radius": 975, "half_length": 1000, "wires": 12}
            | {"radiation_lengths": 0.0012, "resolution": 0.1, "stereo": [0.03, 0.03]},
            "end": {"z": 500, "radius": 50, "outer_radius": 300, "radiation_lengths": 0.01}
            | {"resolution": [0.02, 0.02], "stereo": [0.02, -0.02]},
        },
    }


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("TrackCovariance", "TrackSmearing", "has no module TrackCovariance"),
        ("0.012 0.001", "0,012 0.001", "line 10: '0,012' is not a number"),
        ("0.012 0.001", "0.012", "line 10: a layer has 13 columns, not 12"),
        ("FIELD 3.0", "FIELD [expr 3]", r"Bz: '\[expr 3\]' is not a number"),
        ("0.3 -0.5", "0.3 -0.6", "END at 0.5 m has no mirror image"),
    ],
)
def test_a_card_that_cannot_be_converted_is_refused(tmp_path, old, new, cause):
    (tmp_path / "card.tcl").write_text(CARD.replace(old, new))
    with pytest.raises(UserError, match=f"card.tcl: .*{cause}"):
        read_card(tmp_path / "card.tcl")


def test_wires_that_one_line_cannot_describe_stay_layers(tmp_path):
    (tmp_path / "card.tcl").write_text(CARD.replace("0.50 0.05 500 1 0.03", "0.50 0.05 500 1 0"))
    layers = read_card(tmp_path / "card.tcl")["layers"]
    assert [layers[f"gas{n}"].get("stereo", [0])[0] for n in (1, 2, 3)] == [0.03, -0.03, 0]


def test_a_converted_card_gives_the_cards_widths_and_is_never_overwritten(command, tmp_path):
    (tmp_path / "card.tcl").write_text(CARD)
    direct = command("card.tcl", "--output", "mine.yaml")
    assert yaml.safe_load((tmp_path / "mine.yaml").read_text()) == read_card(tmp_path / "card.tcl")
    assert command("mine.yaml") == direct
    with pytest.raises(SystemExit, match="exists, and may hold your edits"):
        command("card.tcl", "--output", "mine.yaml")


def test_the_command_prints_widths_of_either_kind_of_tracker_and_draws(command, tmp_path):
    rows = command("idea", "--pt", 1, 10, "--theta", 90, 2, "--output", "idea.pdf")
    assert list(rows[0])[:5] == ["pt", "theta", "d0", "z0", "relative_pt"]
    assert [(row["pt"], row["theta"]) for row in rows] == [
        ("1", "90"),
        ("1", "2"),
        ("10", "90"),
        ("10", "2"),
    ]
    assert (float(rows[0]["d0"]), rows[1]["d0"]) == (pytest.approx(0.0144, rel=0.025), "")
    assert (tmp_path / "idea.pdf").read_bytes().startswith(b"%PDF")
    (row,) = command("lhc", "--pt", 2, "--theta", 90, "--output", "lhc.png")
    assert float(row["d0"]) == pytest.approx((0.013**2 + 0.03**2) ** 0.5, rel=1e-5)


def test_the_command_names_the_file_and_key_of_a_fault(command, tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: idea\nlayers:\n  vertex1: {radios: 12}\n")
    with pytest.raises(SystemExit, match=r"mine.yaml: layers.vertex1.radios: unknown key.*radius"):
        command("mine.yaml")
    with pytest.raises(SystemExit, match="--theta 0: must lie between"):
        command("idea", "--theta", 0)
