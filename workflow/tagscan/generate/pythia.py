"""Pythia instances: configured, given a random stream of their own, and heard when they fail."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pythia8mc

from tagscan import seeds
from tagscan.errors import UserError


def configured(lines: Sequence[str]) -> Any:
    """A Pythia that has read these settings, and is not yet initialised."""
    # Another installation's tables, as on a cluster with CVMFS, would take the place of ours.
    foreign = os.environ.pop("PYTHIA8DATA", None)
    try:
        pythia = pythia8mc.Pythia("", False)
    finally:
        if foreign is not None:
            os.environ["PYTHIA8DATA"] = foreign
    for line in lines:
        if not pythia.readString(line):
            raise UserError(f"Pythia rejects '{line}'")
    return pythia


def start(lines: Sequence[str], seed: int, *purpose: str | int, lhe: Path | None = None) -> Any:
    """An initialised Pythia, which showers the file `lhe` if one is given."""
    own = [
        "Print:quiet = on",
        "Random:setSeed = on",
        f"Random:seed = {1 + seeds.integer(seed, *purpose, 'init', bits=29)}",
    ]
    pythia = configured([*own, *lines])
    if lhe:
        pythia.settings.mode("Beams:frameType", 4)
        pythia.settings.word("Beams:LHEF", str(lhe))  # A line of settings would end at a space.
    if pythia.flag("JetMatching:merge"):
        pythia8mc.CombineMatchingInput().setHook(pythia)
    if not pythia.init():
        raise UserError(f"Pythia cannot initialise. {complaints(pythia)}")
    _fill_state(pythia.rndm, seeds.generator(seed, *purpose, "events"))
    return pythia


@contextmanager
def messages() -> Iterator[list[str]]:
    """Catch what Pythia prints. After the block, the list holds its lines."""
    said: list[str] = []
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        terminal = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            yield said
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)
            file.seek(0)
            said += filter(None, (" ".join(line.split()) for line in file))


def complaints(pythia: Any) -> str:
    """Pythia's own errors so far, as sentences."""
    pythia.settings.flag("Stat:showErrors", True)
    with messages() as said:
        pythia.stat()
    found = (re.fullmatch(r"\| \d+ ((?:Abort|Error) .*?) ?\|", line) for line in said)
    return " ".join(f"{match[1]}." for match in found if match) or "It gives no reason."


def _fill_state(rndm: Any, rng: np.random.Generator) -> None:
    """Draw all 97 words of the generator's state.

    Pythia has only 9e8 seeds, so two shards of a large study could be dealt the same one and
    hold the same events. The words, 48-bit fractions, close the state file.
    """
    words = (rng.integers(0, 2**48, 97) / 2**48).tobytes()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state")
        rndm.dumpState(str(path))
        path.write_bytes(path.read_bytes()[: -len(words)] + words)
        if not rndm.readState(str(path)):
            raise RuntimeError("Pythia did not take its random state")


def next_batch(pythia: Any, count: int) -> Any:
    """Exactly `count` events, as an awkward array."""
    with suppress(RuntimeError):
        if len(batch := pythia.nextBatch(count, 3.0)) == count:
            return batch
    raise UserError(f"Pythia fails on most events with these settings. {complaints(pythia)}")
