"""Keeping the clone of a `--repo` URL fresh, and indexed."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any

from filelock import AsyncFileLock

from completion.base.background import Tasks, log
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, make_private
from completion.base.in_use import mark_in_use
from completion.base.remotes import Remote
from completion.service import git
from indexers import Repositories

# Fetches come a little early, so that a push is also indexed within the interval.
_EARLY = 0.9


class Clone:
    def __init__(
        self, remote: Remote, repositories: Repositories, changed: Callable[[], None]
    ) -> None:
        self.remote = remote
        self.problem = ""
        self._repositories = repositories
        self._changed = changed
        self._commit: str | None = None
        self._fetched_at: float | None = None
        self._is_indexed = False
        self._turn = asyncio.Lock()
        self._began_at = -math.inf
        self._tasks = Tasks()

    def start(self, interval: float | None) -> None:
        """Serves any copy from an earlier run at once. With no interval, it fetches only now."""
        if (self.remote.folder / ".git" / "index").exists():
            self._index()
        self._tasks.start(self._fetch_every(interval))

    async def fetch(self) -> None:
        """Returns after a fetch that began since the call. Callers share it and cannot end it."""
        await asyncio.shield(self._tasks.start(self._fetch_unless_done(time.monotonic())))

    def describe(self) -> dict[str, Any]:
        return {
            "url": self.remote.url,
            "branch": self.remote.branch or None,
            "root": str(self.remote.folder),
            "commit": self._commit,
            "fetched": self._fetched_at,
            "problem": self.problem or None,
        }

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _fetch_every(self, interval: float | None) -> None:
        await self.fetch()
        while interval:
            await asyncio.sleep(self._began_at + _EARLY * interval - time.monotonic())
            await self.fetch()

    async def _fetch_unless_done(self, asked_at: float) -> None:
        async with self._turn:
            if self._began_at > asked_at:
                return
            self._began_at = time.monotonic()
            before = self._commit, self.problem
            try:
                await self._update()
            except MidlineError as error:
                kept = " Its last good copy is in use." if self._is_indexed else ""
                self.problem = f"Cannot fetch {self.remote.label}. {error}{kept}"
            if self.problem and self.problem != before[1]:
                log.warning(self.problem)
            if (self._commit, self.problem) != before:
                self._changed()

    async def _update(self) -> None:
        holder = self.remote.folder.parent
        with explaining_disk_errors("keep a clone"):
            holder.mkdir(parents=True, exist_ok=True)
            make_private(holder.parent)
            mark_in_use(holder)
            # Another server of the same home may have it too.
            async with AsyncFileLock(holder.with_suffix(".lock")):
                # After any failure, the clone is set up again.
                is_whole = not self.problem and (self.remote.folder / ".git").exists()
                self._commit = await git.fetch(self.remote, self._commit if is_whole else None)
        self._fetched_at = time.time()
        self.problem = ""
        self._index()

    def _index(self) -> None:
        """From then on, the folder's watcher sees what each fetch changes."""
        if not self._is_indexed:
            self._is_indexed = True
            self._repositories.add(self.remote.folder, shared=True)
