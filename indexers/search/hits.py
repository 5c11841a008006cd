"""Ranked passages with their text, as far as a client may see it and as its editor has it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from indexers.retrieval.search import Search
from indexers.search.passages import Passage, passages_of
from indexers.search.ranking import Ranked


class Hit(NamedTuple):
    path: str
    passage: Passage
    # Of the whole file.
    lines: list[str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines[self.passage.start : self.passage.end])


def hits_of(ranked: Iterable[Ranked], search: Search, own_text: str) -> Iterator[Hit]:
    """`own_text` is that of the client's own file."""
    files: dict[str, _File] = {}
    seen = set()
    for path, digest, passage in ranked:
        if path not in files:
            present = own_text if path == search.own_path else search.text_of(path)
            is_usable = search.is_visible(path) and search.stored_digest(path) == digest
            files[path] = _File(path, search.stored_text(path), present if is_usable else "")
        hit = files[path].hit_at(passage)
        # A copy of a better hit, as in a bundle, tells nothing new.
        if hit and hit.text not in seen:
            seen.add(hit.text)
            yield hit


class _File:
    def __init__(self, path: str, stored: str, present: str) -> None:
        self._path = path
        self._stored = stored.split("\n")
        self._lines = present.split("\n")
        # Only where unsaved changes may have moved them.
        self._passages = None if present == stored else passages_of(path, present)

    def hit_at(self, passage: Passage) -> Hit | None:
        """The passage that now has most of the stored one's lines, if any has."""
        if self._passages is None:
            return Hit(self._path, passage, self._lines)
        wanted = set(self._stored[passage.start : passage.end])

        def likeness(other: Passage) -> float:
            lines = set(self._lines[other.start : other.end])
            is_namesake = bool(passage.name) and other.name == passage.name
            return is_namesake + len(wanted & lines) / len(wanted | lines)

        best = max(self._passages, key=likeness, default=None)
        return Hit(self._path, best, self._lines) if best and likeness(best) > 0.3 else None
