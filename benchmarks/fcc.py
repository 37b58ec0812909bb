"""H -> bb events with IDEA, against Delphes with Pythia and its IDEA card. CPU time on one core."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path

from tagscan.data.events import read_events
from tagscan.flow.request import LIBRARY
from tagscan.generate.shards import generate_shard
from tagscan.pipeline import ReconstructParams
from tagscan.sources.zh import ZH
from timing import Bench, Used, against, alone

EVENTS, DELPHES_EVENTS, DELPHES_START = 20_000, 1100, 100
SOURCE = ZH(events_per_shard=EVENTS)


def _generate(path: Path) -> tuple[float, None]:
    """One shard with its history, Pythia's set-up included. A small one takes the imports."""
    for source in (ZH(events_per_shard=100), SOURCE):
        start = time.process_time()
        generate_shard(source, source.shard("test", "b", 0), 2, path, path.with_suffix(".history"))
    return time.process_time() - start, None


def _reconstruct(shard: Path, path: Path) -> tuple[float, None]:
    """File to file, with all features and tokens. A few events take the imports and compiling."""
    params = ReconstructParams(pipeline=LIBRARY.load("fcc_small").pipeline, role="test")
    params.pipeline.candidates(read_events(shard)[:50], None, "test", [])
    start = time.process_time()
    params.run([shard], [], path)
    return time.process_time() - start, None


def _delphes(bench: Bench, peers: Path, events: int) -> Used:
    settings, output = bench.scratch / "zh.cmnd", bench.scratch / "delphes.root"
    lines = [f"Main:numberOfEvents = {events}", *SOURCE.beam_lines, *SOURCE.process("b")]
    settings.write_text("\n".join([*lines, ""]))
    output.unlink(missing_ok=True)
    data = f"PYTHIA8DATA={next(peers.glob('share/*/xmldoc'))}"
    card = peers / "cards/delphes_card_IDEA.tcl"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    used = bench.command(
        ["env", data, peers / "bin/DelphesPythia8", card, settings, output], bench.scratch
    )
    return Used(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, used.megabytes)


def fcc(bench: Bench) -> Iterator[str]:
    shard = bench.scratch / "zh.root"
    events, point = alone(_generate, shard), alone(_reconstruct, shard, bench.scratch / "jets.root")
    each = (f"{1e6 * used.seconds / EVENTS:.0f} µs" for used in (events, point))
    yield "An event takes {} to generate, and {} from there to candidates.".format(*each)
    if bench.peers:
        few, many = (_delphes(bench, bench.peers, n) for n in (DELPHES_START, DELPHES_EVENTS))
        rate = (DELPHES_EVENTS - DELPHES_START) / (many.seconds - few.seconds)
        theirs = Used(EVENTS / rate, many.megabytes)
        both = Used(events.seconds + point.seconds, max(events.megabytes, point.megabytes))
        yield f"{against(both, 'Delphes', theirs)} (generation, detector and candidates)"
        yield f"{against(point, 'Delphes', theirs)} (one more geometry)"
        yield f"Delphes, less its set-up, is scaled to {EVENTS} events from {rate:.0f} a second."
