"""The candidates of the three channels with electrons and positrons."""

import awkward as ak
import numpy as np
import pytest

from support import differing, numbers_in, shipped
from tagscan.channels import b_mesons, hemispheres, muons
from tagscan.data.truth import Fake, Signature


def candidates_of(study, events, **overrides):
    found = shipped(study, overrides).pipeline.candidates(events, None, "test", ())
    assert not [name for name, own in numbers_in(found).items() if not np.isfinite(own).all()]
    return found


def test_hemispheres_come_in_pairs_with_27_variables(make_events):
    b, c, light = (candidates_of("lep_charm", make_events(f, 600)) for f in ("b", "c", "light"))
    assert len({*hemispheres.SHAPES, *hemispheres.LIFETIME} & set(c.fields)) == 27
    counts = ak.run_lengths(c.group)
    assert ak.mean(counts == 2) > 0.99
    # Of 1 + cos^2, 73% lies within 0.8.
    assert len(counts) / 600 == pytest.approx(0.73, abs=0.06)
    assert 33 < ak.mean(c.jet_energy) < 45.6
    assert ak.mean(b.n_displaced) > 1.5 * ak.mean(c.n_displaced) > 2 * ak.mean(light.n_displaced)
    # b hadrons fly about 3 mm at the Z.
    assert 2 < np.median(b.decay_length[b.sv_tracks > 2]) < 5


def test_muon_candidates_and_their_fakes(make_events):
    found = candidates_of("lep_muon", make_events("mixed", 8000, energy=189, min_momentum=1))
    real, fakes = found[found.label == 13], found[found.label != 13]
    assert len(set(muons.FEATURES) & set(found.fields)) == 10
    assert len(set(found.group.tolist())) == len(found)
    assert ak.min(found.momentum) > 2
    assert 0.05 < len(real) / 8000 < 0.08
    assert set(fakes.cause.tolist()) == set(Fake) - {Fake.NONE}
    assert (ak.mean(real.dedx_pull), ak.std(real.dedx_pull)) == pytest.approx((0, 1), abs=0.15)
    assert np.median(fakes.dedx_pull) < -0.5
    assert np.median(real.match_position) == pytest.approx(1.18, abs=0.15)


def test_muon_features_do_not_depend_on_what_was_stored(make_events):
    whole, pruned = (
        candidates_of("lep_muon", make_events("mixed", 600, energy=189, min_momentum=least))
        for least in (0.05, 1)
    )
    assert not differing(whole, pruned)


def test_mesons_have_sorted_lists_and_signed_categories(make_events):
    events = make_events("B0", 5000)
    mesons = candidates_of("belle2", events, detector={"background": {"photons": 12}})
    tracks = mesons.tracks
    assert list(map(len, (b_mesons.TRACK, b_mesons.PHOTON, b_mesons.GLOBAL))) == [27, 6, 4]
    assert (len(mesons), ak.min(mesons.n_tracks)) == (5000, 0)
    for name, most in (("track", 10), ("photon", 20)):
        p = mesons[f"{name}s"].p_cms
        assert ak.all(p[:, 1:] <= p[:, :-1])
        assert ak.max(ak.num(p)) == most < ak.max(mesons[f"{name}_count"])
    # In the centre of mass, a lepton from a B has under half its mass, give or take the B's motion.
    assert 2.1 < ak.max(tracks.p_cms[tracks.origin == Signature.PRIMARY_LEPTON.value]) < 2.85
    for category, sign in (("lepton", 1), ("kaon", 1), ("slow_pion", -1)):
        assert sign * ak.mean(mesons[f"{category}_charge"]) > 0.05
    assert ak.mean(tracks.origin[tracks.in_kaon == 1] == Signature.OTHER.value) > 0.85
    assert 0.1 < ak.mean(mesons.kaon_count) < 0.3
