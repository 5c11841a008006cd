"""LSP on standard input and output, passed to and from a server's WebSocket."""

import contextlib
import json
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from completion.addresses import is_loopback
from completion.errors import MidlineError

_REQUEST_FAILED, _ERROR_MESSAGE = -32803, 1


def socket_url(url: str) -> str:
    schemes = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url)).scheme in schemes and parts.hostname:
            path = parts.path.rstrip("/").removesuffix("/v1").removesuffix("/lsp") + "/lsp"
            return parts._replace(scheme=schemes[parts.scheme], path=path).geturl()
    raise MidlineError(f"--server must be an http(s) or ws(s) URL, not {url!r}.")


def bridge(find_server: Callable[[], str], last_complaint: Callable[[], str]) -> int:
    """Returns the exit status that LSP prescribes. A failure is told to the editor as well."""
    editor = _Editor()
    try:
        server = _connect(socket_url(find_server()))
    except MidlineError as error:
        editor.refuse(str(error))
        raise
    endings: queue.SimpleQueue[str] = queue.SimpleQueue()

    def upward() -> None:
        with contextlib.suppress(ConnectionClosed):
            for message in editor.messages():
                server.send(message.decode(errors="replace"))
            if not editor.exited:
                endings.put("editor")

    def downward() -> None:
        with contextlib.suppress(ConnectionClosed, BrokenPipeError):
            for frame in server:
                editor.send(frame.encode() if isinstance(frame, str) else frame)
        endings.put("server")

    for direction in (upward, downward):
        threading.Thread(target=direction, daemon=True).start()
    if endings.get() == "server" and not editor.exited:
        message = f"The Midline server went away. {last_complaint()}".strip()
        editor.show(message)
        raise MidlineError(message)
    return int(editor.exited and not editor.shut_down)


def _connect(url: str) -> ClientConnection:
    try:
        # Loopback traffic never goes through a proxy.
        proxy: Any = None if is_loopback(urlsplit(url).hostname or "") else True
        return connect(url, proxy=proxy, max_size=None, ping_interval=None, compression=None)
    except (OSError, ValueError, WebSocketException) as error:
        raise MidlineError(
            f"Cannot reach a Midline server at {url} ({error}). Check that it is running."
        ) from error


class _Editor:
    def __init__(self) -> None:
        self._input: BinaryIO = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
        self.shut_down = self.exited = False

    def messages(self) -> Iterator[bytes]:
        length = 0
        while not self.exited and (line := self._input.readline()):
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length" and value.strip().isdigit():
                length = int(value)
            elif not line.strip():
                body, length = self._input.read(length), 0
                method = _fields(body).get("method") if len(body) < 256 else None
                self.shut_down, self.exited = (
                    self.shut_down or method == "shutdown",
                    method == "exit",
                )
                yield body

    def send(self, body: bytes) -> None:
        sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        sys.stdout.buffer.flush()

    def show(self, message: str) -> None:
        self._send_json(
            method="window/showMessage", params={"type": _ERROR_MESSAGE, "message": message}
        )

    def refuse(self, message: str) -> None:
        """Answers `initialize`, which is where an editor shows why a server did not start."""
        if not sys.stdin.isatty() and "id" in (first := _fields(next(self.messages(), b""))):
            self._send_json(id=first["id"], error={"code": _REQUEST_FAILED, "message": message})

    def _send_json(self, **fields: object) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.send(json.dumps({"jsonrpc": "2.0", **fields}).encode())


def _fields(body: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}
