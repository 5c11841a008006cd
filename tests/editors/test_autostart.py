"""The server that `midline lsp` starts: slow, failing, or of another version."""

import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import completion
from completion.api.registry import running_server
from tests.support.lsp import bridge
from tests.support.running import is_gone, serving, wait_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.slow

URI = "file:///project/a.py"


@pytest.fixture(autouse=True)
def _upstream(home, monkeypatch):
    with fake_upstream() as model:
        monkeypatch.setenv("MIDLINE_MODEL", model.url)
        monkeypatch.setenv("MIDLINE_CHAT_MODEL", "none")
        monkeypatch.setenv("MIDLINE_EXIT_AFTER", "60")
        yield
    if server := running_server():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(server.pid).kill()


def altered(folder, module, code):
    """The variables that run a copy of Midline, with `code` at the end of one module."""
    shutil.copytree(Path(completion.__file__).parent, folder / "completion", dirs_exist_ok=True)
    with (folder / "completion" / module).open("a") as file:
        file.write(f"\n{code}\n")
    return {"PYTHONPATH": str(folder), "PYTHONSAFEPATH": "1"}


def release(folder, version):
    return altered(folder / version, "__init__.py", f"__version__ = {version!r}")


def shown(client, words):
    def says_so(message):
        return message.get("method") == "window/showMessage" and words in str(message["params"])

    return client.wait(says_so)["params"]["message"]


def suggests(client):
    client.open(URI, "x = ")
    return wait_for(lambda: client.suggest(URI, 0, 4))[0]["insertText"] == "ok"


def test_rejoining_finds_a_server_that_is_back_and_starts_none():
    def status_after_rejoining():
        client.notify("midline/rejoin", {})
        # This request is no reason to connect, and says so if there is no server.
        return client.request("midline/whyEmpty", {})["result"]["reason"]

    with serving() as first, bridge() as (_, client):
        client.initialize()
        first.process.terminate()
        first.process.wait()
        wait_for(lambda: "went away" in status_after_rejoining())
        assert running_server() is None
        with serving():
            wait_for(lambda: "has not asked" in status_after_rejoining())


def test_a_slow_start_is_announced_and_waited_for(tmp_path):
    go = tmp_path / "go"
    # The server is recorded and listening by then, but does not answer.
    stall = f"""
import os, time
def make_app(*arguments, make=make_app):
    while not os.path.exists({str(go)!r}):
        time.sleep(0.05)
    return make(*arguments)
"""
    with bridge(**altered(tmp_path, "api/server.py", stall)) as (_, client):
        try:
            greeting = client.start("initialize", {"capabilities": {}})
            assert "server.log" in shown(client, "taking long")
        finally:
            go.touch()
        assert "result" in client.reply(greeting)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os.kill(os.getpid(), 9)", "when memory runs out"),
        ("os.kill(os.getpid(), 4)", "signal 4 (Illegal instruction"),
        ("print('out of handles', flush=True); os._exit(3)", "status 3. out of handles"),
    ],
)
def test_a_start_that_ends_with_no_error_message_has_its_cause_named(tmp_path, fault, cause):
    with bridge(**altered(tmp_path, "api/server.py", f"import os; {fault}")) as (_, client):
        assert cause in client.initialize()["error"]["message"]


def test_a_newer_editor_replaces_the_server_and_an_older_one_then_keeps_to_it(tmp_path):
    with bridge(**release(tmp_path, "0.9.0")) as (_, older):
        older.initialize(initializationOptions={"statusUpdates": True})
        first = running_server()
        with bridge(**release(tmp_path, "0.10.0")) as (_, newer):
            assert newer.initialize()["result"]["serverInfo"]["version"] == "0.10.0"
            second = running_server()
            wait_for(lambda: is_gone(first.pid))
            assert suggests(older)
            assert "runs Midline 0.9.0" in shown(older, "the server is 0.10.0")
            assert suggests(newer)
            assert running_server() == second


def test_a_server_started_by_hand_stays_and_the_editor_is_told(tmp_path):
    with serving(env=release(tmp_path, "0.0.1")) as server, bridge() as (_, client):
        assert client.initialize()["result"]["serverInfo"]["version"] == "0.0.1"
        assert f"process {server.process.pid}" in shown(client, "restart this one yourself")
        assert suggests(client)


def test_a_process_that_only_has_the_recorded_id_is_not_ended(home, tmp_path):
    elsewhere = tmp_path / "another home"
    with bridge(MIDLINE_HOME=str(elsewhere)) as (_, stranger):
        stranger.initialize()
        pid = json.loads((elsewhere / "server.json").read_text())["pid"]
        try:
            with serving(env=release(tmp_path, "0.0.1")):
                record = json.loads((home / "server.json").read_text())
                (home / "server.json").write_text(json.dumps(record | {"pid": pid}))
                with bridge() as (_, client):
                    assert "result" in client.initialize()
            assert not is_gone(pid)
        finally:
            psutil.Process(pid).kill()


def test_finding_a_server_imports_little():
    code = "import sys, completion.api.bridge.autostart; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = "completion.models", "completion.service", "indexers", "psutil", "packaging", "numpy"
    assert [name for name in loaded if name.startswith(heavy)] == []
