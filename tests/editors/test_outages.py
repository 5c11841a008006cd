"""Nothing stops working while health says that all is well."""

import shutil

import pytest

from tests.indexers.project import write
from tests.support.lsp import bridge
from tests.support.running import midline, serving, wait_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.slow


def test_a_huge_file_costs_only_its_own_suggestions(home):
    with (
        fake_upstream() as model,
        serving("--model", model.url, "--chat-model", "none"),
        bridge() as (_, editor),
    ):
        editor.initialize()
        editor.open("file:///p/a.py", "x = ")
        editor.open("file:///p/my%20dump.sql", "x" * (17 << 20))
        editor.wait(lambda message: "my dump.sql is larger than 16 MiB" in str(message))
        assert editor.suggest("file:///p/a.py", 0, 4)[0]["insertText"] == "ok"
        assert editor.suggest("file:///p/my%20dump.sql", 0, 4) == []


def test_a_replaced_folder_and_a_deleted_index_are_read_again(home, tmp_path):
    def is_quoted(text):
        body = {"prefix": "import rates\nrates.", "filepath": str(root / "a.py")}
        return text in str(server.http.post("/v1/explain", json=body).json()["prompt"])

    write(root := tmp_path / "repo", {"rates.py": "def first(): ...\n"})
    with (
        fake_upstream() as model,
        serving("--model", model.url, "--chat-model", "none", "--repo", root) as server,
    ):
        wait_for(lambda: is_quoted("def first"))
        root.rename(tmp_path / "old")
        wait_for(lambda: server.health()["status"] == "degraded")
        write(root, {"rates.py": "def second(): ...\n"})
        wait_for(lambda: is_quoted("def second"))
        write(root, {"rates.py": "def third(): ...\n"})
        wait_for(lambda: is_quoted("def third"))
        shutil.rmtree(home / "index", ignore_errors=True)
        wait_for(lambda: is_quoted("def third") and any(home.glob("index/*.db")))
        assert server.health()["status"] == "ready"


def test_damaged_records_are_named_and_end_nothing(home):
    (home / "confidence.json").write_text("[")
    with fake_upstream() as model, serving("--model", model.url, "--chat-model", "none") as server:
        assert "confidence.json is damaged" in server.log
        assert server.complete().status_code == 200
        (home / "server.json").write_text('{"format": 1, "port": "x"}')
        assert "server.json, which says where, is damaged" in midline("lsp").stderr
