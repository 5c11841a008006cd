"""Having the search model read a repository, in the background and once."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from completion.base.background import Progress, in_thread
from completion.base.errors import MidlineError
from completion.engine.embedder import Embedder
from indexers.search import store, vectors
from indexers.search.freshness import PassageIndex
from indexers.search.kinds import Kind
from indexers.search.vectors import Batch

Result = TypeVar("Result")
# Each takes about a fifth of a second, which a question may have to wait.
_WORDS_AT_ONCE = 256
_PASSAGES_AT_ONCE = 32
_PAUSE_SECONDS = 1
_LABEL = "Reading code for search"


async def in_store(index: PassageIndex, work: Callable[[sqlite3.Connection], Result]) -> Result:
    def run() -> Result:
        with store.opened(index.files) as connection:
            return work(connection)

    return await in_thread(run)


async def embed_batch(embedder: Embedder, index: PassageIndex, batch: Batch) -> None:
    if batch.rows:
        made = await embedder.embed([text for _, text in batch.rows])
        await in_store(index, lambda connection: vectors.keep(connection, batch, made))


class EmbeddingJob:
    """Embeds the words and the passages of some kinds that have no vector when it starts."""

    def __init__(
        self,
        embedder: Embedder,
        index: PassageIndex,
        is_busy: Callable[[], bool],
        progress: Progress,
    ) -> None:
        """`is_busy` says whether another model is using the CPU, which it then leaves alone."""
        self._embedder = embedder
        self._index = index
        self._is_busy = is_busy
        self._progress = progress
        self.started_at = time.monotonic()
        self.n_done = 0
        self.n_total = 0

    async def run(self, kinds: list[Kind]) -> None:
        """A failure only ends it. The next question meets the same one, and tells of it."""
        try:
            with suppress(MidlineError, sqlite3.Error):
                await self._embed_all(kinds)
        finally:
            if self.n_done:
                self._progress(_LABEL, self.n_total, self.n_total)

    async def _embed_all(self, kinds: list[Kind]) -> None:
        words = await in_store(self._index, vectors.missing_words)
        ids = await in_store(self._index, lambda each: vectors.missing_passage_ids(each, kinds))
        self.n_total = len(ids)
        for first in range(0, len(words.rows), _WORDS_AT_ONCE):
            if not await self._has_turn():
                return
            some = words._replace(rows=words.rows[first : first + _WORDS_AT_ONCE])
            await embed_batch(self._embedder, self._index, some)
        while self.n_done < len(ids) and await self._has_turn():
            await self._embed_passages(ids[self.n_done : self.n_done + _PASSAGES_AT_ONCE])

    async def _embed_passages(self, ids: list[int]) -> None:
        batch = await in_store(self._index, lambda each: vectors.missing_among(each, ids))
        await embed_batch(self._embedder, self._index, batch)
        self.n_done += len(ids)
        self._progress(_LABEL, self.n_done, self.n_total)

    async def _has_turn(self) -> bool:
        """Waits for the CPU. False once no client has the repository any more."""
        while self._is_busy():  # noqa: ASYNC110 (the gaps between keys are to be missed)
            await asyncio.sleep(_PAUSE_SECONDS)
        return not self._index.is_stopped
