"""`midline/nextEdit`, `textDocument/copilotInlineEdit`, and the same as a code action."""

import textwrap
from functools import partial
from typing import Any

import msgspec
from lsprotocol import types

from completion.api.assist_wire import Json, Position, described, line_ending_of, text_edit
from completion.api.lsp.assist import DocumentId, parsed
from completion.api.lsp.protocol import INLINE_EDIT_METHOD, NEXT_EDIT_METHOD, Server
from completion.next_edit.offer import EditOffer
from completion.next_edit.session import Outcome
from completion.next_edit.tokens import line_end, line_start
from completion.service.service import Service
from indexers.files.locations import name_of

_ACCEPTED = "midline.editAccepted"
_DISMISSED = "midline.editDismissed"
_TITLE_CHARS = 30


class NextEditParams(msgspec.Struct, rename="camel"):
    text_document: DocumentId
    position: Position


class NextEdits:
    def __init__(self, server: Server, service: Service) -> None:
        self._server = server
        self._workspace = server.client
        self.session = server.client.state(self, partial(service.next_edits, server.client))
        self._is_code_action = True

        @server.feature(NEXT_EDIT_METHOD)
        async def anywhere(params: Any) -> Json:
            offer = await self._offer(parsed(params, NextEditParams), here_only=False)
            return {"edit": offer and self._described(offer)}

        @server.feature(INLINE_EDIT_METHOD)
        async def here(params: Any) -> Json:
            offer = await self._offer(parsed(params, NextEditParams), here_only=True)
            return {"edits": [self._as_inline_edit(offer)] if offer else []}

        @server.command(_ACCEPTED)
        async def accepted(*arguments: Any) -> None:
            self._settle(arguments, "accepted")

        @server.command(_DISMISSED)
        async def dismissed(*arguments: Any) -> None:
            self._settle(arguments, "dismissed")

    def greet(self, params: types.InitializeParams) -> None:
        options = params.initialization_options
        self._is_code_action = (
            not isinstance(options, dict) or options.get("nextEditAction") is not False
        )

    async def code_action(self, params: types.CodeActionParams) -> EditOffer | None:
        uri = params.text_document.uri
        document = self._workspace.document(uri)
        if document is None or not self._is_code_action:
            return None
        # Editors ask whenever the cursor rests, which is too often for a model.
        is_by_hand = params.context.trigger_kind == types.CodeActionTriggerKind.Invoked
        return await self.session.offer(
            uri, document.offset(params.range.end), asks_model=is_by_hand
        )

    def as_action(self, offer: EditOffer, own_uri: str) -> tuple[str, Json, types.Command]:
        """Its title, its edit, and the command that counts it."""
        place = f"line {offer.first_line + 1}"
        if offer.location != own_uri:
            place = f"{name_of(offer.location)}, {place}"
        old, new = (
            textwrap.shorten(text, _TITLE_CHARS, placeholder="…") for text in (offer.old, offer.new)
        )
        change = f"{old} → {new}" if old and new else f"add {new}" if new else f"remove {old}"
        command = types.Command("Accepted", _ACCEPTED, arguments=[offer.id])
        return f"Next edit ({place}): {change}", self._described(offer), command

    async def _offer(self, params: NextEditParams, here_only: bool) -> EditOffer | None:
        uri = params.text_document.uri
        document = self._workspace.document(uri)
        if document is None or params.text_document.version not in (None, document.version):
            return None
        return await self.session.offer(uri, document.offset(params.position), here_only)

    def _described(self, offer: EditOffer) -> Json:
        document = self._workspace.document(offer.location)
        about = {"id": offer.id, "textDocument": self._versioned(offer)}
        return about | described(offer, document, self._server.protocol.encoding())

    def _as_inline_edit(self, offer: EditOffer) -> Json:
        """In whole lines, as those clients disagree about columns."""
        start = line_start(offer.text, offer.start)
        end = min(line_end(offer.text, offer.end) + 1, len(offer.text))
        eol = line_ending_of(self._workspace.document(offer.location))
        span, text = text_edit(offer, start, end, self._server.protocol.encoding(), eol)
        command = {"title": "Accepted", "command": _ACCEPTED, "arguments": [offer.id]}
        return {
            "textDocument": self._versioned(offer),
            "range": span,
            "text": text,
            "command": command,
        }

    def _versioned(self, offer: EditOffer) -> Json:
        document = self._workspace.document(offer.location)
        return {"uri": offer.location, "version": document.version if document else None}

    def _settle(self, arguments: tuple[Any, ...], outcome: Outcome) -> None:
        if arguments and isinstance(arguments[0], str):
            self.session.settle(arguments[0], outcome)
