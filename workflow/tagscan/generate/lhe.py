"""Les Houches event files: what their header says, their weights, and their text for Pythia."""

import hashlib
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.data.productions import CrossSection
from tagscan.errors import UserError
from tagscan.generate.listings import Run, runs_of
from tagscan.sources.base import Beams

# Pythia passes over the events that fail or are vetoed, and its batches do not say which. So each
# event's place rides along in the far digits of its alpha_QED, which Pythia only hands on.
_ALPHA_STEP, _PLACE_STEP, _USUAL_ALPHA = 1e-7, 5e-14, 0.0078
# The pz and the energy in a particle's line, if its status is -1.
_INCOMING = re.compile(rb"\n *\S+ +-1(?: +\S+){6} +(\S+) +(\S+)")
_PARTICLE_COLUMNS, _PX = 13, 6
_ID = rb"""(?:[^>]*\s)?(?:id|name)\s*=\s*["']?\s*([^"'>]*?)\s*(?:["'][^>]*|/?)>"""
_WEIGHT, _WEIGHT_NAME = (
    re.compile(rb"<wgt\b" + _ID + rb"([^<]*)"),
    re.compile(rb"<weight(?:info)?\b" + _ID),
)
_WEIGHT_LIST = re.compile(rb"<weights(?:\s[^>]*)?>([^<]*)")
_WEIGHT_BLOCKS = re.compile(rb"(?s)<(rwgt|weights|initrwgt)[\s>].*?</\1>")


@dataclass(frozen=True)
class Head:
    """All that a file says before its first event."""

    beams: Beams
    strategy: int  # IDWTUP, without its sign
    processes: dict[int, CrossSection]  # by their number
    run_card: dict[str, str]  # MadGraph's, in lower case
    commands: tuple[str, ...]  # with which MadGraph defined the process
    by_powheg: bool

    def number(self, key: str) -> float:
        """A number of the run card, or 0 if it has none of this name."""
        try:
            return float(self.run_card.get(key, "0").replace("d", "e"))
        except ValueError:
            return 0


def read_head(path: Path) -> Head:
    """What an LHE file says before its first event."""
    text = next(runs_of(path, 1)).head.decode(errors="replace")
    try:
        (block,) = re.findall(r"(?s)<init(?:\s[^>]*)?>(.*?)</init>", text)[-1:]
        first, *rows = (row.split() for row in block.splitlines() if row.strip())
        beams = Beams(
            (int(first[0]), int(first[1])), 2 * math.sqrt(float(first[2]) * float(first[3]))
        )
        strategy, count = abs(int(first[8])), int(first[9])
        processes = {int(row[3]): CrossSection(*map(float, row[:2])) for row in rows[:count]}
    except (ValueError, IndexError) as error:
        raise UserError(f"{path}: its <init> block is missing or damaged: {error}") from error
    if strategy not in (1, 2, 3, 4) or not processes or not beams.energy > 0:
        raise UserError(f"{path}: its <init> block needs beams, a strategy of 1 to 4 and a process")
    card = "".join(re.findall(r"(?s)<MGRunCard>(.*?)</MGRunCard>", text)).lower()
    run_card = {key: value for value, key in re.findall(r"(?m)^\s*([^\s#=]+)\s*=\s*(\w+)", card)}
    commands = re.findall(r"(?m)^\s*((?:generate|add process) [^#\r\n]*>[^#\r\n]*)", text)
    commands = [" ".join(command.split()) for command in commands]
    by_powheg = not run_card and "POWHEG" in text.upper()
    return Head(beams, strategy, processes, run_card, tuple(commands), by_powheg)


def survey(path: Path) -> tuple[Array, Array, Array]:
    """Each event's process and weight, as they are written; and a hash of each event whose
    momenta, transverse ones among them, no other has. Raises a UserError on any damage."""
    processes, weights, marks = [], [], []
    for run in runs_of(path, 1):
        try:
            words = _first_words(run.events[0])
            process, weight, _ = int(words[1]), float(words[2]), _alpha(words)
            particles = _particles(run.events[0], int(words[0]))
        except (ValueError, IndexError, OverflowError) as error:
            raise UserError(f"{path}: event {run.first + 1} is damaged: {error}") from error
        if not math.isfinite(weight):
            raise UserError(f"{path}: event {run.first + 1} has the weight {weight}")
        processes.append(process)
        weights.append(weight)
        if particles[:, _PX].any():
            marks.append(hashlib.blake2b(particles.tobytes(), digest_size=8).digest())
    # A gun repeats one event on purpose, and each copy gets a shower of its own.
    hashes, counts = np.unique(np.frombuffer(b"".join(marks), "u8") >> 11, return_counts=True)
    return np.array(processes), np.array(weights), hashes[counts == 1]


def _particles(event: bytes, count: int) -> Array:
    """[particle, column]. Pythia would pass over an event that it cannot read, and the next."""
    if event.count(b"</event>") != 1:
        raise ValueError("it needs one </event>, and the next <event> a line of its own")
    rows = [line.split()[:_PARTICLE_COLUMNS] for line in _filled_lines(event)[2 : 2 + count]]
    if not rows or [*map(len, rows)] != [_PARTICLE_COLUMNS] * count:
        raise ValueError(f"it needs {count} lines of {_PARTICLE_COLUMNS} numbers")
    return np.array([[*map(float, row)] for row in rows])


def weight_names(path: Path) -> list[str]:
    """The ids of the further weights in a file's first event."""
    first = next(runs_of(path, 1))
    return [name.decode(errors="replace") for name in _written_weights(first.events[0], first.head)]


def named_weights(run: Run, names: Sequence[str]) -> Table:
    """These of the further weights, as they are written. Pythia would rename some, and take them
    by their order."""
    found = np.empty((len(names), len(run.events)))
    for place, event in enumerate(run.events if names else ()):
        own = {k.decode(errors="replace"): v for k, v in _written_weights(event, run.head).items()}
        for name in (name for name in names if name not in own):
            raise UserError(f"{run.path}: event {run.first + place + 1} lacks the weight '{name}'")
        found[:, place] = [_number(own[name]) for name in names]
    return dict(zip(names, found, strict=True))


def _number(text: bytes) -> float:
    """One bad weight of hundreds must not cost the file. A NaN is refused where it is used."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _written_weights(event: bytes, head: bytes) -> dict[bytes, bytes]:
    """Each has its id in <rwgt>. In <weights> they have the order of the header's, or if those are
    not as many, their numbers from 1."""
    if (named := _WEIGHT.findall(event)) or not (listed := _WEIGHT_LIST.search(event)):
        return dict(named)
    names, values = _listed_names(head), listed[1].split()
    if len(names) != len(values):
        names = [b"%d" % (n + 1) for n in range(len(values))]
    return dict(zip(names, values, strict=True))


@lru_cache(1)
def _listed_names(head: bytes) -> list[bytes]:
    return _WEIGHT_NAME.findall(head)


def text_for_pythia(run: Run) -> bytes:
    """A run as a plain file of its own, with only unit weights, and each event's place in it."""
    lines = _filled_lines(_WEIGHT_BLOCKS.sub(b"", run.head))
    init = 1 + max(n for n, line in enumerate(lines) if line.startswith((b"<init>", b"<init ")))
    words = lines[init].split()
    words[8] = b"4"  # Under any other strategy Pythia could drop or draw events.
    if Beams((int(words[0]), int(words[1])), 0).are_leptons:
        words[2:4] = _beam_energies(run, words[2:4])
    lines[init] = b" ".join(words)
    for place, event in enumerate(run.events):
        (tag, _, *rest), words = _filled_lines(_WEIGHT_BLOCKS.sub(b"", event)), _first_words(event)
        marked = _alpha(words) + (place + 0.5) * _PLACE_STEP
        words[2], words[4] = b"1", repr(marked).encode()
        lines += [tag, b" ".join(words), *rest]
    return b"\n".join([*lines, b"</LesHouchesEvents>\n"])


def _beam_energies(run: Run, stated: list[bytes]) -> list[bytes]:
    """With a beam spread a lepton can exceed its beam's energy, and Pythia would drop the event."""
    energies = [*map(float, stated)]
    for pz, energy in _INCOMING.findall(b"".join(run.events)):
        with suppress(ValueError):  # Pythia reports such an event.
            side = int(float(pz) < 0)
            energies[side] = max(energies[side], float(energy))
    return [repr(energy).encode() for energy in energies]


def _filled_lines(text: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, text.split(b"\n"))))


def _first_words(event: bytes) -> list[bytes]:
    """The count of particles, the process, the weight, the scale and the two couplings."""
    return event.partition(b"\n")[2].lstrip().partition(b"\n")[0].split()


def _alpha(words: list[bytes]) -> float:
    """An event's alpha_QED, without its far digits."""
    alpha = float(words[4])
    return round((alpha if alpha > 0.002 else _USUAL_ALPHA) / _ALPHA_STEP) * _ALPHA_STEP


def places_of(alpha_qed: Array) -> Array:
    """The places in their run, from 0, of the events that Pythia made from its text."""
    return np.asarray(alpha_qed % _ALPHA_STEP // _PLACE_STEP, np.int64)


def stated_cross_section(head: Head) -> CrossSection | None:
    """The sum over the processes in <init>, unless that is only a placeholder."""
    values, errors = np.array(list(head.processes.values())).T
    return CrossSection(values.sum(), math.hypot(*errors)) if values.sum() > 0 else None


def weighted(head: Head, processes: Array, weights: Array) -> tuple[Array, CrossSection | None]:
    """The events' weights and the file's cross-section, as its strategy defines them."""
    stated = stated_cross_section(head)
    if head.strategy == 3:
        return np.where(weights < 0, -1.0, 1.0), stated
    if head.strategy in (1, 2):
        # The weights hold within each process, and say nothing of the processes' shares.
        weights = weights.copy()
        for number in np.unique(processes).tolist():
            own = processes == number
            weights[own] *= len(weights) / own.sum()
            if head.strategy == 2 and number in head.processes and weights[own].sum():
                weights[own] *= head.processes[number].value * len(weights) / weights[own].sum()
    # MadGraph may scale its weights to a sum of the cross-section, or to 1 each.
    if head.strategy == 2 or head.run_card.get("event_norm") in ("sum", "unity"):
        return weights, stated
    return weights, CrossSection(weights.mean(), weights.std() / math.sqrt(len(weights)))
