"""Write small event files, as other programs would."""

import numpy as np
import pyhepmc

from tagscan.generate import pythia

Z_TO_QUARKS = [
    *("Beams:idA = 11", "Beams:idB = -11", "Beams:eCM = 91.2", "PDF:lepton = off"),
    *("WeakSingleBoson:ffbar2gmZ = on", "23:onMode = off", "23:onIfAny = 1 2 3 4 5"),
]


def hepmc_events(count, seed=1, weights=(1.0,), shift=(0, 0, 0), vertices=True):
    """Z decays: quick to make, with two jets of any flavour. Each particle hangs on one mother."""
    generator = pythia.start(Z_TO_QUARKS, seed, "file")
    for number in range(count):
        generator.next()
        event, ends = pyhepmc.GenEvent(), {}
        event.event_number = number
        record = list(generator.event)
        particles = [
            pyhepmc.GenParticle((p.px(), p.py(), p.pz(), p.e()), p.id(), p.statusHepMC())
            for p in record
        ]
        for p, particle in zip(record[3:], particles[3:], strict=True):
            if p.mother1() not in ends:
                where = np.array([p.xProd(), p.yProd(), p.zProd()]) * vertices + shift
                ends[p.mother1()] = vertex = pyhepmc.GenVertex((*where, 0))
                vertex.add_particle_in(particles[p.mother1()])
                event.add_vertex(vertex)
            ends[p.mother1()].add_particle_out(particle)
        event.run_info = pyhepmc.GenRunInfo()
        event.run_info.weight_names = ["nominal"]
        event.weights = [weights[number % len(weights)]]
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


def lhe_text(weights, pt=60.0):
    """gg -> bb at right angles to the beam."""
    mass = 4.8
    energy = (pt**2 + mass**2) ** 0.5
    events = (
        f"<event>\n4 1 {weight} {pt} 0.0078 0.12\n"
        f"21 -1 0 0 501 502 0 0 {energy} {energy} 0 0 9\n"
        f"21 -1 0 0 502 503 0 0 {-energy} {energy} 0 0 9\n"
        f"5 1 1 2 501 0 {pt} 0 0 {energy} {mass} 0 9\n"
        f"-5 1 1 2 0 503 {-pt} 0 0 {energy} {mass} 0 9\n</event>\n"
        for weight in weights
    )
    init = "<init>\n2212 2212 7000 7000 0 0 0 0 -4 1\n1.0 0.1 1.0 1\n</init>\n"
    return f'<LesHouchesEvents version="1.0">\n{init}{"".join(events)}</LesHouchesEvents>\n'
