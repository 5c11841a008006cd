"""Git's ignore rules, nested files included, with `.midlineignore` on top."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from indexers.files.git import enclosing_work_tree, git_folder, global_ignore_file, read_if_present

IGNORE_FILES = (".gitignore", ".midlineignore")
_VERSION_CONTROL = frozenset((".git", ".hg", ".svn", ".jj"))
# A `!` line in an ignore file brings any of these back.
_DEFAULTS = "node_modules/\n__pycache__/\n.venv/\n.tox/\n.*_cache/\n.idea/\n.DS_Store\n*.sw[op]\n*~"

# A pattern, whether a match ignores the entry, and whether it applies to folders only.
_Rule = tuple[re.Pattern[str], bool, bool]
# The rules of one file, last first, and the length of its folder's path.
_Layer = tuple[int, tuple[_Rule, ...]]


class IgnoreRules:
    """Answers for paths relative to a root, reading each folder's ignore files once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        top = self._work_tree = enclosing_work_tree(root) or root
        self._start_at(top, root)
        # Someone who opens an ignored folder wants it indexed.
        if top != root and self._is_ignored(self._prefix.rstrip("/"), is_folder=True):
            self._start_at(root, root)

    def ignores(self, path: str, *, is_folder: bool = False) -> bool:
        """Whether an entry, or any folder above it, is ignored."""
        return self._is_ignored(self._prefix + path, is_folder)

    def withholds(self, path: str) -> bool:
        """Whether a `.midlineignore` itself names a file, or any folder above it."""
        if self._top != self._work_tree:
            self._start_at(self._work_tree, self._root)
        parts = (self._prefix + path).split("/")
        for depth in range(1, len(parts) + 1):
            ours, _ = self._layers_in("/".join(parts[: depth - 1]))
            if _verdict(ours, "/".join(parts[:depth]), is_folder=depth < len(parts)):
                return True
        return False

    def insists_on(self, path: str) -> bool:
        """Whether a `!` line of a `.midlineignore` names a file, or any folder above it."""
        parts = (self._prefix + path).split("/")
        for depth in range(len(parts), 0, -1):
            ours, _ = self._layers_in("/".join(parts[: depth - 1]))
            if not ours:
                return False
            if _verdict(ours, "/".join(parts[:depth]), is_folder=depth < len(parts)) is False:
                return True
        return False

    def _start_at(self, top: Path, root: Path) -> None:
        self._top = top
        self._prefix = "" if top == root else f"{root.relative_to(top).as_posix()}/"
        self._layers: dict[str, tuple[list[_Layer], list[_Layer]]] = {}
        self._folders: dict[str, bool] = {"": False}

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self._is_ignored(folder, is_folder=True)
        if self._folders[folder] or name in _VERSION_CONTROL:
            return True
        ours, gits = self._layers_in(folder)
        return bool(_verdict([*ours, *gits], path, is_folder))

    def _layers_in(self, folder: str) -> tuple[list[_Layer], list[_Layer]]:
        """Midline's layers and then git's, each with the deepest first."""
        if folder in self._layers:
            return self._layers[folder]
        on_disk = self._top / folder
        start = len(folder) + 1 if folder else 0
        ours, gits = self._layers_in(posixpath.dirname(folder)) if folder else ([], [])
        # Git's rules stop at a submodule's border.
        if not folder or os.path.lexists(on_disk / ".git"):
            shared = git_folder(on_disk)
            gits = [(start, _compile(_DEFAULTS))]
            if shared:
                gits = _read(start, [shared / "info" / "exclude", global_ignore_file()]) + gits
        self._layers[folder] = (
            _read(start, [on_disk / ".midlineignore"]) + ours,
            _read(start, [on_disk / ".gitignore"]) + gits,
        )
        return self._layers[folder]


def is_listed(file: Path) -> bool:
    """Whether a `.midlineignore` in any folder above a file names it, through links or not."""
    for spelling in {file, Path(os.path.realpath(file))}:
        folder = Path(spelling.anchor)
        path = ""
        layers: list[_Layer] = []
        for name in spelling.parts[1:]:
            layers = _read(len(path), [folder / ".midlineignore"]) + layers
            folder /= name
            if _verdict(layers, path + name, is_folder=folder != spelling):
                return True
            path += f"{name}/"
    return False


def _verdict(layers: list[_Layer], path: str, is_folder: bool) -> bool | None:
    """None if no rule matches."""
    for start, rules in layers:
        relative = path[start:]
        for pattern, ignores, folders_only in rules:
            if (is_folder or not folders_only) and pattern.fullmatch(relative):
                return ignores
    return None


def _read(start: int, files: Iterable[Path]) -> list[_Layer]:
    return [(start, _compile(text)) for file in files if (text := read_if_present(file))]


@lru_cache(maxsize=256)
def _compile(text: str) -> tuple[_Rule, ...]:
    rules = []
    for line in reversed(text.split("\n")):
        folders_only = line.rstrip().endswith("/")
        if folders_only:
            line = line.rstrip().removesuffix("/")
        try:
            source, ignores = GitIgnoreSpecPattern.pattern_to_regex(line)
            if source is not None and ignores is not None:
                rules.append((re.compile(_whole_entry(source)), ignores, folders_only))
        except (ValueError, re.error):
            continue  # Git, too, passes over a malformed line.
    return tuple(rules)


def _whole_entry(source: str) -> str:
    """pathspec also matches all below a folder, which would let `!folder` rescue its files."""
    exact = source.removesuffix("(?:(?P<ps_d>/)|$)").removesuffix("/?$")
    return exact if exact != source else f"{source}.*"
