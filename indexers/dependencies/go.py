"""`vendor`, and the module cache at the versions that `go.mod` requires."""

import os
import posixpath
import re
import shutil
from functools import cached_property
from pathlib import Path

from indexers.dependencies.source import Finder, LibraryFile, user_folder
from indexers.files.git import read_if_present
from indexers.languages.compiled.go import without_version

_REQUIRED = re.compile(r"^(?:require)?[ \t]+([\w.~/-]+)[ \t]+(v[\w.+-]+)", re.MULTILINE)


class GoFinder(Finder):
    label = "pkg/mod"

    def find(self, module: str, importer: LibraryFile | None) -> list[LibraryFile]:
        folder, required = self._required
        for path, version in sorted(required, key=lambda each: -len(each[0])):
            start = without_version(path)
            if f"{module}/".startswith(f"{start}/"):
                inside = module.removeprefix(start)
                escaped = re.sub("[A-Z]", lambda found: f"!{found[0].lower()}", f"{path}@{version}")
                vendored = _package(folder / "vendor", path + inside)
                return vendored or _package(_module_cache(), escaped + inside)
        return []

    def find_standard(self, module: str) -> list[LibraryFile]:
        program = shutil.which("go")
        home = os.environ.get("GOROOT") or (program and Path(os.path.realpath(program)).parents[1])
        return _package(Path(home, "src"), module) if home else []

    def neighbours(self, source: LibraryFile) -> list[LibraryFile]:
        return _package(source.store, posixpath.dirname(source.name))

    @cached_property
    def _required(self) -> tuple[Path, list[tuple[str, str]]]:
        for folder in self.folders_upwards():
            if text := read_if_present(folder / "go.mod"):
                return folder, _REQUIRED.findall(text)
        return self.root, []


def _module_cache() -> Path:
    workspace = os.environ.get("GOPATH", "").split(os.pathsep)[0] or user_folder() / "go"
    return Path(os.environ.get("GOMODCACHE") or Path(workspace, "pkg", "mod"))


def _package(store: Path, folder: str) -> list[LibraryFile]:
    names = sorted(each.name for each in (store / folder).glob("*.go"))
    return [
        LibraryFile(store, f"{folder}/{name}") for name in names if not name.endswith("_test.go")
    ]
