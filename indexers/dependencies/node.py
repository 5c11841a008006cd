"""`node_modules`, as TypeScript searches it: a package's own declarations, then `@types`."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from indexers.dependencies.source import Finder, LibraryFile, first_file
from indexers.files.git import read_if_present

_EXTENSION = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_TYPED_ENDS = (".d.ts", ".d.mts", ".d.cts", ".ts", ".tsx", "/index.d.ts", "/index.ts")
_UNTYPED_ENDS = (".js", ".mjs", ".cjs", "/index.js")
_CONDITIONS = ("types", "import", "default", "require", "node")


class NodeFinder(Finder):
    label = "node_modules"

    def find(self, module: str, importer: LibraryFile | None) -> list[LibraryFile]:
        if module.startswith("."):
            if importer is None:
                return []
            stem = posixpath.join(posixpath.dirname(importer.name), module)
            return first_file(importer.store, [stem + end for end in _TYPED_ENDS + _UNTYPED_ENDS])
        parts = module.removeprefix("node:").split("/")
        n_parts = 2 if module.startswith("@") else 1
        package, inside = "/".join(parts[:n_parts]), "/".join(parts[n_parts:])
        typings = "@types/" + package.removeprefix("@").replace("/", "__")
        for name, ends in (
            (package, _TYPED_ENDS),
            (typings, _TYPED_ENDS),
            (package, _UNTYPED_ENDS),
        ):
            for store in self._stores(importer):
                stems = [
                    f"{name}/{_EXTENSION.sub('', each)}" for each in _entries(store / name, inside)
                ]
                if found := first_file(store, [stem + end for stem in stems for end in ends]):
                    return found
        return []

    def find_standard(self, module: str) -> list[LibraryFile]:
        name = f"@types/node/{module.removeprefix('node:')}.d.ts"
        return [found for store in self._stores(None) for found in first_file(store, [name])][:1]

    def _stores(self, importer: LibraryFile | None) -> Iterator[Path]:
        # pnpm keeps a package's own dependencies beside its real folder.
        above = (
            Path(os.path.realpath(importer.file)).parents if importer else self.folders_upwards()
        )
        for folder in above:
            if folder.is_relative_to(self.root) and (folder / "node_modules").is_dir():
                yield folder / "node_modules"


def _entries(package: Path, inside: str) -> list[str]:
    """The files that `package.json` offers for a path inside the package, best first."""
    try:
        about = dict(json.loads(read_if_present(package / "package.json") or "{}"))
    except (ValueError, TypeError, RecursionError):
        about = {}
    exports = about.get("exports")
    if not (isinstance(exports, dict) and all(key.startswith(".") for key in exports)):
        exports = {".": exports}
    wanted = f"./{inside}" if inside else "."
    found = list(_targets(exports.get(wanted)))
    for pattern, target in exports.items():
        start, star, end = pattern.partition("*")
        if star and wanted.startswith(start) and wanted.endswith(end):
            part = wanted.removeprefix(start).removesuffix(end)
            found += [each.replace("*", part) for each in _targets(target)]
    if not inside:
        fields = (about.get(key) for key in ("types", "typings", "module", "main"))
        found += [each for each in fields if isinstance(each, str)]
    return [*found, inside or "index"]


def _targets(target: Any) -> Iterator[str]:
    if isinstance(target, str):
        yield target
    elif isinstance(target, list):
        yield from (each for member in target for each in _targets(member))
    elif isinstance(target, dict):
        yield from (each for name in _CONDITIONS for each in _targets(target.get(name)))
