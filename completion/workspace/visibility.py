"""The one rule for what a model may see. Every path from a file to a model goes through here.

A secret file, or one that `.midlineignore` names, is withheld. Context from other files comes with
its credentials removed. Those of the open file are masked on their way out to an upstream.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import replace

from cachetools import TTLCache

from completion.base.background import in_thread
from indexers import Context, Query, Repositories, is_secret
from indexers.files.secrets import holds_private_key, redact
from indexers.index.changes import ChangeLog
from indexers.repositories import Roots
from indexers.repository import Repository
from indexers.retrieval.search import Search

# Each follows a file's name in a sentence.
_SECRET = "holds secrets"
_IGNORED = "is listed in .midlineignore"
_CREDENTIAL = "has a credential at this place, which an upstream may not see"
# Keystrokes are spared the disk for this long.
_RECHECK_SECONDS = 2
_Place = tuple[str, str | None, bool, Roots]


class Visibility:
    def __init__(self, repositories: Repositories) -> None:
        self._repositories = repositories
        self._ignored: TTLCache[_Place, bool] = TTLCache(1024, _RECHECK_SECONDS)
        self._lock = threading.Lock()

    async def refusal(
        self,
        location: str | None,
        git_url: str | None,
        local: bool,
        text: str,
        sent_as_is: str = "",
        roots: Roots = None,
    ) -> str | None:
        """Why no model may see a file, if so. `sent_as_is` would leave this machine unmasked."""
        if is_secret(location or "") or holds_private_key(text):
            return _SECRET
        if location:
            place = location, git_url, local, roots
            with self._lock:
                is_ignored = self._ignored.get(place)
            if is_ignored is None:
                is_ignored = await in_thread(lambda: self._is_ignored(place))
            if is_ignored:
                return _IGNORED
        return _CREDENTIAL if masked(sent_as_is) != sent_as_is else None

    def retrieve(self, query: Query, budget: int, count_tokens: Callable[[str], int]) -> Context:
        """Context that quotes no withheld file, whichever repository that is in. It blocks."""
        return self._repositories.retrieve(self._visible_part(query), budget, count_tokens)

    def quoted_files(self, query: Query, paths: Iterable[str]) -> dict[str, str]:
        return self._repositories.quoted_files(self._visible_part(query), paths)

    def search(self, query: Query) -> AbstractContextManager[Search]:
        return self._repositories.search(self._visible_part(query))

    def repository_of(self, query: Query) -> Repository | None:
        """For ranking its passages. Their text must come through `search`."""
        return self._repositories.repository_of(query)

    @property
    def changes(self) -> ChangeLog:
        return self._repositories.changes

    def _visible_part(self, query: Query) -> Query:
        def is_visible(location: str) -> bool:
            place = location, query.git_url, query.local, query.roots
            return not is_secret(location) and not self._is_ignored(place)

        return replace(
            query,
            buffers=[each for each in query.buffers if is_visible(each.location)],
            client_snippets=[each for each in query.client_snippets if is_visible(each.path)],
            hints=[each for each in query.hints if is_visible(each.location)],
        )

    def _is_ignored(self, place: _Place) -> bool:
        is_ignored = self._repositories.is_withheld(*place)
        with self._lock:
            self._ignored[place] = is_ignored
        return is_ignored


def masked(text: str) -> str:
    return redact(text)
