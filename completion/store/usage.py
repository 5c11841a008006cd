"""Totals of the usage events, by person, language, model and day."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum

from completion.base.home import home
from completion.store.tokens import Tokens

_DAY_SECONDS = 86400


class Grouping(StrEnum):
    PERSON = "person"
    LANGUAGE = "language"
    MODEL = "model"
    DAY = "day"


_COLUMNS = {
    Grouping.PERSON: "user",
    Grouping.LANGUAGE: "language",
    Grouping.MODEL: "model",
    Grouping.DAY: f"date(day * {_DAY_SECONDS}, 'unixepoch')",
}


@dataclass(frozen=True, slots=True)
class Total:
    group: dict[Grouping, str]
    shown: int
    accepted: int
    # Of the accepted suggestions.
    characters: int

    def as_row(self) -> dict[str, str | int]:
        counts = {"shown": self.shown, "accepted": self.accepted, "characters": self.characters}
        return {**{str(key): value for key, value in self.group.items()}, **counts}


def totals(
    connection: sqlite3.Connection,
    by: Sequence[Grouping],
    days: int | None = None,
    user: str | None = None,
) -> list[Total]:
    """Over the last `days` in UTC, today among them, and for one user or all."""
    first_day = int(time.time() // _DAY_SECONDS) - days + 1 if days else 0
    columns = ", ".join(_COLUMNS[each] for each in by)
    rows = connection.execute(
        f"SELECT sum(shown), sum(accepted), sum(characters), {columns} FROM daily"
        " WHERE day >= :first_day AND (:user IS NULL OR user = :user)"
        f" GROUP BY {columns} ORDER BY {columns}",
        {"first_day": first_day, "user": user},
    )
    names = _names() if Grouping.PERSON in by else {}
    found = []
    for shown, accepted, characters, *keys in rows:
        group = dict(zip(by, keys, strict=True))
        if person := group.get(Grouping.PERSON):
            group[Grouping.PERSON] = names.get(person, person)
        found.append(Total(group, shown, accepted, characters))
    return found


def _names() -> dict[str, str]:
    if not (home() / "tokens.db").exists():
        return {}
    with closing(Tokens()) as tokens:
        return tokens.names()
