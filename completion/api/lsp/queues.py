"""The frames of one socket that wait to be handled, and those that wait to be sent."""

import asyncio
from typing import Any

from litestar import WebSocket

from completion.base import limits

# What keeping a frame costs besides its text, so that empty ones count too.
_FRAME_BYTES = 1024


class Inbox:
    """Reads ahead of the handler, so that a hang-up is seen during a long message."""

    def __init__(self) -> None:
        self._frames: asyncio.Queue[str | bytes] = asyncio.Queue()
        self._n_bytes = 0
        self._taken = asyncio.Event()

    async def fill_from(self, socket: WebSocket[Any, Any, Any]) -> None:
        """Returns when the client hangs up. A client that is far ahead has to wait."""
        while True:
            event: Any = await socket.receive()
            if event["type"] == "websocket.disconnect":
                return
            frame = event.get("text") or event.get("bytes") or ""
            self._frames.put_nowait(frame)
            self._n_bytes += len(frame) + _FRAME_BYTES
            while self._n_bytes > limits.BODY_BYTES:
                self._taken.clear()
                await self._taken.wait()

    async def take(self) -> str | bytes:
        frame = await self._frames.get()
        self._n_bytes -= len(frame) + _FRAME_BYTES
        self._taken.set()
        return frame


class Outbox:
    """The messages that a client has yet to read."""

    def __init__(self) -> None:
        self._frames: asyncio.Queue[bytes] = asyncio.Queue()
        self._n_bytes = 0
        # The client has fallen so far behind that a message was dropped.
        self.overflowed = False

    def put(self, frame: bytes) -> None:
        """An empty frame is the last."""
        if self._n_bytes <= limits.UNREAD_BYTES:
            self._n_bytes += len(frame)
            self._frames.put_nowait(frame)
        else:
            self.overflowed = True

    async def take(self) -> bytes:
        frame = await self._frames.get()
        self._n_bytes -= len(frame)
        return frame
