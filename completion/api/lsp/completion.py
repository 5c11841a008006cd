"""`textDocument/inlineCompletion`, and the extension that streams it."""

import asyncio
import re
from contextlib import aclosing

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from completion.api.lsp.documents import Document
from completion.api.lsp.protocol import STREAM_METHOD, Server, StreamParams
from completion.errors import MidlineError
from completion.service import Service
from completion.suggest.request import Suggestion, SuggestRequest

# Others, LSP4IJ among them, step over a range's text instead of replacing it.
_REPLACING_CLIENTS = re.compile(r"visual studio code|code-server|code - oss|codium|neovim", re.I)


class InlineCompletions:
    def __init__(self, server: Server, service: Service, local: bool) -> None:
        self._server, self._service, self._local = server, service, local
        self._can_replace = False
        self._pending: asyncio.Task[object] | None = None
        self._pending_uri = ""

        # pygls sets attributes on its handlers, which a bound method does not allow.
        @server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, types.InlineCompletionOptions())
        async def whole(params: types.InlineCompletionParams) -> types.InlineCompletionList:
            return await self._complete(params, None)

        @server.feature(STREAM_METHOD)
        async def streamed(params: StreamParams) -> types.InlineCompletionList:
            return await self._complete(params, params.partial_result_token)

    def greet(self, params: types.InitializeParams) -> None:
        options = params.initialization_options
        known = bool(params.client_info and _REPLACING_CLIENTS.search(params.client_info.name))
        said = options.get("replaceRestOfLine") if isinstance(options, dict) else None
        self._can_replace = said if isinstance(said, bool) else known

    def outdate(self, uri: str) -> None:
        """Neovim would still show a late answer for text that has changed since."""
        if self._pending and uri == self._pending_uri:
            self._pending.cancel()

    async def _complete(
        self, params: types.InlineCompletionParams, token: int | str | None
    ) -> types.InlineCompletionList:
        uri = params.text_document.uri
        self.outdate(uri)
        document = self._server.protocol.documents.get(uri)
        if document is None or self._service.status() == "loading":
            return types.InlineCompletionList([])
        self._pending, self._pending_uri = asyncio.current_task(), uri
        offset, cursor = document.offset(params.position), document.clamped(params.position)
        request = SuggestRequest(
            prefix=document.text[:offset],
            suffix=document.text[offset:],
            whole=True,
            location=uri,
            language=document.language,
            buffers=lambda: self._server.protocol.documents.others(uri),
            local=self._local,
            manual=params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked,
            can_replace=self._can_replace,
            streaming=token is not None,
        )
        items = []
        try:
            async with aclosing(self._service.suggester.stream(request)) as events:
                async for event in events:
                    if isinstance(event, Suggestion):
                        items += [_item(event, request, document, cursor)] * bool(event.text)
                    elif token is not None:
                        self._server.progress(types.ProgressParams(token, {"text": event}))
        except MidlineError as error:
            raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from error
        return types.InlineCompletionList(items)


def _item(
    made: Suggestion, request: SuggestRequest, document: Document, cursor: types.Position
) -> types.InlineCompletionItem:
    end = cursor.character + document.width(request.suffix[: made.replaces])
    return types.InlineCompletionItem(
        made.text, range=types.Range(cursor, types.Position(cursor.line, end))
    )
