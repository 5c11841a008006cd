"""The part of Copilot's language server that its clients need for ghost text.

They also speak `textDocument/inlineCompletion`, which `completion.py` answers.
"""

import asyncio
from typing import Any

import msgspec
from lsprotocol import types
from msgspec import Struct
from pygls.exceptions import JsonRpcInvalidParams

from completion import __version__
from completion.api.assist_wire import Json, Position
from completion.api.lsp.completion import InlineCompletions
from completion.api.lsp.protocol import Server
from completion.workspace.document import Document

# Whoever is connected has shown their token already, so there is no signing in.
_SIGNED_IN = {"status": "OK", "user": "Midline"}
_FIXED_ANSWERS: dict[str, object] = {
    "checkStatus": _SIGNED_IN,
    "signInConfirm": _SIGNED_IN,
    "signOut": _SIGNED_IN,
    "signIn": _SIGNED_IN | {"status": "AlreadySignedIn"},
    "signInInitiate": _SIGNED_IN | {"status": "AlreadySignedIn"},
    "getVersion": {"version": __version__, "runtimeVersion": f"midline/{__version__}"},
    "setEditorInfo": "OK",
    # Midline sees for itself what was shown, and what was passed over.
    "notifyShown": "OK",
    "notifyRejected": "OK",
    "copilot/models": [],
}


class _Place(Struct):
    uri: str
    position: Position
    # Sublime Text sends the whole text, which may be ahead of its last `didChange`.
    source: str | None = None


class _CompletionParams(Struct):
    doc: _Place


class _AcceptedParams(Struct):
    uuid: str


class Copilot:
    def __init__(self, server: Server, completions: InlineCompletions) -> None:
        self._server = server
        self._completions = completions
        for method, answer in _FIXED_ANSWERS.items():
            self._always_answer(method, answer)

        @server.feature("getCompletions")
        async def first(params: Any) -> Json:
            return await self._complete(params, is_manual=False)

        @server.feature("getCompletionsCycling")
        async def more(params: Any) -> Json:
            # Sublime Text asks this way at every key.
            return await self._complete(params, is_manual="Sublime" not in server.client_name)

        @server.feature("notifyAccepted")
        def accepted(params: Any) -> str:
            suggestion_id = _read(params, _AcceptedParams).uuid.partition("/")[0]
            completions.acceptance.accepted_soon(suggestion_id)
            return "OK"

        server.protocol.plain_methods |= {"getCompletions", "getCompletionsCycling"}
        server.protocol.plain_methods |= {"notifyAccepted", *_FIXED_ANSWERS}

    def _always_answer(self, method: str, answer: object) -> None:
        @self._server.feature(method)
        def fixed(params: Any) -> object:
            return answer

    async def _complete(self, params: Any, is_manual: bool) -> Json:
        place: _Place = _read(params, _CompletionParams).doc
        if (opened := self._server.client.document(place.uri)) is None:
            return {"completions": []}
        text = opened.text if place.source is None else place.source
        # These methods count in UTF-16, whatever the connection has agreed on.
        document = Document(text, opened.language, opened.version, "utf-16")
        cursor = types.Position(*document.clamped(place.position))
        kinds = types.InlineCompletionTriggerKind
        asked = types.InlineCompletionParams(
            context=types.InlineCompletionContext(kinds.Invoked if is_manual else kinds.Automatic),
            text_document=types.TextDocumentIdentifier(place.uri),
            position=cursor,
        )
        try:
            answer = await self._completions.complete(asked, None, document=document)
        except asyncio.CancelledError:
            # These clients show every error, even for a request that they have replaced.
            return {"completions": []}
        return {
            "completions": [
                self._completion(item, index, document, cursor)
                for index, item in enumerate(answer.items)
            ]
        }

    def _completion(
        self, item: types.InlineCompletionItem, index: int, document: Document, at: types.Position
    ) -> Json:
        """`text` takes the place of the cursor's whole line."""
        assert item.command and item.command.arguments
        suggestion = str(item.insert_text)
        before, after = document.line_around(at)
        end = at.character + document.width(after)
        if self._server.client_name == "Neovim":
            # copilot.lua leaves the line's rest alone, and takes it off a one-line text again.
            end = at.character
            after = "" if "\n" in suggestion else after
        return {
            "uuid": f"{item.command.arguments[0]}/{index}",
            "text": before + suggestion + after,
            "displayText": suggestion,
            "position": {"line": at.line, "character": at.character},
            "range": {
                "start": {"line": at.line, "character": 0},
                "end": {"line": at.line, "character": end},
            },
            "docVersion": document.version,
        }


def _read(params: Any, kind: type[Any]) -> Any:
    try:
        return msgspec.convert(params, kind)
    except msgspec.ValidationError as error:
        raise JsonRpcInvalidParams(f"The params are not valid: {error}.") from error
