"""`midline usage`, and the dashboard's share of it."""

import csv
import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from completion.store.events import Event, Events
from completion.store.usage import Grouping
from tests.support.lsp import over_socket
from tests.support.running import bearer, midline, wait_for


def usage(*flags):
    return json.loads(midline("usage", "--json", *flags).stdout)


@pytest.mark.slow
def test_each_person_is_counted_and_sees_only_their_own(scripted_with):
    assert "No suggestion" in midline("usage").stderr
    ana, bo = bearer("ana"), bearer("bo")
    secret = midline("token", "create", "lead", "--all-usage").stdout.strip()
    with scripted_with("--auth", "required") as server:
        server.upstream.script = ["total"]
        with over_socket(server, additional_headers=ana) as client:
            client.initialize()
            client.open("file:///a.py", "a = \nb = ")
            client.suggest("file:///a.py", 0, 4)
            (item,) = client.suggest("file:///a.py", 1, 4)
            client.request("workspace/executeCommand", item["command"])
        server.upstream.script = ["len(x)"]
        body = {"language": "go", "segments": {"prefix": "n := "}}
        made = server.http.post("/v1/completions", json=body, headers=bo).json()
        for kind in ("view", "select", "select"):
            event = {"type": kind, "completion_id": made["id"]}
            server.http.post("/v1/events", json=event, headers=bo)
        expected = [
            {"person": "ana", "shown": 2, "accepted": 1, "characters": 5},
            {"person": "bo", "shown": 1, "accepted": 1, "characters": 6},
        ]
        wait_for(lambda: usage() == expected)
        for user, seen in ((bo, expected[1:]), ({"Authorization": f"Bearer {secret}"}, expected)):
            figures = server.http.get("/dashboard.json", headers=user).json()
            assert figures["usage"]["person"] == seen
            assert len(figures["usage"]["language"]) == len(seen)
    today = f"{datetime.now(UTC):%F}"
    rows = usage("--by", "day", "--by", "language", "--by", "model", "--days", 2)
    assert [(each["language"], each["model"]) for each in rows] == [
        ("go", "Qwen2.5-Coder-7B"),
        ("python", "Qwen2.5-Coder-7B"),
    ]
    assert rows[0]["day"] <= today
    midline("token", "revoke", "bo")
    table = midline("usage").stdout.splitlines()
    assert table[2].startswith("bo (revoked") and table[3].split() == [
        "Total",
        "3",
        "2",
        "67%",
        "11",
    ]


async def test_a_spreadsheet_gets_a_models_name_as_text(home):
    with closing(Events(86400)) as events:
        await events.add(Event("shown", "a", "local", "go", '=1+1,"é"'))
    rows = list(csv.reader(midline("usage", "--by", "model", "--csv").stdout.splitlines()))
    assert rows == [["model", "shown", "accepted", "characters"], ['\'=1+1,"é"', "1", "0", "0"]]


async def test_the_totals_follow_the_events_through_repeats_and_pruning(home, monkeypatch):
    chance, now = random.Random(0), [1e9]
    monkeypatch.setattr("time.time", lambda: now[0])
    with closing(Events(3 * 86400)) as events:
        for _ in range(400):
            now[0] += chance.uniform(0, 4000)
            kind = chance.choice(["shown", "accepted", "dismissed"])
            length = chance.randrange(40) if kind == "accepted" else 0
            about = str(chance.randrange(99)), chance.choice("ab"), chance.choice(["go", "c"]), "m"
            await events.add(Event(kind, *about, length))
        found = await events.totals([Grouping.DAY, Grouping.PERSON, Grouping.LANGUAGE], 30)
    with closing(sqlite3.connect(home / "usage.db")) as connection:
        expected = connection.execute(
            "SELECT date(time, 'unixepoch'), user, language, sum(kind = 'shown'),"
            " sum(kind = 'accepted'), sum(characters) FROM events WHERE kind != 'dismissed'"
            " GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
        ).fetchall()
    assert 8 <= len(expected) <= 16
    assert [tuple(each.as_row().values()) for each in found] == expected
