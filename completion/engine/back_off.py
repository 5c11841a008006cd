"""Spacing out the attempts at something that keeps failing."""

import time

_FIRST_SECONDS = 1.0
_LONGEST_SECONDS = 300.0


class BackOff:
    def __init__(self) -> None:
        self._delay = _FIRST_SECONDS
        self._next_attempt = 0.0

    @property
    def is_waiting(self) -> bool:
        return time.monotonic() < self._next_attempt

    def failed(self, wait: float | None = None) -> None:
        """`wait` is in seconds, if whatever failed has said how long."""
        self._next_attempt = time.monotonic() + (self._delay if wait is None else wait)
        self._delay = min(2 * self._delay, _LONGEST_SECONDS)
