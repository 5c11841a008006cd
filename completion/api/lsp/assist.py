"""`midline/chat`, `midline/edit` and the requests that go with them."""

import asyncio
import sqlite3
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import asdict, replace
from typing import Annotated, Any, TypeVar

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from completion.api.access import Caller
from completion.api.assist_wire import (
    ChatFields,
    CommitFields,
    EditFields,
    Json,
    Range,
    focus_in,
    focus_of,
    focus_on,
    on_the_wire,
    range_on_the_wire,
)
from completion.api.lsp.protocol import (
    CHAT_METHOD,
    COMMIT_MESSAGE_METHOD,
    EDIT_METHOD,
    MENTIONS_METHOD,
    MERGE_METHOD,
    Server,
    request_failed,
)
from completion.base.background import in_thread
from completion.base.errors import BadRequest, MidlineError
from completion.chat.editing.merge import merged
from completion.chat.finding.mentions import Choice, choices_for
from completion.chat.focus import Focus
from completion.service.service import Service
from completion.workspace.document import Document

Params = TypeVar("Params")


class DocumentId(msgspec.Struct):
    uri: str
    version: int | None = None


class ChatParams(ChatFields, kw_only=True):
    text_document: DocumentId | None = None
    partial_result_token: int | str | None = None


class EditParams(EditFields, kw_only=True):
    text_document: DocumentId
    partial_result_token: int | str | None = None


class MentionsParams(msgspec.Struct, rename="camel"):
    # What follows the `@` so far.
    typed: Annotated[str, msgspec.Meta(max_length=200)] = ""
    text_document: DocumentId | None = None


class MergeParams(msgspec.Struct, rename="camel"):
    text_document: DocumentId
    code: Annotated[str, msgspec.Meta(max_length=100_000)]
    range: Range | None = None


class Assistance:
    def __init__(self, server: Server, service: Service, caller: Caller) -> None:
        self._server = server
        self._service = service
        self._caller = caller
        # The edits being written, each with its document's URI.
        self._editing: dict[asyncio.Task[Json], str] = {}

        @server.feature(CHAT_METHOD)
        async def chat(params: Any) -> Json:
            return await self.chat(parsed(params, ChatParams))

        @server.feature(EDIT_METHOD)
        async def edit(params: Any) -> Json:
            return await self.edit(parsed(params, EditParams))

        @server.feature(COMMIT_MESSAGE_METHOD)
        async def commit_message(params: Any) -> Json:
            asked = parsed(params, CommitFields)
            focus = replace(focus_of(caller, asked.root_uri), git_url=server.client.git_url)
            with _explained():
                assistant = self._service.assistant
                return asdict(
                    await assistant.commit_message(asked.diff, focus, asked.recent_subjects)
                )

        @server.feature(MENTIONS_METHOD)
        async def mentions(params: Any) -> Json:
            return await self._mentions(parsed(params, MentionsParams))

        @server.feature(MERGE_METHOD)
        async def merge(params: Any) -> Json:
            return await self._merge(parsed(params, MergeParams))

    def outdate(self, uri: str) -> None:
        for task in [task for task, edited in self._editing.items() if edited == uri]:
            del self._editing[task]
            task.cancel()

    async def chat(self, params: ChatParams) -> Json:
        with _explained():
            focus = self._focus_or_root(params.text_document, params.range)
            events = self._service.assistant.answer(
                params.conversation(), focus, params.max_tokens, params.temperature
            )
            return await self._relay(on_the_wire(events, None), params.partial_result_token)

    async def edit(self, params: EditParams) -> Json:
        with _explained():
            uri = params.text_document.uri
            document, focus = self._focus(uri, params.range)
            version = document.version
            if params.text_document.version not in (None, version):
                raise _modified()
            events = on_the_wire(self._service.assistant.edit(params.instruction, focus), document)
            task = asyncio.create_task(self._relay(events, params.partial_result_token))
            self._editing[task] = uri
            try:
                result = await task
            except asyncio.CancelledError:
                if task in self._editing:
                    raise
                raise _modified() from None
            finally:
                is_current = self._editing.pop(task, None) is not None
            if not is_current:
                raise _modified()
            return result | {"textDocument": {"uri": uri, "version": version}}

    async def _mentions(self, params: MentionsParams) -> Json:
        def choose() -> list[Choice]:
            with suppress(sqlite3.Error), self._service.visibility.search(query) as search:
                return choices_for(params.typed, search)
            return []

        with _explained():
            query = self._focus_or_root(params.text_document, None).query("", 0)
        return {"items": [choice._asdict() for choice in await in_thread(choose)]}

    async def _merge(self, params: MergeParams) -> Json:
        with _explained():
            uri = params.text_document.uri
            document, focus = self._focus(uri, params.range)
            version = document.version
            start, end, text = await in_thread(lambda: merged(params.code, focus))
        if document.version != version or params.text_document.version not in (None, version):
            raise _modified()
        edit = {"range": range_on_the_wire(document, start, end), "newText": text}
        return edit | {"textDocument": {"uri": uri, "version": version}}

    def _focus_or_root(self, document: DocumentId | None, span: Range | None) -> Focus:
        """With no file open, a request is still about the workspace."""
        if document:
            return self._focus(document.uri, span)[1]
        workspace = self._server.workspace
        focus = focus_in(self._caller, next(iter(workspace.folders), workspace.root_uri))
        client = self._server.client
        return replace(focus, buffers=client.buffers(besides=None), git_url=client.git_url)

    def _focus(self, uri: str, span: Range | None) -> tuple[Document, Focus]:
        if (document := self._server.client.document(uri)) is None:
            raise BadRequest(f"{uri} is not open. Send textDocument/didOpen first.")
        focus = focus_on(document, uri, span, self._caller)
        return document, replace(
            focus,
            buffers=self._server.client.buffers(besides=uri),
            git_url=self._server.client.git_url,
        )

    async def _relay(self, events: AsyncGenerator[Json], token: int | str | None) -> Json:
        async with aclosing(events):
            async for event in events:
                if token is not None and "result" not in event:
                    self._server.progress(types.ProgressParams(token, event))
        return dict(event["result"])


def parsed(params: object, shape: type[Params]) -> Params:
    try:
        return msgspec.convert(params, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        message = f"The params are not valid: {error}."
        raise JsonRpcException(message, types.ErrorCodes.InvalidParams.value) from error


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MidlineError as error:
        raise request_failed(error) from error


def _modified() -> JsonRpcException:
    message = "The document changed while the edit was being written. Ask again."
    return JsonRpcException(message, types.LSPErrorCodes.ContentModified.value)
