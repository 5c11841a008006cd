"""A file in which an edit may be offered."""

from dataclasses import dataclass
from functools import lru_cache

from indexers import Language, language_of
from indexers.languages import any_language_of
from indexers.outline import Outline, outline_of
from indexers.syntax.literals import kind_at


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

    def kind_at(self, offset: int) -> str:
        """Whether a place is in "code", a "string" or a "comment"."""
        return kind_at(any_language_of(self.location, self.language_id), self.text, offset)


_outline = lru_cache(maxsize=8)(outline_of)
