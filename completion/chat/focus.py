"""What the user is looking at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from completion.engine.model import LOCAL_USER
from indexers import Buffer, Query, language_of
from indexers.outline import outline_of
from indexers.repositories import Roots

_LINE_END = re.compile(r"\r\n|\n|\r")


@dataclass(frozen=True)
class Focus:
    """An open file, with its own line endings, and the selected characters in it."""

    text: str = ""
    start: int = 0
    end: int = 0
    location: str | None = None
    language: str | None = None
    buffers: Sequence[Buffer] = ()
    local: bool = False
    user: str = LOCAL_USER
    git_url: str | None = None
    # Why the model may not see the file, once the assistant has asked.
    refusal: str | None = None
    roots: Roots = None
    uses_repository: bool = True

    def query(self, text: str, cursor: int) -> Query:
        query = Query(text, cursor, self.location, self.language, self.git_url)
        if not self.uses_repository:
            return replace(query, local=False, roots=frozenset())
        return replace(query, buffers=self.buffers, local=self.local, roots=self.roots)

    @cached_property
    def parts(self) -> tuple[str, str, str]:
        """The text before, in and after the selection, with lines that end in LF."""
        pieces = self.text[: self.start], self.text[self.start : self.end], self.text[self.end :]
        before, selected, after = (_LINE_END.sub("\n", piece) for piece in pieces)
        return before, selected, after

    @property
    def visible_text(self) -> str:
        """With lines that end in LF. Empty if the model may not see the file."""
        return "" if self.refusal else "".join(self.parts)

    @property
    def line_ending(self) -> str:
        found = _LINE_END.search(self.text, self.start) or _LINE_END.search(self.text)
        return found[0] if found else "\n"

    @property
    def fence_label(self) -> str:
        return re.sub(r"[^\w+#-]", "", self.language or "")[:24]

    def whole_lines(self) -> "Focus":
        """Selects every line that the selection touches, less the last line ending."""
        start = max(self.text.rfind(ending, 0, self.start) for ending in "\r\n") + 1
        end = self.start + len(self.text[self.start : self.end].rstrip("\r\n"))
        found = _LINE_END.search(self.text, end)
        return replace(self, start=start, end=found.start() if found else len(self.text))

    def or_enclosing(self) -> "Focus":
        """With nothing selected: the definition that the cursor is in, or else its paragraph."""
        before, selected, after = self.parts
        if selected.strip():
            return self
        text = before + selected + after
        line = before.count("\n")
        blocks = outline_of("", text, language_of(self.location, self.language)).blocks
        around = [each[1:] for each in blocks if each.first_line <= line <= each.last_line]
        first, last = max(around, default=None) or _paragraph_at(text.split("\n"), line)
        starts = [0, *(found.end() for found in _LINE_END.finditer(self.text)), len(self.text)]
        return replace(self, start=starts[first], end=starts[min(last + 1, len(starts) - 1)])


def _paragraph_at(lines: list[str], number: int) -> tuple[int, int]:
    first = last = number
    while first and lines[first - 1].strip():
        first -= 1
    while last + 1 < len(lines) and lines[last + 1].strip():
        last += 1
    return first, last
