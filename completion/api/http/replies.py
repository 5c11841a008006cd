"""Reading JSON, and writing errors and event streams, the same way on every route."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.response import Stream

from completion.api.access import caller_of
from completion.api.http.unsupported import refuse_unsupported
from completion.api.json_input import parse_json
from completion.api.request_log import request_id
from completion.base.background import log_bug
from completion.base.errors import BadRequest, MidlineError, NotConfigured, TooBusy, UpstreamFailed
from completion.base.text import well_formed
from completion.service.service import Service
from completion.workspace.workspace import Workspace

AnyRequest = Request[Any, Any, Any]
# Absolute paths, which a local caller wants indexed first.
Folders = Annotated[
    list[Annotated[str, msgspec.Meta(pattern=r"^(/|[A-Za-z]:[/\\]|\\\\)[^\x00]*$")]],
    msgspec.Meta(max_length=64),
]
_STATUSES = (
    (BadRequest, 400),
    (TooBusy, 429),
    (NotConfigured, 501),
    (UpstreamFailed, 502),
    (MidlineError, 503),
)


class JsonRequest(AnyRequest):
    async def json(self) -> Any:
        try:
            body = await parse_json(await self.body())
        except ValueError as error:
            raise BadRequest(f"The request body is not valid JSON: {error}.") from error
        if not isinstance(body, dict):
            raise BadRequest("The request body must be a JSON object.")
        refuse_unsupported(body)
        # Clients send null for "the default".
        if isinstance(body.get("options"), dict):
            body["options"] = _without_nulls(body["options"])
        return _without_nulls(body)


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def workspace_of(request: AnyRequest) -> Workspace:
    service: Service = request.app.state.service
    caller = caller_of(request)
    return service.stateless.of(caller.user, caller.local, caller.roots)


def error_body(status: int, message: str, bare: bool = False) -> dict[str, Any]:
    """OpenAI's shape, or with `bare` Ollama's."""
    if bare:
        return {"error": well_formed(message)}
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": well_formed(message), "type": kind, "code": status}}


def explain(error: Exception) -> tuple[int, str]:
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return status, str(error)
    if not isinstance(error, HTTPException) or error.status_code >= 500:
        log_bug(f"Request {request_id.get()} failed", error)
        return 500, "Midline hit a bug. The server's log has the details; please report it."
    if isinstance(error.extra, list) and error.extra:
        if error.extra[0].get("message") == "'data'":
            return 400, "The request has no body. Send a JSON object."
        faults = (f"{each.get('key', 'body')}: {each['message']}" for each in error.extra)
        return error.status_code, f"The request is not valid. {'; '.join(faults)}."
    hint = " /schema/openapi.json lists the routes." if error.status_code in (404, 405) else ""
    return error.status_code, f"{error.detail}.{hint}"


def headers_for(status: int) -> dict[str, str]:
    if status == 401:
        return {"WWW-Authenticate": "Bearer"}
    return {"Retry-After": "2"} if status in (429, 503) else {}


def error_response(request: AnyRequest, error: Exception) -> Response[Any]:
    status, message = explain(error)
    own = error.headers if isinstance(error, HTTPException) else None
    headers = headers_for(status) | (own or {})
    body = error_body(status, message, bare=request.url.path.startswith("/api/"))
    return Response(body, status_code=status, headers=headers)


async def event_stream(
    events: AsyncGenerator[object], ending: bytes = b"data: [DONE]\n\n"
) -> Stream:
    """Server-sent events."""
    return await _stream(events, "text/event-stream", b"data: %s\n\n", ending)


async def json_lines(events: AsyncGenerator[object]) -> Stream:
    return await _stream(events, "application/x-ndjson", b"%s\n", b"")


async def _stream(
    events: AsyncGenerator[object], media_type: str, frame: bytes, ending: bytes
) -> Stream:
    """A failure before the first event is still an HTTP status."""
    first = await anext(events)

    async def lines() -> AsyncGenerator[bytes]:
        async with aclosing(events):
            try:
                yield frame % _encoded(first)
                async for event in events:
                    yield frame % _encoded(event)
            except Exception as error:
                status, message = explain(error)
                yield frame % _encoded(error_body(status, message, bare="ndjson" in media_type))
        yield ending

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return Stream(lines(), media_type=media_type, headers=headers, status_code=200)


def _encoded(payload: object) -> bytes:
    encoded = msgspec.json.encode(payload)
    # Some clients split lines at these too.
    for separator in "\u0085\u2028\u2029":
        encoded = encoded.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return encoded
