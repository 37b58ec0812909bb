"""Numbers rounded to their errors, and users' text kept as text, in each markup."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    """`high` is NaN for a lower limit."""

    value: float
    low: float
    high: float
    percent: bool = False  # a ratio, to be shown as a change
    mark: str = ""

    def parts(self) -> tuple[str, str, str]:
        """The value and the errors up and down, to two digits of the larger; none for a limit."""
        factor, sign = (100, "+") if self.percent else (1, "")
        value = (self.value - self.percent) * factor
        if math.isnan(self.high):
            digits = 2 if 90 < value <= 100 else int(abs(value) < 10)  # as a purity needs
            return f"{value:{sign}.{digits}f}", "", ""
        up, down = (self.high - self.value) * factor, (self.value - self.low) * factor
        first = -math.floor(math.log10(max(up, down))) if max(up, down) > 1e-7 else 2
        digits = max(min(first + 1, 3), first, 0)  # Past three decimals, one digit of it will do.
        if abs(up - down) < 0.15 * max(up, down):
            up = down = (up + down) / 2
        return f"{value:{sign}z.{digits}f}", f"{up:.{digits}f}", f"{down:.{digits}f}"

    def __str__(self) -> str:
        value, up, down = self.parts()
        text = f"{value} ± {up}" if up == down else f"{value} +{up} −{down}"
        return (text if up else f"> {value}") + "%" * self.percent + self.mark

    def latex(self) -> str:
        """The quantity in LaTeX."""
        value, up, down = self.parts()
        text = f"{value} \\pm {up}" if up == down else f"{value}^{{+{up}}}_{{-{down}}}"
        end = ("%" * self.percent + self.mark).replace("%", "\\%")
        return "$" + (text if up else f"> {value}") + "$" + end


def markdown(text: str) -> str:
    """An underscore inside a word has no meaning in Markdown, so names stay readable."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def mathtext(text: str) -> str:
    """Matplotlib would typeset between dollars, and hide a label that starts with an underscore."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def capitalised(text: str) -> str:
    """With a capital first, unless it starts with a symbol such as the b of 'b-jet'."""
    return text[0].upper() + text[1:] if text[:4].isalpha() else text


def percent(efficiency: float) -> str:
    """A share in per cent, with its sign."""
    return f"{efficiency * 100:.6g}%"


def listing(items: Iterable[str]) -> str:
    """Such as 'a, b and c'."""
    *first, last = [*items] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def indefinite(words: str) -> str:
    """With 'a' or 'an'. A class of one letter is spoken by its name, as in 'an s-jet'."""
    return f"{'an' if re.match('[aeio]|[fhlmnrsx]-', words) else 'a'} {words}"
