"""What every connection passes before it reaches a route."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from litestar import Litestar

from completion.api.access import CALLER_KEY, Access, Refusal
from completion.api.connections import Connections
from completion.api.dashboard import ASSETS
from completion.api.http.replies import error_body, explain, headers_for
from completion.api.request_log import new_request_id, note_request, request_id
from completion.base import limits
from completion.base.errors import MidlineError

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
# A page that holds no data, and a yes or no for load balancers.
_OPEN_TO_ANYONE = (*ASSETS, "/health")
_POLICY_VIOLATION = 1008
_CLIENT_LEFT = 499


class _TrackedResponse:
    """Passes a route's messages on, with the request's id, and knows how far they have come."""

    def __init__(self, scope: Event, send: Send) -> None:
        self._scope = scope
        self._send = send
        self.status: int | None = None

    async def __call__(self, event: Event) -> None:
        if event["type"].endswith(("response.start", "websocket.accept")):
            self.status = event.get("status", 101)
            event["headers"] = [
                *(event.get("headers") or ()),
                (b"x-request-id", request_id.get().encode()),
                (b"x-content-type-options", b"nosniff"),
            ]
        await self._send(event)

    async def refuse(self, status: int, message: str) -> None:
        if self.status == 101:
            reason = message[:120]
            await self({"type": "websocket.close", "code": _POLICY_VIOLATION, "reason": reason})
        elif self.status is None:
            is_socket = self._scope["type"] == "websocket"
            kind = "websocket.http.response" if is_socket else "http.response"
            body = error_body(status, message, bare=self._scope["path"].startswith("/api/"))
            encoded = msgspec.json.encode(body)
            named = {"Content-Type": "application/json", "Content-Length": str(len(encoded))}
            named |= headers_for(status)
            headers = [(name.lower().encode(), value.encode()) for name, value in named.items()]
            await self({"type": f"{kind}.start", "status": status, "headers": headers})
            await self({"type": f"{kind}.body", "body": encoded})


class Guard:
    """ASGI middleware that checks access and limits, and counts the clients."""

    def __init__(self, app: Litestar, access: Access, busy: Callable[[int], None]) -> None:
        self._app: Any = app
        self._access = access
        self._busy = busy
        self._connections: Connections = app.state.connections
        self._routes = {route.path for route in app.routes}

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        reply = _TrackedResponse(scope, send)
        path = scope["path"]
        request_id.set(new_request_id())
        self._busy(+1)
        try:
            await self._admit(scope, receive, reply)
        except (Refusal, MidlineError) as error:
            why = (error.status, str(error)) if isinstance(error, Refusal) else explain(error)
            with contextlib.suppress(OSError, RuntimeError):  # The client has gone.
                await reply.refuse(*why)
        finally:
            self._busy(-1)
            route = path if path in self._routes else "other"
            about = request_id.get(), scope.get(CALLER_KEY), route, reply.status or _CLIENT_LEFT
            note_request(self._app.state.service.monitor, *about, started)

    async def _admit(self, scope: Event, receive: Receive, reply: _TrackedResponse) -> None:
        headers = dict(scope["headers"])
        self._access.check_origin(headers)
        if scope["path"] in _OPEN_TO_ANYONE and scope.get("method") in ("GET", "HEAD"):
            await self._app(scope, receive, reply)
            return
        caller = scope[CALLER_KEY] = await self._access.identify(headers, scope)
        with self._connections.opened(caller) as revoked:
            if scope["type"] == "http":
                replay: asyncio.Queue[Event] = asyncio.Queue()
                replay.put_nowait({"type": "http.request", "body": await _body(headers, receive)})
                # A route is cancelled as soon as its client has gone.
                await _until_one_ends(self._app(scope, replay.get, reply), receive(), revoked)
            elif scope["path"].rstrip("/") == "/lsp":
                await _until_one_ends(self._app(scope, receive, reply), revoked)
            else:
                raise Refusal(404, "The only WebSocket is /lsp.")
            if revoked.done() and not revoked.cancelled():
                raise Refusal(401, "The token was revoked.")


async def _until_one_ends(*rivals: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(each) for each in rivals]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()


async def _body(headers: dict[bytes, bytes], receive: Receive) -> bytes:
    body = bytearray()
    more = True
    declared = int(headers.get(b"content-length", 0))
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            while more and max(len(body), declared) <= limits.BODY_BYTES:
                if (event := await receive())["type"] == "http.disconnect":
                    raise Refusal(_CLIENT_LEFT, "The request ended early.")
                body += event["body"]
                more = event.get("more_body", False)
    except TimeoutError:
        raise Refusal(408, f"The body took over {limits.BODY_SECONDS} seconds to arrive.") from None
    if max(len(body), declared) > limits.BODY_BYTES:
        size = limits.BODY_BYTES >> 20
        raise Refusal(413, f"The request is larger than {size} MiB. Send less text.")
    return bytes(body)
