"""Lists the files of a repository without ever following a link."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from indexers.files.git import is_linked_worktree
from indexers.files.ignore import IgnoreRules
from indexers.files.secrets import is_secret_folder
from indexers.system import is_link

# The relative path of the root itself.
WHOLE_ROOT = ""


class WalkEntry(NamedTuple):
    path: str
    size: int
    modified_ns: int
    skipped: str | None = None
    # A `!` line in a .midlineignore names it, so it counts though it is generated or minified.
    is_wanted: bool = False


class Walk:
    """One pass over parts of a root, which remembers the folders that it entered."""

    def __init__(self, root: Path, state_dir: Path | None = None) -> None:
        self.folders: list[str] = []
        self.rules = IgnoreRules(root)
        self._root = root
        self._state_dir = state_dir

    def entry(self, path: str) -> WalkEntry | None:
        """None if there is no such file, or a folder above it is left out."""
        return next((each for each in self.entries(path) if each.path == path), None)

    def entries(self, scope: str) -> Iterator[WalkEntry]:
        """The entries at or under a relative path, in order."""
        parts = scope.split("/")
        if scope and is_secret_folder(str(self._root.joinpath(*parts[:-1]))):
            return
        if not all(self._may_enter("/".join(parts[:n])) for n in range(1, len(parts))):
            return
        pending = [scope]
        while pending:
            path = pending.pop()
            location = f"{self._root}{os.sep}{path}"
            try:
                status = os.lstat(location)
                is_folder = stat.S_ISDIR(status.st_mode)
                if path and self.rules.ignores(path, is_folder=is_folder):
                    yield WalkEntry(_storable(path), 0, 0, "ignored")
                elif path != _storable(path):
                    yield WalkEntry(_storable(path), 0, 0, "unreadable")
                elif is_link(status):
                    yield WalkEntry(path, 0, 0, "link")
                elif stat.S_ISREG(status.st_mode):
                    is_wanted = self.rules.insists_on(path)
                    yield WalkEntry(path, status.st_size, status.st_mtime_ns, None, is_wanted)
                elif not is_folder:
                    yield WalkEntry(path, 0, 0, "unreadable")
                # By its whole path, as the root may be `~/.config` or be in the trash.
                elif is_secret_folder(location):
                    yield WalkEntry(path, 0, 0, "secret")
                elif path and (reason := self._reason_to_stay_out(path)):
                    yield WalkEntry(path, 0, 0, reason)
                else:
                    names = sorted(os.listdir(location), reverse=True)  # noqa: PTH208 (speed)
                    self.folders.append(path)
                    pending.extend(f"{path}/{name}" if path else name for name in names)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                yield WalkEntry(_storable(path), 0, 0, "unreadable")

    def _may_enter(self, folder: str) -> bool:
        try:
            if is_link((self._root / folder).lstat()):
                return False
        except OSError:
            return False
        return not (self.rules.ignores(folder, is_folder=True) or self._reason_to_stay_out(folder))

    def _reason_to_stay_out(self, folder: str) -> str | None:
        location = self._root / folder
        if location == self._state_dir or os.path.lexists(location / "pyvenv.cfg"):
            return "ignored"
        return "worktree" if is_linked_worktree(location) else None


def _storable(path: str) -> str:
    """A name that is not valid Unicode can be counted, but not stored as it is."""
    return path if path.isascii() else path.encode(errors="replace").decode()
