"""The library files that one retrieval has reached, under paths that no project file can have."""

import hashlib
import os
import posixpath
import re
import threading
import zipfile
from pathlib import Path

from cachetools import LRUCache

from indexers.dependencies.cargo import CargoFinder
from indexers.dependencies.go import GoFinder
from indexers.dependencies.jars import JarFinder
from indexers.dependencies.node import NodeFinder
from indexers.dependencies.python import PythonFinder
from indexers.dependencies.source import Finder, LibraryFile
from indexers.files.ignore import is_listed
from indexers.files.secrets import holds_private_key, is_secret, redact
from indexers.files.text import decode
from indexers.languages import Language, is_source_file, language_of
from indexers.outline import Outline, outline_of

_FINDERS: dict[str, type[Finder]] = {
    "python": PythonFinder,
    "javascript": NodeFinder,
    "go": GoFinder,
    "rust": CargoFinder,
    "jvm": JarFinder,
}
_STANDARD = "stdlib"
_MAX_FILE_BYTES = 4 << 20
# Once its comments are cut short.
_MAX_CODE_BYTES = 1 << 20
_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
_COMMENT_LINE = r"(?:(?!.*\*/)[ \t]*\*.*\n)"
_DOC_COMMENT = re.compile(rf"(/\*\*\n{_COMMENT_LINE}){_COMMENT_LINE}++")
# For one retrieval. What it has no time for, a later one reads.
_MAX_FILES = 150
_MAX_PARSED_BYTES = 200_000
_KEPT_DEFINITIONS = 50_000
# By path and content, so projects that have the same version of a library share it.
_outlines: LRUCache[tuple[str, bytes], Outline] = LRUCache(
    _KEPT_DEFINITIONS, getsizeof=lambda outline: min(_size_of(outline), _KEPT_DEFINITIONS)
)
_lock = threading.Lock()


class Libraries:
    def __init__(
        self, root: Path | None, own_path: str, language: Language | None, is_local: bool
    ) -> None:
        kind = _FINDERS.get(language.family) if language else None
        self._finder = None
        if root and kind:
            self._finder = kind(root, Path(os.path.normpath(root / own_path)).parent, is_local)
        self._sources: dict[str, LibraryFile] = {}
        self._shown_as: dict[LibraryFile, str | None] = {}
        self._read: dict[str, Outline] = {}
        self._n_parsed_bytes = 0
        self._reads_standard_library = True
        self._standard_stores: set[Path] = set()

    def __contains__(self, path: str) -> bool:
        return path in self._sources

    @property
    def unreadable(self) -> dict[Path, str]:
        return self._finder.unreadable if self._finder else {}

    def find(self, module: str, importer: str) -> list[str]:
        """A linked package of the project's own workspace comes under its path in the project."""
        if self._finder is None:
            return []
        try:
            found = self._finder.find(module, self._sources.get(importer))
            if not found and self._reads_standard_library:
                found = self._finder.find_standard(module)
                self._standard_stores.update(
                    each.store for each in found if "@types/" not in each.name
                )
            return self._paths(found)
        except (OSError, ValueError, RecursionError):
            return []

    def is_standard(self, path: str) -> bool:
        return path in self._sources and self._sources[path].store in self._standard_stores

    def leave_standard_library(self) -> None:
        """From now on, `find` does not look there."""
        self._reads_standard_library = False

    def neighbours(self, path: str) -> list[str]:
        return self._paths(self._finder.neighbours(self._sources[path])) if self._finder else []

    def outline(self, path: str) -> Outline:
        if path not in self._read:
            is_affordable = len(self._read) < _MAX_FILES
            self._read[path] = self._parse(path) if is_affordable else Outline("")
        return self._read[path]

    def _paths(self, sources: list[LibraryFile]) -> list[str]:
        for source in sources:
            if source not in self._shown_as:
                self._shown_as[source] = self._path_of(source)
        return [path for source in sources if (path := self._shown_as[source])]

    def _path_of(self, source: LibraryFile) -> str | None:
        assert self._finder
        root = self._finder.root
        if source.store.suffix != ".jar":
            real = Path(os.path.realpath(source.file))
            inside = real.relative_to(root).as_posix() if real.is_relative_to(root) else ""
            # The store itself may be a link, to a folder that this client may not see.
            leaves_root = source.store.is_relative_to(root) and not inside
            if (leaves_root and not self._finder.is_local) or is_listed(source.file):
                return None
            is_in_store = real.is_relative_to(os.path.realpath(source.store))
            if not is_in_store and "node_modules/" not in inside:
                return inside or None
        if (
            source.name.startswith("../")
            or is_secret(str(source.file))
            or not is_source_file(source.name)
        ):
            return None
        label = _STANDARD if source.store in self._standard_stores else self._finder.label
        path = posixpath.join("..", label, source.name)
        self._sources.setdefault(path, source)
        return path

    def _parse(self, path: str) -> Outline:
        assert self._finder
        source = self._sources[path]
        data = b""
        with self._finder.skipping_unreadable(source.store if source.is_in_jar else source.file):
            data = _bytes_of(source)
        key = path, hashlib.blake2b(data, digest_size=16).digest()
        with _lock:
            if known := _outlines.get(key):
                return known
        if self._n_parsed_bytes > _MAX_PARSED_BYTES:
            return Outline("")
        text = decode(data) or ""
        if path.endswith(_DECLARATIONS):
            # They are mostly comments, of which only the first line is ever quoted.
            text = _DOC_COMMENT.sub(r"\1", text)
        if len(text) > _MAX_CODE_BYTES or holds_private_key(text):
            text = ""
        self._n_parsed_bytes += len(text)
        whole = outline_of(path, redact(text), language_of(path))
        outline = Outline(whole.module, imports=whole.imports, definitions=whole.definitions)
        with _lock:
            _outlines[key] = outline
        return outline


def _size_of(outline: Outline) -> int:
    return 1 + len(outline.definitions) + len(outline.imports)


def _bytes_of(source: LibraryFile) -> bytes:
    """Empty for a file that is absent or too large."""
    data = b""
    if source.is_in_jar:
        with zipfile.ZipFile(source.store) as archive, archive.open(source.name) as member:
            data = member.read(_MAX_FILE_BYTES + 1)
    elif source.file.is_file():
        with source.file.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    return data if len(data) <= _MAX_FILE_BYTES else b""
