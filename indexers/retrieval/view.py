"""The repository as the user sees it: the stored index under the text of open files."""

import threading
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

from cachetools import LRUCache, cached

from indexers.dependencies.libraries import Libraries
from indexers.index.reader import Reader
from indexers.index.terms import counted_terms
from indexers.languages import Language, language_of
from indexers.languages.language import Import
from indexers.outline import Definition, Outline, outline_of
from indexers.retrieval.packages import Packages

MAX_NAMESAKES = 8
MAX_EXTENDING_FILES = 64


class FileDefinitions:
    """One file's definitions, grouped by the type that owns them."""

    def __init__(self, definitions: list[Definition]) -> None:
        self.all = definitions
        self.by_owner: dict[str, list[Definition]] = {}
        self.by_name: dict[str, list[Definition]] = {}
        for definition in definitions:
            if definition.kind != "extension":
                self.by_owner.setdefault(definition.owner, []).append(definition)
            self.by_name.setdefault(definition.name, []).append(definition)

    @cached_property
    def by_container(self) -> dict[str, list[Definition]]:
        """The functions and variables in each block, by its header."""
        found: dict[str, list[Definition]] = {}
        for definition in self.all:
            if definition.container and definition.kind != "class":
                found.setdefault(definition.container, []).append(definition)
        return found


@cached(LRUCache(600), key=lambda reader, path, digest: (path, digest), lock=threading.Lock())
def _stored_definitions(reader: Reader, path: str, digest: bytes) -> FileDefinitions:
    return FileDefinitions(reader.definitions_in(path))


@cached(LRUCache(8), key=lambda reader, file_id, digest: digest, lock=threading.Lock())
def _stored_terms(reader: Reader, file_id: int, digest: bytes) -> set[str]:
    return counted_terms(reader.chunks(file_id))


_buffer_outline = lru_cache(maxsize=32)(outline_of)


class View:
    """Serves one retrieval. Only definitions in the cursor's family of languages are visible."""

    def __init__(
        self,
        reader: Reader,
        language: Language | None,
        own_path: str,
        own_outline: Outline,
        buffers: Mapping[str, str],
        libraries: Libraries | None = None,
        edited_lines: Mapping[str, frozenset[int]] | None = None,
    ) -> None:
        """The most recently visited of the buffers is first."""
        self._edited_lines = edited_lines or {}
        self.reader = reader
        self.buffers = buffers
        self.libraries = libraries or Libraries(None, own_path, language, is_local=False)
        self.packages = Packages(reader, own_path)
        self._family = language.family if language else ""
        self._outlines = {own_path: own_outline}
        for path, text in buffers.items():
            other = language_of(path)
            if other is not None and other.family == self._family:
                self._outlines[path] = _buffer_outline(path, text, other)
        self._files = {
            path: FileDefinitions(outline.definitions) for path, outline in self._outlines.items()
        }
        self._open_files = list(self._files.values())
        self._modules: dict[str, tuple[str, list[Import]]] = {}
        self.excerpted: set[str] = set()
        self._named: dict[str, list[Definition]] = {}

    @property
    def edited_paths(self) -> list[str]:
        """Of the open files whose definitions may be quoted."""
        return [
            path for path, lines in self._edited_lines.items() if lines and path in self._outlines
        ]

    def was_edited(self, path: str, first_line: int, n_lines: int) -> bool:
        lines = self._edited_lines.get(path)
        return lines is not None and not lines.isdisjoint(range(first_line, first_line + n_lines))

    def definitions_in(self, path: str) -> FileDefinitions:
        if path not in self._files and path in self.libraries:
            self._files[path] = FileDefinitions(self.libraries.outline(path).definitions)
        if path not in self._files:
            stored = self.reader.file(path)
            digest = stored.digest if stored else b""
            self._files[path] = _stored_definitions(self.reader, path, digest)
        return self._files[path]

    def add_excerpts(self, path: str, outline: Outline) -> None:
        """Makes known what an editor has shown of a file that is not indexed."""
        self._files[path] = FileDefinitions(outline.definitions)
        self.excerpted.add(path)

    def text_of(self, path: str) -> str:
        """Empty for a file that may not be quoted."""
        if path in self.buffers:
            return self.buffers[path]
        stored = self.reader.file(path)
        is_known = stored and stored != self.reader.hidden
        return "\n".join(self.reader.chunks(stored.id)) if stored and is_known else ""

    def module(self, path: str) -> tuple[str, list[Import]]:
        outline = (
            self.libraries.outline(path) if path in self.libraries else self._outlines.get(path)
        )
        if outline:
            return outline.module, outline.imports
        if path not in self._modules:
            self._modules[path] = self.reader.module(path)
        return self._modules[path]

    def modules(self, module: str, *, by_ending: bool = False) -> list[tuple[str, str]]:
        stored = self.reader.modules(self._family, module, by_ending=by_ending)
        return sorted(
            [found for found in stored if found[1] not in self._outlines]
            + [
                (outline.module, path)
                for path, outline in self._outlines.items()
                if outline.module == module or (by_ending and outline.module.endswith(f"/{module}"))
            ]
        )

    def named(self, name: str) -> list[Definition]:
        """Definitions of a name anywhere. More than MAX_NAMESAKES means that there may be more."""
        if name not in self._named:
            stored = self.reader.named(self._family, name, MAX_NAMESAKES + 1)
            found = [each for each in stored if each.path not in self._outlines]
            found += [each for file in self._open_files for each in file.by_name.get(name, ())]
            self._named[name] = sorted(each for each in found if each.kind != "extension")
        return self._named[name]

    def files_with_members(self, owner: str) -> list[str]:
        stored = self.reader.files_with_members(self._family, owner, MAX_EXTENDING_FILES)
        return sorted({*stored, *self._outlines})

    @cached_property
    def n_files(self) -> int:
        return self.reader.n_files()

    def usage(self, terms: Iterable[str]) -> dict[str, int]:
        """In how many other files each term occurs."""
        return self._without_own_file(self.reader.usage(terms))

    def members_used_after(self, receiver: str) -> dict[str, int]:
        counts = self._without_own_file(self.reader.usage_after(receiver))
        return {pair.partition(".")[2]: count for pair, count in counts.items()}

    def _without_own_file(self, counts: dict[str, int]) -> dict[str, int]:
        """The copy on disk may hold lines that the user has since deleted or is yet to write."""
        stale = self._stale_terms
        return {term: left for term, n in counts.items() if (left := n - (term in stale)) > 0}

    @cached_property
    def _stale_terms(self) -> set[str]:
        own = self.reader.hidden
        if own is None:
            return set()
        return _stored_terms(self.reader, own.id, own.digest)
