"""Keeping one device's worker alive: the watchdog, back-off and unloading.

Nothing here polls. The watchdog's timer exists only while the worker owes an answer.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from itertools import count

from completion.background import Tasks, log
from completion.devices.runtimes import own_python
from completion.engine.process import Message, WorkerProcess
from completion.errors import Unavailable

_START_TIMEOUT, _LONGEST_BACK_OFF, _STABLE_SECONDS, _WORRYING_SILENCE = 60, 30, 60, 5
_FAILURES_TO_GIVE_UP = 5


class WorkerLost(Unavailable):
    """The worker crashed or hung while it owed an answer."""


class WorkerError(Unavailable):
    """The worker lives, but could not do what it was asked."""


@dataclass(frozen=True, slots=True)
class _Call:
    replies: asyncio.Queue[Message]
    timeout: float


class Supervisor:
    def __init__(self, device: str, timeout: float, unload_after: float | None = None) -> None:
        self.device, self._timeout, self._unload_after = device, timeout, unload_after
        self.python = own_python(device)
        # Told of "lost" and "unloaded", and of what the worker says unasked.
        self.listeners: list[Callable[[Message], None]] = []
        self.process: WorkerProcess | None = None
        self._calls: dict[int, _Call] = {}
        self._ids, self._tasks, self._starting = count(1), Tasks(), asyncio.Lock()
        self._watchdog: asyncio.TimerHandle | None = None
        self._idle_timer: asyncio.TimerHandle | None = None
        self._heard_at = self._started_at = self._failed_at = 0.0
        self._n_failures = 0

    @property
    def gave_up(self) -> bool:
        """From here on, only a request starts another worker."""
        return self._n_failures >= _FAILURES_TO_GIVE_UP

    @property
    def back_off(self) -> float:
        delay = min(0.25 * 2.0 ** min(self._n_failures, 10), _LONGEST_BACK_OFF)
        return max(0.0, self._failed_at + delay - time.monotonic()) if self._n_failures else 0.0

    def problems(self) -> list[str]:
        if self.process is None:
            return []
        silence = time.monotonic() - self._heard_at if self._calls else 0
        working = self._allowed_silence() > self._timeout
        if self.process.frozen or (silence > _WORRYING_SILENCE and not working):
            if not self._calls:
                self._post(self.process, {"op": "ping"}, self._timeout)
            return [f"The {self.device} worker is not answering, and will be replaced."]
        return []

    async def ask(self, message: Message, timeout: float | None = None) -> Message:
        async with aclosing(self.stream(message, timeout)) as replies:
            return await anext(replies)

    async def stream(
        self, message: Message, timeout: float | None = None
    ) -> AsyncGenerator[Message]:
        fresh = self.process is None
        process = self.process or await self._start()
        limit = max(timeout or self._timeout, _START_TIMEOUT * fresh)
        call_id, call = self._post(process, message, limit)
        try:
            while True:
                reply = await call.replies.get()
                if reply["event"] in ("error", "lost"):
                    raise (WorkerLost if reply["event"] == "lost" else WorkerError)(
                        reply["message"]
                    )
                yield reply
                if reply["event"] == "done":
                    return
        finally:
            # The call stays on the books until the worker confirms, so the watchdog keeps watch.
            if call_id in self._calls:
                process.send({"op": "cancel", "id": call_id})

    async def close(self) -> None:
        self.listeners.clear()
        self._retire("Midline is stopping.")
        await self._tasks.finish(within=0.5)

    async def _start(self) -> WorkerProcess:
        async with self._starting:
            if self.process is None:
                await asyncio.sleep(self.back_off)
                try:
                    self.process = await WorkerProcess.start(self.device, self.python)
                except OSError as error:
                    raise Unavailable(
                        f"Cannot start the {self.device} worker: {error}. "
                        + ("Run `midline setup` again." if self.python else "Reinstall Midline.")
                    ) from error
                self._started_at = time.monotonic()
                self._tasks.start(self._listen(self.process))
            return self.process

    async def _listen(self, process: WorkerProcess) -> None:
        def receive(message: Message) -> None:
            if process is self.process:
                self._receive(message)

        ending = await process.listen(receive)
        if process is self.process:
            self._fail(ending)

    def _post(self, process: WorkerProcess, message: Message, timeout: float) -> tuple[int, _Call]:
        if not self._calls:
            self._heard_at = time.monotonic()
        call_id, call = next(self._ids), _Call(asyncio.Queue(), timeout)
        self._calls[call_id] = call
        process.send(message | {"id": call_id})
        self._set_timers()
        return call_id, call

    def _receive(self, message: Message) -> None:
        self._heard_at = time.monotonic()
        if call := self._calls.get(message.get("id", 0)):
            call.replies.put_nowait(message)
            if message["event"] != "token":
                del self._calls[message["id"]]
        elif message["event"] != "alive":
            self._tell(message)
        self._set_timers()

    def _allowed_silence(self) -> float:
        return max((call.timeout for call in self._calls.values()), default=0)

    def _set_timers(self) -> None:
        for timer in filter(None, (self._watchdog, self._idle_timer)):
            timer.cancel()
        loop = asyncio.get_running_loop()
        if self._calls:
            allowed = self._allowed_silence()
            left = self._heard_at + allowed - time.monotonic()
            self._watchdog = loop.call_later(left, self._fail, f"hung for {allowed:g} seconds")
        elif self.process and self._unload_after:
            self._idle_timer = loop.call_later(self._unload_after, self._unload)

    def _fail(self, ending: str) -> None:
        self._failed_at = time.monotonic()
        stable = self._failed_at - self._started_at > _STABLE_SECONDS + self._allowed_silence()
        self._n_failures = 1 if stable else self._n_failures + 1
        sentence = f"The {self.device} worker {ending}."
        log.warning(sentence)
        self._retire(sentence)
        self._tell({"event": "lost", "message": sentence})

    def _unload(self) -> None:
        self._n_failures = 0
        self._retire("")
        self._tell({"event": "unloaded"})

    def _retire(self, why: str) -> None:
        if self.process:
            self.process.kill()
        self.process, calls, self._calls = None, self._calls, {}
        for call in calls.values():
            call.replies.put_nowait({"event": "lost", "message": why})
        self._set_timers()

    def _tell(self, message: Message) -> None:
        for listener in self.listeners:
            listener(message)
