"""The search model, which turns texts into vectors whose cosine is their likeness in meaning.

It has a worker of its own, on one CPU thread and at a low priority, so that no key waits for it.
"""

import asyncio
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from completion.base.background import Progress, Tasks, in_thread
from completion.base.errors import MidlineError, Unavailable
from completion.base.settings import Settings
from completion.engine.back_off import BackOff
from completion.engine.protocol import Embed
from completion.engine.supervisor import Supervisor
from completion.models.files import file_digest
from completion.models.sources.search_model import search_model_files, search_model_name

_MAX_TOKENS = 64
# Starting again takes about a second.
_IDLE_SECONDS = 600


class _Files(NamedTuple):
    graph: Path
    digest: str
    encode: Callable[[str], list[int]]


class Embedder:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self.name = search_model_name(settings.search_model)
        # Set when the plan has no memory for it.
        self.is_off = False
        self._setting = settings.search_model
        self._progress = progress
        idle = settings.unload_after or _IDLE_SECONDS
        self._supervisor = Supervisor("cpu", settings.worker_timeout, idle)
        self._tasks = Tasks()
        self._fetching: asyncio.Task[_Files] | None = None
        self._back_off = BackOff()

    async def identity(self) -> str:
        """Vectors can be compared only if this is the same. The first call may download."""
        return (await self._files()).digest

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length one for each text, of which only the start is read."""
        files = await self._files()
        request = Embed(files.graph, await in_thread(lambda: list(map(files.encode, texts))))
        reply = await self._supervisor.ask(request)
        return np.frombuffer(reply.rows, np.float32).reshape(len(texts), -1)

    async def close(self) -> None:
        await self._tasks.cancel()
        await self._supervisor.close()

    async def _files(self) -> _Files:
        """A failure is repeated until it is time to try again."""
        task = self._fetching
        if task is None or (task.done() and task.exception() and not self._back_off.is_waiting):
            task = self._fetching = self._tasks.start(in_thread(self._fetch))
        return await asyncio.shield(task)

    def _fetch(self) -> _Files:
        try:
            graph, tokenizer = search_model_files(self._setting, self._progress)
            return _Files(graph, file_digest(graph), _encoder(tokenizer))
        except (MidlineError, OSError) as error:
            self._back_off.failed()
            raise Unavailable(str(error)) from error


def _encoder(path: Path) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer

    try:
        spec = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
        tokenizer = Tokenizer.from_str(json.dumps(spec)).compile()
    except Exception as error:  # The library raises nothing narrower.
        raise MidlineError(f"Cannot read {path}: {error}. Replace it.") from error

    def encode(text: str) -> list[int]:
        ids = list(tokenizer.encode(text).ids)
        # The last token marks the end.
        return ids if len(ids) <= _MAX_TOKENS else [*ids[: _MAX_TOKENS - 1], ids[-1]]

    return encode
