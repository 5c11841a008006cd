"""Finding files, imports and definitions by name, for next edit and for chat."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from indexers.context import Buffer, Query
from indexers.files.ignore import IgnoreRules
from indexers.files.locations import path_of, shared_depth
from indexers.files.notebooks import is_notebook
from indexers.index.reader import Reader
from indexers.index.terms import CHUNK_BITS
from indexers.languages import Language, language_of
from indexers.languages.language import EVERYTHING, Import
from indexers.matching import Match
from indexers.names import IDENTIFIER
from indexers.outline import Definition, outline_of
from indexers.retrieval.definitions.modules import Modules
from indexers.retrieval.quoted_files import texts_on_disk
from indexers.retrieval.sources import Sources
from indexers.retrieval.view import View

_MAX_CHUNKS = 200
_MAX_CHUNKS_NAMING = 20_000
_MAX_IMPORTERS = 12
_MAX_DEFINITIONS = 8
_MAX_WORDS = 6


class Found(NamedTuple):
    # As the client would spell it.
    location: str
    path: str
    text: str


class Search:
    """Everything but the client's own file. Open files stand in for their copies on disk."""

    def __init__(self, query: Query, match: Match, reader: Reader) -> None:
        self._query = query
        self._match = match
        self._reader = reader
        self._rules = IgnoreRules(match.root) if match.root else None
        self._texts: dict[str, str] = {}
        self._stored_texts: dict[str, str] = {}
        self.own_path = match.path or ""

    def is_beside(self, path: str) -> bool:
        return posixpath.dirname(path) == posixpath.dirname(self.own_path)

    def files_with(self, words: Sequence[str], limit: int) -> tuple[list[Found], int]:
        """The nearest that may have all of these, and roughly in how many places they occur."""
        paths, n_chunks = self._paths_with(words)
        opened = [found for found in self._open.values() if found.text]
        closed = [path for path in paths if path not in self._open][:limit]
        stored = [Found(self.location_of(path), path, self.stored_text(path)) for path in closed]
        return opened + [each for each in stored if each.location], n_chunks

    def paths_naming(self, names: Sequence[str], near: str) -> list[str]:
        """All files that have these identifiers: the open ones, and then the nearest first."""
        paths: set[str] | None = None
        for name in names:
            terms = [term for term in IDENTIFIER.findall(name) if len(term) > 1]
            chunks = self._reader.chunks_with_all(terms, _MAX_CHUNKS_NAMING) if terms else []
            found = {self._reader.path_of(each) for each in {at >> CHUNK_BITS for at in chunks}}
            paths = found if paths is None else paths & found
        buffers = self._buffers
        opened = [path for path, each in buffers.items() if all(n in each.text for n in names)]
        closed = sorted(
            (paths or set()) - buffers.keys(), key=lambda e: (-shared_depth(e, near), e)
        )
        return opened + list(filter(self.is_visible, closed))

    def path_at(self, location: str) -> str | None:
        """The path of another of the client's open files."""
        return next((p for p, each in self._buffers.items() if each.location == location), None)

    def may_import_all(self, path: str) -> bool:
        """Whether a file may take in all the names of another, as `export *` does."""
        stored = self._reader.module(path)[1]
        return path in self._buffers or any(each.name == EVERYTHING for each in stored)

    def modules(self, language: Language) -> Modules:
        """Finds the repository's files that an import in this language names."""
        own = outline_of(self.own_path, self._query.text, language_of(self.own_path))
        buffers = {path: found.text for path, found in self._open.items()}
        view = View(self._reader, language, self.own_path, own, buffers)
        return Modules(view, language, self._match.root.name if self._match.root else "")

    def present_text(self, path: str) -> str:
        if path in self._buffers:
            return self.text_of(path)
        return texts_on_disk(self._match, [path])[path]

    def importers_of(self, alias: str, family: str) -> Iterator[tuple[str, str, Import]]:
        """The path and text of files that import something by that name, with the import."""
        for path in self._paths_with([alias])[0][:_MAX_IMPORTERS]:
            if (language := language_of(path)) and language.family == family:
                for each in self._reader.module(path)[1]:
                    if each.alias == alias:
                        yield path, self.stored_text(path), each

    def definitions_of(self, name: str, family: str) -> Iterator[tuple[Definition, str]]:
        """Those at a module's top level, each with that module."""
        for each in self._reader.named(family, name, _MAX_DEFINITIONS):
            if not each.owner and each.kind != "extension" and self.is_visible(each.path):
                yield each, self._reader.module(each.path)[0]

    def text_of(self, path: str) -> str:
        if path in self._buffers and path not in self._texts:
            alone = replace(self._query, buffers=[self._buffers[path]])
            self._texts[path] = "".join(Sources(alone, self._match).buffers().values())
        return self._texts[path] if path in self._buffers else self.stored_text(path)

    def paths_ending(self, ending: str) -> list[str]:
        """The client's own file included. A whole path stands alone, and else the nearest lead."""
        known = {self.own_path, *self._open, *self._reader.paths_ending(ending)}
        paths = [
            path
            for path in known
            if f"/{path}".endswith(f"/{ending}")
            and (path == self.own_path or self.is_visible(path))
        ]
        paths.sort(key=lambda path: (-shared_depth(path, self.own_path), path))
        return [ending] if ending in paths else paths

    def definitions_named(self, name: str, own_text: str) -> list[Definition]:
        """In any language, and first those of the client's files as they are now."""
        texts = {self.own_path: own_text} | {path: each.text for path, each in self._open.items()}
        fresh = [
            each
            for path, text in texts.items()
            if name in text
            for each in outline_of(path, text, language_of(path)).definitions
            if each.name == name
        ]
        stored = self._reader.named(None, name, _MAX_DEFINITIONS)
        return fresh + [e for e in stored if e.path not in texts and self.is_visible(e.path)]

    def names_containing(self, part: str, limit: int) -> list[tuple[str, str]]:
        """Types and functions as `Owner.member`, each with its file's path."""
        return [
            (f"{owner}.{name}" if owner else name, path)
            for owner, name, path in self._reader.names_containing(part, limit)
            if self.is_visible(path)
        ]

    @cached_property
    def stored_paths(self) -> list[str]:
        """Of every indexed file. Ask `is_visible` before showing one."""
        return sorted(path for path, _ in self._reader.digests())

    def stored_digest(self, path: str) -> bytes | None:
        stored = self._reader.file(path)
        return stored.digest if stored else None

    @cached_property
    def _buffers(self) -> dict[str, Buffer]:
        """Every open file, of which `_open` has only the latest few."""
        located = ((self._match.locate(each.location), each) for each in self._query.buffers)
        others = ((path, each) for path, each in located if path and path != self.own_path)
        return {path: each for path, each in others if not is_notebook(path)}

    @cached_property
    def _open(self) -> dict[str, Found]:
        texts = Sources(self._query, self._match).buffers()
        locations = {
            self._match.locate(each.location): each.location for each in self._query.buffers
        }
        return {
            path: Found(locations[path], path, text)
            for path, text in texts.items()
            if path in locations and not is_notebook(path)
        }

    def _paths_with(self, words: Sequence[str]) -> tuple[list[str], int]:
        # The index leaves out single letters and numbers.
        terms = [word for word in words if len(word) > 1 and not word.isdigit()][:_MAX_WORDS]
        chunks = self._reader.chunks_with_all(terms, _MAX_CHUNKS) if terms else []
        paths = [self._reader.path_of(each) for each in {chunk >> CHUNK_BITS for chunk in chunks}]
        paths.sort(key=lambda path: (-shared_depth(path, self.own_path), path))
        return [path for path in paths[: 2 * _MAX_IMPORTERS] if self.is_visible(path)], len(chunks)

    def is_visible(self, path: str, is_folder: bool = False) -> bool:
        """An ignore rule may be newer than the index."""
        is_ignored = self._rules and self._rules.ignores(path, is_folder=is_folder)
        return not (is_notebook(path) or is_ignored)

    def stored_text(self, path: str) -> str:
        if path not in self._stored_texts:
            stored = self._reader.file(path)
            self._stored_texts[path] = "\n".join(self._reader.chunks(stored.id)) if stored else ""
        return self._stored_texts[path]

    def location_of(self, path: str) -> str:
        """As the client would spell it, or empty if its own file does not show how."""
        if path in self._buffers:
            return self._buffers[path].location
        own = self._query.location or ""
        if not self.own_path or not f"/{path_of(own)}".endswith(f"/{self.own_path}"):
            return ""
        parts = own.replace("\\", "/").split("/")
        root = parts[: len(parts) - self.own_path.count("/") - 1]
        return "/".join([*root, quote(path) if "://" in own else path])
