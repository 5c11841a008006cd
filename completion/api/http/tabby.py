"""Tabby's dialect: the `segments` of a completion request, and its two small routes."""

import uuid
from dataclasses import replace
from typing import Literal

from litestar import Response, get, post
from litestar.params import JSONBody
from msgspec import Struct

from completion.api.access import caller_of
from completion.api.http.replies import AnyRequest
from completion.service.service import Service
from completion.store.events import Kind
from completion.suggest.request import SuggestRequest, Trigger
from indexers import Snippet

# Tabby's agent raises the temperature when the user asks by hand.
_MANUAL_TEMPERATURE = 0.5
_KINDS: dict[str, Kind] = {"view": "shown", "select": "accepted", "dismiss": "dismissed"}


class SentSnippet(Struct):
    filepath: str
    body: str


class Segments(Struct):
    prefix: str
    suffix: str | None = None
    filepath: str | None = None
    git_url: str | None = None
    declarations: list[SentSnippet] | None = None
    relevant_snippets_from_changed_files: list[SentSnippet] | None = None
    relevant_snippets_from_recently_opened_files: list[SentSnippet] | None = None

    def applied_to(self, request: SuggestRequest) -> SuggestRequest:
        groups = {
            "a declaration sent by the client": self.declarations,
            "a recent change sent by the client": self.relevant_snippets_from_changed_files,
            "an open file sent by the client": self.relevant_snippets_from_recently_opened_files,
        }
        is_manual = request.sampling.temperature >= _MANUAL_TEMPERATURE
        return replace(
            request,
            trigger=Trigger.MANUAL if is_manual else Trigger.TYPING,
            prefix=self.prefix,
            suffix=self.suffix or "",
            location=self.filepath or None,
            git_url=self.git_url or None,
            snippets=[
                Snippet(sent.filepath, sent.body, reason)
                for reason, group in groups.items()
                for sent in group or ()
            ],
        )


class ClientEvent(Struct):
    type: Literal["view", "select", "dismiss"]
    completion_id: str = ""
    choice_index: int = 0


@get("/v1beta/server_setting", summary="Tabby: switches its clients' telemetry off")
async def server_setting() -> dict[str, bool]:
    return {"disable_client_side_telemetry": True}


@post("/v1/events", status_code=200, summary="Tabby: what the user did with a suggestion")
async def events(data: JSONBody[ClientEvent], request: AnyRequest) -> Response[bytes]:
    service: Service = request.app.state.service
    suggestion = data.completion_id or uuid.uuid4().hex
    await service.monitor.record(_KINDS[data.type], suggestion, caller_of(request).user)
    return Response(b"", media_type="text/plain")


ROUTES = [server_setting, events]
