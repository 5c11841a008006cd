"""Waits for the system to report changes under a root."""

from __future__ import annotations

import os
import posixpath
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from indexers.files.ignore import IGNORE_FILES, IgnoreRules
from indexers.index.database import IndexFiles
from indexers.system import WATCHES_WHOLE_TREES

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

# watchfiles sleeps this long between looks at its queue of events; it never looks at the disk.
# The step is as long as a prompt shutdown allows.
_STEP_MS = 400
_LONGEST_BURST_MS = 2000
_MAX_SCOPES = 2000
_ADDED = 1


class Watcher:
    def __init__(self, files: IndexFiles) -> None:
        self._files = files
        self._notify: RustNotify | None = None
        self._folders: set[str] = set()
        self._pending: set[str] = set()

    def follow(self, scopes: list[str], folders: list[str]) -> None:
        """Watches the folders that an update of these scopes entered. May raise OSError."""
        # `watchfiles.watch` starts only when first read, and falls back to polling by itself.
        from watchfiles._rust_notify import RustNotify

        if "" in scopes:
            self._folders &= set(folders)
        new = {""} if WATCHES_WHOLE_TREES else set(folders)
        new -= self._folders
        if not new:
            return
        root = str(self._files.root)
        paths = {folder: f"{root}{os.sep}{folder}" for folder in self._folders | new}
        paths = {folder: path for folder, path in paths.items() if os.path.lexists(path)}
        notify = RustNotify(list(paths.values()), False, False, 0, WATCHES_WHOLE_TREES, True)
        if self._notify is not None:
            self._collect(self._notify.watch(1, 1, 1, None))
            self._notify.close()
        self._notify, self._folders = notify, set(paths)
        # They may have changed between being read and being watched.
        self._pending |= new

    def wait(self, wake: threading.Event) -> list[str]:
        """The paths to read again, as soon as there are any or the event is set."""
        while not self._pending and not wake.is_set():
            if self._notify is None:
                wake.wait()
            else:
                self._collect(self._notify.watch(_LONGEST_BURST_MS, _STEP_MS, 0, wake))
        scopes, self._pending = sorted(self._pending), set()
        return scopes if len(scopes) <= _MAX_SCOPES else [""]

    def close(self) -> None:
        if self._notify is not None:
            self._notify.close()
        self._notify, self._folders = None, set()

    def _collect(self, events: Iterable[tuple[int, str]] | str) -> None:
        if isinstance(events, str):
            return
        rules = IgnoreRules(self._files.root)
        for change, location in events:
            changed = Path(location)
            if changed.is_relative_to(self._files.state_dir):
                continue
            if not changed.is_relative_to(self._files.root):
                continue
            path = "/".join(changed.relative_to(self._files.root).parts)
            folder, name = posixpath.split(path)
            if name in IGNORE_FILES:
                path = folder
            if path and rules.ignores(path, is_folder=os.path.isdir(location)):  # noqa: PTH112
                continue
            if change == _ADDED and path in self._folders and name not in IGNORE_FILES:
                # A folder that was made again has lost its watch, and so has all below it.
                self._folders = {f for f in self._folders if not f"{f}/".startswith(f"{path}/")}
            self._pending.add(path)
