"""What an editor knows beyond the text: definitions, diagnostics, and what was just copied."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from indexers import Snippet
from indexers.context import Hint
from indexers.languages import any_language_of

# Further from where they were looked up, the same names may mean other things.
_HINT_LINES = 40
_DIAGNOSTIC_LINES = 10
_MAX_DIAGNOSTICS = 3
_MESSAGE_CHARS = 160
_COPY_SECONDS = 120
# A word or two that was copied is quicker to paste than to suggest.
_LEAST_COPIED_CHARS = 20


class Diagnostic(NamedTuple):
    line: int
    message: str


class Copy(NamedTuple):
    location: str
    text: str
    # By `time.monotonic`.
    made_at: float


@dataclass(frozen=True, slots=True)
class EditorContext:
    """As of the last time that the cursor settled, on a line of a document."""

    location: str = ""
    line: int = 0
    hints: Sequence[Hint] = ()
    diagnostics: Sequence[Diagnostic] = ()
    copy: Copy | None = None

    def hints_at(self, location: str | None, line: int) -> Sequence[Hint]:
        is_near = location == self.location and abs(line - self.line) <= _HINT_LINES
        return self.hints if is_near else ()

    def snippets_at(self, location: str | None, line: int) -> list[Snippet]:
        snippets = []
        copy = self.copy
        is_recent = copy is not None and time.monotonic() - copy.made_at < _COPY_SECONDS
        if copy and is_recent and len(copy.text.strip()) >= _LEAST_COPIED_CHARS:
            snippets.append(Snippet(copy.location, copy.text, "just copied in the editor"))
        if location == self.location and (comments := self._diagnostics_near(line)):
            snippets.append(Snippet(self.location, comments, "the editor's diagnostics"))
        return snippets

    def _diagnostics_near(self, line: int) -> str:
        """As comments. Those of the line being typed are only about its being unfinished."""
        near = [each for each in self.diagnostics if 0 < abs(each.line - line) <= _DIAGNOSTIC_LINES]
        near.sort(key=lambda each: abs(each.line - line))
        marker = any_language_of(self.location).line_comment
        messages = [" ".join(each.message.split())[:_MESSAGE_CHARS] for each in near]
        return "\n".join(f"{marker} Problem: {each}" for each in messages[:_MAX_DIAGNOSTICS])
