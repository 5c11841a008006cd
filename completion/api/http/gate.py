"""What every connection passes before it reaches a route."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

import msgspec

from completion.addresses import is_loopback
from completion.api.http.replies import error_body

MAX_BODY_BYTES = 16 << 20
Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]


def is_local(scope: Any) -> bool:
    """On this machine, and not merely passed on by a proxy that is."""
    proxied = any(name in (b"forwarded", b"x-forwarded-for") for name, _ in scope["headers"])
    return bool(scope.get("client")) and is_loopback(scope["client"][0]) and not proxied


class Gate:
    """Refuses web pages and oversized bodies, and cancels a request whose client has gone."""

    def __init__(self, app: Any, on_loopback: bool, busy: Callable[[int], None]) -> None:
        self._app, self._on_loopback, self._busy = app, on_loopback, busy

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        self._busy(+1)
        try:
            if refusal := self._foreign(dict(scope["headers"])):
                await _refuse(scope, send, 403, refusal)
            elif scope["type"] == "http":
                await self._serve(scope, receive, send)
            else:
                await self._app(scope, receive, send)
        finally:
            self._busy(-1)

    def _foreign(self, headers: dict[bytes, bytes]) -> str | None:
        host, origin = (headers.get(name, b"").decode("latin-1") for name in (b"host", b"origin"))
        try:
            # Any web page can send requests to localhost, or rebind its own name to it.
            if self._on_loopback and host and not is_loopback(urlsplit(f"//{host}").hostname or ""):
                return "This server answers only as localhost. To share it, start it with --host."
            if origin and urlsplit(origin).netloc != host:
                return "Requests from other web pages are refused."
        except ValueError:
            return "The Host or Origin header is malformed."
        return None

    async def _serve(self, scope: Event, receive: Receive, send: Send) -> None:
        body, more = bytearray(), True
        declared = int(dict(scope["headers"]).get(b"content-length", 0))
        while more and max(len(body), declared) <= MAX_BODY_BYTES:
            if (event := await receive())["type"] == "http.disconnect":
                return
            body += event["body"]
            more = event.get("more_body", False)
        if max(len(body), declared) > MAX_BODY_BYTES:
            message = f"The request is larger than {MAX_BODY_BYTES >> 20} MiB. Send less text."
            await _refuse(scope, send, 413, message)
            return
        replay: asyncio.Queue[Event] = asyncio.Queue()
        replay.put_nowait({"type": "http.request", "body": bytes(body), "more_body": False})
        serving = asyncio.ensure_future(self._app(scope, replay.get, send))
        gone = asyncio.ensure_future(receive())
        try:
            await asyncio.wait([serving, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            serving.cancel()
            gone.cancel()


async def _refuse(scope: Event, send: Send, status: int, message: str) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
        return
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send(
        {"type": "http.response.body", "body": msgspec.json.encode(error_body(status, message))}
    )
