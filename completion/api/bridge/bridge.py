"""LSP on standard input and output, passed to and from a server's WebSocket.

The bridge outlives the server. It reconnects at the editor's next request, never sooner, so a
server that was told to stop stays stopped while nobody types. `midline/rejoin` starts none.
"""

import contextlib
import json
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import unquote, urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from completion.api.bridge.replay import REPLAY_ID, Json, ReplayLog
from completion.api.bridge.stdio import Editor, fields_of
from completion.base import limits, system
from completion.base.errors import MidlineError
from completion.base.system import is_loopback

if TYPE_CHECKING:
    from completion.api.bridge.ignored_files import IgnoredFiles

# After a failure that is likely to repeat, keystrokes do not each start a server.
_RETRY_SECONDS = 5
_SLOW_START_SECONDS = 15
# Editors ask for code actions whenever the cursor moves, and a new server has seen no edits.
_NO_REASON_TO_START = (
    "textDocument/codeAction",
    "textDocument/copilotInlineEdit",
    "midline/nextEdit",
    "midline/whyEmpty",
)
_TOO_LARGE = f"larger than {limits.BODY_BYTES >> 20} MiB"
_IGNORED = "This file is listed in .midlineignore, so it is not sent to the server."
_ALL_IGNORED = "Every staged file is listed in .midlineignore. Write this message by hand."
# Answering a malformed message is the server's job.
_MALFORMED = (LookupError, TypeError, AttributeError)
_ERROR = 1
_WARNING = 2
_INFO = 3


class Target(Protocol):
    """Where the bridge gets its server."""

    # How long the server may take to answer a new connection.
    answer_seconds: float | None

    @property
    def why_slow(self) -> str: ...
    def would_be_started(self) -> bool: ...
    def find(self, warn: Callable[[str], None]) -> str: ...
    def last_complaint(self) -> str: ...


@dataclass
class NamedServer:
    url: str
    answer_seconds: float | None = 30

    @property
    def why_slow(self) -> str:
        return f"Still waiting for the Midline server at {self.url}."

    def would_be_started(self) -> bool:
        return False

    def find(self, warn: Callable[[str], None]) -> str:
        return self.url

    def last_complaint(self) -> str:
        return ""


def socket_url(url: str) -> str:
    schemes = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url)).scheme in schemes and parts.hostname:
            path = parts.path.rstrip("/").removesuffix("/v1").removesuffix("/lsp") + "/lsp"
            return parts._replace(scheme=schemes[parts.scheme], path=path).geturl()
    raise MidlineError(f"--server must be an http(s) or ws(s) URL, not {url!r}.")


def bridge(target: Target, token: str) -> int:
    """Returns the exit status that LSP prescribes. A failure is told to the editor as well."""
    # The user's own server reads the rules itself, and loading them takes time.
    if isinstance(target, NamedServer) or token:
        from completion.api.bridge.ignored_files import IgnoredFiles

        return _Bridge(target, token, IgnoredFiles()).run()
    return _Bridge(target, token, None).run()


class _Bridge:
    """Threads only read; `run` handles what they read, one event at a time."""

    def __init__(self, target: Target, token: str, ignored: "IgnoredFiles | None") -> None:
        self._target = target
        self._ignored = ignored
        self._was_last_ignored = False
        self._token = token
        self._editor = Editor()
        self._session = ReplayLog()
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._server: ClientConnection | None = None
        self._trouble = ""
        self._warned: set[str] = set()
        self._retry_at = 0.0
        self._shut_down = False
        self._exited = False

    def run(self) -> int:
        try:
            self._open()
        except MidlineError as error:
            # The answer to `initialize` is where an editor shows why a server did not start.
            first = {} if sys.stdin.isatty() else fields_of(next(self._editor.messages(), b""))
            if "id" in first:
                self._editor.fail(first["id"], str(error))
            raise
        # On Windows, loading a library blocks while another thread reads standard input.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        threading.Thread(target=self._read_editor, daemon=True).start()
        while not self._exited and (handle := self._events.get()):
            handle()
        return int(self._exited and not self._shut_down)

    def _open(self) -> None:
        notice = threading.Timer(_SLOW_START_SECONDS, self._show, [_INFO, self._target.why_slow])
        notice.start()
        try:
            url = socket_url(self._target.find(self._warn))
            self._server = _connect(url, self._token, self._target)
        except MidlineError as error:
            raise MidlineError(self._target.last_complaint() or str(error)) from error
        finally:
            notice.cancel()
        threading.Thread(target=self._read_server, args=[self._server], daemon=True).start()

    def _show(self, level: int, text: str) -> None:
        self._editor.notify("window/showMessage", {"type": level, "message": text})

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._show(_WARNING, text)

    def _read_editor(self) -> None:
        for body in self._editor.messages():
            self._events.put(partial(self._from_editor, body))
        self._events.put(None)

    def _read_server(self, server: ClientConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            for frame in server:
                body = frame.encode() if isinstance(frame, str) else frame
                self._events.put(partial(self._from_server, body))
        self._events.put(self._lost)

    def _from_editor(self, body: bytes) -> None:
        message = fields_of(body)
        method = message.get("method")
        self._shut_down |= method == "shutdown"
        self._exited = method == "exit"
        is_request = "id" in message and "method" in message
        if method == "midline/rejoin" and not is_request:
            if not (self._server or self._shut_down or self._target.would_be_started()):
                self._reconnect()
            return
        if self._withhold(message):
            return
        if self._ignored and method == "midline/commitMessage" and is_request:
            with contextlib.suppress(*_MALFORMED):
                params = message["params"]
                diff = self._ignored.visible_part(params["diff"], params["rootUri"])
                if params["diff"].strip() and not diff:
                    self._editor.fail(message["id"], _ALL_IGNORED)
                    return
                params["diff"] = diff
                body = json.dumps(message).encode()
        if self._ignored and method == "midline/editorContext":
            try:
                message["params"] = self._ignored.visible_context(message["params"])
            except _MALFORMED:
                return
            body = json.dumps(message).encode()
        needs_server = is_request and method not in _NO_REASON_TO_START and not self._shut_down
        if needs_server and not self._server:
            self._reconnect()
        if self._server or not is_request:
            self._forward(message, body)
        else:
            self._answer_alone(message["id"], method)

    def _withhold(self, message: Json) -> bool:
        """Whether a message is about an ignored file, and has been dealt with here."""
        if self._ignored is None:
            return False
        method = message.get("method")
        if method == "midline/whyEmpty":
            is_ignored = self._was_last_ignored
        else:
            try:
                params = message["params"]
                # Copilot's older methods call it `doc`, and may hold its whole text.
                uri = str((params.get("textDocument") or params["doc"])["uri"])
            except _MALFORMED:
                return False
            is_ignored = self._ignored.withholds(uri, is_opening=method == "textDocument/didOpen")
            if method in ("textDocument/inlineCompletion", "textDocument/completion"):
                self._was_last_ignored = is_ignored
            # The rule may be newer than the server's copy.
            if is_ignored and self._session.has_open(uri):
                self._forward(closing := _closing(uri), json.dumps(closing).encode())
        if is_ignored and "id" in message:
            self._answer_alone(message["id"], method, _IGNORED)
        return is_ignored

    def _forward(self, message: Json, body: bytes) -> None:
        """A message that is too large would make the server hang up on every file."""
        text = body.decode(errors="replace")
        is_too_large = len(text.encode()) > limits.BODY_BYTES
        if is_too_large and "id" in message:
            if "method" in message:
                self._editor.fail(message["id"], f"The request is {_TOO_LARGE}. Send less text.")
            return
        if uri := self._session.editor_said(message, is_too_large):
            name = unquote(uri).rpartition("/")[2]
            self._warn(f"Midline: {name} is {_TOO_LARGE}, so that file gets no suggestions.")
            self._send(json.dumps(_closing(uri)))
        elif not is_too_large:
            self._send(text)

    def _from_server(self, body: bytes) -> None:
        if (message := fields_of(body)).get("id") != REPLAY_ID:
            self._session.server_said(message)
            self._editor.send(body)

    def _send(self, text: str) -> None:
        # The reading thread reports a closed connection.
        with contextlib.suppress(ConnectionClosed):
            if self._server:
                self._server.send(text)

    def _lost(self) -> None:
        self._server = None
        if complaint := self._target.last_complaint():
            self._failed(f"The Midline server stopped. {complaint}")
        else:
            self._offline("The Midline server went away. It is reconnected when next needed.")
        unanswered, unfinished = self._session.abandon()
        for request_id, method in unanswered.items():
            self._answer_alone(request_id, method)
        for token in unfinished:
            self._editor.notify("$/progress", {"token": token, "value": {"kind": "end"}})
        if "initialize" in unanswered.values():
            raise MidlineError(self._trouble)

    def _reconnect(self) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            self._open()
        except MidlineError as error:
            self._failed(str(error))
            return
        for message in self._session.replay():
            if self._withhold(message):
                continue
            # A file may have grown past the limit by small edits.
            text = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
            body = text.encode(errors="replace")
            if len(body) <= limits.BODY_BYTES:
                self._send(body.decode())
            else:
                self._forward(message, body)

    def _failed(self, trouble: str) -> None:
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        if trouble != self._trouble:
            self._show(_ERROR, trouble)
        self._offline(trouble)

    def _offline(self, trouble: str) -> None:
        self._trouble = trouble
        if self._session.wants_status:
            self._editor.notify("midline/status", self._status())

    def _status(self) -> Json:
        return {"status": "offline", "problems": [self._trouble]}

    def _answer_alone(self, request_id: object, method: object, why: str = "") -> None:
        """What editors ask unprompted gets an empty answer, not an error at every key."""
        quiet: dict[str, object] = {
            "shutdown": None,
            "textDocument/inlineCompletion": {"items": []},
            "textDocument/codeAction": [],
            "textDocument/completion": [],
            "getCompletions": {"completions": []},
            "getCompletionsCycling": {"completions": []},
            "midline/whyEmpty": {"reason": why or self._trouble},
            "textDocument/copilotInlineEdit": {"edits": []},
            "midline/nextEdit": {"edit": None},
            "midline/status": self._status(),
        }
        if isinstance(method, str) and method in quiet:
            self._editor.answer(request_id, quiet[method])
        else:
            self._editor.fail(request_id, why or self._trouble)


def _closing(uri: str) -> Json:
    params = {"textDocument": {"uri": uri}}
    return {"jsonrpc": "2.0", "method": "textDocument/didClose", "params": params}


def _connect(url: str, token: str, target: Target) -> ClientConnection:
    if not (token.isascii() and token.isprintable()):
        raise MidlineError("The token has stray characters. Copy it again into MIDLINE_TOKEN.")
    headers = {"Authorization": f"Bearer {token}"} if token else None
    try:
        is_here = is_loopback(urlsplit(url).hostname or "")
        # Loopback traffic never goes through a proxy.
        proxy: Any = None if is_here else True
        server = connect(
            url,
            additional_headers=headers,
            proxy=proxy,
            open_timeout=target.answer_seconds,
            max_size=None,
            ping_interval=None,
            compression=None,
        )
    except InvalidStatus as error:
        status = error.response.status_code
        said = fields_of(bytes(error.response.body)).get("error")
        why = said.get("message", "") if isinstance(said, dict) else ""
        fix = " Put it in MIDLINE_TOKEN." if status == 401 else ""
        raise MidlineError(f"{url} refused with HTTP {status}. {why}{fix}".strip()) from error
    except (OSError, ValueError, WebSocketException) as error:
        raise MidlineError(
            f"Cannot reach a Midline server at {url} ({error}). Check that it is running."
        ) from error
    # Anyone can listen on a free port. With a token, the user means somebody else's server.
    # The local server needs no check, as its locked record says where it listens.
    if isinstance(target, NamedServer) and is_here and not token and not _is_own(server):
        server.close()
        raise MidlineError(
            f"{url} is held by another account, so your files were not sent to it. If it is your "
            "team's server, put your token for it in MIDLINE_TOKEN."
        )
    return server


def _is_own(server: ClientConnection) -> bool:
    try:
        return system.is_own_peer(server.local_address[:2], server.remote_address[:2])
    except OSError as error:
        raise MidlineError(f"The Midline server hung up at once ({error}).") from error
