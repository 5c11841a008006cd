"""Finding the one local server, and starting it if there is none."""

import subprocess
import sys
import time

from filelock import FileLock

from completion import system
from completion.api.registry import running_server
from completion.errors import MidlineError
from completion.home import explaining_disk_errors, home

_START_SECONDS = 60
_EXIT_AFTER = "10m"


def find_or_start_server(has_exit_after: bool) -> str:
    if url := running_server():
        return url
    # Two editors that open together must not start a server each.
    with explaining_disk_errors("start a server"), FileLock(home() / "start.lock"):
        return running_server() or _start(has_exit_after)


def last_complaint() -> str:
    """The error that the last automatically started server ended on, if any."""
    path = home() / "server.log"
    log = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    return " ".join(log.rpartition("Error: ")[2].split()) if "Error: " in log else ""


def _start(has_exit_after: bool) -> str:
    command = [
        sys.executable,
        "-P",
        "-m",
        "completion",
        "serve",
        "--host",
        "127.0.0.1",
        "--port",
        "0",
    ]
    command += [] if has_exit_after else ["--exit-after", _EXIT_AFTER]
    with (home() / "server.log").open("wb") as log:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            **system.own_group(detached=True),
        )
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        if url := running_server():
            return url
        time.sleep(0.05)
    server.kill()
    raise MidlineError(
        f"The server did not start. {last_complaint()} Its log is {home() / 'server.log'}."
    )
