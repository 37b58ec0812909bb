"""Write small event files, as other programs would."""

import math

import numpy as np
import pyhepmc

from tagscan.generate import pythia

Z_TO_QUARKS = [
    *("Beams:idA = 11", "Beams:idB = -11", "Beams:eCM = 91.2", "PDF:lepton = off"),
    *("WeakSingleBoson:ffbar2gmZ = on", "23:onMode = off", "23:onIfAny = 1 2 3 4 5"),
]


def hepmc_events(
    count, seed=1, weights=(1.0,), shift=(0, 0, 0), vertices=True, lines=Z_TO_QUARKS, pb=None
):
    """By default Z decays, which are quick to make. Each particle hangs on one mother.

    `weights` repeat; each is a number, or several by name. `pb` is a cross-section and its error.
    """
    generator = pythia.start(lines, seed, "file")
    for number in range(count):
        generator.next()
        event, ends = pyhepmc.GenEvent(), {}
        event.event_number = 7 + 3 * number
        record = list(generator.event)
        particles = [
            pyhepmc.GenParticle((p.px(), p.py(), p.pz(), p.e()), p.id(), p.statusHepMC())
            for p in record
        ]
        for p, particle in zip(record[3:], particles[3:], strict=True):
            mother = p.mother1() if p.mother1() < p.index() else 1  # Showers run backwards too.
            if mother not in ends:
                where = np.array([p.xProd(), p.yProd(), p.zProd()]) * vertices + shift
                ends[mother] = vertex = pyhepmc.GenVertex((*where, 0))
                vertex.add_particle_in(particles[mother])
                event.add_vertex(vertex)
            ends[mother].add_particle_out(particle)
        own = weights[number % len(weights)]
        own = own if isinstance(own, dict) else {"nominal": own}
        event.run_info = pyhepmc.GenRunInfo()
        event.run_info.weight_names, event.weights = list(own), list(own.values())
        if pb:
            event.cross_section = stated = pyhepmc.GenCrossSection()
            stated.set_cross_section(*pb)
        yield event


def write_hepmc(path, events, form="hepmc3", units=None):
    with pyhepmc.open(path, "w", format=form) as file:
        info = None
        for event in events:
            event.run_info = info = info or event.run_info
            if units:
                event.set_units(*units)
            file.write(event)
    return path


def lhe_text(weights, pt=60.0, strategy=-4, pb=(1.0,), header="", processes=(1,), beam=7000):
    """gg -> bb at right angles to the beam. `pb` has each process's; `processes` repeat."""
    mass = 4.8
    energy = (pt**2 + mass**2) ** 0.5
    events = (
        f"<event>\n4 {processes[number % len(processes)]} {weight} {pt} 0.0078 0.12\n"
        f"21 -1 0 0 501 502 0 0 {energy} {energy} 0 0 9\n"
        f"21 -1 0 0 502 503 0 0 {-energy} {energy} 0 0 9\n"
        f"5 1 1 2 501 0 {pt} 0 0 {energy} {mass} 0 9\n"
        f"-5 1 1 2 0 503 {-pt} 0 0 {energy} {mass} 0 9\n</event>\n"
        for number, weight in enumerate(weights)
    )
    rows = "".join(f"{value} {value / 100} 1.0 {n}\n" for n, value in enumerate(pb, 1))
    init = f"<init>\n2212 2212 {beam} {beam} 0 0 0 0 {strategy} {len(pb)}\n{rows}</init>\n"
    header = header and f"<header>\n{header}\n</header>\n"
    return f'<LesHouchesEvents version="1.0">\n{header}{init}{"".join(events)}</LesHouchesEvents>\n'


def run_card(**values):
    """The part of a header in which MadGraph lists its settings."""
    rows = "".join(f" {value} = {key} ! remark\n" for key, value in values.items())
    return f"<MGRunCard>\n# 1 = ickkw\n{rows}</MGRunCard>"


def zh_lhe_text(decays, energy=240.0, lepton=11, stated=None):
    """Leptons to ZH. For each event, the Higgs boson's daughter; with 0 it is left undecayed.

    `stated` is the energy in <init>, if that is not the collisions' own.
    """
    p = math.sqrt((energy**2 - 216.2**2) * (energy**2 - 33.8**2)) / 2 / energy
    higgs, beam, events = math.hypot(p, 125), energy / 2, []
    for pdg in decays:
        rows = [f"{k * lepton} -1 0 0 0 0 0 0 {k * beam} {beam} 0" for k in (1, -1)]
        rows.append(f"23 1 1 2 0 0 {-p} 0 0 {energy - higgs} 91.2")
        rows.append(f"25 {2 if pdg else 1} 1 2 0 0 {p} 0 0 {higgs} 125")
        mass = {5: 4.8, 4: 1.5}.get(pdg, 0)
        pair = (
            ((21, "501 502"), (21, "502 501")) if pdg == 21 else ((pdg, "501 0"), (-pdg, "0 501"))
        )
        for k, (own, colours) in zip((1, -1), pair if pdg else (), strict=False):
            across = k * math.sqrt(62.5**2 - mass**2)
            rows.append(f"{own} 1 4 4 {colours} {p / 2} {across} 0 {higgs / 2} {mass}")
        lines = "".join(f"{row} 0 9\n" for row in rows)
        events.append(f"<event>\n{len(rows)} 1 1 {energy} 0.0078 0.12\n{lines}</event>\n")
    beam = (stated or energy) / 2
    init = f"<init>\n{lepton} {-lepton} {beam} {beam} 0 0 0 0 3 1\n0.2 0.002 1 1\n</init>\n"
    return f'<LesHouchesEvents version="1.0">\n{init}{"".join(events)}</LesHouchesEvents>\n'
