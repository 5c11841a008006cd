"""The user's files and the index, as the syntax layer asks for them."""

from collections.abc import Hashable, Sequence
from functools import cache

from cachetools import LRUCache

from completion.base.background import stop_if_cancelled
from completion.next_edit.files import SourceFile
from indexers.languages import Language, language_of
from indexers.retrieval.definitions.modules import Modules
from indexers.retrieval.search import Search
from indexers.syntax.bindings.names import FileNames
from indexers.syntax.bindings.reading import read_names
from indexers.syntax.regions import code_of, is_markup_variable

# A file's names take far more memory than its text.
_CHARS_KEPT = 600_000
_COUNTS_KEPT = 4096


class Memory:
    """What a workspace keeps from one Tab to the next."""

    def __init__(self) -> None:
        self.names: LRUCache[tuple[str, str], tuple[str, FileNames | None]] = LRUCache(
            _CHARS_KEPT, getsizeof=lambda entry: len(entry[0]) + 1
        )
        # How many places of a rename a file has, so that it need not be read again to count them.
        self.counts: LRUCache[Hashable, int] = LRUCache(_COUNTS_KEPT)


class Repository:
    """Serves one request, in one family of languages."""

    def __init__(self, own: SourceFile, family: str, search: Search, memory: Memory) -> None:
        self._own = own
        self._family = family
        self._search = search
        self._memory = memory
        self._names: dict[str, FileNames | None] = {}
        self._modules: dict[Language, Modules] = {}
        self._paths_naming = cache(search.paths_naming)

    def text_of(self, path: str) -> str:
        return self._own.text if path == self._own.path else self._search.text_of(path)

    def names_in(self, path: str) -> FileNames | None:
        if path not in self._names:
            stop_if_cancelled()
            text = self.text_of(path)
            kept = self._memory.names.get((path, self._family))
            if kept is None or kept[0] != text:
                language = self._language_of(path)
                code = language and code_of(language, text, self._family)
                kept = text, read_names(path, code) if code else None
                if len(text) < _CHARS_KEPT:
                    self._memory.names[path, self._family] = kept
            self._names[path] = kept[1]
        return self._names[path]

    def paths_imported(self, module: str, importer: FileNames) -> Sequence[str]:
        return self._modules_of(importer).files(module, importer.path)

    def may_import_all(self, path: str) -> bool:
        return path == self._own.path or self._search.may_import_all(path)

    def paths_in_package(self, file: FileNames) -> Sequence[str]:
        return self._modules_of(file).package_of(file.path)

    def paths_naming(self, names: Sequence[str], near: str) -> Sequence[str]:
        own = [self._own.path] if all(name in self._own.text for name in names) else []
        return own + [
            path for path in self._paths_naming(tuple(names), near) if self._may_hold(path)
        ]

    def is_markup_variable(self, path: str, name: str, offset: int) -> bool:
        language = self._language_of(path)
        return language is not None and is_markup_variable(
            language, self.text_of(path), name, offset
        )

    def _language_of(self, path: str) -> Language | None:
        return self._own.language if path == self._own.path else language_of(path)

    def _may_hold(self, path: str) -> bool:
        language = language_of(path)
        return language is not None and (
            language.family == self._family or bool(language.embedding)
        )

    def _modules_of(self, file: FileNames) -> Modules:
        if file.language not in self._modules:
            self._modules[file.language] = self._search.modules(file.language)
        return self._modules[file.language]
