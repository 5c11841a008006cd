"""What became of the suggestions that one editor was given."""

from typing import Any

from lsprotocol import types

from completion.api.lsp.protocol import Server, request_failed
from completion.errors import MidlineError
from completion.monitor import Monitor

_ACCEPTED = "midline.accepted"


class Acceptance:
    """An editor runs an item's command when it is accepted. Any other was dismissed."""

    def __init__(self, server: Server, monitor: Monitor, user: str) -> None:
        self._monitor, self._user = monitor, user
        self._showing = ""

        @server.command(_ACCEPTED)
        async def accepted(*arguments: Any) -> None:
            try:
                if arguments and isinstance(arguments[0], str):
                    await monitor.record("accepted", arguments[0], user)
            except MidlineError as error:
                raise request_failed(error) from error

    def offered(self, suggestion_id: str) -> types.Command:
        """Empty for no suggestion. One that is being typed along keeps its id, and counts once."""
        if suggestion_id != self._showing:
            if self._showing:
                self._monitor.record_soon("dismissed", self._showing, self._user)
            if suggestion_id:
                self._monitor.record_soon("shown", suggestion_id, self._user)
            self._showing = suggestion_id
        return types.Command("Accepted", _ACCEPTED, arguments=[suggestion_id])
