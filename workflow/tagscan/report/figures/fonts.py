"""The typeface of the figures, in a form that a PDF can embed as it is.

mplhep's styles use TeX Gyre Heros, which has PostScript outlines. Matplotlib embeds those either
as Type 3, which journals reject, or declared as TrueType, which PDF checkers reject. So the
usual characters are turned into TrueType here. Small fonts also make each PDF far quicker to write,
and with raised digits and a lowered T of their own they spare most labels matplotlib's mathtext.
"""

import atexit
import string
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import mplhep_data
from fontTools.ttLib import TTFont
from matplotlib.font_manager import fontManager

from tagscan.fingerprints import code_digest, digest, versions
from tagscan.user_cache import remembered

_FAMILY = "Tagscan Sans"
_ORIGINALS = Path(mplhep_data.__file__).with_name("fonts") / "texgyreheros"
_LATIN_AND_GREEK = (*range(0xA0, 0x100), *range(0x391, 0x3CA))
_CODES = {*map(ord, string.printable + "−√→≥≤≈∞“”…"), *_LATIN_AND_GREEK}
RAISED = dict(zip("0123456789+−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", strict=True))
LOWERED_T = "ₜ"
_SMALL = {small: (usual, 380) for usual, small in RAISED.items()} | {LOWERED_T: ("T", -170)}
"""Each as the character that it is a small copy of, and its height in thousandths of an em."""
_SHRINK, _UNKNOWN_WIDTH = 0.7, 0.85
_EPOCH = 2_082_844_800  # 1970, as fonts count, so that a figure's bytes do not depend on the date
_STYLE_BITS = {
    "Regular": (0, 0x40),
    "Bold": (1, 0x20),
    "Italic": (2, 0x01),
    "Bold Italic": (3, 0x21),
}
"""How the tables `head` and `OS/2` mark each face."""


@cache
def family() -> str:
    """The name under which matplotlib knows the typeface from now on."""
    for face in _STYLE_BITS:
        path = Path(_folder().name, f"{face}.ttf")
        key = digest(face, code_digest([Path(__file__)]), versions("fonttools", "mplhep-data"))
        path.write_bytes(remembered("fonts", key, partial(_as_truetype, face)))
        fontManager.addfont(path)
    return _FAMILY


def ems(text: str) -> float:
    """How wide a line of text is in the regular face, in units of its size."""
    widths = _widths()
    return sum(widths.get(letter, _UNKNOWN_WIDTH) for letter in text)


@cache
def _widths() -> dict[str, float]:
    with _original("Regular") as font:
        names = font.getBestCmap()
        usual = {chr(code): font["hmtx"][names[code]][0] / 1000 for code in _CODES & names.keys()}
    return usual | {small: _SHRINK * usual[letter] for small, (letter, _) in _SMALL.items()}


def _original(face: str) -> TTFont:
    return TTFont(_ORIGINALS / f"texgyreheros-{face.lower().replace(' ', '')}.otf")


@cache
def _folder() -> "TemporaryDirectory[str]":
    folder = TemporaryDirectory(prefix="tagscan-fonts-")
    atexit.register(folder.cleanup)
    return folder


def _as_truetype(face: str) -> bytes:
    from fontTools.fontBuilder import FontBuilder
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.transformPen import TransformPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    with _original(face) as font:
        names = {code: name for code, name in font.getBestCmap().items() if code in _CODES}
        shapes = {name: (name, 1.0, 0) for name in (".notdef", *names.values())}
        for small, (letter, height) in _SMALL.items():
            names[ord(small)] = f"uni{ord(small):04X}"
            shapes[names[ord(small)]] = names[ord(letter)], _SHRINK, height
        outlines, glyphs, metrics = font.getGlyphSet(), {}, {}
        for name, (source, scale, height) in shapes.items():
            pen = TTGlyphPen(None)
            curves = Cu2QuPen(pen, max_err=1, reverse_direction=True)
            outlines[source].draw(TransformPen(curves, (scale, 0, 0, scale, 0, height)))
            glyphs[name] = pen.glyph()
            metrics[name] = tuple(round(scale * length) for length in font["hmtx"][source])
        builder = FontBuilder(font["head"].unitsPerEm)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap(names)
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics(metrics)
        notice = font["name"].getDebugName(0)
    builder.setupHorizontalHeader(ascent=780, descent=-220)
    builder.setupNameTable(
        {"copyright": notice, "familyName": _FAMILY, "styleName": face}
        | {"fullName": f"{_FAMILY} {face}", "psName": f"{_FAMILY}-{face}".replace(" ", "")}
    )
    style, selection = _STYLE_BITS[face]
    builder.updateHead(macStyle=style, created=_EPOCH, modified=_EPOCH)
    builder.setupOS2(
        **{"sTypoAscender": 780, "sTypoDescender": -220, "sxHeight": 524, "sCapHeight": 729},
        **{"usWeightClass": 700 if "Bold" in face else 400, "fsSelection": selection, "fsType": 0},
    )
    builder.setupPost()
    builder.save(file := BytesIO())
    return file.getvalue()
