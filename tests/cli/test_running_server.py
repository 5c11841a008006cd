"""Seeing, using and ending the server that is running."""

import json
import logging
import os
import pty
import re
import subprocess
from contextlib import closing

import psutil
import pytest

from completion.base import log_file
from tests.indexers.project import write
from tests.support.lsp import bridge, over_socket
from tests.support.running import MIDLINE, is_gone, midline, serving, wait_for

pytestmark = pytest.mark.slow


def status():
    return json.loads(midline("status", "--json").stdout)


def last_prompt(upstream):
    body = upstream.requests[-1][1]
    return body.get("prompt") or "\n".join(each["content"] for each in body["messages"])


def test_with_no_server_each_command_says_so(home):
    told = [midline(name) for name in ("status", "stop", "restart", "logs")]
    assert [each.returncode for each in told] == [3, 0, 1, 1]
    assert all("No server" in each.stdout + each.stderr for each in told)


def test_status_restart_logs_and_stop_need_no_token(upstream, home, tmp_path):
    write(tmp_path / "shop", {"a.py": "def one(): ...\n"})
    with serving("--auth", "required", "--repo", "shop", cwd=tmp_path) as server:
        secret = (home / "first-token").read_text().strip()
        with over_socket(
            server, additional_headers={"Authorization": f"Bearer {secret}"}
        ) as editor:
            editor.initialize(clientInfo={"name": "Helix\x1b[2J"})
            server.wait_for_log("Indexed")
            text = midline("status").stdout
        assert f"is ready on {server.url} (process {server.process.pid}" in text
        assert "Completion: Qwen2.5-Coder-7B on upstream" in text
        assert "shop, 1 files, 1 definitions" in text
        assert "Editors: Helix\\x1b[2J" in text

        assert "Restarted" in midline("restart").stdout
        assert server.process.wait(60) == 0
    again = wait_for(lambda: (found := status())["status"] == "ready" and found)
    assert [index["root"] for index in again["indexes"]] == [str(tmp_path / "shop")]
    log = midline("logs").stdout
    assert log.count("Listening on") == 2
    assert secret not in log and (home / "server.key").read_text() not in log

    with subprocess.Popen([*MIDLINE, "logs", "-f", "-n", "1"], stdout=subprocess.PIPE) as follower:
        follower.stdout.readline()
        midline("restart")
        assert any(b"Listening on" in line for line in follower.stdout)
        follower.kill()
    # Even one that is frozen, and whose record is damaged.
    psutil.Process(pid := status()["pid"]).suspend()
    (home / "server.json").write_text("{")
    assert "server.json" in midline("status").stdout
    assert f"process {pid}" in midline("stop").stdout
    assert is_gone(pid)


def test_the_first_token_is_shown_on_a_terminal_and_is_in_no_file(upstream, home):
    ours, theirs = pty.openpty()
    command = [*MIDLINE, "serve", "--auth", "required", "--port", "0"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=theirs) as server:
        os.close(theirs)
        with os.fdopen(ours, "rb") as terminal:
            secret = next(
                found[0] for line in terminal if (found := re.search(rb"midline_\w{64}", line))
            )
            server.terminate()
            server.wait()
    assert not [path for path in home.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_the_log_is_rotated(home):
    with closing(log_file.LogFile()) as log:
        for _ in range(120):
            log.handle(logging.makeLogRecord({"msg": "x" * 100_000}))
    sizes = [path.stat().st_size for path in home.glob("server.log*")]
    assert len(sizes) == 4 and max(sizes) <= 2 << 20


def test_a_change_of_model_reaches_an_editors_server(upstream):
    with bridge() as (_, editor):
        editor.initialize()
        assert "Restarted" in midline("config", "set", "model", f"{upstream.url}#other").stdout
        wait_for(lambda: status().get("models", {}).get("completion", {}).get("name") == "other")


def test_complete_and_doctor_use_it_unless_asked_for_something_else(upstream, tmp_path):
    (tmp_path / ".git").mkdir()
    files = {
        "rates.py": 'def tariff(zone):\n    "\x1b[31m"\n',
        "a\x1b.py": "import rates\nx = rates.\n",
    }
    write(tmp_path, files)
    place = f"{tmp_path}/a\x1b.py:2"
    upstream.script = ["tariff(1)"]
    with serving():
        shared = midline("complete", place, "--explain")
        assert "Using the server" in shared.stderr
        assert "def tariff(zone)" in last_prompt(upstream)
        assert shared.stdout.endswith("tariff(1)\n") and "\x1b" not in shared.stdout
        assert "Confidence: not given by the upstream" in shared.stdout

        other = midline("complete", place, "--max-tokens", 9)
        assert "another --max-tokens" in other.stderr
        private = midline("complete", place, "--private")
        assert "server" not in private.stderr
        assert other.stdout == private.stdout == "tariff(1)\n"

        report = midline("doctor").stdout
        assert "from the server that runs" in report and report.endswith("OK\n")
        assert not re.search(r"\['|\{'|=True|=False|\\n|needs Linux", report)


def test_chat_sends_the_pipe_and_the_repository(upstream, tmp_path):
    (tmp_path / ".git").mkdir()
    write(tmp_path, {"rates.py": "def tariff_for(zone):\n    return 7\n"})

    def check():
        done = midline("chat", "Review this and @tariff_for", input="x = 'é'\r\n", cwd=tmp_path)
        assert (done.stdout, "Used standard input:1, rates.py:1" in done.stderr) == ("ok\n", True)
        assert re.search(r"return 7.*x = 'é'.*Review this", last_prompt(upstream), re.DOTALL)
        return done.stderr

    assert "Using the server" not in check()
    with serving():
        assert "Using the server" in check()
        midline("chat", "--no-context", "@tariff_for", cwd=tmp_path)
        assert "return 7" not in last_prompt(upstream)
        # A caller that leaves its pipe open is not kept waiting.
        with subprocess.Popen(
            [*MIDLINE, "chat", "Hi"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as child:
            assert child.stdout.read() == b"ok\n"


def test_a_commit_message_is_from_the_staged_changes_that_a_model_may_see(upstream, tmp_path):
    repository = tmp_path / "my shop"
    files = {
        "é a.py": "staged = 1\n",
        ".env": "A=hush\n",
        "private.py": "hush\n",
        "b.py": "later\n",
    }
    write(repository, files | {".midlineignore": "private.py\n"})
    subprocess.run(["git", "init", "-q"], cwd=repository, check=True)
    assert "Nothing is staged" in midline("commit-message", cwd=repository).stderr
    subprocess.run(["git", "add", "é a.py", ".env", "private.py"], cwd=repository, check=True)
    upstream.script = ["<think>hm</think>Here is the commit message:\n```\nAdd a.\nIt is new.\n```"]
    done = midline("commit-message", cwd=repository)
    assert done.stdout == "Add a\n\nIt is new.\n"
    assert ".env holds secrets" in done.stderr and "private.py is listed" in done.stderr
    assert re.findall("staged|hush|later", last_prompt(upstream)) == ["staged"]


def test_a_second_server_is_listed_restarted_and_stopped(upstream):
    with serving() as first, serving("--auth", "required") as second:
        assert [each["url"] for each in status()["others"]] == [second.url]
        assert midline("status").stdout.count("is ready on") == 2
        first.process.kill()
        first.process.wait()
        assert (status()["pid"], status()["status"]) == (second.process.pid, "ready")
        with serving() as third:
            assert midline("restart").stdout.count("Restarted") == 2
            assert third.process.wait(60) == second.process.wait(60) == 0
    found = status()
    pids = [found["pid"], found["others"][0]["pid"]]
    assert midline("stop").stdout.count("Stopped") == 2
    assert all(map(is_gone, pids)) and status() == {"running": False}


def test_the_server_of_a_killed_restart_is_seen_and_stopped(upstream, home, tmp_path):
    # It holds the new server before it can record itself.
    hold = f"import os, time\nwhile os.path.exists({str(tmp_path / 'hold')!r}): time.sleep(0.1)\n"
    write(tmp_path, {"sitecustomize.py": hold})
    with serving(env={"PYTHONPATH": str(tmp_path)}):
        (tmp_path / "hold").touch()
        with subprocess.Popen([*MIDLINE, "restart"]) as restart:
            wait_for((home / "starting.json").exists)
            (child,) = psutil.Process(restart.pid).children()
            restart.kill()
    assert (status()["status"], status()["pid"]) == ("starting", child.pid)
    assert f"process {child.pid}" in midline("stop").stdout
    assert is_gone(child.pid) and status() == {"running": False}
