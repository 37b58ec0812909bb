"""Particle data, from the package `particle`, and the bending in a field. Units: GeV, mm."""

from particle import Particle

CURVATURE_PER_TESLA = -0.299792458e-3  # GeV/mm


def mass(pdg: int) -> float:
    """A particle's mass, to 1 keV: the last digits of a new edition then change no result."""
    return round(float(Particle.from_pdgid(pdg).mass or 0) / 1000, 6)


def c_tau(pdg: int) -> float:
    """A particle's mean proper decay length."""
    return float(Particle.from_pdgid(pdg).ctau or 0)


SPECIES = {"electron": 11, "muon": 13, "pion": 211, "kaon": 321, "proton": 2212}
"""The charged particles that live to be tracked, by rising mass."""
MASSES = tuple(map(mass, SPECIES.values()))
ELECTRON, MUON, PION, KAON, PROTON = MASSES
K0_SHORT, LAMBDA, PI0 = map(mass, (310, 3122, 111))
