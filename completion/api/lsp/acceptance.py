"""What became of the suggestions that one editor was given."""

from typing import Any

from lsprotocol import types

from completion.api.lsp.protocol import Server, request_failed
from completion.base.errors import MidlineError
from completion.service.monitor import Monitor
from completion.workspace.document import Edit

_ACCEPTED = "midline.accepted"


class Acceptance:
    """An item was accepted if its command is run or its text inserted. Others were dismissed."""

    def __init__(self, server: Server, monitor: Monitor, user: str) -> None:
        self._monitor = monitor
        self._user = user
        # The suggestion that is showing: its id, its document and its text.
        self._showing = self._uri = self._text = ""

        @server.command(_ACCEPTED)
        async def accepted(*arguments: Any) -> None:
            try:
                if arguments and isinstance(arguments[0], str):
                    await monitor.record("accepted", arguments[0], user)
            except MidlineError as error:
                raise request_failed(error) from error

    def edited(self, uri: str, edits: list[Edit]) -> None:
        """LSP4IJ, for one, never runs the command."""
        is_inserted = any(edit.inserted == self._text for edit in edits)
        if uri == self._uri and is_inserted and len(self._text) > 1:
            self.accepted_soon(self._showing)

    def accepted_soon(self, suggestion_id: str) -> None:
        self._monitor.record_soon("accepted", suggestion_id, self._user)

    def offered(self, suggestion_id: str, uri: str, text: str) -> types.Command:
        """Empty for no suggestion. One that is being typed along keeps its id, and counts once."""
        self._uri = uri
        self._text = text
        self._monitor.offered(suggestion_id, self._user, text)
        if suggestion_id != self._showing:
            if self._showing:
                self._monitor.record_soon("dismissed", self._showing, self._user)
            if suggestion_id:
                self._monitor.record_soon("shown", suggestion_id, self._user)
            self._showing = suggestion_id
        return types.Command("Accepted", _ACCEPTED, arguments=[suggestion_id])
