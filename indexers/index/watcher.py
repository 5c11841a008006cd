"""Waits for the system to report changes under a root."""

import os
import posixpath
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from indexers import system
from indexers.files.ignore import IGNORE_FILES, IgnoreRules
from indexers.files.walk import WHOLE_ROOT
from indexers.index.database import IndexFiles

# watchfiles sleeps this long between looks at its queue of events; it never looks at the disk.
# The step is as long as a prompt shutdown allows.
_STEP_MS = 400
_LONGEST_BURST_MS = 2000
_MAX_SCOPES = 2000


class _Events(Protocol):
    """Paths are relative to the root."""

    def watch(self, folders: Iterable[str]) -> list[str]:
        """Covers these folders, and returns those that were not covered before."""

    def read(self) -> set[str]:
        """Blocks until a burst of changes has ended, or until interrupted."""

    def interrupt(self) -> None: ...

    def close(self) -> None: ...


class _TreeEvents:
    """macOS and Windows watch a whole tree through one handle."""

    def __init__(self, root: Path) -> None:
        # `watchfiles.watch` starts only when first read, and may fall back to polling.
        from watchfiles._rust_notify import RustNotify

        self._root = root
        self._notify = RustNotify([str(root)], False, False, 0, True, True)
        self._interrupted = threading.Event()
        self._new = [WHOLE_ROOT]

    def watch(self, folders: Iterable[str]) -> list[str]:
        new = self._new
        self._new = []
        return new

    def read(self) -> set[str]:
        events = self._notify.watch(_LONGEST_BURST_MS, _STEP_MS, 0, self._interrupted)
        if isinstance(events, str):
            self._interrupted.clear()
            return set()
        inside = [Path(path) for _, path in events if Path(path).is_relative_to(self._root)]
        return {"/".join(path.relative_to(self._root).parts) for path in inside}

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self._notify.close()


class Watcher:
    """`wake` may be called from any thread. `follow` and `wait` raise OSError or RuntimeError."""

    def __init__(self, files: IndexFiles) -> None:
        self._files = files
        self._lock = threading.Lock()
        self._events: _Events | None = None
        self._woken = threading.Event()
        self._pending: set[str] = set()

    def follow(self, folders: list[str]) -> None:
        """Watches the folders that an update entered."""
        if self._events is None:
            from indexers.index.inotify import InotifyEvents

            events = (InotifyEvents if system.HAS_INOTIFY else _TreeEvents)(self._files.root)
            with self._lock:
                self._events = events
        # They may have changed between being read and being watched.
        self._pending.update(self._events.watch(folders))

    def wait(self) -> list[str]:
        """The paths to read again, as soon as there are any. After `wake`, that is everything."""
        while not self._pending and not self._woken.is_set():
            if self._events is None:
                self._woken.wait()
            else:
                self._pending.update(self._scopes_of(self._events.read()))
        scopes = sorted(self._pending)
        self._pending = set()
        if self._woken.is_set():
            self._woken.clear()
            return [WHOLE_ROOT]
        return scopes if len(scopes) <= _MAX_SCOPES else [WHOLE_ROOT]

    def wake(self) -> None:
        with self._lock:
            self._woken.set()
            if self._events is not None:
                self._events.interrupt()

    def close(self) -> None:
        """Drops every watch. `follow` starts afresh."""
        with self._lock:
            events = self._events
            self._events = None
        if events is not None:
            events.close()

    def _scopes_of(self, paths: set[str]) -> Iterable[str]:
        rules = IgnoreRules(self._files.root)
        for path in paths:
            folder, name = posixpath.split(path)
            # A name that cannot be stored cannot be looked up either, so its folder is read.
            if name in IGNORE_FILES or not name.isprintable():
                path = folder
            location = self._files.root / path
            is_folder = os.path.isdir(location)  # noqa: PTH112 (never raises)
            is_ignored = path and rules.ignores(path, is_folder=is_folder)
            if not is_ignored and not location.is_relative_to(self._files.state_dir):
                yield path
