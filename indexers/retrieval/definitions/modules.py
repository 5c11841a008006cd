"""Finds the files that an import names."""

import posixpath

from indexers.files.locations import shared_depth
from indexers.languages import Language
from indexers.retrieval.definitions.build_files import BuildFiles
from indexers.retrieval.view import View

_MAX_PARTS = 12
_MAX_TRIED = 20


class Modules:
    def __init__(self, view: View, language: Language, repo_name: str) -> None:
        self._view = view
        self._language = language
        self._build_files = BuildFiles(view)
        self._repo_name = repo_name.replace("-", "_").lower()
        self._found: dict[tuple[str, str], list[str]] = {}

    def files(self, module: str, importer: str) -> list[str]:
        key = (module, importer)
        if key not in self._found:
            self._found[key] = self._search(module, importer)
        return self._found[key]

    def package_of(self, path: str) -> list[str]:
        """The other files whose definitions this one sees with no import."""
        if path in self._view.libraries:
            return [each for each in self._view.libraries.neighbours(path) if each != path]
        own = self._view.module(path)[0]
        modules = [own]
        while self._language.family == "csharp" and "/" in modules[-1]:
            modules.append(posixpath.dirname(modules[-1]))
        return [file for module in modules for file in self._exactly(module) if file != path]

    def _search(self, module: str, importer: str) -> list[str]:
        libraries = self._view.libraries
        if importer in libraries:
            return libraries.find(module, importer)
        if not module.startswith("."):
            for place in self._build_files.places(self._language.family, module, importer):
                if found := self._under("", [place]):
                    return found
        # In these languages a match by the path's end is a guess, and an installed package is not.
        if self._language.prefixed_imports and (found := libraries.find(module, importer)):
            return found
        return self._find(module, importer) or libraries.find(module, importer)

    def _find(self, module: str, importer: str) -> list[str]:
        if self._language.modules == "package":
            return self._exactly(module)
        parts = module.split("/")[:_MAX_PARTS]
        folder = posixpath.dirname(importer)
        if parts[0] in (".", ".."):
            return self._under(folder, parts)
        if self._language.family == "rust" and parts[0] in ("self", "super"):
            steps = [{"self": ".", "super": ".."}.get(part, part) for part in parts]
            return self._under(self._view.module(importer)[0], steps)
        if self._language.family == "rust":
            if parts[0] == "crate":
                return self._upwards(folder, parts[1:])
            if found := self._under(self._view.module(importer)[0], parts):
                return found
            for crate in (parts[0], parts[0].replace("_", "-")):
                if found := self._by_ending([crate, "src", *parts[1:]], importer):
                    return found
        return self._absolute(parts, importer)

    def _absolute(self, parts: list[str], importer: str) -> list[str]:
        folder = posixpath.dirname(importer)
        # A bare name in these languages is the standard library's or a dependency's.
        is_foreign = self._language.prefixed_imports and len(parts) == 1
        if not is_foreign and (found := self._upwards(folder, parts)):
            return found
        if not is_foreign and (found := self._by_ending(parts, importer)):
            return found
        for start in range(1, len(parts) + 1):
            rest = parts[start:]
            if parts[start - 1].replace("-", "_").lower() == self._repo_name:
                found = self._under("", rest) or self._under("src", rest)
            elif rest and self._language.prefixed_imports and not parts[0].isalpha():
                found = self._upwards(folder, rest)
            else:
                continue
            if found:
                return found
        return []

    def _upwards(self, folder: str, parts: list[str]) -> list[str]:
        """The module as seen from the nearest folder above that has it."""
        while True:
            if not self._is_python_package(folder) and (found := self._under(folder, parts)):
                return found
            if not folder:
                return []
            folder = posixpath.dirname(folder)

    def _by_ending(self, parts: list[str], importer: str) -> list[str]:
        ending = "/".join(parts)
        nearest_first = sorted(
            (-shared_depth(path, importer), len(module), module)
            for module, path in self._view.modules(ending, by_ending=True)
        )
        for _, _, module in nearest_first[:_MAX_TRIED]:
            if not self._is_python_package(module.removesuffix(ending).rstrip("/")):
                return self._exactly(module)
        return []

    def _is_python_package(self, folder: str) -> bool:
        """Inside a package, `import json` does not mean the json.py next door."""
        return self._language.family == "python" and any(
            posixpath.basename(path).startswith("__init__.") for path in self._exactly(folder)
        )

    def _under(self, folder: str, parts: list[str]) -> list[str]:
        module = posixpath.normpath("/".join([folder or ".", *parts]))
        if posixpath.basename(module) in self._language.folder_files:
            module = posixpath.dirname(module)
        return self._exactly("" if module == "." else module)

    def _exactly(self, module: str) -> list[str]:
        key = (module, "")
        if key not in self._found:
            self._found[key] = [path for _, path in self._view.modules(module)]
        return self._found[key]
