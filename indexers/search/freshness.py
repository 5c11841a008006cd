"""Bringing a repository's passages up to date. Nothing is done until someone searches."""

import threading
import time

from indexers.index.child import ChildUpdater
from indexers.index.database import IndexFiles

# More are left to a child process, so that parsing does not hold the server's GIL.
_MAX_FILES_IN_PROCESS = 16


class PassageIndex:
    """Every method may be called from any thread."""

    def __init__(self, files: IndexFiles) -> None:
        self.files = files
        self.is_stopped = False
        self._child = ChildUpdater(files, lambda _: None, "indexers.search.store:update_passages")
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._started_at = 0.0
        self._has_failed = False

    def refresh(self, patience: float) -> bool:
        """Whether all passages are there. A long update is awaited for its first seconds only."""
        # Imported here, as the process that builds the index has no use for it.
        from indexers.search import store

        with self._lock:
            if self._thread is None or not self._thread.is_alive():
                with store.opened(self.files) as passages, store.index_of(self.files) as index:
                    paths = store.outdated_paths(passages, index)
                    if len(paths) <= _MAX_FILES_IN_PROCESS:
                        if paths:
                            store.update_files(passages, index, paths)
                        return True
                self._started_at = time.monotonic()
                self._thread = threading.Thread(target=self._update, daemon=True)
                self._thread.start()
            thread = self._thread
        thread.join(max(self._started_at + patience - time.monotonic(), 0))
        return not thread.is_alive() and not self._has_failed

    def stop(self) -> None:
        self.is_stopped = True
        self._child.stop()

    def _update(self) -> None:
        self._has_failed = self._child.update([]).status.problem is not None
