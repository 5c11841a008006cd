"""What users did with suggestions. No column can hold code or a path."""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, TypeVar

from cachetools import LRUCache

from completion.base.errors import MidlineError, Unavailable
from completion.base.home import home
from completion.store.database import explaining_store_errors, open_store
from completion.store.usage import Grouping, Total, totals

MIGRATIONS = [
    (
        """CREATE TABLE events (
            time REAL NOT NULL,
            kind TEXT NOT NULL CHECK (kind IN ('shown', 'accepted', 'dismissed')),
            suggestion TEXT NOT NULL,
            user TEXT NOT NULL,
            language TEXT NOT NULL,
            model TEXT NOT NULL,
            UNIQUE (user, suggestion, kind)
        )""",
        "CREATE INDEX events_by_time ON events (time, language, kind)",
    ),
    (
        "ALTER TABLE events ADD COLUMN characters INTEGER NOT NULL DEFAULT 0",
        # Triggers keep these totals equal to the events', so that no report reads the events.
        """CREATE TABLE daily (
            day INTEGER NOT NULL,
            user TEXT NOT NULL,
            language TEXT NOT NULL,
            model TEXT NOT NULL,
            shown INTEGER NOT NULL,
            accepted INTEGER NOT NULL,
            characters INTEGER NOT NULL,
            PRIMARY KEY (day, user, language, model)
        ) WITHOUT ROWID""",
        """INSERT INTO daily
            SELECT CAST(time / 86400 AS INTEGER), user, language, model,
                sum(kind = 'shown'), sum(kind = 'accepted'), 0
            FROM events WHERE kind != 'dismissed' GROUP BY 1, 2, 3, 4""",
        """CREATE TRIGGER counted AFTER INSERT ON events WHEN new.kind != 'dismissed' BEGIN
            INSERT INTO daily VALUES (
                CAST(new.time / 86400 AS INTEGER), new.user, new.language, new.model,
                new.kind = 'shown', new.kind = 'accepted', new.characters
            ) ON CONFLICT (day, user, language, model) DO UPDATE SET
                shown = shown + excluded.shown,
                accepted = accepted + excluded.accepted,
                characters = characters + excluded.characters;
        END""",
        """CREATE TRIGGER forgotten AFTER DELETE ON events WHEN old.kind != 'dismissed' BEGIN
            UPDATE daily SET
                shown = shown - (old.kind = 'shown'),
                accepted = accepted - (old.kind = 'accepted'),
                characters = characters - old.characters
            WHERE (day, user, language, model)
                = (CAST(old.time / 86400 AS INTEGER), old.user, old.language, old.model);
            DELETE FROM daily
            WHERE day = CAST(old.time / 86400 AS INTEGER) AND user = old.user
                AND shown + accepted = 0;
        END""",
    ),
]
Kind = Literal["shown", "accepted", "dismissed"]
Result = TypeVar("Result")
_SECONDS_BETWEEN_PRUNINGS = 3600


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    suggestion: str
    user: str
    language: str
    model: str
    # Of an accepted suggestion.
    characters: int = 0


class Events:
    """The file is opened on first use, and only ever touched by one thread."""

    def __init__(self, keep_seconds: float) -> None:
        self.path = home() / "usage.db"
        self._keep = keep_seconds
        # When nothing is stored, these tell a new event from a repeated one.
        self._recent: LRUCache[tuple[str, str, Kind], bool] = LRUCache(4096)
        self.problem = ""
        self._thread = ThreadPoolExecutor(1, "midline-events")
        self._connection: sqlite3.Connection | None = None
        self._pruned_at = 0.0
        self._is_closed = False

    async def add(self, event: Event) -> bool:
        """Returns once it is committed, and says whether it was new."""
        if self._keep:
            return await self._run(lambda connection: _insert(connection, event))
        about = event.user, _digest(event.suggestion)
        is_known = (*about, event.kind) in self._recent
        was_accepted = (*about, "accepted") in self._recent
        self._recent[*about, event.kind] = True
        return not is_known and not (event.kind == "dismissed" and was_accepted)

    async def totals(
        self, by: Sequence[Grouping], days: int, user: str | None = None
    ) -> list[Total]:
        if not self.path.exists():
            return []
        return await self._run(lambda connection: totals(connection, by, days, user))

    async def prune(self) -> None:
        if self.path.exists():
            await self._run(lambda _: None)

    def close(self) -> None:
        self._is_closed = True
        self._thread.submit(self._disconnect)
        self._thread.shutdown(wait=False)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    async def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        def run() -> Result:
            if self._connection is None:
                self._connection = open_store(self.path, MIGRATIONS)
                # Survives a kill. Only a power cut can lose the last events, and typing is spared
                # a flush to disk for each.
                self._connection.execute("PRAGMA synchronous = NORMAL")
            with explaining_store_errors(self.path), self._connection:
                if (now := time.time()) - self._pruned_at > _SECONDS_BETWEEN_PRUNINGS:
                    self._connection.execute(
                        "DELETE FROM events WHERE time < ?", (now - self._keep,)
                    )
                    self._pruned_at = now
                return work(self._connection)

        # Connections outlive the service by a moment.
        if self._is_closed:
            raise Unavailable("Midline is stopping.")
        try:
            result = await asyncio.wrap_future(self._thread.submit(run))
        except MidlineError as error:
            self.problem = f"Usage events are not being stored. {error}"
            raise
        self.problem = ""
        return result


def _digest(suggestion: str) -> str:
    """A client chooses the id that it reports, so that could be anything."""
    return hashlib.sha256(suggestion.encode(errors="replace")).hexdigest()[:32]


def _insert(connection: sqlite3.Connection, event: Event) -> bool:
    suggestion = _digest(event.suggestion)
    own = "FROM events WHERE user = ? AND suggestion = ? AND kind = ?"
    # An editor may ask for the next suggestion before it says that this one was accepted.
    if event.kind == "accepted":
        connection.execute(f"DELETE {own}", (event.user, suggestion, "dismissed"))
    elif event.kind == "dismissed":
        taken = connection.execute(f"SELECT 1 {own}", (event.user, suggestion, "accepted"))
        if taken.fetchall():
            return False
    row = time.time(), event.kind, suggestion, event.user, event.language, event.model
    done = connection.execute(
        "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, event.characters)
    )
    return done.rowcount > 0
