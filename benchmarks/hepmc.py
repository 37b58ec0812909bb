"""Event files: HepMC against a pyhepmc loop that only reads it, and one file on several cores."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyhepmc
from xopen import xopen

from tagscan.generate import pythia, showered
from tagscan.generate.shards import generate_shard
from tagscan.generate.workers import using_cores
from tagscan.sources.files import Files
from timing import Bench, against, alone

_SHOWERED = 6000
_PROCESSES = {
    "top pairs": (600, ("Beams:eCM = 13000", "Top:gg2ttbar = on", "Top:qqbar2ttbar = on")),
    "Z decays": (
        6000,
        (
            *("Beams:idA = 11", "Beams:idB = -11", "Beams:eCM = 91.2", "PDF:lepton = off"),
            *("WeakSingleBoson:ffbar2gmZ = on", "23:onMode = off", "23:onIfAny = 1 2 3 4 5"),
        ),
    ),
}


def _event(record: Sequence[Any]) -> Any:
    """Pythia's record, with a vertex for each list of mothers."""
    event, ends = pyhepmc.GenEvent(), {}
    particles = [
        pyhepmc.GenParticle((p.px(), p.py(), p.pz(), p.e()), p.id(), p.statusHepMC())
        for p in record
    ]
    for p, particle in zip(record[3:], particles[3:], strict=True):
        if (mother := p.mother1()) not in ends:
            vertex = pyhepmc.GenVertex((p.xProd(), p.yProd(), p.zProd(), p.tProd()))
            for row in (row for row in p.motherList() if row not in ends):
                vertex.add_particle_in(particles[row])
                ends[row] = vertex
            event.add_vertex(vertex)
        ends[mother].add_particle_out(particle)
    return event


def _write(folder: Path, count: int, lines: Sequence[str]) -> tuple[float, list[Path]]:
    """As experiments write them: K0S and hyperons are left undecayed."""
    generator = pythia.start([*lines, "ParticleDecays:limitTau0 = on"], 1, "benchmark")
    three, two, packed = (folder / name for name in ("a.hepmc3", "a.hepmc2", "a.hepmc3.gz"))
    with pyhepmc.open(two, "w", format="hepmc2") as file:
        for _ in range(count):
            generator.next()
            file.write(_event(list(generator.event)))
    # Reading puts mothers before their daughters, as HepMC3 needs them.
    with pyhepmc.open(two) as old, pyhepmc.open(three, "w") as file:
        for event in old:
            file.write(event)
    with xopen(packed, "wb", threads=0) as file:
        file.write(three.read_bytes())
    return 0, [three, two, packed]


def _loop(path: Path) -> tuple[float, int]:
    start = time.process_time()
    with pyhepmc.open(path) as file:
        count = sum(1 for _ in file)
    return time.process_time() - start, count


def _shard(path: Path) -> tuple[float, float]:
    """The second reading, since numba imports its libraries during the first; and that first."""
    source, seconds = Files(files=(str(path),)), []
    (shard,) = source.shards("test", {})
    for _ in range(2):
        showered._decayer.cache_clear()  # Pythia's set-up counts both times.
        start = time.process_time()
        generate_shard(source, shard, 1, path.with_name("shard"), path.with_name("history"))
        seconds.append(time.process_time() - start)
    return seconds[1], seconds[0]


def hepmc(bench: Bench) -> Iterator[str]:
    for name, (count, lines) in _PROCESSES.items():
        for path in alone(_write, bench.scratch, count, lines).found:
            ours, theirs = alone(_shard, path), alone(_loop, path)
            if theirs.found != count:
                raise SystemExit(f"{path}: pyhepmc read {theirs.found} of {count} events")
            size = f"{count} {name}, {path.name[2:]}, {path.stat().st_size / 1e6:.0f} MB"
            yield f"{against(ours, 'the loop', theirs)} ({size}; {ours.found:.2f} s at first)"
    yield "CPU time without imports. Ours has Pythia's set-up, decays, jets and writing too."


def _on_cores(path: Path, cores: int) -> tuple[float, None]:
    source, start = Files(files=(str(path),)).completed(), time.monotonic()
    with using_cores(cores):
        generate_shard(source, source.shards("test", {})[0], 1, path.with_name("shard"))
    return time.monotonic() - start, None


def _write_lhe(path: Path) -> tuple[float, None]:
    """Top pairs, as their hard process alone."""
    hard = pythia.start([*_PROCESSES["top pairs"][1], "PartonLevel:all = off"], 1, "benchmark")
    lines = [
        '<LesHouchesEvents version="1.0">',
        "<init>",
        "2212 2212 6500 6500 0 0 0 0 3 1",
        "1 0 1 1",
        "</init>",
    ]
    for _ in range(_SHOWERED):
        hard.next()
        particles = list(hard.process)[3:]  # after the system and the beams
        lines += ["<event>", f"{len(particles)} 1 1 {hard.process.scale()} 0.0078 0.12"]
        for p in particles:
            status = -1 if p.status() == -21 else 1 if p.isFinal() else 2
            links = (max(p.mother1() - 2, 0), max(p.mother2() - 2, 0), p.col(), p.acol())
            numbers = (p.id(), status, *links, p.px(), p.py(), p.pz(), p.e(), p.m(), 0, 9)
            lines.append(" ".join(map(str, numbers)))
        lines.append("</event>")
    path.write_text("\n".join([*lines, "</LesHouchesEvents>\n"]))
    return 0, None


def spread(bench: Bench) -> Iterator[str]:
    """One LHE file on all cores, against the same on one."""
    alone(_write_lhe, path := bench.scratch / "top.lhe")
    every, one = (alone(_on_cores, path, cores) for cores in (bench.cores, 1))
    yield f"{against(every, 'one core', one)} ({_SHOWERED} top pairs, the workers' start included)"
