"""Open connections: how many, how fast they ask, and ending those of a revoked token."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cachetools import TTLCache

from completion.api.access import Access, Caller
from completion.base import limits
from completion.base.background import Tasks
from completion.base.errors import MidlineError, TooBusy
from completion.store.tokens import AccessToken

# `midline token revoke` is another process, so the store is read while a token is in use.
_RECHECK_SECONDS = 1.0


class Connections:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._open: dict[asyncio.Future[None], Caller] = {}
        self._by_user: Counter[str] = Counter()
        # The requests that each user has left, and when that was so, until they have all again.
        self._allowances: TTLCache[str, tuple[float, float]] = TTLCache(
            math.inf, limits.BURST / limits.REQUESTS_PER_SECOND
        )
        # How to describe each connected editor.
        self.editors: list[Callable[[], dict[str, object]]] = []
        self._tasks = Tasks()
        self._rechecking: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        return len(self._open)

    def count_request(self, user: str) -> None:
        now = time.monotonic()
        left, then = self._allowances.get(user, (limits.BURST, now))
        left = min(limits.BURST, left + (now - then) * limits.REQUESTS_PER_SECOND)
        if left < 1:
            raise TooBusy(
                f"You sent over {limits.REQUESTS_PER_SECOND} requests a second. Slow down."
            )
        self._allowances[user] = left - 1, now

    @contextmanager
    def opened(self, caller: Caller) -> Iterator[asyncio.Future[None]]:
        """Gives a future that completes if the caller's token is revoked meanwhile."""
        self.count_request(caller.user)
        if self._by_user[caller.user] >= limits.CONNECTIONS_PER_USER:
            raise TooBusy(f"You have {limits.CONNECTIONS_PER_USER} connections open. Close some.")
        if len(self._open) >= limits.CONNECTIONS:
            raise TooBusy(f"The server has {limits.CONNECTIONS} connections. Try again shortly.")
        revoked = asyncio.get_running_loop().create_future()
        self._open[revoked] = caller
        self._by_user[caller.user] += 1
        if caller.token and (self._rechecking is None or self._rechecking.done()):
            self._rechecking = self._tasks.start(self._recheck_while_in_use())
        try:
            yield revoked
        finally:
            del self._open[revoked]
            self._by_user -= Counter([caller.user])

    async def _recheck_while_in_use(self) -> None:
        await asyncio.sleep(_RECHECK_SECONDS)
        while in_use := {caller.token for caller in self._open.values() if caller.token}:
            gone = await self._revoked_among(in_use)
            for revoked, caller in self._open.items():
                if caller.token in gone and not revoked.done():
                    revoked.set_result(None)
            await asyncio.sleep(_RECHECK_SECONDS)

    async def _revoked_among(self, in_use: set[AccessToken]) -> set[AccessToken]:
        try:
            return await self._access.read_tokens(lambda tokens: tokens.revoked_among(in_use))
        except MidlineError:
            return in_use
