"""One indexed folder: its status, and the thread that keeps its index fresh."""

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from indexers.context import IndexStatus
from indexers.files.walk import WHOLE_ROOT
from indexers.index.changes import ChangeLog
from indexers.index.child import ChildUpdater
from indexers.index.database import IndexFiles
from indexers.index.update import not_started, update_index
from indexers.index.watcher import Watcher
from indexers.search.freshness import PassageIndex

_RETRY_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 600.0


class Repository:
    def __init__(
        self, files: IndexFiles, changes: ChangeLog, on_progress: Callable[[IndexStatus], None]
    ) -> None:
        self.files = files
        self.root = files.root
        self.is_shared = False
        self.n_holders = 0
        # Whether an update has come to its end. Later ones only refresh what is there.
        self.was_indexed = False
        self.status = not_started(files.root)
        self._changes = changes
        self._on_progress = on_progress
        self._child = ChildUpdater(files, self._report)
        self.passages = PassageIndex(files)
        self._closed = threading.Event()
        self._interrupted = threading.Event()
        # Of the folder that is being watched, which may no longer be the one of that name.
        self._identity = _identity_of(self.root)
        self._watcher = Watcher(files)
        self._watch_problem: str | None = None
        self._thread: threading.Thread | None = None
        # Why the latest retrieval failed, if it did.
        self.retrieval_problem: str | None = None
        # By library file: its state when it could not be read, and what to tell the user.
        self._unreadable: dict[Path, tuple[object, str]] = {}

    def note_unreadable(self, file: Path, cause: str) -> None:
        problem = f"Context leaves out {file}, which cannot be read ({cause}). Replace it."
        if state := _state_of(file):
            self._unreadable[file] = state, problem

    def context_problems(self) -> tuple[str, ...]:
        """A file counts as mended once it has changed or gone."""
        problems = [self.retrieval_problem] if self.retrieval_problem else []
        for file, (state, problem) in list(self._unreadable.items()):
            if _state_of(file) == state:
                problems.append(problem)
        return tuple(problems)

    def index_now(self) -> IndexStatus:
        status, _ = update_index(self.files, [WHOLE_ROOT], self._report, self._closed.is_set)
        self._record([WHOLE_ROOT])
        self._report(status)
        return status

    def keep_fresh(self) -> None:
        if self._thread is None and not self._closed.is_set():
            self.status = not_started(self.root)
            self.was_indexed = False
            self._thread = threading.Thread(target=self._run, name="midline-index", daemon=True)
            self._thread.start()

    def repair(self) -> None:
        """Has a damaged index rebuilt: at once if it is watched, else by the next update."""
        with contextlib.suppress(OSError):
            self.files.damage_mark.touch(exist_ok=False)
            self._watcher.wake()

    def check(self) -> None:
        """Starts afresh if the folder was replaced or the index deleted. No event tells of it."""
        if self._thread is None or self._interrupted.is_set():
            return
        is_lost = self.was_indexed and not self.status.problem and not self._has_database()
        if is_lost or _identity_of(self.root) != self._identity:
            self.was_indexed = False
            self.status = not_started(self.root)
            self._interrupted.set()
            self._watcher.wake()

    def stop(self) -> None:
        self._closed.set()
        self._interrupted.set()
        self._watcher.wake()
        self._child.stop()
        self.passages.stop()

    def join(self, seconds: float) -> None:
        if self._thread is not None:
            self._thread.join(seconds)

    def _run(self) -> None:
        self._report(self.status)
        scopes = [WHOLE_ROOT]
        delay = _RETRY_SECONDS
        with contextlib.closing(self._watcher):
            while not self._closed.is_set():
                if (identity := _identity_of(self.root)) != self._identity:
                    self._identity = identity
                    self._watcher.close()
                    scopes = [WHOLE_ROOT]
                self._interrupted.clear()
                status, folders = self._child.update(scopes)
                self._record(scopes)
                if status.problem:
                    self._report(status)
                    self._watcher.close()
                    if not self._closed.is_set():
                        self._interrupted.wait(delay)
                    scopes = [WHOLE_ROOT]
                    delay = min(4 * delay, _LONGEST_RETRY_SECONDS)
                else:
                    scopes = self._await_changes(status, folders)
                    delay = _RETRY_SECONDS

    def _await_changes(self, status: IndexStatus, folders: list[str]) -> list[str]:
        try:
            self._watcher.follow(folders)
        except (OSError, RuntimeError) as error:
            self._watch_problem = f"Cannot watch all of {self.root} for changes: {error}."
        status = replace(status, problem=self._watch_problem)
        # A second look that found nothing is no news.
        if status.n_changed or replace(self.status, n_changed=0) != status:
            self._report(status)
        try:
            return self._watcher.wait()
        except (OSError, RuntimeError):
            # Events were lost, so start afresh, but never in a tight loop.
            self._watcher.close()
            self._closed.wait(_RETRY_SECONDS)
            return [WHOLE_ROOT]

    def _record(self, scopes: list[str]) -> None:
        # A folder is read again when its ignore rules change, which other roots may obey too.
        has_folder = any(os.path.isdir(self.root / each) for each in scopes)  # noqa: PTH112 (never raises)
        self._changes.record([WHOLE_ROOT] if has_folder else scopes)

    def _has_database(self) -> bool:
        return os.path.lexists(self.files.database)

    def _report(self, status: IndexStatus) -> None:
        if not self._closed.is_set():
            self.was_indexed |= status.finished
            self.status = status
            self._on_progress(status)


def _identity_of(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _state_of(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns
