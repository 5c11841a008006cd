"""`textDocument/inlineCompletion`, and the extension that streams it."""

import asyncio
import re
from contextlib import aclosing
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from lsprotocol import types

from completion.api.lsp.acceptance import Acceptance
from completion.api.lsp.protocol import (
    CURSOR_METHOD,
    GREW_METHOD,
    STREAM_METHOD,
    WHY_EMPTY_METHOD,
    Server,
    StreamParams,
    request_failed,
)
from completion.base.background import Tasks
from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.text import with_lf
from completion.service.service import Service
from completion.suggest.request import Delivery, Suggestion, SuggestRequest, Trigger
from completion.workspace.document import Document

# Others, LSP4IJ among them, step over a range's text instead of replacing it.
_REPLACING_CLIENTS = re.compile(r"visual studio code|code-server|code - oss|codium|neovim", re.I)
# About the length of file that a prompt shows from its start, wherever the cursor is.
_SHORT_FILE_CHARS_PER_TOKEN = 4


class InlineCompletions:
    def __init__(self, server: Server, service: Service) -> None:
        self._server = server
        self._service = service
        self._workspace = server.client
        self._tasks = self._workspace.state(self, Tasks)
        self.acceptance = Acceptance(server, service.monitor, self._workspace.user)
        self._can_replace = False
        self._is_copilot = False
        self._takes_only_lf = False
        self._asks_again = False
        self._told: set[str] = set()
        self._pending: asyncio.Task[object] | None = None
        self._pending_uri = ""
        self._last_asked = ("", 0, 0)
        self._last_outcome = "The editor has not asked for a suggestion yet."

        # pygls sets attributes on its handlers, which a bound method does not allow.
        @server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, types.InlineCompletionOptions())
        async def whole(params: types.InlineCompletionParams) -> types.InlineCompletionList:
            answer = await self.complete(params, None)
            document = self._workspace.document(params.text_document.uri)
            if self._is_copilot and document:
                return types.InlineCompletionList(
                    [_as_whole_line(each, document) for each in answer.items]
                )
            return answer

        @server.feature(STREAM_METHOD)
        async def streamed(params: StreamParams) -> types.InlineCompletionList:
            return await self.complete(params, params.partial_result_token)

        @server.feature(WHY_EMPTY_METHOD)
        def why_empty(params: Any) -> dict[str, str]:
            return {"reason": self._last_outcome}

        @server.feature(CURSOR_METHOD)
        def moved(params: types.TextDocumentPositionParams) -> None:
            self.expect(params.text_document.uri, params.position)

    def expect(self, uri: str, position: types.Position | None) -> None:
        """Warms the prompt for a place. With none known, only a short file's prompt can be."""
        document = self._workspace.document(uri)
        service = self._service
        is_ready = service.has_started and Role.COMPLETION in service.engine.models
        if document is None or not is_ready:
            return
        text = document.text
        suggester = service.suggester
        at = document.offset(position) if position else len(text)
        is_guess = (
            position is None and at > _SHORT_FILE_CHARS_PER_TOKEN * suggester.builder.budget.prefix
        )
        if text and not is_guess and (uri, len(text), at) != self._last_asked:
            self._workspace.cursor_moved(uri, at)
            request = self._request(uri, document, text[:at], text[at:])
            self._tasks.start(suggester.cursor_moved(request))

    def greet(self, params: types.InitializeParams) -> None:
        options = params.initialization_options
        options = options if isinstance(options, dict) else {}
        known = bool(params.client_info and _REPLACING_CLIENTS.search(params.client_info.name))
        said = options.get("replaceRestOfLine")
        self._is_copilot = "editorPluginInfo" in options
        self._can_replace = said if isinstance(said, bool) else known and not self._is_copilot
        # It would show, and insert, the CR of a CRLF file's line ends.
        self._takes_only_lf = bool(params.client_info and params.client_info.name == "Neovim")
        self._asks_again = options.get("growingSuggestions") is True
        self._workspace.git_url = url if isinstance(url := options.get("gitUrl"), str) else None

    def outdate(self, uri: str) -> None:
        """Neovim would still show a late answer for text that has changed since."""
        if self._pending and uri == self._pending_uri:
            self._pending.cancel()

    async def complete(
        self,
        params: types.InlineCompletionParams,
        token: int | str | None,
        is_listed: bool = False,
        document: Document | None = None,
    ) -> types.InlineCompletionList:
        """`is_listed` is for a completion list, which takes one suggestion and keeps the line.

        `document` stands in for the open one.
        """
        uri = params.text_document.uri
        self.outdate(uri)
        document = document or self._workspace.document(uri)
        if document is None or not self._service.has_started:
            why = "The model was still loading." if document else "The document was not open."
            self._service.monitor.empty_reasons[why] += 1
            self._last_outcome = why
            return types.InlineCompletionList([])
        self._pending = asyncio.current_task()
        self._pending_uri = uri
        # With an entry of the editor's own list highlighted, a suggestion must go on from it.
        selected = params.context.selected_completion_info
        span = selected.range if selected else types.Range(params.position, params.position)
        lead = selected.text if selected else ""
        self._last_asked = uri, len(document.text), document.offset(params.position)
        prefix = document.text[: document.offset(span.start)] + lead
        is_manual = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        version = document.version
        request = replace(
            self._request(uri, document, prefix, document.text[document.offset(span.end) :]),
            trigger=Trigger.MANUAL if is_manual else Trigger.TYPING,
            can_replace=self._can_replace and not selected and not is_listed,
        )
        if token is not None:
            request = replace(request, delivery=Delivery.STREAMED)
        start = types.Position(*document.clamped(span.start))
        end = document.clamped(span.end)

        def item(made: Suggestion) -> types.InlineCompletionItem:
            column = end.character + document.width(request.suffix[: made.replaces])
            covered = types.Range(start, types.Position(end.line, column))
            text = with_lf(made.text) if self._takes_only_lf else made.text
            return types.InlineCompletionItem(lead + text, range=covered, command=on_accept)

        self._last_outcome = "The model is still at work on the last request."
        try:
            made = await self._suggest(request, token, lead)
            offered = [made]
            if is_manual and not is_listed:
                offered = await self._service.suggester.alternatives(request, made)
        except MidlineError as error:
            self._last_outcome = str(error)
            if token is None and not is_manual:
                # Some clients would pop up an error at each pause. `problems` tells of it once.
                return types.InlineCompletionList([])
            raise request_failed(error) from error
        except asyncio.CancelledError:
            if self._pending is asyncio.current_task():
                self._last_outcome = "The text changed or the cursor moved before the answer came."
            raise
        if made.growth:
            made.growth.add_done_callback(partial(self._grew, uri, version))
        self._last_outcome = made.empty_reason or "The last request got a suggestion."
        offered = [each for each in offered if each.text]
        first = offered[0] if offered else Suggestion()
        on_accept = self.acceptance.offered(first.id, uri, first.text)
        return types.InlineCompletionList([item(each) for each in offered])

    def _grew(self, uri: str, version: int | None, growth: asyncio.Future[None]) -> None:
        if not growth.cancelled():
            self._server.protocol.notify(GREW_METHOD, {"uri": uri, "version": version})

    def _request(self, uri: str, document: Document, prefix: str, suffix: str) -> SuggestRequest:
        return SuggestRequest(
            prefix,
            suffix,
            whole=True,
            location=uri,
            language=document.language,
            git_url=self._workspace.git_url,
            workspace=self._workspace,
            delivery=Delivery.GROWING if self._asks_again else Delivery.WHOLE,
        )

    async def _suggest(
        self, request: SuggestRequest, token: int | str | None, lead: str
    ) -> Suggestion:
        suggester = self._service.suggester
        async with aclosing(suggester.stream(request)) as events:
            while isinstance(event := await anext(events), str):
                if token is not None:
                    self._server.progress(types.ProgressParams(token, {"text": lead + event}))
                    lead = ""
        if token is not None:
            last = {"text": "", "usage": asdict(event.usage)}
            self._server.progress(types.ProgressParams(token, last))
        self._tell(event.context.notes)
        return event

    def _tell(self, notes: tuple[str, ...]) -> None:
        """Once each. A local file outside the workspace is too ordinary for a pop-up."""
        for note in [note for note in notes if note not in self._told]:
            if self._workspace.local or self._told:
                self._server.window_log_message(
                    types.LogMessageParams(types.MessageType.Info, note)
                )
            else:
                shown = types.ShowMessageParams(types.MessageType.Info, f"Midline: {note}")
                self._server.window_show_message(shown)
            self._told.add(note)


def _as_whole_line(
    item: types.InlineCompletionItem, document: Document
) -> types.InlineCompletionItem:
    """Copilot's clients expect an item to take the place of the cursor's line."""
    assert item.range
    before, _ = document.line_around(item.range.start)
    _, after = document.line_around(item.range.end)
    end = types.Position(item.range.end.line, item.range.end.character + document.width(after))
    whole = types.Range(types.Position(item.range.start.line, 0), end)
    return types.InlineCompletionItem(
        f"{before}{item.insert_text}{after}", range=whole, command=item.command
    )
