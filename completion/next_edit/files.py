"""A file in which an edit may be offered."""

from dataclasses import dataclass
from functools import lru_cache

from indexers import Language, language_of
from indexers.outline import Outline, Span, outline_of


@dataclass(frozen=True, slots=True)
class SourceFile:
    location: str
    # With LF line ends.
    text: str
    language_id: str = ""
    # Inside its repository, where that is known.
    path: str = ""

    @property
    def language(self) -> Language | None:
        return language_of(self.location, self.language_id)

    @property
    def outline(self) -> Outline:
        return _outline(self.path, self.text, self.language)

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset)

    def local_named(self, name: str, line: int) -> Span | None:
        """The innermost local variable or parameter that the name means on that line."""
        around = [
            span
            for span in self.outline.local_names
            if span.definition.name == name
            and not span.definition.owner
            and span.first_line <= line <= span.last_line
        ]
        return max(around, key=lambda span: span.first_line, default=None)


_outline = lru_cache(maxsize=8)(outline_of)
