"""Usage events, metrics and logs: all counted, and none with code or a token in it."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.lsp import over_socket
from tests.support.running import bearer, wait_for

pytestmark = pytest.mark.slow

PRIVATE = "zebra_crossing"


def stored(home):
    with closing(sqlite3.connect(home / "usage.db")) as connection:
        return connection.execute("SELECT language, kind FROM events ORDER BY 1, 2").fetchall()


def test_use_is_counted_and_no_code_is_kept(scripted_with, home):
    user = bearer("watched")
    with scripted_with("--auth", "required") as server:
        server.http.headers.update(user)
        server.upstream.script = [f"{PRIVATE}()"]
        segments = {"prefix": f"{PRIVATE} := ", "filepath": f"{PRIVATE}.go"}
        reply = server.http.post(f"/v1/completions?{PRIVATE}", json={"segments": segments})
        for kind, name in [("view", reply.json()["id"]), ("dismiss", PRIVATE)]:
            server.http.post("/v1/events", json={"type": kind, "completion_id": name})
        server.http.get(f"/{PRIVATE}")
        with over_socket(server, additional_headers=user) as client:
            client.initialize()
            for uri in (f"file:///{PRIVATE}.py", "file:///b.py"):
                client.open(uri, f"{PRIVATE} = ")
                (item,) = client.suggest(uri, 0, 99)
            client.request("workspace/executeCommand", item["command"])
            client.request(PRIVATE)
        assert stored(home) == [
            ("go", "shown"),
            ("other", "dismissed"),
            ("python", "accepted"),
            ("python", "dismissed"),
            *[("python", "shown")] * 2,
        ]

        metrics = server.http.get("/metrics").text
        samples = [s for family in text_string_to_metric_families(metrics) for s in family.samples]
        assert all(sample.name.startswith("midline_") for sample in samples)
        manual = (Path(__file__).parents[2] / "docs" / "team.md").read_text(encoding="utf-8")
        documented = re.findall(r"midline_\w+", manual)
        assert documented and all(f"# TYPE {name} " in metrics for name in documented)
        values = {(s.name, *sorted(s.labels.values())): s.value for s in samples}
        assert values["midline_requests_total", "/v1/completions", "200"] == 1
        assert values["midline_suggestions_total", "model", "python", "text"] == 2
        assert values["midline_events_total", "accepted", "python"] == 1
        assert values["midline_status", "ready"] == 1

        line = rf"id={reply.headers['X-Request-Id']} user=token-1 route=/v1/completions status=200"
        assert line in server.log
        assert re.search(r"id=\w+\.\d+ .*route=textDocument/inlineCompletion status=ok", server.log)
        assert user["Authorization"].split()[1] not in server.log
        assert PRIVATE not in server.log + metrics + server.http.get("/dashboard.json").text
    assert not [p for p in home.rglob("*") if p.is_file() and PRIVATE.encode() in p.read_bytes()]


def test_text_counts_as_accepted_only_in_the_document_it_was_offered_for(scripted_with, home):
    with scripted_with() as server, over_socket(server) as client:
        client.initialize()
        for name in ("offered.go", "other.go", "taken.py"):
            client.open(f"file:///{name}", "x = ")
        for offered, typed_in in (("offered.go", "other.go"), ("taken.py", "taken.py")):
            (item,) = client.suggest(f"file:///{offered}", 0, 4)
            client.edit(f"file:///{typed_in}", (0, 4), (0, 4), item["insertText"])
        wait_for(lambda: 'kind="accepted",language="python"' in server.http.get("/metrics").text)
    assert ("go", "accepted") not in stored(home)


def test_a_kill_while_writing_loses_no_acknowledged_event(scripted_with, home):
    names, acknowledged = count(), []

    def report(server):
        with suppress(httpx2.TransportError):
            while True:
                body = {"type": "view", "completion_id": f"cmpl-go-{next(names)}"}
                acknowledged.append(server.http.post("/v1/events", json=body).status_code)

    for goal in (50, 130, 300):
        with scripted_with() as server, ThreadPoolExecutor(4) as pool:
            for _ in range(4):
                pool.submit(report, server)
            wait_for(lambda goal=goal: len(acknowledged) > goal)
            server.process.kill()
        assert acknowledged.count(200) >= goal
        assert len(stored(home)) >= acknowledged.count(200)


def test_a_store_that_cannot_be_written_is_a_problem_and_suggestions_go_on(scripted_with, home):
    (home / "usage.db").write_bytes(b"not a database" * 100)
    with scripted_with() as server:
        assert server.http.post("/v1/events", json={"type": "view"}).status_code == 503
        assert "Usage events are not being stored" in server.health()["problems"][0]
        with over_socket(server) as client:
            client.initialize()
            client.open("file:///a.py", "a = ")
            assert client.suggest("file:///a.py", 0, 4)
