"""Reading a socket ahead of its handler, so that a hang-up is seen during a long message."""

import asyncio
from typing import Any

from litestar import WebSocket

from completion.base import limits

# What keeping a frame costs besides its text, so that empty ones count too.
_FRAME_BYTES = 1024


class Inbox:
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
