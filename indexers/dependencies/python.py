"""Virtual environments and conda prefixes. Stubs come before the code that they describe."""

import os
import posixpath
import re
import sys
import sysconfig
from functools import cached_property
from pathlib import Path

from indexers.dependencies.source import Finder, LibraryFile, first_file, user_folder
from indexers.files.git import read_if_present

_CONDA_NAME = re.compile(r"^name:\s*[\"']?([\w.-]+)", re.MULTILINE)


class PythonFinder(Finder):
    label = "site-packages"

    def find(self, module: str, importer: LibraryFile | None) -> list[LibraryFile]:
        if module.startswith("."):
            if importer is None:
                return []
            return _module(importer.store, posixpath.join(posixpath.dirname(importer.name), module))
        top, slash, rest = module.partition("/")
        if top in sys.stdlib_module_names:
            return []
        for store in self._stores:
            if found := _module(store, f"{top}-stubs{slash}{rest}") or _module(store, module):
                return found
        return []

    def find_standard(self, module: str) -> list[LibraryFile]:
        """That of the interpreter that Midline runs on, which is there on every machine."""
        is_standard = module.partition("/")[0] in sys.stdlib_module_names
        return _module(Path(sysconfig.get_path("stdlib")), module) if is_standard else []

    @cached_property
    def _stores(self) -> list[Path]:
        patterns = ("lib/python*/site-packages", "Lib/site-packages")
        for prefix in self._prefixes():
            if stores := [found for pattern in patterns for found in sorted(prefix.glob(pattern))]:
                return stores
        return []

    def _prefixes(self) -> list[Path]:
        prefixes = []
        conda = read_if_present(user_folder() / ".conda" / "environments.txt").splitlines()
        for folder in self.folders_upwards():
            marks = [*sorted(folder.glob("*/pyvenv.cfg")), *sorted(folder.glob("*/conda-meta"))]
            prefixes += [mark.parent for mark in marks]
            if named := _CONDA_NAME.search(read_if_present(folder / "environment.yml")):
                prefixes += [Path(each) for each in conda if Path(each).name == named[1]]
        for variable in ("VIRTUAL_ENV", "CONDA_PREFIX") if self.is_local else ():
            # `uv run midline` sets it to Midline's own.
            if (active := os.environ.get(variable)) and Path(active) != Path(sys.prefix):
                prefixes.append(Path(active))
        return prefixes


def _module(store: Path, path: str) -> list[LibraryFile]:
    path = posixpath.normpath(path)
    return first_file(
        store, [path + end for end in ("/__init__.pyi", ".pyi", "/__init__.py", ".py")]
    )
