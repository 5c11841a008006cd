"""Access tokens. Only hashes are stored; a secret has 256 random bits, so they need no salt."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from completion.base.errors import MidlineError
from completion.base.home import home
from completion.base.remotes import Remote, folder_of, label_of, remote_from
from completion.store.database import explaining_store_errors, open_store

MIGRATIONS = [
    (
        """CREATE TABLE tokens (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            name TEXT NOT NULL,
            sha256 TEXT NOT NULL UNIQUE,
            created REAL NOT NULL,
            revoked REAL
        )""",
        "CREATE UNIQUE INDEX live_names ON tokens (name) WHERE revoked IS NULL",
    ),
    # A JSON list of folders. NULL is all of them.
    ("ALTER TABLE tokens ADD COLUMN repos TEXT",),
    # From here on, `repos` may also list git URLs.
    ("ALTER TABLE tokens ADD COLUMN sees_all_usage INTEGER NOT NULL DEFAULT 0",),
]
_PREFIX = "midline_"
_NAME = re.compile(r"\w[\w.@+ -]{0,63}")
_LIVE = "SELECT id, name, created, repos, sees_all_usage FROM tokens WHERE revoked IS NULL"


@dataclass(frozen=True)
class AccessToken:
    id: int
    name: str
    created: float
    # The only repositories that it may see. With none named, it sees all.
    limits: tuple[Path | Remote, ...] = ()
    sees_all_usage: bool = False

    @cached_property
    def repos(self) -> frozenset[Path] | None:
        """The shared folders that it may see. None is all."""
        return frozenset(map(folder_of, self.limits)) or None

    @property
    def user(self) -> str:
        """By number, so that a name given out again inherits nothing."""
        return _user(self.id)


class Tokens:
    """Every call reads the file, so another process's changes count at once."""

    def __init__(self) -> None:
        self.path = home() / "tokens.db"
        self._connection = open_store(self.path, MIGRATIONS)

    def create(
        self, name: str, repos: Collection[Path | Remote] = (), sees_all_usage: bool = False
    ) -> str:
        """The secret, which cannot be had again."""
        if not _NAME.fullmatch(name) or name.startswith(_PREFIX):
            raise MidlineError(
                "A token's name is up to 64 letters, digits, spaces and . _ @ + -, such as laptop."
            )
        if secret := self._insert(name, "name = :name AND revoked IS NULL", repos, sees_all_usage):
            return secret
        raise MidlineError(f"There is a token named {name}. Revoke it, or choose another name.")

    def create_first(self) -> str | None:
        """None if there has ever been one, so that revoking the last does not mint another."""
        return self._insert("first", "TRUE")

    def revoke(self, name_or_secret: str) -> None:
        name = name_or_secret if name_or_secret.isprintable() else ""
        with explaining_store_errors(self.path), self._connection:
            done = self._connection.execute(
                "UPDATE tokens SET revoked = ? WHERE (name = ? OR sha256 = ?) AND revoked IS NULL",
                (time.time(), name, _digest(name)),
            )
        if not done.rowcount:
            raise MidlineError("There is no such token. `midline token list` shows their names.")

    def live(self) -> list[AccessToken]:
        with explaining_store_errors(self.path):
            return [_token(*row) for row in self._connection.execute(f"{_LIVE} ORDER BY id")]

    def find(self, secret: str) -> AccessToken | None:
        with explaining_store_errors(self.path):
            rows = self._connection.execute(f"{_LIVE} AND sha256 = ?", (_digest(secret),))
            return next((_token(*row) for row in rows.fetchall()), None)

    def names(self) -> dict[str, str]:
        """What to call each user that there has ever been."""
        with explaining_store_errors(self.path):
            rows = self._connection.execute("SELECT id, name, revoked FROM tokens").fetchall()
        return {
            _user(number): f"{name} (revoked, {_user(number)})" if revoked else name
            for number, name, revoked in rows
        }

    def revoked_among(self, tokens: Collection[AccessToken]) -> set[AccessToken]:
        return set(tokens).difference(self.live())

    def close(self) -> None:
        self._connection.close()

    def _insert(
        self,
        name: str,
        unless: str,
        repos: Collection[Path | Remote] = (),
        sees_all_usage: bool = False,
    ) -> str | None:
        secret = _PREFIX + secrets.token_hex(32)
        listed = json.dumps(list(map(label_of, repos))) if repos else None
        with explaining_store_errors(self.path), self._connection:
            done = self._connection.execute(
                "INSERT INTO tokens (name, sha256, created, repos, sees_all_usage)"
                " SELECT :name, :digest, :now, :repos, :usage"
                f" WHERE NOT EXISTS (SELECT 1 FROM tokens WHERE {unless})",
                {
                    "name": name,
                    "digest": _digest(secret),
                    "now": time.time(),
                    "repos": listed,
                    "usage": sees_all_usage,
                },
            )
        return secret if done.rowcount else None


def _user(number: int) -> str:
    return f"token-{number}"


def _token(
    number: int, name: str, created: float, repos: str | None, sees_usage: int
) -> AccessToken:
    limits = tuple(remote_from(each) or Path(each) for each in json.loads(repos or "[]"))
    return AccessToken(number, name, created, limits, bool(sees_usage))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
