"""The files of one family of languages, and what their imports and global names lead to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from indexers.languages.language import EVERYTHING, OWN_FILE, Import
from indexers.syntax.bindings.names import CALL, Declaration, FileNames

# The declarations that make one name in one scope, such as a variable's assignments.
Binding = tuple[Declaration, ...]
_MAX_DEFINERS_READ = 40
_MAX_REEXPORTERS = 200


class Files(Protocol):
    """A repository as the user sees it."""

    def text_of(self, path: str) -> str: ...

    def names_in(self, path: str) -> FileNames | None: ...

    def paths_imported(self, module: str, importer: FileNames) -> Sequence[str]: ...

    def may_import_all(self, path: str) -> bool: ...

    def paths_in_package(self, file: FileNames) -> Sequence[str]: ...

    def paths_naming(self, names: Sequence[str], near: str) -> Sequence[str]:
        """Those that have all of the names, the nearest first."""


class Module(NamedTuple):
    # As `Import.module` has it.
    name: str
    importer: FileNames


class Program:
    def __init__(self, files: Files, synonyms: tuple[str, ...] = ()) -> None:
        """`synonyms` count as one name, as the old and the new one do while a rename goes on."""
        self.files = files
        self._synonyms = dict.fromkeys(synonyms, synonyms)
        self._synonyms |= {each + CALL: tuple(s + CALL for s in synonyms) for each in synonyms}
        self._unbound: dict[tuple[FileNames, str], Binding] = {}

    def spellings(self, key: str) -> tuple[str, ...]:
        return self._synonyms.get(key) or (key,)

    def among(self, declared: dict[str, list[Declaration]], key: str) -> Binding:
        """The declarations of a name under any of its spellings, in order."""
        found = [each for spelling in self.spellings(key) for each in declared.get(spelling, ())]
        return tuple(sorted(found, key=lambda each: each.occurrence.start))

    def files_of(self, module: Module, key: str = "") -> Iterator[FileNames]:
        """With a `key`, only those that have that name or may pass it on."""
        if module.name == OWN_FILE:
            yield module.importer
            return
        paths = self.files.paths_imported(module.name, module.importer)
        is_package = module.importer.language.modules != "file"
        for path in paths:
            passes_on = not is_package and self.files.may_import_all(path)
            yield from self._read([path], "" if passes_on else key)

    def exported(self, module: Module, key: str) -> Binding:
        """What a module gives other files under a name, also by passing on all of another's."""
        pending = list(self.files_of(module, key))
        found: Binding = ()
        for file in pending:
            found += self._own_export(file, key)
            if not found and file.language.modules == "file":
                passed_on = (each for star in _stars(file) for each in self.files_of(star, key))
                pending += [each for each in passed_on if each not in pending]
            if len(pending) > _MAX_REEXPORTERS:
                break
        return found

    def import_of(self, declaration: Declaration) -> Import | None:
        """The import that declares a name."""
        name = declaration.occurrence.name
        statement = declaration.file.imports_around(declaration.occurrence.node)
        return next((each for each in statement if each.alias == name), None)

    def included(self, file: FileNames, key: str) -> Binding:
        """What the file gets by importing all of a module."""
        return next(filter(None, (self.exported(star, key) for star in _stars(file))), ())

    def unbound(self, file: FileNames, key: str) -> Binding:
        """What a name means that its file does not declare."""
        if (file, key) not in self._unbound:
            steps: list[Callable[[FileNames, str], Binding]] = [self._in_package, self.included]
            steps += [self._anywhere] if file.language.global_names else []
            self._unbound[file, key] = next(filter(None, (step(file, key) for step in steps)), ())
        return self._unbound[file, key]

    def _in_package(self, file: FileNames, key: str) -> Binding:
        paths = self.files.paths_in_package(file) if file.language.modules != "file" else ()
        return tuple(each for other in self._read(paths, key) for each in self._defined(other, key))

    def _anywhere(self, file: FileNames, key: str) -> Binding:
        """Only if one file defines it, since nothing says which of several is meant."""
        paths = dict.fromkeys(
            path
            for spelling in self.spellings(key)
            for path in self.files.paths_naming([spelling.removesuffix(CALL)], file.path)
        )
        others = self._read(list(paths)[:_MAX_DEFINERS_READ], key)
        definers = [found for other in others if (found := self._defined(other, key))]
        return definers[0] if len(definers) == 1 else ()

    def _own_export(self, file: FileNames, key: str) -> Binding:
        if found := self.among(file.exports, key):
            return found
        if file.language.modules != "file":
            return self._defined(file, key)
        found = self.among(file.top.names, key)
        # Where a file marks what it exports, the rest is its own.
        marked = file.marked.get("exported")
        is_marked = marked is None or any(
            node.start_byte <= each.occurrence.start < node.end_byte
            or file.text_of(node) in self.spellings(key)
            for each in found
            for node in marked
        )
        return found if is_marked else ()

    def _defined(self, file: FileNames, key: str) -> Binding:
        found = self.among(file.top.names, key)
        return tuple(each for each in found if each.kind not in ("import", "alias"))

    def _read(self, paths: Sequence[str], key: str) -> Iterator[FileNames]:
        names = "|".join(re.escape(each.removesuffix(CALL)) for each in self.spellings(key))
        pattern = re.compile(rf"(?:{names})(?!\w)")
        for path in paths:
            if pattern.search(self.files.text_of(path)) and (file := self.files.names_in(path)):
                yield file


def _stars(file: FileNames) -> Iterator[Module]:
    return (Module(each.module, file) for each in file.imports if each.name == EVERYTHING)
