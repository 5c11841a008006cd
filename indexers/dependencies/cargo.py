"""Cargo's registry, at the versions in `Cargo.lock`."""

import os
import posixpath
import re
from functools import cached_property
from pathlib import Path

from indexers.dependencies.source import Finder, LibraryFile, first_file, user_folder
from indexers.files.git import read_if_present

_LOCKED = re.compile(r'^name = "([\w-]+)"\nversion = "([\w.+-]+)"\nsource = ', re.MULTILINE)


class CargoFinder(Finder):
    label = "registry"

    def find(self, module: str, importer: LibraryFile | None) -> list[LibraryFile]:
        first, *rest = module.split("/")
        if importer:
            own = re.sub(r"(?:/(?:mod|lib))?\.rs$", "", importer.name)
            starts = {"crate": f"{own.partition('/')[0]}/src", "self": own}
            start = starts.get(first) or f"{own}/{first}"
            if found := _module(importer.store, [start, *rest]):
                return found
        home = Path(os.environ.get("CARGO_HOME") or user_folder() / ".cargo")
        for store in sorted(home.glob("registry/src/*")) if first in self._crates else ():
            if found := _module(store, [self._crates[first], "src", *rest]):
                return found
        return []

    def find_standard(self, module: str) -> list[LibraryFile]:
        """From rustup's `rust-src` component."""
        first, *rest = module.split("/")
        home = Path(os.environ.get("RUSTUP_HOME") or user_folder() / ".rustup")
        is_standard = first in ("std", "core", "alloc")
        stores = (
            sorted(home.glob("toolchains/*/lib/rustlib/src/rust/library")) if is_standard else []
        )
        return _module(stores[-1], [first, "src", *rest]) if stores else []

    @cached_property
    def _crates(self) -> dict[str, str]:
        """Each one's folder, by the name that code uses. Of two versions, the later."""
        locks = (read_if_present(folder / "Cargo.lock") for folder in self.folders_upwards())
        locked = _LOCKED.findall(next(filter(None, locks), ""))
        return {name.replace("-", "_"): f"{name}-{version}" for name, version in locked}


def _module(store: Path, parts: list[str]) -> list[LibraryFile]:
    path = posixpath.normpath(re.sub(r"(?<=/)super\b", "..", "/".join(parts)))
    return first_file(store, [f"{path}.rs", f"{path}/mod.rs", f"{path}/lib.rs"])
