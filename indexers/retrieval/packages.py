"""The parts of a repository that are not the open file's: other apps, and others' code."""

import posixpath
import re
from functools import lru_cache

from indexers.index.reader import Reader

_MANIFESTS = (
    "package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml",
    "build.gradle", "build.gradle.kts", "composer.json", "Gemfile",
)  # fmt: skip
# Bundled libraries, and migrations with their stand-ins for models. PHP's hold the only schema.
_APART = re.compile(
    r"(?:^|/)(?:vendor|third_?party|3rdparty|bundled|db/(?:old_)?migrat\w+|migrations(?!.*\.php$))/",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def _looks_apart(path: str) -> bool:
    return bool(_APART.search(path))


class Packages:
    def __init__(self, reader: Reader, own_path: str) -> None:
        self._reader = reader
        self._by_folder = {"": ""}
        self._is_apart = _looks_apart(own_path)
        self._own = self._package_of(posixpath.dirname(own_path))

    def is_apart(self, path: str) -> bool:
        """Whether it is a bundled library's or a migration, which the open file is not."""
        return not self._is_apart and _looks_apart(path)

    def is_foreign(self, path: str) -> bool:
        """Whether it is in a package beside the open file's. One that holds it is not."""
        if self.is_apart(path):
            return True
        package = self._package_of(posixpath.dirname(path))
        return bool(self._own and package) and not f"{self._own}/".startswith(f"{package}/")

    def _package_of(self, folder: str) -> str:
        if folder not in self._by_folder:
            parent = posixpath.dirname(folder)
            has_manifest = self._reader.has_any([f"{folder}/{name}" for name in _MANIFESTS])
            is_top = has_manifest or parent == folder
            self._by_folder[folder] = folder if is_top else self._package_of(parent)
        return self._by_folder[folder]
