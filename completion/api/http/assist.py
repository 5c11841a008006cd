"""`POST /v1/assist/chat` and `/v1/assist/edit`: the LSP extensions, for stateless clients."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import Literal

from litestar import Response, post
from litestar.params import JSONBody
from msgspec import Struct, field

from completion.api.access import caller_of
from completion.api.assist_wire import (
    ChatFields,
    CommitFields,
    EditFields,
    Json,
    focus_of,
    focus_on,
    on_the_wire,
)
from completion.api.http.replies import AnyRequest, Folders, event_stream, workspace_of
from completion.chat.assistant import Assistant
from completion.chat.commit_message import CommitMessage
from completion.service.service import Service
from completion.workspace.document import Document


class SentDocument(Struct, rename="camel"):
    text: str
    uri: str | None = None
    language_id: str | None = None
    position_encoding: Literal["utf-8", "utf-16", "utf-32"] = "utf-16"

    def opened(self) -> Document:
        return Document(self.text, self.language_id or "", 0, self.position_encoding)


class AssistChatRequest(ChatFields, kw_only=True):
    document: SentDocument | None = None
    folders: Folders = field(default_factory=list)
    use_repository: bool = True
    stream: bool = False


class AssistEditRequest(EditFields, kw_only=True):
    document: SentDocument
    stream: bool = False


@post("/v1/assist/chat", status_code=200, summary="Answer a question about the open file")
async def chat(data: JSONBody[AssistChatRequest], request: AnyRequest) -> Response[Json]:
    service: Service = request.app.state.service
    sent = data.document or SentDocument("")
    await service.take_folders(workspace_of(request), list(map(Path, data.folders)), sent.uri)
    focus = focus_on(sent.opened(), sent.uri, data.range, caller_of(request))
    focus = replace(focus, uses_repository=data.use_repository)
    events = _assistant(request).answer(
        data.conversation(), focus, data.max_tokens, data.temperature
    )
    return await _reply(on_the_wire(events, None), data.stream)


@post("/v1/assist/edit", status_code=200, summary="Propose an edit to some lines")
async def edit(data: JSONBody[AssistEditRequest], request: AnyRequest) -> Response[Json]:
    document = data.document.opened()
    focus = focus_on(document, data.document.uri, data.range, caller_of(request))
    events = _assistant(request).edit(data.instruction, focus)
    return await _reply(on_the_wire(events, document), data.stream)


@post("/v1/assist/commit-message", status_code=200, summary="Write a commit message for a diff")
async def commit_message(data: JSONBody[CommitFields], request: AnyRequest) -> CommitMessage:
    focus = focus_of(caller_of(request), data.root_uri)
    return await _assistant(request).commit_message(data.diff, focus, data.recent_subjects)


def _assistant(request: AnyRequest) -> Assistant:
    service: Service = request.app.state.service
    return service.assistant


async def _reply(events: AsyncGenerator[Json], streamed: bool) -> Response[Json]:
    if streamed:
        return await event_stream(events)  # type: ignore[return-value]
    async with aclosing(events):
        return Response([event async for event in events][-1]["result"])
