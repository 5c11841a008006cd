"""Cutting a pass short when something more urgent arrives, or nobody wants it any more.

Nothing is lost but the pass: rows that it wrote lie beyond what the slot is known to hold.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Interrupted(Exception):
    """The pass did not finish."""


class Interrupter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[int, Any, int | None] | None = None

    def arrived(self, priority: int) -> None:
        """Stops a less urgent pass. It is called by the thread that reads requests."""
        with self._lock:
            if self._running and priority < self._running[0]:
                self._running[1].terminate = True

    def cancelled(self, request_id: int) -> None:
        with self._lock:
            if self._running and request_id == self._running[2]:
                self._running[1].terminate = True

    @contextmanager
    def during(self, priority: int, run_options: Any, only_for: int | None) -> Iterator[None]:
        """Lets a pass be interrupted, also by cancelling the request whose id is `only_for`."""
        self._running = priority, run_options, only_for
        try:
            yield
        except Exception as error:
            if run_options.terminate:
                raise Interrupted from error
            raise
        finally:
            with self._lock:
                self._running = None
                run_options.terminate = False
