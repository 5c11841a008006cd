"""Bringing a clone up to date with git, which uses its own credentials and runs no hook."""

import asyncio
import os
import time
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress

import psutil

from completion.base import system
from completion.base.errors import MidlineError
from completion.base.remotes import Remote, without_logins
from indexers.system import lower_priority

_TIMEOUT_SECONDS = 900
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    # A link in a repository could name any file of this machine.
    "core.symlinks": "false",
    "core.autocrlf": "false",
    "core.longpaths": "true",
    "submodule.recurse": "false",
    "fetch.recurseSubmodules": "false",
    # Only the latest commit is wanted, and nothing may go on running after a fetch.
    "core.logAllRefUpdates": "false",
    "gc.pruneExpire": "now",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
    "pack.threads": "1",
}
_NEVER_ASK = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_LFS_SKIP_SMUDGE": "1"}
# A fetch may collect garbage as it ends, and would delete a commit that no ref names.
_LATEST = "refs/midline/latest"
# Midline may have been started by a git hook, whose repository these name.
_OF_ANOTHER_REPOSITORY = ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
# For ordinary accounts, Linux lowers the priority of only one session in each tenth of a second.
_SECONDS_BETWEEN_STARTS = 0.15
_next_start = 0.0


async def fetch(remote: Remote, known_commit: str | None) -> str:
    """Returns the commit that the clone now has. If the fetch fails, its files stay as they are.

    Nobody else may be using the clone's repository.
    """
    repository = remote.folder / ".git"
    remote.folder.mkdir(parents=True, exist_ok=True)
    if known_commit is None:
        # A git that was killed leaves these behind.
        for lock in [*repository.glob("*.lock"), *repository.glob("refs/**/*.lock")]:
            lock.unlink()
        await _git(remote, "init", "--quiet", "--template=")
        # Clients are matched by it.
        await _git(remote, "config", "remote.origin.url", remote.url)
    refspec = f"+{remote.branch or 'HEAD'}:{_LATEST}"
    arguments = ["fetch", "--quiet", "--depth=1", "--no-tags", "origin", refspec]
    await _wait_for_turn()
    # ssh would ask for a password on the server's terminal, if it had one.
    await _git(remote, *arguments, without_terminal=True)
    commit = (repository / "FETCH_HEAD").read_bytes().split()[0].decode()
    if commit != known_commit:
        await _git(remote, "checkout", "--quiet", "--force", "--detach", commit)
        await _git(remote, "clean", "--quiet", "--force", "-d", "-x")
    return commit


async def _wait_for_turn() -> None:
    """Keeps the fetches of different clones from starting at the same moment."""
    global _next_start
    start = max(_next_start, time.monotonic())
    _next_start = start + _SECONDS_BETWEEN_STARTS
    await asyncio.sleep(start - time.monotonic())


async def _git(remote: Remote, *arguments: str, without_terminal: bool = False) -> None:
    isolation = system.own_session() if without_terminal else system.own_group()
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *(word for key, value in _SETTINGS.items() for word in ("-c", f"{key}={value}")),
            *arguments,
            cwd=remote.folder,
            env=_environment(remote),
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            **isolation,
        )
    except FileNotFoundError:
        raise MidlineError("git is not installed. Install it, or name a folder.") from None
    system.tie_to_this_process(process.pid)
    lower_priority(process.pid)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            _, complaint = await process.communicate()
    except TimeoutError:
        raise MidlineError(f"git took over {_TIMEOUT_SECONDS // 60} minutes.") from None
    finally:
        if process.returncode is None:
            _kill_with_children(process.pid)
    if process.returncode:
        said = " ".join(without_logins(complaint.decode(errors="replace")).split())
        raise MidlineError(
            f"git says: {said[:300].rstrip('.')}. Check the URL and the branch, and that git can "
            "fetch it under the server's account without asking for anything."
        )


def _environment(remote: Remote) -> dict[str, str]:
    environment = {k: value for k, value in os.environ.items() if k not in _OF_ANOTHER_REPOSITORY}
    if remote.authorization:
        # A URL would end up on a command line, which is open to every account.
        index = int(environment.get("GIT_CONFIG_COUNT") or 0)
        environment[f"GIT_CONFIG_KEY_{index}"] = f"http.{remote.url}.extraHeader"
        environment[f"GIT_CONFIG_VALUE_{index}"] = f"Authorization: {remote.authorization}"
        environment["GIT_CONFIG_COUNT"] = str(index + 1)
    # Named, so that git never takes a repository that Midline's home lies in.
    place = {"GIT_DIR": str(remote.folder / ".git"), "GIT_WORK_TREE": str(remote.folder)}
    return environment | place | _NEVER_ASK


def _kill_with_children(pid: int) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with suppress(psutil.Error):
                process.kill()
