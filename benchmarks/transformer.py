"""The transformer against its peers, in CPU time on one core, without imports and reading."""

import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tagscan.data.samples import Role
from tagscan.flow.request import LIBRARY
from tagscan.taggers.base import TrainingSet
from timing import Bench, Used, against, alone

JETS, HELD_OUT = 12_000, 3000
PADDED = "63be8b3"  # a commit with the network of 0.2.0, which pads groups of like length
_STUDIES = ("paper_modern", "fcc")


def _generate(study: str, role: Role, count: int, path: Path) -> tuple[float, None]:
    from tagscan.data.candidates import join
    from tagscan.data.events import read_events
    from tagscan.generate.shards import generate_shard

    pipeline, parts = (loaded := LIBRARY.load(study)).pipeline, []
    for name, label in loaded.labels.items():
        generate_shard(pipeline.source, pipeline.source.shard(role, name, 0), 1, path)
        jets = pipeline.candidates(read_events(path), None, role, ["tokens"])
        parts.append(jets[jets.label == label][: count // len(loaded.labels)])
    jets = join(parts)
    shuffled = join([jets[np.random.default_rng(1).permutation(len(jets))]])
    settings = loaded.taggers["transformer"].model_dump(include={"features", "tokens"})
    settings["features"] = [name for name in settings["features"] if name in jets.fields]
    target = np.argmax(np.asarray(shuffled.label)[:, None] == list(loaded.labels.values()), axis=1)
    path.write_bytes(pickle.dumps((settings, shuffled, target)))
    return 0, None


def _jets(bench: Bench, study: str, role: Role = "A") -> Path:
    """A file of the study's inputs, some of its jets, and their classes."""
    if not (path := bench.folder / f"{study}_{role}.pickle").exists():
        alone(_generate, study, role, JETS if role == "A" else HELD_OUT, path)
    return path


def _training(path: Path, changes: dict[str, Any], count: int = JETS) -> Any:
    import torch

    from tagscan.taggers.transformer import Transformer
    from tagscan.taggers.transformer.fitting import Training

    torch.set_num_threads(1)
    inputs, jets, target = pickle.loads(path.read_bytes())
    settings, shares = Transformer(**inputs | changes), (1.0,) * target.max()
    taught = TrainingSet(
        jets, target, np.ones(len(jets)), shares, 1, auxiliary=settings.auxiliary(jets)
    )
    return Training(settings, taught.rows(np.arange(count)))


def _epoch(path: Path, changes: dict[str, Any], parts: int = 1) -> tuple[float, None]:
    training = _training(path, changes)
    training.run(0, 0, 20 * parts)
    start = time.process_time()
    training.run(0, 0, parts)
    return (time.process_time() - start) * parts, None


def _padded_epoch(path: Path, changes: dict[str, Any]) -> tuple[float, int]:
    from padded_encoder import epoch

    return epoch(_training(path, changes).settings, pickle.loads(path.read_bytes())[1])


def encoder(bench: Bench) -> Iterator[str]:
    path = _jets(bench, "paper_modern")
    tracks = {"tokens": {"tokens": pickle.loads(path.read_bytes())[0]["tokens"]["tokens"]}}
    ours, theirs = alone(_epoch, path, tracks), alone(_padded_epoch, path, tracks)
    yield against(ours, "TransformerEncoder", theirs)
    yield (
        f"One epoch of {JETS} jets' tracks, without auxiliary tasks: ours does "
        f"{JETS / ours.seconds:.0f} a second. Theirs pads to {theirs.found} tokens."
    )


def tflat(bench: Bench) -> Iterator[str]:
    used = alone(_epoch, _jets(bench, "paper_modern"), {"preset": "tflat"}, 10)
    yield f"The published size: {JETS / used.seconds:.0f} jets a second; {used}"


def epoch(bench: Bench) -> Iterator[str]:
    """With the origin task, against our own padded network. It needs the history of a clone."""
    (old := bench.scratch / PADDED).mkdir()
    archive = subprocess.check_output(["git", "archive", PADDED], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "x"], input=archive, cwd=old, check=True)
    for study in _STUDIES:
        work = _jets(bench, study), {"origin_task": 0.5}
        ours = alone(_epoch, *work)
        search = f"PYTHONPATH={old / 'workflow'}:{Path(__file__).parent}"
        call = f"_epoch(Path({str(work[0])!r}), {work[1]})"
        code = f"from transformer import Path, _epoch; print({call}[0])"
        run = bench.command(["env", search, sys.executable, "-c", code], bench.scratch)
        theirs = Used(float(run.found.split()[-1]), run.megabytes)
        yield f"{study}: {against(ours, 'padded', theirs)}; {JETS / ours.seconds:.0f} jets a second"


def _loss(logits: Any, target: Any) -> float:
    import torch

    return float(torch.nn.functional.cross_entropy(torch.as_tensor(logits), torch.tensor(target)))


def _ours_to(loss: float, taught: Path, held_out: Path) -> tuple[float, tuple[int, float]]:
    """The first of ever longer fits, each from nothing, that reaches this loss."""
    from tagscan.taggers.transformer.tokens import Tokens

    _, jets, target = pickle.loads(held_out.read_bytes())
    _epoch(taught, {}, 20)  # loads the kernels
    for epochs in (1, 2, 3, 4, 6, 8, 12, 16):
        start = time.process_time()
        training = _training(taught, {"origin_task": 0.5, "epochs": epochs})
        for number in range(epochs):
            training.run(number, 0, 1)
        seconds, network = time.process_time() - start, training.network
        if (own := _loss(network.logits(Tokens(training.settings, jets, network)), target)) <= loss:
            break
    return seconds, (epochs, own)


def _theirs(taught: Path, held_out: Path) -> tuple[float, float]:
    from particle_transformer import fit

    training = _training(taught, {})
    (_, jets, target), (_, others, judged) = (
        pickle.loads(p.read_bytes()) for p in (taught, held_out)
    )
    seconds, logits = fit(training, jets, target, others)
    return seconds, _loss(logits, judged)


def weaver(bench: Bench) -> Iterator[str]:
    if not find_spec("weaver"):
        yield "Skipped. It needs: pip install --no-deps weaver-core"
        return
    files = _jets(bench, "fcc"), _jets(bench, "fcc", "validation")
    theirs = alone(_theirs, *files)
    ours = alone(_ours_to, theirs.found, *files)
    yield against(ours, "Particle Transformer", theirs)
    yield (
        f"On {JETS} jets of fcc, its one epoch gives a validation loss of {theirs.found:.3f}, and "
        f"our {ours.found[0]} give {ours.found[1]:.3f}."
    )
