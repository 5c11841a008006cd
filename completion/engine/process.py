"""One worker process and the pipes to it."""

import asyncio
import contextlib
import os
import pickle
import sys
from asyncio.subprocess import PIPE
from collections import deque
from collections.abc import Callable
from pathlib import Path

import psutil

from completion.base import system
from completion.devices import PROVIDERS
from completion.engine.protocol import HEADER, Notice, Reply, Request, framed

_BOOT = Path(__file__).parent / "worker" / "boot.py"


class WorkerProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.pid = process.pid
        self._log: deque[bytes] = deque(maxlen=8)

    @classmethod
    async def start(cls, device: str, python: Path | None) -> "WorkerProcess":
        # numpy's own thread pool would spin, and the worker multiplies no matrices with it.
        environment = PROVIDERS[device].environment(os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        interpreter = [str(python), "-I"] if python else [sys.executable, "-P"]
        process = await asyncio.create_subprocess_exec(
            *interpreter,
            str(_BOOT),
            device,
            str(os.getpid()),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=environment,
            **system.own_group(),
        )
        system.tie_to_this_process(process.pid)
        return cls(process)

    def send(self, call_id: int, request: Request[Reply]) -> None:
        """Never waits, so that a frozen worker cannot freeze the server."""
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(framed(call_id, request))

    async def listen(self, receive: Callable[[int, Reply | Notice], None]) -> str:
        """Passes messages on until the process ends, and says how it ended."""
        assert self._process.stdout

        async def keep_log() -> None:
            assert self._process.stderr
            while chunk := await self._process.stderr.read(4096):
                self._log.append(chunk)

        logging = asyncio.create_task(keep_log())
        try:
            with contextlib.suppress(asyncio.IncompleteReadError):
                while True:
                    header = await self._process.stdout.readexactly(HEADER.size)
                    call_id, size = HEADER.unpack(header)
                    receive(call_id, pickle.loads(await self._process.stdout.readexactly(size)))
            status = await self._process.wait()
            await asyncio.wait([logging], timeout=0.5)
        finally:
            logging.cancel()
        last_words = f" ({self.last_words})" if self.last_words and status >= 0 else ""
        return system.how_it_ended(status) + last_words

    @property
    def last_words(self) -> str:
        lines = b"".join(self._log).decode(errors="replace").strip().splitlines()
        return lines[-1][:400] if lines else ""

    @property
    def frozen(self) -> bool:
        try:
            return psutil.Process(self.pid).status() == psutil.STATUS_STOPPED
        except psutil.Error:
            return False

    def kill(self) -> None:
        """It holds nothing worth saving, and a stuck driver would ignore anything gentler."""
        # On Windows an environment's python.exe is a launcher, with the real one as its child.
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self.pid).children() if self._running else ():
                child.kill()
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()

    @property
    def _running(self) -> bool:
        return self._process.returncode is None
