"""The electron-positron studies, made small, and read as users would read them."""

import json

import awkward as ak
import correctionlib
import numpy as np
import onnxruntime
import pytest
import uproot
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from sklearn.metrics import roc_curve

from support import Project, padded
from tagscan import dilution
from tagscan.results import Results

STUDIES = {
    "charm": """\
extends: lep_charm
source: {events_per_shard: 500}
sizes: {A: 300, C: 600, validation: 400, test: 600}
trainings: [pooled, cascade]
replicas: 0
taggers: {ann: {epochs: 20}, svm: {centres: 30}, bdt: null}
scans: null
""",
    "muon": """\
extends: lep_muon
source: {events_per_shard: 4000, candidates_per_event: 0.04}
sizes: {A: 100, C: 100, validation: 100, test: 150}
trainings: single
replicas: 2
taggers: {ann: {epochs: 20}, fisher: {}, svm: null, svm_exact: null, bdt: null}
scans: {resolution: null, size: null, dedx: null, absorber: {values: 10}}
""",
    "mesons": """\
extends: belle2
source: {events_per_shard: 4000}
sizes: {A: 4000, C: 4000, validation: 2000, test: 2000}
taggers:
  bdt: {trees: 40, depth: 3, learning_rate: 0.2}
  transformer: {epochs: 2, batch_size: 128, blocks: 1}
scans: {efficiency: null, background: null, size: null, decays: null, identification: {values: 0.5}}
""",
}
EXPORTS = ("transformer.pooled.onnx", "bdt.pooled.onnx", "nominal/test.root")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("channels"))
    for name, text in STUDIES.items():
        project.write(f"config/studies/{name}.yaml", text)
    project.run(*STUDIES, *(f"results/mesons/exports/{name}" for name in EXPORTS))
    return project


def test_purity_follows_from_the_scores_at_the_stated_mixture(project):
    results = Results(project.folder / "results/charm")
    scores, rows = (
        results.scores("svm"),
        results.metrics().query("tagger == 'svm' and metric == 'purity'"),
    )
    assert sorted(set(rows["at"])) == [0.2, 0.4, 0.6, 0.8, 0.9]
    weight = scores.label.map({5: 0.2158, 4: 0.1722, 0: 0.612})
    for row in rows.itertuples():
        passed, efficiency, _ = roc_curve(
            scores.label == 4, scores[row.training], sample_weight=weight, drop_intermediate=False
        )
        background = 0.8278 * np.interp(row.at - 1e-12, efficiency, passed)
        assert row.value == pytest.approx(
            0.1722 * row.at / (0.1722 * row.at + background), rel=1e-4
        )
    assert "Purity assumes 21.6% b, 17.2% c, 61.2% light" in (
        results.folder / "tables/nominal.md"
    ).read_text("utf-8")
    ann, svm = (results.model(name) for name in ("ann", "svm"))
    assert ann.params.tagger.features == svm.params.tagger.features
    assert (len(ann.ranking), ann.fits["pooled"]["hidden_weights"].shape) == (27, (14, 14))
    assert ann.fits["pooled"]["output_weights"].shape == (14, 1)
    assert not set(scores.group) & set(results.candidates("C").group.tolist())


def test_a_points_mixture_follows_its_yields(project):
    results, odds = Results(project.folder / "results/muon"), {}
    for point in ("nominal", "absorber_10"):
        with uproot.open(results.folder / f"points/{point}/candidates/test_0.root") as file:
            label = file["jets/label"].array(library="np")
        odds[point] = np.mean(label == 0) / np.mean(label == 13)
    change, scores = odds["absorber_10"] / odds["nominal"], results.scores("fisher", "absorber_10")
    assert change < 0.7
    passed, efficiency, _ = roc_curve(
        scores.label == 13, scores.single_frozen, drop_intermediate=False
    )
    row = results.metrics("absorber_10").query(
        "tagger == 'fisher' and metric == 'purity' and at == 0.9"
    )
    expected = 0.9 / (0.9 + change * np.interp(0.9 - 1e-12, efficiency, passed))
    assert row.value.item() == pytest.approx(expected, rel=1e-4)


def test_muons_have_replicas_and_a_frozen_scan(project):
    results = Results(project.folder / "results/muon")
    assert results.scores("ann").label.value_counts().to_dict() == {13: 150, 0: 150}
    compared = results.comparisons().query("metric == 'purity' and at == 0.9")
    assert set(compared.errors) == {"test+training"}
    assert {"absorber_10", "nominal"} == set(compared.point)
    assert "Difference in points from Network" in (results.folder / "tables/nominal.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("tagger", ["bdt", "transformer"])
def test_a_fast_positive_lepton_tags_a_b0(project, tagger):
    results = Results(project.folder / "results/mesons")
    mesons, scores = results.candidates(), results.scores(tagger)
    qr = scores["qrTFLAT" if tagger == "transformer" else "pooled"].to_numpy()
    assert (set(scores.label), np.abs(qr).max() <= 1) == ({511, -511}, True)
    tracks = mesons.tracks
    fast = (tracks.p_cms > 1.4) & (tracks.electron_id + tracks.muon_id > 0.99)
    charge = ak.to_numpy(ak.sum(tracks.charge * fast, axis=1))
    assert qr[charge > 0].mean() > 0.4
    assert qr[charge < 0].mean() < -0.4
    np.testing.assert_allclose(results.apply(tagger, mesons)["pooled"], qr, atol=1e-5)

    wrong, r = np.sign(qr) != np.sign(scores.label), np.digitize(abs(qr), dilution.R_EDGES[1:-1])
    power = sum(np.mean(r == i) * (1 - 2 * wrong[r == i].mean()) ** 2 for i in set(r))
    rows = results.metrics().query("tagger == @tagger")
    assert rows.value.tolist()[0] == pytest.approx(power, rel=1e-4)
    assert rows.point.tolist() == ["nominal", "identification_0.5"]
    assert rows.value.is_monotonic_decreasing
    corrections = correctionlib.CorrectionSet.from_file(str(results.folder / "corrections.json"))
    found = corrections[f"{tagger}_pooled_wrong_tag"].evaluate("central", 0.5)
    assert found == pytest.approx(wrong[r == 3].mean())


@pytest.mark.parametrize("tagger", ["bdt", "transformer"])
def test_exports_give_the_calibrated_scores(project, tagger):
    results = Results(project.folder / "results/mesons")
    with uproot.open(results.folder / "exports/nominal/test.root") as file:
        stored = file["jets"].arrays()
    np.testing.assert_array_equal(stored[f"{tagger}_pooled"], results.scores(tagger).pooled)
    session = onnxruntime.InferenceSession(results.folder / f"exports/{tagger}.pooled.onnx")
    about = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    mesons = stored[about["features"]]
    for name, columns in about["tokens"].items():
        mesons[name] = ak.zip({c: stored[f"{name[:-1]}_{c}"] for c in columns})
    output = "qrTFLAT" if tagger == "transformer" else "score"
    (found,) = session.run([output], padded(mesons, about["features"], about["tokens"], 20))
    np.testing.assert_allclose(found, stored[f"{tagger}_pooled"], atol=1e-4)


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # The validator leaves files open.
@pytest.mark.parametrize(
    ("study", "figures"),
    [
        ("charm", {"decay_length", "output-ann", "output-svm", "purity", "ranking-ann"}),
        ("muon", {"purity", "fakes", "scan-absorber", "features"}),
        ("mesons", {"calibration", "learning-transformer", "scan-identification"}),
    ],
)
def test_each_channel_has_its_figures_and_a_valid_submission(project, study, figures):
    folder, validator = project.folder / "results" / study, FullSubmissionValidator()
    page = (folder / "report.html").read_text("utf-8")
    drawn = {file.stem for file in folder.glob("figures/*.png")}
    assert figures <= drawn
    assert [name for name in drawn if f'alt="{name}"' not in page] == []
    assert validator.validate(archive=str(folder / "hepdata.zip")), validator.get_messages()
    assert not list(folder.rglob(".checkpoints*"))
