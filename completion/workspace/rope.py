"""Text as an immutable balanced tree, in which an edit or a look-up takes logarithmic time.

An editor's edits each refer to the text that the one before left. Splicing a string for each of a
formatter's thousands would take quadratic time.
"""

import re
from itertools import islice
from typing import NamedTuple

LINE_END = re.compile(r"\r\n|\n|\r")
_LEAF_CHARS = 512
# A branch is rebuilt when one side has more than this share of its leaves.
_MAX_SHARE = 0.75


class Encoding(NamedTuple):
    """The code units in which a client counts columns."""

    codec: str
    unit_bytes: int

    def width(self, text: str) -> int:
        return len(text.encode(self.codec, "surrogatepass")) // self.unit_bytes


class Leaf:
    __slots__ = ("encoding", "first", "last", "n_chars", "n_line_ends", "n_units", "text")
    n_leaves = 1

    def __init__(self, text: str, encoding: Encoding) -> None:
        self.text = text
        self.encoding = encoding
        self.n_chars = len(text)
        self.n_units = encoding.width(text)
        self.n_line_ends = text.count("\n") + text.count("\r") - text.count("\r\n")
        self.first = text[:1]
        self.last = text[-1:]

    def slice(self, start: int, end: int) -> str:
        return self.text[max(start, 0) : end]

    def line_end(self, index: int) -> tuple[int, int]:
        """The span of a line's terminator. Lines count from 0."""
        return next(islice(LINE_END.finditer(self.text), index, None)).span()

    def units_before(self, offset: int) -> int:
        return self.encoding.width(self.text[:offset])

    def offset_after(self, n_units: int) -> int:
        """The offset after that many code units. One inside a character moves back."""
        codec, unit_bytes = self.encoding
        return len(self.text.encode(codec)[: n_units * unit_bytes].decode(codec, "ignore"))

    def replaced(self, start: int, end: int, text: str) -> "Rope":
        return rope_of(self.text[:start] + text + self.text[end:], self.encoding)


class Branch:
    """Two ropes in a row, with the methods of a `Leaf`."""

    __slots__ = (
        "_n_split",
        "encoding",
        "first",
        "last",
        "left",
        "n_chars",
        "n_leaves",
        "n_line_ends",
        "n_units",
        "right",
    )

    def __init__(self, left: "Rope", right: "Rope") -> None:
        self.left = left
        self.right = right
        self.encoding: Encoding = left.encoding
        self.n_leaves: int = left.n_leaves + right.n_leaves
        self.n_chars: int = left.n_chars + right.n_chars
        self.n_units: int = left.n_units + right.n_units
        # Both sides count a CRLF that lies across them.
        self._n_split = int(left.last == "\r" and right.first == "\n")
        self.n_line_ends: int = left.n_line_ends + right.n_line_ends - self._n_split
        self.first: str = left.first or right.first
        self.last: str = right.last or left.last

    def slice(self, start: int, end: int) -> str:
        middle = self.left.n_chars
        head = self.left.slice(start, end) if start < middle else ""
        tail = self.right.slice(start - middle, end - middle) if end > middle else ""
        return head + tail

    def line_end(self, index: int) -> tuple[int, int]:
        left = self.left
        if index < left.n_line_ends:
            start, end = left.line_end(index)
            return start, end + (self._n_split if end == left.n_chars else 0)
        start, end = self.right.line_end(index - left.n_line_ends + self._n_split)
        return left.n_chars + start, left.n_chars + end

    def units_before(self, offset: int) -> int:
        left = self.left
        if offset < left.n_chars:
            return left.units_before(offset)
        return left.n_units + self.right.units_before(offset - left.n_chars)

    def offset_after(self, n_units: int) -> int:
        left = self.left
        if n_units < left.n_units:
            return left.offset_after(n_units)
        return left.n_chars + self.right.offset_after(n_units - left.n_units)

    def replaced(self, start: int, end: int, text: str) -> "Rope":
        left, right = self.left, self.right
        middle = left.n_chars
        if start == 0 and end == self.n_chars:
            return rope_of(text, self.encoding)
        if end <= middle:
            left = left.replaced(start, end, text)
        elif start >= middle:
            right = right.replaced(start - middle, end - middle, text)
        else:
            left = left.replaced(start, middle, text)
            right = right.replaced(0, end - middle, "")
        branch = Branch(left, right)
        if max(left.n_leaves, right.n_leaves) > _MAX_SHARE * branch.n_leaves:
            return rope_of(branch.slice(0, branch.n_chars), self.encoding)
        return branch


Rope = Leaf | Branch


def rope_of(text: str, encoding: Encoding) -> Rope:
    """`text` must have no lone surrogate."""
    if len(text) <= _LEAF_CHARS:
        return Leaf(text, encoding)
    middle = len(text) // 2
    return Branch(rope_of(text[:middle], encoding), rope_of(text[middle:], encoding))
