"""The same events give the same physics from a card, from its HepMC file whole or in ten parts."""

import awkward as ak
import numpy as np
import pytest

from event_files import hepmc_events, write_hepmc
from support import reconstructed, shipped

# As an experiment's card has it: K0S and hyperons are left to the simulation of the detector.
CARD = [
    *("HardQCD:hardbbbar = on", "HardQCD:qq2qq = on", "PhaseSpace:pTHatMin = 60"),
    *("PartonLevel:MPI = off", "PartonLevel:ISR = off", "ParticleDecays:limitTau0 = on"),
]


def observables(shards):
    """For each light jet; what strange decays change most comes first."""
    found = ak.concatenate([reconstructed(shard, label="hadron") for shard in shards])
    jets = found[found.label == 0]
    return np.array([jets.cause == 1, jets.n_displaced, jets.n_tracks, jets.pt], float)


def test_a_card_and_its_hepmc_files_agree(make_shard, tmp_path):
    source = {"card": CARD, "higgs_mass": None, "jets_per_shard": {"b": 100, "light": 1500}}
    settings = shipped("quick", {"source": source, "label": "hadron"}).source.model_dump()
    card = observables([make_shard("mixed", **settings | {"jets_per_shard": {"light": 1500}})])
    events = list(hepmc_events(700, lines=CARD))
    paths = [str(write_hepmc(tmp_path / f"{n}.hepmc", events[n::10])) for n in range(10)]
    one = [str(write_hepmc(tmp_path / "all.hepmc", events))]
    whole = observables([make_shard("mixed", role="file", files=one)])
    parts = observables([make_shard("mixed", role="file", index=n, files=paths) for n in range(10)])
    left = observables([make_shard("mixed", role="file", files=one, decay_long_lived=False)])

    def pulls(jets):
        """An event's two jets may count as one."""
        errors = (2 * np.var(x, axis=1) / x.shape[1] for x in (jets, card))
        return (jets.mean(axis=1) - card.mean(axis=1)) / np.sqrt(sum(errors))

    assert np.abs([pulls(whole), pulls(parts)]).max() < 3.5
    assert pulls(left)[0] < -6
    assert parts[3].mean() == pytest.approx(whole[3].mean(), rel=0.005)
