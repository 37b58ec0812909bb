"""Read numbers from lines of words, a whole column at a time."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagscan.arrays import Array


class Lines:
    """A text, cut into lines and words. Lines count from 0, without the empty ones.

    A method raises a ValueError if a line lacks the word, or if that is not of the kind asked for.
    """

    def __init__(self, text: bytes) -> None:
        """The text must end with white space."""
        codes = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(codes <= ord(" "))
        starts, breaks = np.r_[0, ends[:-1] + 1], np.flatnonzero(codes[ends] == ord("\n"))
        if not (is_word := starts < ends).all():
            starts, ends, breaks = starts[is_word], ends[is_word], np.cumsum(is_word)[breaks] - 1
        bounds = np.r_[0, breaks + 1, len(ends)]
        lengths = np.diff(bounds)
        self._first = bounds[:-1][lengths > 0]
        self.lengths: Array = lengths[lengths > 0]
        """The number of each line's words."""
        self._keys = codes[starts[self._first]] * (ends[self._first] - starts[self._first] == 1)
        # Words and the gaps between them alternate, so that the text need not be copied.
        edges = np.stack([starts, ends], axis=1)
        buffers = [None, pa.py_buffer(edges), pa.py_buffer(text)]
        self._words = pa.Array.from_buffers(pa.large_string(), edges.size - 1, buffers)

    def starting(self, letter: str) -> Array:
        """The lines whose first word is this letter."""
        return np.flatnonzero(self._keys == ord(letter))

    def floats(self, lines: Array, words: Array | int) -> Array:
        """The numbers at these places. The two indices broadcast."""
        return self._numbers(lines, words, "f8")

    def integers(self, lines: Array, words: Array | int) -> Array:
        """Likewise, whole numbers."""
        return self._numbers(lines, words, "i8")

    def are(self, lines: Array, word: int, wanted: str) -> Array:
        """Whether each line has the `wanted` word at this place, in any case."""
        found = pc.match_like(self._at(lines, word), wanted, ignore_case=True)
        return _from_arrow(found, "u1").astype(bool)

    def lists(self, lines: Array, word: int) -> tuple[Array, Array]:
        """The whole numbers of words such as [1,2,3], flat, and how many each word has."""
        inner = pc.replace_substring(self._at(lines, word), "[]", "[0]")
        items = pc.split_pattern(pc.ascii_trim(inner, "[]"), ",")
        return _from_arrow(items.flatten(), "i8"), _from_arrow(items.value_lengths(), "i8")

    def _numbers(self, lines: Array, words: Array | int, kind: str) -> Array:
        shape = np.broadcast_shapes(lines.shape, np.shape(words))
        return _from_arrow(self._at(lines, words), kind).reshape(shape)

    def _at(self, lines: Array, words: Array | int) -> Any:
        if ((words >= self.lengths[lines]) | (words < 0)).any():
            raise ValueError("a line is too short")
        places = np.ravel(2 * (self._first[lines] + words))
        indices = pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places)])
        return pc.take(self._words, indices, boundscheck=False)


def _from_arrow(values: Any, kind: str) -> Array:
    """Arrow's own conversions would import pandas, which takes longer than a small file."""
    return np.from_dlpack(values.cast(pa.from_numpy_dtype(kind)))
