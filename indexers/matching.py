"""Finds the repository that a client's file belongs to, and the file's path inside it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from indexers.files.git import enclosing_work_tree, normalise_remote, remotes_of, worktree_inside
from indexers.files.locations import is_absolute, name_of, path_of
from indexers.languages import any_language_of
from indexers.languages.others import OTHER

_MAX_DEPTH = 40


class Match(NamedTuple):
    root: Path | None
    path: str | None
    # The root as the client spells it, ending in a slash; empty when its paths are relative.
    client_root: str = ""
    note: str | None = None

    def locate(self, location: str) -> str | None:
        """The path inside this repository of another of the client's files."""
        path = path_of(location)
        if not is_absolute(path):
            return None if path.split("/")[0] in ("..", ".") else path
        if self.client_root and path.startswith(self.client_root):
            return path[len(self.client_root) :]
        return None


def match(roots: Sequence[Path], location: str | None, git_url: str | None, local: bool) -> Match:
    path = path_of(location) if location else ""
    if local and is_absolute(path):
        if placed := _by_place(roots, path):
            return placed
        if not git_url:
            return _unmatched(roots, path, git_url)
    remote = normalise_remote(git_url) if git_url else None
    same_remote = [root for root in roots if remote and remote in remotes_of(root)]
    ranked = sorted(
        (
            found
            for root in same_remote or roots
            if (found := _by_path(root, path, trusted=bool(same_remote), doubted=bool(remote)))
        ),
        key=lambda each: each[0],
        reverse=True,
    )
    # Two clones of one remote are as good as each other; two unrelated folders are not.
    if ranked and (same_remote or len(ranked) == 1 or ranked[0][0] > ranked[1][0]):
        return ranked[0][1]
    if same_remote:
        return Match(same_remote[0], name_of(path) or None)
    if len(roots) == 1 and not git_url and (guess := _in_new_folder(roots[0], path)):
        return guess
    return _unmatched(roots, path, git_url)


def _by_place(roots: Sequence[Path], path: str) -> Match | None:
    """The innermost root that holds a file of this machine, through links or not."""
    for spelling in (path_of(os.path.realpath(path)), path):
        for root in sorted(roots, key=lambda root: -len(root.parts)):
            start = path_of(str(root)).rstrip("/") + "/"
            if os.path.normcase(spelling).startswith(os.path.normcase(start)):
                inside = spelling[len(start) :]
                # Another branch, checked out inside this one, has definitions of its own.
                if worktree_inside(root, root / inside):
                    return None
                return Match(root, inside, path[: -len(inside)] if path.endswith(inside) else start)
    return None


def _by_path(
    root: Path, path: str, *, trusted: bool, doubted: bool
) -> tuple[tuple[int, bool], Match] | None:
    """The longest end of the client's path that the root has, and how strong a sign that is."""
    if not path:
        return ((0, False), Match(root, None)) if trusted or not doubted else None
    parts = path.split("/")
    names = _names_of(root) if trusted else {root.name.lower()}
    best = None
    for start in range(max(0, len(parts) - _MAX_DEPTH), len(parts)):
        inside = parts[start:]
        if any(part in ("", "..") or ":" in part for part in inside):
            continue
        exists = os.path.lexists(root.joinpath(*inside))
        has_folder = os.path.lexists(root.joinpath(*inside[:-1]))
        n_shared = len(inside) if exists else len(inside) - 1 if has_folder else 0
        follows_name = start > 0 and parts[start - 1].lower() in names
        is_whole = start == 0 and (trusted or (has_folder and not doubted))
        # A lone `main.py` or `src/` is in every project, and proves nothing.
        if follows_name or is_whole or n_shared >= (1 if trusted else 2):
            strength = (n_shared + follows_name, exists)
            if best is None or strength > best[0]:
                client_root = "".join(f"{part}/" for part in parts[:start])
                best = (strength, Match(root, "/".join(inside), client_root))
    return best


def _in_new_folder(root: Path, path: str) -> Match | None:
    """For a server's only repository: a relative path, or one through a folder that it has."""
    parts = path.split("/")
    # With no real file in it, a path only names a repository, and that is not this one.
    if "." not in parts[-1] and any_language_of(path) is OTHER:
        return None
    for start in range(max(0, len(parts) - _MAX_DEPTH), len(parts) - 1):
        inside = parts[start:]
        if any(part in ("", "..") or ":" in part for part in inside):
            continue
        if not is_absolute(path) or os.path.isdir(root / inside[0]):  # noqa: PTH112 (never raises)
            return Match(root, "/".join(inside), "".join(f"{part}/" for part in parts[:start]))
    return None


def _names_of(root: Path) -> set[str]:
    """What a clone of this folder is likely to be called."""
    if enclosing_work_tree(root) != root:
        return {root.name.lower()}
    return {root.name.lower(), *(remote.rpartition("/")[2] for remote in remotes_of(root))}


def _unmatched(roots: Sequence[Path], path: str, git_url: str | None) -> Match:
    folder, _, name = path.rpartition("/")
    subject = name or "a request that names no file"
    if git_url:
        subject += f" from {normalise_remote(git_url)}"
    note = f"No indexed repository matches {subject}, so context comes from open files only."
    if is_absolute(path):
        return Match(None, name or None, f"{folder}/", note if roots else None)
    return Match(None, path or None, "", note if roots else None)
