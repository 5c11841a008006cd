"""The folders that Midline indexes, and retrieval across them."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from indexers.context import Context, IndexStatus, Query
from indexers.files.secrets import holds_private_key, is_secret
from indexers.index.database import IndexFiles, is_damage, open_for_reading
from indexers.matching import match
from indexers.repository import Repository
from indexers.retrieval.retrieve import choose_snippets

_CLOSE_SECONDS = 0.45
_log = logging.getLogger(__name__)


class Repositories:
    """Every method may be called from any thread."""

    def __init__(
        self, state_dir: Path, on_progress: Callable[[IndexStatus], None] | None = None
    ) -> None:
        self._state_dir = Path(os.path.realpath(state_dir))
        self._on_progress = on_progress
        self._lock = threading.Lock()
        self._by_root: dict[Path, Repository] = {}
        self._closed = False

    def add(self, root: Path, *, shared: bool) -> None:
        """Indexes a folder in the background and watches it. Remote clients see shared ones."""
        repository = self._register(root)
        with self._lock:
            repository.is_shared |= shared
            repository.keep_fresh()

    def index(self, root: Path) -> IndexStatus:
        """Indexes a folder now, for local queries, and does not watch it."""
        return self._register(root).index_now()

    def retrieve(self, query: Query, budget: int, count_tokens: Callable[[str], int]) -> Context:
        """The context for a cursor, from whatever has been indexed so far."""
        visible = {each.root: each for each in self._all() if query.local or each.is_shared}
        found = match(list(visible), query.location, query.git_url, query.local)
        notes = [found.note] if found.note else []
        context = Context((), found.root.name if found.root else None, found.path, tuple(notes))
        if budget <= 0:
            return context
        if is_secret(query.location or "") or holds_private_key(query.text):
            return replace(context, notes=("This file holds secrets, so it gets no context.",))
        if found.root is not None:
            repository = visible[found.root]
            if problem := repository.status.problem:
                notes.append(problem if query.local else f"{found.root.name} is not fully indexed.")
            elif not repository.status.finished:
                notes.append(f"{found.root.name} is still being indexed.")
            connection = None
            try:
                connection = open_for_reading(repository.files.database)
                snippets = choose_snippets(query, found, connection, budget, count_tokens)
                return replace(context, snippets=snippets, notes=tuple(notes))
            except sqlite3.Error as error:
                notes.append(f"The index of {found.root.name} could not be read ({error}).")
                if is_damage(error):
                    repository.repair()
            finally:
                if connection is not None:
                    connection.close()
        snippets = choose_snippets(query, found, None, budget, count_tokens)
        return replace(context, snippets=snippets, notes=tuple(notes))

    def status(self) -> list[IndexStatus]:
        return [repository.status for repository in self._all()]

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSE_SECONDS
        with self._lock:
            self._closed = True
        for repository in self._all():
            repository.stop()
        for repository in self._all():
            repository.join(max(0.0, deadline - time.monotonic()))

    def _register(self, root: Path) -> Repository:
        root = Path(os.path.realpath(root))
        with self._lock:
            if root not in self._by_root:
                self._by_root[root] = Repository(IndexFiles(root, self._state_dir), self._report)
                if self._closed:
                    self._by_root[root].stop()
            return self._by_root[root]

    def _all(self) -> list[Repository]:
        with self._lock:
            return list(self._by_root.values())

    def _report(self, status: IndexStatus) -> None:
        try:
            if self._on_progress is not None:
                self._on_progress(status)
        except Exception:
            _log.exception("A listener for indexing progress failed; indexing goes on.")
