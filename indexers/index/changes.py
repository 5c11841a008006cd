"""Which files the latest index updates were about."""

import threading
from collections import deque
from collections.abc import Iterable
from itertools import accumulate, islice

from indexers.files.walk import WHOLE_ROOT

_UPDATES_KEPT = 32


class ChangeLog:
    """Paths are relative, and do not say to which root. Any thread may call."""

    def __init__(self) -> None:
        # Rises with each update.
        self.revision = 0
        self._lock = threading.Lock()
        self._latest_first: deque[frozenset[str]] = deque(maxlen=_UPDATES_KEPT)

    def record(self, scopes: Iterable[str]) -> None:
        """A scope is a file, or a folder with all that is in it."""
        with self._lock:
            self._latest_first.appendleft(frozenset(scopes))
            self.revision += 1

    def may_have_changed(self, paths: Iterable[str], since: int) -> bool:
        """Whether an update after that revision covered one of the files."""
        with self._lock:
            n_updates = self.revision - since
            updates = list(islice(self._latest_first, n_updates))
        if n_updates == 0:
            return False
        if n_updates > len(updates):
            return True
        covering = {WHOLE_ROOT}
        for path in paths:
            covering.update(accumulate(path.split("/"), lambda folder, name: f"{folder}/{name}"))
        return any(not covering.isdisjoint(scopes) for scopes in updates)
