"""Text that bypasses the index, held to the same rules: buffers, snippets and changed files."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from indexers.context import Hint, Query, Snippet
from indexers.files.locations import name_of, path_of
from indexers.files.notebooks import code_of, is_cell, is_notebook, other_cells
from indexers.files.secrets import redact
from indexers.files.skips import MAX_FILE_BYTES, reason_by_content, reason_by_name
from indexers.files.text import normalise
from indexers.files.walk import Walk
from indexers.index.reader import Reader
from indexers.index.update import read_for_index
from indexers.matching import Match
from indexers.retrieval.cursor import storable

_MAX_BUFFERS = 12
_MAX_SNIPPETS = 32
_NOTICE_CHARS = 1500
_LIBRARY_FILE = re.compile(r"(?<=/)(?:node_modules|site-packages|vendor)/(?!.*/node_modules/).*")


class Sources:
    def __init__(self, query: Query, match: Match) -> None:
        self._query = query
        self._match = match
        self._walk = Walk(match.root) if match.root else None
        self._rules = self._walk.rules if self._walk else None

    def buffers(self) -> dict[str, str]:
        """Open files by path. One that may not be quoted is empty, which hides its stored copy."""
        found: dict[str, str] = {}
        n_chars = 0
        for buffer in self._query.buffers[:_MAX_BUFFERS]:
            path = self._path_to_show(buffer.location)
            if path and path not in found and n_chars < MAX_FILE_BYTES:
                is_wanted = bool(self._rules and self._rules.insists_on(path))
                # The index has a generated file's definitions, and a cell is not its whole file.
                is_generated = reason_by_content(buffer.text[:_NOTICE_CHARS]) == "generated"
                if (is_generated and not is_wanted) or is_cell(buffer.location):
                    continue
                text = code_of(buffer.text) if is_notebook(path) else buffer.text
                found[path] = _quotable(text, is_wanted)
                n_chars += len(found[path])
        return found

    def edited_lines(self) -> dict[str, frozenset[int]]:
        """Of the other open files, by path."""
        edited = [each for each in self._query.buffers[:_MAX_BUFFERS] if each.edited_lines]
        return {self._path_to_show(each.location) or "": each.edited_lines for each in edited}

    def other_cells(self) -> list[str]:
        cells = other_cells(self._query.location or "", self._query.buffers)
        return [text for cell in cells if (text := _quotable(cell.text).strip("\n"))]

    def client_snippets(self) -> list[Snippet]:
        found = []
        for snippet in self._query.client_snippets[:_MAX_SNIPPETS]:
            path = self._path_to_show(snippet.path, may_be_own=True) if snippet.path else ""
            if path is not None and (text := _quotable(snippet.text).strip("\n")):
                found.append(Snippet(path, text, snippet.reason or "sent by the client"))
        return found

    def hints(self) -> list[Hint]:
        """Each with the path to show as its location."""
        found = []
        for hint in self._query.hints:
            path = self._path_to_show(hint.location, may_be_own=True)
            # Libraries are ignored for the index's sake, and not to keep them from the model.
            library = _LIBRARY_FILE.search(path_of(hint.location))
            if library and not reason_by_name(library[0]):
                path = posixpath.join("..", library[0])
            if path:
                found.append(replace(hint, location=path, text=_quotable(hint.text)))
        return found

    def changed_on_disk(self, paths: Iterable[str], reader: Reader) -> dict[str, str]:
        """The present text of the stored files that have changed since they were indexed."""
        root, walk = self._match.root, self._walk
        if root is None or walk is None:
            return {}
        changed = {}
        for path in paths:
            if (stored := reader.file(path)) is None:
                continue
            # A file that has just been ignored comes with no size or time.
            entry = walk.entry(path)
            if entry and (entry.size, entry.modified_ns) == (stored.size, stored.modified_ns):
                continue
            digest, text, _ = read_for_index(root, entry) if entry else (b"", "", None)
            if digest != stored.digest:
                changed[path] = text
        return changed

    def _path_to_show(self, location: str, *, may_be_own: bool = False) -> str | None:
        """None for a file that must stay out of the prompt."""
        if reason_by_name(path_of(location)):
            return None
        path = self._match.locate(location)
        is_own = (path and path == self._match.path) or location == self._query.location
        if is_own and not may_be_own:
            return None
        if path is None:
            # Outside the repository, where it must not be taken for a file of the same name.
            return posixpath.join("..", name_of(location))
        try:
            return None if self._rules and self._rules.ignores(path) else path
        except RecursionError:
            return None


@lru_cache(maxsize=2 * _MAX_BUFFERS)
def _quotable(text: str, is_wanted: bool = False) -> str:
    text = normalise(storable(text))
    return "" if "\0" in text or reason_by_content(text, is_wanted) else redact(text)
