"""Searching the repository for a question, with the search model if it can be had."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from completion.base.background import Progress, Tasks, in_thread
from completion.base.errors import MidlineError
from completion.chat.finding.embedding_job import EmbeddingJob, embed_batch, in_store
from completion.chat.focus import Focus
from completion.engine.embedder import Embedder
from completion.workspace.visibility import Visibility
from indexers.search import vectors
from indexers.search.freshness import PassageIndex
from indexers.search.hits import Hit, hits_of
from indexers.search.kinds import Kind, likely_kinds
from indexers.search.ranking import Ranking

# How long the first question about a repository waits for each step of reading it.
_PATIENCE_SECONDS = 15.0
# So many of the best passages by words get a vector at once if they have none.
_N_EMBEDDED_AT_ONCE = 40
_MAX_QUESTION_CHARS = 2000


@dataclass(slots=True)
class Findings:
    # The best first.
    hits: list[Hit] = field(default_factory=list)
    # By path, as the client would spell them.
    locations: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_on_topic: bool = True


class Finder:
    def __init__(
        self,
        visibility: Visibility,
        embedder: Embedder | None,
        is_busy: Callable[[], bool],
        progress: Progress,
        patience: float = _PATIENCE_SECONDS,
    ) -> None:
        self._visibility = visibility
        self._embedder = embedder
        self._is_busy = is_busy
        self._progress = progress
        self._patience = patience
        self._tasks = Tasks()
        self._jobs: dict[PassageIndex, tuple[EmbeddingJob, asyncio.Task[None]]] = {}

    async def find(
        self, question: str, focus: Focus, limit: int, folders: Sequence[str] = ()
    ) -> Findings | None:
        """None if the focus is in no repository that its client may see."""
        repository = await in_thread(lambda: self._visibility.repository_of(focus.query("", 0)))
        if repository is None:
            return None
        findings = Findings()
        if not repository.was_indexed:
            findings.notes.append(f"{repository.root.name} is still being indexed.")
        if not repository.files.database.exists():
            return findings
        index = repository.passages
        question = question[:_MAX_QUESTION_CHARS]
        ranking = Ranking(question, folders)
        try:
            if not await in_thread(lambda: index.refresh(self._patience)):
                findings.notes.append("Some files have not been read for search yet.")
            if not await self._score_with_model(ranking, question, index, findings.notes):
                await in_store(index, lambda store: ranking.score_words(store, None))
            await in_store(
                index, lambda store: self._collect(ranking, store, focus, limit, findings)
            )
        except sqlite3.Error as error:
            findings.notes.append(f"The search could not read its index ({error}). Ask again.")
        return findings

    def close(self) -> None:
        self._tasks.close()

    async def _score_with_model(
        self, ranking: Ranking, question: str, index: PassageIndex, notes: list[str]
    ) -> bool:
        embedder = self._embedder
        if embedder is None or embedder.is_off:
            return False
        try:
            async with asyncio.timeout(self._patience):
                identity = await embedder.identity()
                asked = await embedder.embed([question, *ranking.keywords])
            await in_store(index, lambda store: vectors.use_model(store, identity))
            notes += await self._await_vectors(embedder, index, likely_kinds(question))
            await in_store(index, lambda store: ranking.score_words(store, asked[1:]))
            best = ranking.scores.best(_N_EMBEDDED_AT_ONCE)
            missing = await in_store(index, lambda store: vectors.missing_among(store, best))
            await embed_batch(embedder, index, missing)
        except (MidlineError, TimeoutError) as error:
            cause = str(error) or "It is still being downloaded or loaded."
            notes.append(f"The search went by words alone, without its model. {cause}")
            return False
        await in_store(index, lambda store: ranking.add_meaning(store, asked[:1]))
        return True

    async def _await_vectors(
        self, embedder: Embedder, index: PassageIndex, kinds: list[Kind]
    ) -> list[str]:
        """A job is awaited for its first seconds only. Returns a note if it is still at work."""
        if index not in self._jobs:
            job = EmbeddingJob(embedder, index, self._is_busy, self._progress)
            self._jobs[index] = job, self._tasks.start(job.run(kinds))
            self._jobs[index][1].add_done_callback(lambda _: self._jobs.pop(index))
        job, task = self._jobs[index]
        await asyncio.wait(
            [task], timeout=max(job.started_at + self._patience - time.monotonic(), 0)
        )
        if task.done():
            return []
        percent = 100 * job.n_done // max(job.n_total, 1)
        return [f"The search model is still reading the code ({percent}%), so it may miss some."]

    def _collect(
        self,
        ranking: Ranking,
        store: sqlite3.Connection,
        focus: Focus,
        limit: int,
        findings: Findings,
    ) -> None:
        # Some turn out to be copies, or may not be shown.
        ranked = ranking.best(store, 2 * limit)
        findings.is_on_topic = ranking.is_on_topic
        with self._visibility.search(focus.query("", 0)) as search:
            findings.hits = list(islice(hits_of(ranked, search, focus.visible_text), limit))
            findings.locations = {hit.path: search.location_of(hit.path) for hit in findings.hits}
