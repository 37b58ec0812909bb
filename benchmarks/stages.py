"""Generation against a plain Pythia loop, and a detector point against Delphes. One core each."""

import time
from collections.abc import Iterator
from pathlib import Path

from tagscan.data.events import read_events, read_header
from tagscan.flow.request import LIBRARY
from tagscan.flow.samples import Stock
from tagscan.generate import higgs, pythia
from tagscan.generate.shards import generate_shard
from tagscan.pipeline import ReconstructParams
from tagscan.sources.higgs import Higgs
from timing import Bench, Used, against, alone

FLAVOURS = ("b", "light")
LOOP_EVENTS, DELPHES_EVENTS = 3000, 1500


def _lines(flavour: str) -> list[str]:
    return higgs.production_lines(Higgs()) + higgs.decay_lines(flavour)


def bare_loop(flavour: str) -> tuple[float, None]:
    """Pythia alone: no set-up, no jets, nothing stored."""
    generator = pythia.start(_lines(flavour), 1, "loop")
    start = time.monotonic()
    for _ in range(LOOP_EVENTS):
        generator.next()
    return time.monotonic() - start, None


def _events_in(path: Path) -> int:
    return int(read_header(path)["events_generated"])


def _shard(flavour: str, path: Path) -> tuple[float, int]:
    start, source = time.monotonic(), Higgs()
    generate_shard(source, source.shard("test", flavour, 0), 2, path)
    return time.monotonic() - start, _events_in(path)


def generation(bench: Bench) -> Iterator[str]:
    for flavour in FLAVOURS:
        ours = alone(_shard, flavour, bench.scratch / "shard.root")
        theirs = alone(bare_loop, flavour).scaled(ours.found / LOOP_EVENTS)
        yield f"{against(ours, 'the loop', theirs)} ({flavour})"
    yield f"One shard, with set-up, jets and writing. The loop is scaled from {LOOP_EVENTS} events."


def _reconstruct(shards: list[Path], path: Path) -> tuple[float, None]:
    """The first shard alone goes first, so that imports and compiling are left out."""
    params = ReconstructParams(pipeline=LIBRARY.load("paper").pipeline, role="test")
    params.run(shards[:1], [], path)
    start = time.monotonic()
    params.run(shards, [], path)
    return time.monotonic() - start, None


def point(bench: Bench) -> Iterator[str]:
    shards = sorted(bench.nominal().parent.glob("_samples/*/test_*.root"))
    ours = alone(_reconstruct, shards, bench.scratch / "candidates.root")
    jets, events = sum(LIBRARY.load("paper").counts("test").values()), sum(map(_events_in, shards))
    yield f"{jets / ours.seconds:.0f} jets a second from file to file, for {jets} jets: {ours}"
    if bench.peers:
        (atlas,), empty = bench.peers.rglob("delphes_card_ATLAS.tcl"), bench.scratch / "empty.tcl"
        empty.write_text("set ExecutionPath {TreeWriter}\nmodule TreeWriter TreeWriter {\n}\n")
        whole, bare = (_delphes(bench, bench.peers, card) for card in (atlas, empty))
        net = Used(whole.seconds - bare.seconds, whole.megabytes)
        yield against(ours, "Delphes", net.scaled(events / DELPHES_EVENTS))
        yield (
            f"Delphes with its ATLAS card, less the same run with an empty card, is scaled from "
            f"{DELPHES_EVENTS} events: {DELPHES_EVENTS / net.seconds:.0f} a second."
        )


def _with_detector(name: str, files: list[Path], path: Path) -> tuple[float, None]:
    """CPU seconds for a shard of top pairs with all features and tokens, less compiling."""
    params = ReconstructParams(
        pipeline=LIBRARY.load(name).pipeline, role="A", extras=("tokens", "wide")
    )
    params.pipeline.candidates(read_events(files[0])[:50], read_events(files[1]), "A", ["tokens"])
    start = time.process_time()
    params.run(files[:1], files[1:], path)
    return time.process_time() - start, None


def layers(bench: Bench) -> Iterator[str]:
    study = LIBRARY.load("lhc")
    sources = {"A_mixed_0": study.pipeline.source, "pileup_training": study.pipeline.pileup}
    names = [
        f"results/_samples/{Stock(study.seed, s).key}/{n}.root" for n, s in sources.items() if s
    ]
    files = [bench.folder / name for name in names]
    if not all(map(Path.exists, files)):
        bench.tagscan("results/lhc/points/nominal/candidates/A_0.root")
    layered, parametric = (
        alone(_with_detector, name, files, bench.scratch / f"{name}.root")
        for name in ("atlas", "lhc")
    )
    yield f"One shard, file to file: `atlas` {layered}; `lhc` {parametric}"
    yield f"Layers cost {layered.seconds / parametric.seconds:.2f} times as much."


def _delphes(bench: Bench, peers: Path, card: Path) -> Used:
    settings, output = bench.scratch / "higgs.cmnd", bench.scratch / "delphes.root"
    settings.write_text(
        "\n".join([f"Main:numberOfEvents = {DELPHES_EVENTS}", *_lines("light"), ""])
    )
    output.unlink(missing_ok=True)
    data = f"PYTHIA8DATA={next(peers.glob('share/*/xmldoc'))}"
    words = ["env", data, peers / "bin/DelphesPythia8", card, settings, output]
    return bench.command(words, bench.scratch)
