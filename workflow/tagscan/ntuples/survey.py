"""What a table holds, in numbers and in sentences: all that was left out is told."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tagscan.errors import UserError
from tagscan.ntuples.layout import NONE, Layout
from tagscan.ntuples.tally import Tally

_LABELS_SHOWN = 8


def require_classes(layout: Layout, tally: Tally) -> None:
    """Raise a UserError that says what was found, if a class has no jet."""
    for name in (name for name, label in layout.labels.items() if not tally.jets[label]):
        labels = " or ".join(layout.classes[name])
        held = ", ".join(f"{tally.jets[k]:,} {n}" for n, k in layout.labels.items())
        found = f" It has {held}."
        found += f" Outside the classes are the labels {_outside(tally)}." * bool(tally.outside)
        found += f" The selection removes {tally.unselected:,} jets." * bool(tally.unselected)
        raise UserError(
            f"{files_in_words(layout)}: no jet is of the class {name}, with {layout.label} equal "
            f"to {labels}.{found if sum(tally.rows) else ' The table has no rows.'}"
        )


def require_pairing(nominal: Layout, counted: Tally, varied: Layout, tally: Tally) -> None:
    """Raise a UserError unless the events of varied files can be found among nominal's."""
    if not has_groups(nominal) and tally.rows != counted.rows:
        raise UserError(
            f"{files_in_words(varied)} has {sum(tally.rows):,} rows in {len(tally.rows)} file(s), "
            f"and nominal {sum(counted.rows):,} in {len(counted.rows)}, so they cannot be matched "
            "row by row. Name the column of event numbers in source.group, or with --group."
        )


def has_groups(layout: Layout) -> bool:
    """Whether its events have numbers."""
    return layout.group not in (None, (NONE,))


def files_in_words(layout: Layout) -> str:
    """The first file's name, and how many more there are."""
    others = len(layout.files) - 1
    return Path(layout.files[0]).name + f" and {others} more" * bool(others)


def remarks(layout: Layout, tally: Tally) -> Iterator[str]:
    """What a reader must know of how the table was read."""
    total = tally.jets.total()
    if tally.outside:
        yield (
            f"{tally.outside.total():,} jets are left out, since their labels are outside the "
            f"classes: {_outside(tally)}."
        )
    if tally.unselected:
        yield f"The selection {layout.select} removes {tally.unselected:,} jets."
    if layout.weight in (None, NONE):
        yield "Jets are not weighted."
    else:
        negative = (
            f"; {tally.negative:,} of {total:,} weights are negative, and count with their sign"
        )
        yield f"Jets are weighted by {layout.weight}{negative * bool(tally.negative)}."
    if layout.pt not in (None, NONE):
        yield f"pT (GeV) is read from “{layout.pt}”."
    if has_groups(layout):
        yield f"Jets are grouped into events by “{' and '.join(layout.group or ())}”."
    else:
        yield "No column of event numbers was named, so each row counts as an event of its own."


def input_remarks(
    lacking: Mapping[str, int], missing: float, lists: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """The lists that taggers take, and the features that some jets have no value of."""
    for name, columns in lists.items():
        yield f"Of the list {name}, taggers take {', '.join(columns)}."
    if counts := [f"{name} in {count:,} jets" for name, count in lacking.items() if count]:
        yield f"Taggers get {missing:g} where an input has no value: {'; '.join(counts)}."


def pairing_remarks(name: str, counted: Tally, tally: Tally) -> Iterator[str]:
    """A sentence, if many of a variation's events are not nominal's."""
    if (share := tally.share_in(counted)) < 0.9:
        yield (
            f"Only about {share:.0%} of the events of the variation {name} have a number that "
            "nominal has too. The rest cannot be paired, which widens its errors."
        )


def _outside(tally: Tally) -> str:
    shown = (f"{label} ({count:,})" for label, count in tally.outside.most_common(_LABELS_SHOWN))
    return ", ".join(shown) + ", ..." * (len(tally.outside) > _LABELS_SHOWN)
