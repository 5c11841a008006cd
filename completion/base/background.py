"""Work that runs beside the event loop without ever delaying an exit."""

import asyncio
import contextlib
import logging
import threading
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from completion.base.errors import MidlineError

Result = TypeVar("Result")
# A label, the units done and the units in all.
Progress = Callable[[str, int, int], None]
log = logging.getLogger("midline")
_this_thread = threading.local()


def no_progress(label: str, done: int, total: int) -> None:
    """For callers with nobody to tell."""


def log_bug(what: str, error: BaseException) -> None:
    """Without the exception's message, which may quote a user's code."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s with %s. Traceback:\n%s", what, type(error).__name__, frames)


async def in_thread(work: Callable[[], Result]) -> Result:
    """Like `asyncio.to_thread`, but Ctrl+C does not wait for a download to finish."""
    future: Future[Result] = Future()
    cancelled = threading.Event()

    def run() -> None:
        _this_thread.cancelled = cancelled
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        cancelled.set()


def stop_if_cancelled() -> None:
    """Ends the work of `in_thread` here, if nobody waits for it any more."""
    cancelled = getattr(_this_thread, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise asyncio.CancelledError


class Tasks:
    """Owns tasks that no request waits for."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, MidlineError):
            log_bug("A background task failed", error)

    def close(self) -> None:
        """Cancels them, and does not wait."""
        for task in self._running:
            task.cancel()

    async def cancel(self) -> None:
        running = list(self._running)
        self.close()
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(*running, return_exceptions=True)

    async def finish(self, within: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=within)
        await self.cancel()
