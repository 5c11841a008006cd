"""`--repo URL`, with real git."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from completion.base.errors import MidlineError
from completion.base.remotes import remote_from
from completion.base.settings import load_settings
from completion.base.system import own_group, own_session, read_system_file
from completion.service import git
from completion.service.git import fetch
from indexers.system import lower_priority
from tests.support.git_server import LOGIN, git_server, push
from tests.support.running import bearer, midline, serving, wait_for

CODE = "from rates import tariff\nprice = tariff("


def rates(mark):
    return {"rates.py": f"def tariff({mark}): ...\n"}


def prompt_of(server, user, remote):
    """For a client whose clone has another name, and spells the remote in another way."""
    segments = {"prefix": f"# {time.time_ns()}\n{CODE}", "filepath": "main.py", "git_url": remote}
    reply = server.http.post("/v1/completions", json={"segments": segments}, headers=user)
    reply.raise_for_status()
    return server.upstream.requests[-1][1]["prompt"]


@pytest.mark.parametrize(
    ("text", "url", "branch", "name"),
    [
        ("https://me:p@ss@x.io/team/shop.git#v/2", "https://x.io/team/shop.git", "v/2", "shop"),
        ("https://TOKEN@x.io:8443/shop/", "https://x.io:8443/shop/", "", "shop"),
        ("ssh://git:pw@x.io:22/a/my shop", "ssh://git@x.io:22/a/my shop", "", "my_shop"),
        ("git@x.io:shop.git#dev", "git@x.io:shop.git", "dev", "shop"),
        ("https://x.io/..", "https://x.io/..", "", "repository"),
    ],
)
def test_a_url_is_shown_without_its_login_and_cloned_inside_the_home(home, text, url, branch, name):
    remote = remote_from(text)
    assert (remote.url, remote.branch, remote.as_given) == (url, branch, text)
    assert (remote.folder.name, remote.folder.parents[2]) == (name, home.resolve())
    assert remote_from(remote.label).folder == remote.folder


@pytest.mark.parametrize(
    "text",
    [
        "ext::true",
        "-u@x:y",
        "https://me:hush@x.io/a#--force",
        "x.io/a",
        "https://me:hush/1@x.io/a",
        "https://me:hush#1@x.io/a",
    ],
)
def test_what_is_neither_folder_nor_url_is_refused(text):
    with pytest.raises(MidlineError, match="git URL") as refusal:
        load_settings({"repo": [text]})
    assert "hush" not in str(refusal.value)


def test_the_variable_takes_folders_and_urls(tmp_path, monkeypatch):
    given = ["https://me:pw@x.io:8443/a.git#dev", str(tmp_path), "git@x.io:team/b.git"]
    monkeypatch.setenv("MIDLINE_REPO", os.pathsep.join(given))
    first, folder, last = load_settings({}).repo
    assert [first.as_given, str(folder), last.as_given] == given


@pytest.mark.slow
def test_pushes_reach_the_context_and_failures_lose_nothing(
    scripted_with, tmp_path, home, monkeypatch
):
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    for name in ("post-checkout", "reference-transaction", "post-index-change"):
        (hooks / name).write_text(f'#!/bin/sh\ntouch "{tmp_path}/hook ran"\n')
        (hooks / name).chmod(0o755)
    origin = tmp_path / "served" / "shop"
    push(origin, rates("first") | {"old.py": "def gone(): ...\n"})
    (tmp_path / "gitconfig").write_text(f'[includeIf "gitdir:{home}/"]\npath = hooked\n')
    (tmp_path / "hooked").write_text(f"[core]\nhooksPath = {hooks}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    user = bearer("member")
    with git_server(origin.parent) as git:
        url = git.url.replace("//", f"//{LOGIN}@") + "/shop"
        flags = "--repo", url, "--auth", "required"
        spelt = "git@127.0.0.1:shop.git"

        def health():
            return server.http.get("/v1/health", headers=user).json()

        with scripted_with(*flags, "--fetch-every", "0.3") as server:
            wait_for(lambda: "tariff(first)" in prompt_of(server, user, spelt))
            push(origin, rates("second") | {"old.py": None})
            wait_for(lambda: "tariff(second)" in prompt_of(server, user, spelt))
            clone = Path(health()["clones"][0]["root"])
            assert not (clone / "old.py").exists()
            assert "in use" in midline("prune").stdout.partition("clone")[2].splitlines()[0]

            git.is_down = True
            (problem,) = wait_for(lambda: health()["problems"])
            assert f"Cannot fetch {git.url}/shop" in problem and "last good copy" in problem
            assert "tariff(second)" in prompt_of(server, user, spelt)
            told = [server.log, json.dumps(health()), midline("status", "--json").stdout]

        # As after a kill in the middle of a checkout.
        (clone / ".git" / "index.lock").touch()
        with scripted_with(*flags, "--fetch-every", "never") as server:
            wait_for(lambda: health()["problems"])
            wait_for(lambda: "tariff(second)" in prompt_of(server, user, spelt))
            assert midline("fetch").returncode == 1
            git.is_down = False
            push(origin, rates("third"))
            assert f"{git.url}/shop, at " in midline("fetch").stdout
            assert health()["problems"] == []
            wait_for(lambda: "tariff(third)" in prompt_of(server, user, spelt))
    assert "hush" not in str([*told, (clone / ".git" / "config").read_text()])
    assert not (tmp_path / "hook ran").exists()

    os.utime(clone.parent, (0, 0))
    assert "removed: unused" in midline("prune").stdout
    assert not clone.exists()


@pytest.mark.slow
def test_a_token_is_limited_to_a_url_and_its_branch(scripted_with, tmp_path):
    shop, vault = tmp_path / "shop", tmp_path / "vault"
    push(shop, rates("on_dev"), branch="dev")
    push(shop, rates("on_main"))
    push(vault, rates("in_vault"))
    urls = [f"{shop.as_uri()}#dev", vault.as_uri(), f"{vault.as_uri()}#missing"]
    stale = midline("token", "create", "stale", "--repo", tmp_path).stdout.strip()
    with scripted_with(*(f"--repo={url}" for url in urls), "--auth", "required") as server:
        refused = midline("token", "create", "lost", "--repo", shop)
        assert refused.returncode == 1 and "Name one of" in refused.stderr
        secret = midline("token", "create", "limited", "--repo", urls[0]).stdout.strip()
        limited, full = {"Authorization": f"Bearer {secret}"}, bearer("full")
        wait_for(lambda: "tariff(on_dev)" in prompt_of(server, limited, shop.as_uri()))
        wait_for(lambda: "tariff(in_vault)" in prompt_of(server, full, vault.as_uri()))
        assert "in_vault" not in prompt_of(server, limited, vault.as_uri())

        every = server.http.post("/v1/repos/fetch", headers=full).json()["clones"]
        assert [bool(each["problem"]) for each in every] == [False, False, True]
        for method, route in (("POST", "/v1/repos/fetch"), ("GET", "/dashboard.json")):
            told = server.http.request(method, route, headers=limited).text
            assert "dev" in told and "vault" not in told
        health = server.http.get("/v1/health", headers={"Authorization": f"Bearer {stale}"}).json()
        assert "does not serve" in health["problems"][0]
    assert json.loads(midline("token", "list", "--json").stdout)[1]["repos"] == urls[:1]


async def test_no_command_line_has_the_password(tmp_path, home, monkeypatch):
    push(tmp_path / "served" / "shop", rates("first"))
    # git writes the command line of each process that it starts there.
    monkeypatch.setenv("GIT_TRACE", str(trace := tmp_path / "trace"))
    with git_server(tmp_path / "served") as git:
        await fetch(remote_from(git.url.replace("//", f"//{LOGIN}@") + "/shop"), None)
    assert "remote-http" in trace.read_text()
    assert "hush" not in trace.read_text()


async def test_fetches_survive_garbage_collection_and_keep_no_old_commit(
    tmp_path, home, monkeypatch
):
    # By default git collects after some fifty fetches.
    (tmp_path / "gitconfig").write_text("[gc]\nautoPackLimit = 1\n[fetch]\nunpackLimit = 1\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    remote, commits = remote_from((tmp_path / "shop").as_uri()), [None]
    for number in range(5):
        push(tmp_path / "shop", rates(f"version_{number}"))
        commits.append(await fetch(remote, commits[-1]))
        assert f"version_{number}" in (remote.folder / "rates.py").read_text()
    find_first = ["git", "cat-file", "-e", commits[1]]
    assert await asyncio.to_thread(subprocess.call, find_first, cwd=remote.folder) != 0


@pytest.mark.slow
def test_indexing_gives_way_to_the_model(smol, tmp_path, home):
    (root := tmp_path / "shop").mkdir()
    flags = "--model", smol, "--chat-model", "none", "--device", "cpu", "--repo", root
    with serving(*flags) as server:
        # Linux compares priorities only within a session.
        session = os.getsid(server.worker_pid())

        def indexer_gives_way():
            (root / "rates.py").write_text(f"rate = {time.time()}\n")
            for process in server.tree():
                with suppress(psutil.Error, ProcessLookupError):
                    if "indexers.index.child" in " ".join(process.cmdline()):
                        return process.nice() == 19 and os.getsid(process.pid) == session
            return False

        assert wait_for(indexer_gives_way)


async def test_a_fetch_runs_at_the_lowest_priority(home, monkeypatch):
    ssh = "for _ in $(seq 100); do [ $(nice) = 19 ] || sleep 0.1; done; echo nice $(nice) >&2 #"
    monkeypatch.setenv("GIT_SSH_COMMAND", ssh)
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    with pytest.raises(MidlineError, match="nice 19"):
        await fetch(remote_from("git@localhost:shop"), None)


async def test_fetches_start_far_enough_apart_to_each_be_given_that_priority(home, monkeypatch):
    starts = []
    monkeypatch.setattr(git, "lower_priority", lambda _: starts.append(time.monotonic()))
    remotes = [remote_from((home / f"missing-{number}").as_uri()) for number in range(5)]
    asked_at = time.monotonic()
    await asyncio.gather(*(fetch(each, "0") for each in remotes), return_exceptions=True)
    assert len(starts) == 5
    assert all(start >= asked_at + 0.1 * number for number, start in enumerate(starts))


@pytest.mark.parametrize("isolation", [own_group, own_session])
def test_what_git_has_already_started_gives_way_too(isolation):
    def session_priority(pid):
        # Empty where Linux does not group by session, and in the session that it started with.
        return read_system_file(Path(f"/proc/{pid}/autogroup")).rpartition(" ")[2]

    def own_priorities():
        return psutil.Process().nice(), session_priority(os.getpid())

    before = own_priorities()
    with subprocess.Popen(["sh", "-c", "cat; exit"], stdin=subprocess.PIPE, **isolation()) as shell:
        (child,) = wait_for(psutil.Process(shell.pid).children)
        lower_priority(shell.pid)
        assert child.nice() == 19
        if isolation is own_session:
            # Linux takes ten such changes a second, from all processes together.
            assert wait_for(
                lambda: lower_priority(shell.pid) or session_priority(child.pid) in ("19", "")
            )
    assert own_priorities() == before


def test_an_ssh_that_asks_on_the_terminal_fails_at_once(home, monkeypatch):
    # As ssh does for an unknown host.
    monkeypatch.setenv("GIT_SSH_COMMAND", "head -n 1 /dev/tty #")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    code = (
        "import asyncio, os, sys; os.login_tty(int(sys.argv[1]))\n"
        "from completion.base.remotes import remote_from\n"
        "from completion.service.git import fetch\n"
        "sys.tracebacklimit = 0\n"
        "asyncio.run(asyncio.wait_for(fetch(remote_from('git@localhost:shop'), None), 60))"
    )
    screen, terminal = os.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "rb", 0):  # noqa: PTH123 (descriptors)
        command = [sys.executable, "-c", code, str(terminal)]
        subprocess.run(command, pass_fds=[terminal], check=False)
        assert b"git says: head" in shown.read(1 << 16)
