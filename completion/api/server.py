"""Serving on a socket, from binding the port to a prompt exit."""

import asyncio
import contextlib
import errno
import gc
import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from typing import Any

import uvicorn

from completion.api.access import PEER_KEY, Access, Peer
from completion.api.app import make_app
from completion.api.connections import Connections
from completion.api.guard import Guard
from completion.api.request_log import log_requests
from completion.base import limits, system
from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.service.service import Service

_PING_SECONDS = 30
_SWITCH_SECONDS = 0.0005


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


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        if settings.tls_key:
            raise MidlineError("--tls-key needs --tls-cert as well.")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With no password given, OpenSSL would wait for one on a terminal that may not be there.
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise MidlineError(
            f"Cannot use the TLS certificate: {error}. --tls-cert must be a PEM certificate, and "
            "--tls-key its PEM private key, with no passphrase."
        ) from error
    return context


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


def _give_each_connection_a_peer(config: uvicorn.Config) -> None:
    """ASGI knows only requests. Their state comes from the connection, a WebSocket's included."""
    protocol: Any = config.http_protocol_class

    def connected(app_state: dict[str, Any], **others: Any) -> Any:
        return protocol(app_state=app_state | {PEER_KEY: Peer()}, **others)

    config.http_protocol_class = connected  # type: ignore[assignment]


class _IdleExit:
    """Calls `leave` once nobody has been connected for a while."""

    def __init__(self, seconds: float | None, leave: Callable[[], None]) -> None:
        self._seconds = seconds
        self._leave = leave
        self._n_clients = 0
        self._timer: asyncio.TimerHandle | None = None
        self.count(0)

    def count(self, change: int) -> None:
        self._n_clients += change
        if self._timer:
            self._timer.cancel()
        if self._seconds and not self._n_clients:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self._leave)


async def serve(
    service: Service,
    listener: socket.socket,
    access: Access,
    tls: ssl.SSLContext | None,
    started: Callable[[], None],
) -> None:
    """Answers health at once and the rest when loaded. Ends on cancellation or --exit-after."""
    leaving = asyncio.Event()
    idle_exit = _IdleExit(service.settings.exit_after, leaving.set)
    guard = Guard(make_app(service, Connections(access)), access, idle_exit.count)
    log_requests({"on": True, "off": False}.get(service.settings.log_requests, access.is_shared))
    config = uvicorn.Config(
        guard,
        interface="asgi3",
        lifespan="off",
        # httptools drops the body of a request that offers HTTP/2, as Java does.
        http="h11",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        date_header=False,
        server_header=False,
        timeout_keep_alive=300,
        ws_max_size=limits.BODY_BYTES,
        # Proxies and firewalls drop a silent connection, and a laptop leaves without a word.
        ws_ping_interval=_PING_SECONDS if access.is_shared else None,
        ws_ping_timeout=4 * _PING_SECONDS,
        ws_per_message_deflate=False,
    )
    config.load()
    _give_each_connection_a_peer(config)
    config.ssl = tls
    service.monitor.start()
    serving = asyncio.create_task(_QuietServer(config).serve([listener]))
    try:
        await service.start()
        # A keystroke should wait neither for a thread that is choosing context, nor for the
        # collector to walk everything that was imported.
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.collect()
        gc.freeze()
        system.release_freed_memory()
        started()
        await leaving.wait()
    finally:
        serving.cancel()
