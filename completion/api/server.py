"""Serving on a socket, from binding the port to a prompt exit."""

import asyncio
import contextlib
import errno
import socket
from collections.abc import Callable, Iterator

import uvicorn

from completion import system
from completion.addresses import is_loopback
from completion.api.app import make_app
from completion.api.http.gate import MAX_BODY_BYTES, Gate
from completion.errors import MidlineError
from completion.service import Service


def bind(host: str, port: int) -> socket.socket:
    """Done first, so that a taken port fails before any download."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        try:
            system.claim_port(listener)
            listener.bind((host, port))
            listener.listen(256)
        except OSError:
            listener.close()
            raise
    except (OSError, TypeError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise MidlineError(
                f"Port {port} on {host} is already in use, perhaps by Tabby or another Midline. "
                "Stop that program, or pick another port with --port."
            ) from error
        raise MidlineError(
            f"Cannot listen on {host} port {port}: {error}. Check --host and --port."
        ) from error
    return listener


def reachable_host(listener: socket.socket) -> str:
    host: str = listener.getsockname()[0]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


class _QuietServer(uvicorn.Server):
    async def main_loop(self) -> None:
        """uvicorn's own loop wakes ten times a second to look for work."""
        await asyncio.Event().wait()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class _Loneliness:
    """Calls `leave` once nobody has been connected for a while."""

    def __init__(self, seconds: float | None, leave: Callable[[], None]) -> None:
        self._seconds, self._leave, self._n_clients = seconds, leave, 0
        self._timer: asyncio.TimerHandle | None = None
        self.count(0)

    def count(self, change: int) -> None:
        self._n_clients += change
        if self._timer:
            self._timer.cancel()
        if self._seconds and not self._n_clients:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self._leave)


async def serve(service: Service, listener: socket.socket, started: Callable[[], None]) -> None:
    """Answers health at once and the rest when loaded. Ends on cancellation or --exit-after."""
    leaving = asyncio.Event()
    loneliness = _Loneliness(service.settings.exit_after, leaving.set)
    gate = Gate(make_app(service), is_loopback(listener.getsockname()[0]), loneliness.count)
    config = uvicorn.Config(
        gate,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        date_header=False,
        server_header=False,
        timeout_keep_alive=300,
        ws_max_size=MAX_BODY_BYTES,
        ws_ping_interval=None,
        ws_per_message_deflate=False,
    )
    serving = asyncio.create_task(_QuietServer(config).serve([listener]))
    try:
        await service.start()
        started()
        await leaving.wait()
    finally:
        serving.cancel()
