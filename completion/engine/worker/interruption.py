"""Cutting a pass short when something more urgent arrives.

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
        self._running: tuple[int, Any] | None = None

    def arrived(self, priority: int) -> None:
        """Called by the thread that reads requests."""
        with self._lock:
            if self._running and priority < self._running[0]:
                self._running[1].terminate = True

    @contextmanager
    def during(self, priority: int, run_options: Any) -> Iterator[None]:
        self._running = priority, run_options
        try:
            yield
        except Exception as error:
            if run_options.terminate:
                raise Interrupted from error
            raise
        finally:
            with self._lock:
                self._running, run_options.terminate = None, False
