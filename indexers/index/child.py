"""Runs an update in a low-priority child process, so that parsing never holds the server's GIL.

The parent writes one line of JSON and keeps the pipe open. The system closes it however the parent
ends, and the child leaves when it sees that.
"""

import contextlib
import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from indexers.context import IndexStatus
from indexers.index.database import IndexFiles
from indexers.index.update import UpdateResult, failed
from indexers.system import BACKGROUND_FLAGS, lower_priority

_START = "import sys; sys.path.append(sys.argv[1]); from indexers.index.child import main; main()"


class ChildUpdater:
    """Runs one update at a time. `stop` may be called from any thread, and is final."""

    def __init__(
        self,
        files: IndexFiles,
        report: Callable[[IndexStatus], None],
        job: str = "indexers.index.update:update_index",
    ) -> None:
        """`job` names the function that the child runs, which takes what `update_index` takes."""
        self._job = job
        self._files = files
        self._report = report
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def update(self, scopes: list[str]) -> UpdateResult:
        # -P keeps the current folder, which may be the user's repository, off the import path.
        command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])]
        try:
            with self._lock:
                if self._stopped:
                    return failed(self._files.root, "it was stopped")
                process = self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    creationflags=BACKGROUND_FLAGS,
                )
            lower_priority(process.pid)
            with process:
                outcome = self._converse(process, scopes)
        except OSError as error:
            return failed(self._files.root, f"the indexing process failed ({error})")
        cause = f"the indexing process ended with code {process.returncode}"
        return outcome or failed(self._files.root, cause)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._process is not None:
                self._process.kill()

    def _converse(
        self, process: "subprocess.Popen[bytes]", scopes: list[str]
    ) -> UpdateResult | None:
        assert process.stdin is not None and process.stdout is not None
        request = [str(self._files.root), str(self._files.state_dir), scopes, self._job]
        process.stdin.write(f"{json.dumps(request)}\n".encode())
        process.stdin.flush()
        for line in process.stdout:
            try:
                fields, folders = json.loads(line)
                status = IndexStatus(**fields)
            except (ValueError, TypeError):
                continue  # A site hook may print, and a kill may cut a line short.
            if status.finished:
                return UpdateResult(status, folders)
            self._report(status)
        return None


def main() -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # sqlite-utils imports these if it can, which would take longer than most updates do.
    sys.modules.update(dict.fromkeys(("numpy", "pandas")))  # type: ignore[arg-type]
    request = sys.stdin.buffer.readline()
    if not request.endswith(b"\n"):
        return
    root, state_dir, scopes, job = json.loads(request)
    module, _, function = job.partition(":")
    update = getattr(importlib.import_module(module), function)
    # On Windows, loading a library can hang while a thread waits on standard input itself.
    pipe = os.dup(sys.stdin.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    threading.Thread(target=_leave_with_parent, args=(pipe,), daemon=True).start()
    files = IndexFiles(Path(root), Path(state_dir))
    _send(*update(files, scopes, lambda status: _send(status, []), lambda: False))
    os._exit(0)


def _leave_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)


def _send(status: IndexStatus, folders: list[str]) -> None:
    with contextlib.suppress(OSError):
        print(json.dumps([asdict(status), folders]), flush=True)
