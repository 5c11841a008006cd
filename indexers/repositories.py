"""The folders that Midline indexes, and retrieval across them."""

import logging
import os
import sqlite3
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from indexers.context import Context, IndexStatus, Query
from indexers.files.ignore import IgnoreRules, is_listed
from indexers.files.locations import is_absolute, path_of
from indexers.files.secrets import holds_private_key, is_secret
from indexers.index.changes import ChangeLog
from indexers.index.database import IndexFiles, is_damage, open_for_reading
from indexers.index.reader import Reader
from indexers.matching import Match, match
from indexers.repository import Repository
from indexers.retrieval.quoted_files import quoted_files
from indexers.retrieval.retrieve import choose_context
from indexers.retrieval.search import Search

Roots = frozenset[Path] | None
_CLOSE_SECONDS = 0.45
_log = logging.getLogger(__name__)


class Repositories:
    """Every method may be called from any thread."""

    def __init__(
        self, state_dir: Path, on_progress: Callable[[IndexStatus], None] | None = None
    ) -> None:
        self._state_dir = Path(os.path.realpath(state_dir))
        self._on_progress = on_progress
        self._lock = threading.RLock()
        self._by_root: dict[Path, Repository] = {}
        self._closed = False
        self.changes = ChangeLog()

    def add(self, root: Path, *, shared: bool) -> None:
        """Indexes a folder in the background and watches it. Remote clients see shared ones."""
        with self._lock:
            repository = self._register(root)
            repository.is_shared |= shared
            repository.n_holders += 1
            repository.keep_fresh()

    def release(self, root: Path) -> None:
        """Undoes one `add`. After the last the folder is let go, and its index stays on disk."""
        with self._lock:
            if repository := self._by_root.get(root):
                repository.n_holders -= 1
                if repository.n_holders <= 0:
                    self._by_root.pop(root).stop()

    def index(self, root: Path) -> IndexStatus:
        """Indexes a folder now, for local queries, and does not watch it."""
        return self._register(root).index_now()

    def skipped(self, root: Path) -> list[tuple[str, str]]:
        """Why each path of an indexed folder was left out, with that path."""
        connection = open_for_reading(self._register(root).files.database)
        if connection is None:
            return []
        with closing(connection):
            return Reader(connection, None).skipped()

    def retrieve(self, query: Query, budget: int, count_tokens: Callable[[str], int]) -> Context:
        """The context for a cursor, from whatever has been indexed so far.

        A source that fails is left out, and reported in the notes and by `status`.
        """
        visible = self._visible(query.local, query.roots)
        found = match(list(visible), query.location, query.git_url, query.local)
        repository = visible[found.root] if found.root else None
        problem = None
        try:
            context = self._retrieve(query, found, repository, budget, count_tokens)
        except Exception as error:
            problem = _reported(error)
            context = Context((), found.root.name if found.root else None, found.path, (problem,))
        if repository:
            repository.retrieval_problem = problem
            for file, cause in context.unreadable.items():
                repository.note_unreadable(file, cause)
        skipped = [f"The library file {file.name} cannot be read." for file in context.unreadable]
        return replace(context, notes=(*context.notes, *skipped))

    def _retrieve(
        self,
        query: Query,
        found: Match,
        repository: Repository | None,
        budget: int,
        count_tokens: Callable[[str], int],
    ) -> Context:
        notes = [found.note] if found.note else []
        context = Context((), found.root.name if found.root else None, found.path, tuple(notes))
        if budget <= 0:
            return context
        if is_secret(query.location or "") or holds_private_key(query.text):
            return replace(context, notes=("This file holds secrets, so it gets no context.",))
        if found.root and repository:
            repository.check()
            if problem := repository.status.problem:
                notes.append(problem if query.local else f"{found.root.name} is not fully indexed.")
            elif not repository.was_indexed:
                notes.append(f"{found.root.name} is still being indexed.")
            connection = None
            try:
                connection = open_for_reading(repository.files.database)
                context = choose_context(query, found, connection, budget, count_tokens)
                return replace(context, notes=tuple(notes))
            except sqlite3.Error as error:
                notes.append(f"The index of {found.root.name} could not be read ({error}).")
                if is_damage(error):
                    repository.repair()
            finally:
                if connection is not None:
                    connection.close()
        context = choose_context(query, found, None, budget, count_tokens)
        return replace(context, notes=tuple(notes))

    def quoted_files(self, query: Query, paths: Iterable[str]) -> dict[str, str]:
        """The text of the other open files and of these, as far as it may be quoted, by path."""
        found = self._match(query.location, query.git_url, query.local, query.roots)
        try:
            return quoted_files(query, found, paths)
        except Exception as error:
            problem = _reported(error)
            if found.root and (repository := self._by_root.get(found.root)):
                repository.retrieval_problem = problem
            return {}

    @contextmanager
    def search(self, query: Query) -> Iterator[Search]:
        """In one snapshot of the index of the query's repository, if it has one."""
        visible = self._visible(query.local, query.roots)
        found = match(list(visible), query.location, query.git_url, query.local)
        connection = open_for_reading(visible[found.root].files.database) if found.root else None
        try:
            yield Search(query, found, Reader(connection, found.path))
        finally:
            if connection is not None:
                connection.close()

    def repository_of(self, query: Query) -> Repository | None:
        """The one that the query's file is in, among those that its client may see."""
        visible = self._visible(query.local, query.roots)
        found = match(list(visible), query.location, query.git_url, query.local)
        return visible[found.root] if found.root else None

    def is_withheld(
        self, location: str, git_url: str | None, local: bool, roots: Roots = None
    ) -> bool:
        """Whether a `.midlineignore` names the file. A local one need not be indexed."""
        if local and is_absolute(path := path_of(location)) and is_listed(Path(path)):
            return True
        found = self._match(location, git_url, local, roots)
        return bool(found.root and found.path and IgnoreRules(found.root).withholds(found.path))

    def status(self) -> list[IndexStatus]:
        for repository in self._all():
            repository.check()
        return [
            replace(each.status, context_problems=each.context_problems()) for each in self._all()
        ]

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
                files = IndexFiles(root, self._state_dir)
                self._by_root[root] = Repository(files, self.changes, self._report)
                if self._closed:
                    self._by_root[root].stop()
            return self._by_root[root]

    def _visible(self, local: bool, roots: Roots) -> dict[Path, Repository]:
        return {
            each.root: each
            for each in self._all()
            if local or (each.is_shared and (roots is None or each.root in roots))
        }

    def _match(self, location: str | None, git_url: str | None, local: bool, roots: Roots) -> Match:
        return match(list(self._visible(local, roots)), location, git_url, local)

    def _all(self) -> list[Repository]:
        with self._lock:
            return list(self._by_root.values())

    def _report(self, status: IndexStatus) -> None:
        try:
            if self._on_progress is not None:
                self._on_progress(status)
        except Exception:
            _log.exception("A listener for indexing progress failed; indexing goes on.")


def _reported(error: Exception) -> str:
    """Logs a failed retrieval, without the error's message, which may quote the user's code."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__} in {Path(place.filename).name}:{place.lineno}"
    problem = f"Choosing context failed ({cause}), so there was none. Please report this."
    _log.warning(problem)
    return problem
