"""The error that users can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A fault in a setting or file. Its message is shown without a traceback."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """The known name nearest to a misspelt one, or else all of them, as a sentence."""
    names = {name.lower(): name for name in known}
    if close := get_close_matches(typed.lower(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    return f"Known: {', '.join(names.values()) or 'none'}."
