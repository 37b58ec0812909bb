"""Complete a source before any job runs: check its Pythia settings, and look into its files.

Pythia is loaded only for a source that has settings or files.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tagscan.errors import UserError
from tagscan.fields import KeyFault
from tagscan.generate.ee.settings import Annihilation, Upsilon
from tagscan.generate.event_files import Beams, kind_of, matching, require_distinct
from tagscan.generate.settings import Pool, Source

if TYPE_CHECKING:
    from tagscan.generate.checks import Use

_Configured = TypeVar("_Configured", bound=Source | Pool | Annihilation | Upsilon)


def with_checked_lines(
    settings: _Configured,
    decay_long_lived: bool,
    use: "Use" = "generated",
    energy: float | None = None,
    reserved: tuple[str, ...] = (),
    card: tuple[str, ...] = (),
) -> _Configured:
    """The settings, with the lines that restore decays added. Raises a KeyFault on a bad line."""
    if not (card or settings.pythia):
        return settings
    from tagscan.generate.checks import check_lines, restoring_decays

    check_lines("card", card, energy, use)
    added = restoring_decays((*card, *settings.pythia)) if decay_long_lived else ()
    check_lines("pythia", (*settings.pythia, *added), energy, use, reserved)
    return settings.model_copy(update={"pythia": (*settings.pythia, *added)})  # type: ignore[return-value]


def completed(source: Source) -> tuple[Source, dict[str, Beams]]:
    """The source with checked settings, and the beams of each of its files that names them."""
    use: Use = source.method if source.is_higgs else "generated"
    if source.files:
        use = "lhe" if "lhe" in _kinds(source.files) else "hepmc"
    source = with_checked_lines(
        source, source.decay_long_lived, use, source.energy, (), source.card
    )
    if not source.files:
        return source, {}
    from tagscan.generate.files import beams_of

    _check_patterns(source.cross_sections, source.files)
    if source.weight is not None and "hepmc" not in _kinds(source.files):
        raise KeyFault(
            "weight", "names a weight of HepMC files; an LHE event has one nominal weight"
        )
    try:
        require_distinct(list(map(Path, source.files)))
        found = {name: beams_of(Path(name), source.pythia, source.weight) for name in source.files}
    except UserError as error:
        raise KeyFault("files", str(error)) from error
    return source, {name: beams for name, beams in found.items() if beams}


def common_beams(beams: Mapping[str, Beams]) -> Beams | None:
    """The beams that all files have. Raises a KeyFault if they differ."""
    for first, one in beams.items():
        for name, other in beams.items():
            if not one.like(other):
                raise KeyFault("files", f"{first} has the beams {one}, but {name} has {other}")
        return one
    return None


def _kinds(files: Sequence[str]) -> set[str]:
    try:
        return {kind_of(Path(name)) for name in files}
    except UserError as error:
        raise KeyFault("files", str(error)) from error


def _check_patterns(cross_sections: Mapping[str, float], files: Sequence[str]) -> None:
    taken: dict[str, str] = {}
    for pattern in cross_sections:
        if not (names := set(matching(pattern)) & set(files)):
            raise KeyFault(
                "cross_sections", f"'{pattern}' matches none of the files, as they are given"
            )
        for name in sorted(names & taken.keys()):
            raise KeyFault("cross_sections", f"'{taken[name]}' and '{pattern}' both match {name}")
        taken |= dict.fromkeys(names, pattern)
