"""What users have stored opens whole, whatever happened to the process that wrote it."""

import hashlib
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from completion.base.errors import MidlineError
from completion.base.remotes import Remote
from completion.store.confidence import fitted_threshold, save_threshold
from completion.store.database import open_store
from completion.store.events import Event, Events
from completion.store.tokens import Tokens
from completion.store.usage import Grouping

DAY = 86400
# As first released. They must always open.
TOKENS_1 = """
CREATE TABLE tokens (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL,
    sha256 TEXT NOT NULL UNIQUE, created REAL NOT NULL, revoked REAL);
CREATE UNIQUE INDEX live_names ON tokens (name) WHERE revoked IS NULL;
INSERT INTO tokens VALUES (1, 'old', '{old}', 1.5, 2.5), (2, 'laptop', '{live}', 3.5, NULL);
PRAGMA user_version = 1;
"""
TOKENS_2 = (
    TOKENS_1
    + """
ALTER TABLE tokens ADD COLUMN repos TEXT;
UPDATE tokens SET repos = '["/src/shop"]' WHERE name = 'laptop';
PRAGMA user_version = 2;
"""
)
TOKENS_3 = (
    TOKENS_2
    + """
ALTER TABLE tokens ADD COLUMN sees_all_usage INTEGER NOT NULL DEFAULT 0;
UPDATE tokens SET repos = '["/src/shop", "git@example.com:shop.git#dev"]', sees_all_usage = 1;
PRAGMA user_version = 3;
"""
)
USAGE_2 = """
CREATE TABLE events (time REAL NOT NULL, kind TEXT NOT NULL, suggestion TEXT NOT NULL,
    user TEXT NOT NULL, language TEXT NOT NULL, model TEXT NOT NULL,
    characters INTEGER NOT NULL DEFAULT 0, UNIQUE (user, suggestion, kind));
CREATE INDEX events_by_time ON events (time, language, kind);
CREATE TABLE daily (day INTEGER NOT NULL, user TEXT NOT NULL, language TEXT NOT NULL,
    model TEXT NOT NULL, shown INTEGER NOT NULL, accepted INTEGER NOT NULL,
    characters INTEGER NOT NULL, PRIMARY KEY (day, user, language, model)) WITHOUT ROWID;
INSERT INTO events VALUES ({now}, 'accepted', 'a', 'local', 'go', 'm', 7);
INSERT INTO daily VALUES ({day}, 'local', 'go', 'm', 0, 1, 7);
CREATE TRIGGER counted AFTER INSERT ON events WHEN new.kind != 'dismissed' BEGIN
    INSERT INTO daily VALUES (CAST(new.time / 86400 AS INTEGER), new.user, new.language, new.model,
        new.kind = 'shown', new.kind = 'accepted', new.characters)
    ON CONFLICT (day, user, language, model) DO UPDATE SET shown = shown + excluded.shown,
        accepted = accepted + excluded.accepted, characters = characters + excluded.characters;
END;
CREATE TRIGGER forgotten AFTER DELETE ON events WHEN old.kind != 'dismissed' BEGIN
    UPDATE daily SET shown = shown - (old.kind = 'shown'),
        accepted = accepted - (old.kind = 'accepted'), characters = characters - old.characters
    WHERE (day, user, language, model)
        = (CAST(old.time / 86400 AS INTEGER), old.user, old.language, old.model);
    DELETE FROM daily WHERE day = CAST(old.time / 86400 AS INTEGER) AND user = old.user
        AND shown + accepted = 0;
END;
PRAGMA user_version = 2;
"""
USAGE_1 = """
CREATE TABLE events (time REAL NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('shown', 'accepted', 'dismissed')),
    suggestion TEXT NOT NULL, user TEXT NOT NULL, language TEXT NOT NULL, model TEXT NOT NULL,
    UNIQUE (user, suggestion, kind));
CREATE INDEX events_by_time ON events (time, language, kind);
INSERT INTO events VALUES ({recent}, 'shown', 'a', 'local', 'go', 'm'),
    ({recent}, 'accepted', 'a', 'local', 'go', 'm'), ({old}, 'shown', 'b', 'local', 'c', 'm');
PRAGMA user_version = 1;
"""


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def rows(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


async def counts(events):
    found = await events.totals([Grouping.LANGUAGE], 1000)
    return {each.group["language"]: (each.shown, each.accepted, each.characters) for each in found}


async def test_version_2_events_open(home):
    run_sql(home / "usage.db", USAGE_2.format(now=time.time(), day=int(time.time() // DAY)))
    with closing(Events(DAY)) as events:
        await events.add(Event("accepted", "b", "local", "go", "m", 3))
        assert await counts(events) == {"go": (0, 2, 10)}


def test_version_3_tokens_open(home):
    run_sql(home / "tokens.db", TOKENS_3.format(old="", live=hashlib.sha256(b"live").hexdigest()))
    with closing(Tokens()) as tokens:
        found = tokens.find("live")
    assert found.sees_all_usage
    assert found.limits == (Path("/src/shop"), Remote("git@example.com:shop.git", "dev"))


def test_version_1_tokens_open(home):
    hashes = {name: hashlib.sha256(name.encode()).hexdigest() for name in ("old", "live")}
    run_sql(home / "tokens.db", TOKENS_1.format(**hashes))
    with closing(Tokens()) as tokens:
        assert (tokens.find("live").user, tokens.find("old")) == ("token-2", None)
        assert tokens.find(tokens.create("old")).user == "token-3"
        assert tokens.find("live").repos is None


def test_version_2_tokens_open(home):
    run_sql(home / "tokens.db", TOKENS_2.format(old="", live=hashlib.sha256(b"live").hexdigest()))
    with closing(Tokens()) as tokens:
        assert tokens.find("live").repos == {Path("/src/shop")}


def test_an_emptied_store_is_warned_of_and_a_new_one_is_not(home, caplog):
    Tokens().close()
    assert not caplog.text
    (home / "tokens.db").write_bytes(b"")
    Tokens().close()
    assert "tokens.db is empty" in caplog.text


@pytest.mark.parametrize(("days", "n_left"), [(90, 3), (30, 2), (0, 0)])
async def test_version_1_events_open_and_are_kept_as_long_as_asked(home, days, n_left):
    ages = {"recent": time.time() - DAY, "old": time.time() - 60 * DAY}
    run_sql(home / "usage.db", USAGE_1.format(**ages))
    with closing(Events(days * DAY)) as events:
        await events.prune()
        assert rows(home / "usage.db", "SELECT count(*) FROM events") == [(n_left,)]
        assert (await counts(events)).get("go") == ((1, 1, 0) if days else None)


@pytest.mark.parametrize("order", [1, -1])
async def test_an_accepted_suggestion_is_never_also_dismissed(home, order):
    with closing(Events(DAY)) as events:
        for kind in ["shown", "shown", "dismissed", "accepted"][::order]:
            await events.add(Event(kind, "id", "local", "go", "m"))
        assert await counts(events) == {"go": (1, 1, 0)}


def test_a_migration_happens_wholly_or_not_at_all(tmp_path):
    path, first = tmp_path / "a.db", ["CREATE TABLE t (a)", "INSERT INTO t VALUES (1)"]
    second = ["ALTER TABLE t ADD COLUMN b DEFAULT 2"]
    open_store(path, [first]).close()
    with pytest.raises(MidlineError):
        open_store(path, [first, second, ["DELETE FROM missing"]])
    assert rows(path, "SELECT * FROM t") == [(1,)]
    open_store(path, [first, second]).close()
    assert rows(path, "SELECT * FROM t") == [(1, 2)]
    with pytest.raises(MidlineError, match="Upgrade Midline"):
        open_store(path, [first])


def test_a_damaged_store_is_explained_and_left_as_it_is(home):
    (home / "tokens.db").write_bytes(damage := b"not a database" * 100)
    with pytest.raises(MidlineError, match=r"is damaged.*backup"):
        Tokens()
    assert (home / "tokens.db").read_bytes() == damage


def test_a_kill_while_writing_loses_no_token_that_was_given_out(home):
    code = """
import uuid
from completion.store.tokens import Tokens
while True:
    print(Tokens().create(uuid.uuid4().hex), flush=True)
"""
    chance, given = random.Random(0), []
    for _ in range(4):
        writers = [
            subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)
            for _ in range(2)
        ]
        for writer in writers:
            given += [writer.stdout.readline() for _ in range(chance.randint(1, 20))]
            writer.kill()
            given += [line for line in writer.stdout if line.endswith("\n")]
            writer.communicate()
    with closing(Tokens()) as tokens:
        assert all(tokens.find(secret.strip()) for secret in given)


@pytest.mark.parametrize("keep", [0, DAY])
async def test_an_event_counts_once_whether_or_not_it_is_kept(home, keep):
    kinds = ["shown", "shown", "accepted", "accepted", "dismissed"]
    with closing(Events(keep)) as events:
        were_new = [await events.add(Event(kind, "a", "u", "go", "m")) for kind in kinds]
    assert were_new == [True, False, True, False, False]
    assert (home / "usage.db").exists() == bool(keep)


def test_version_1_thresholds_open_and_a_newer_file_is_left_alone(home):
    path = home / "confidence.json"
    path.write_text('{"version": 1, "models": {"m": 0.25}}')
    assert fitted_threshold("m") == 0.25
    path.write_text(newer := '{"version": 2, "models": [{"name": "m"}]}')
    for use in (lambda: fitted_threshold("m"), lambda: save_threshold("m", 0.5)):
        with pytest.raises(MidlineError, match=r"format 2.*Upgrade Midline"):
            use()
    assert path.read_text() == newer


async def test_a_request_that_outlives_the_store_is_told_so(home):
    events = Events(DAY)
    await events.add(Event("shown", "a", "local", "go", "m"))
    events.close()
    with pytest.raises(MidlineError, match="stopping"):
        await counts(events)
