"""The records by which commands and editors find the running servers.

A server takes the first free name of `server`, `server-2` and so on. `NAME.json` says where it
listens, and counts only while it holds `NAME.lock`. Editors use the first.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from completion import __version__
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home, read_record, shared_lock, write_whole

if TYPE_CHECKING:
    from psutil import Process

_FIRST_NAME = "server"
_FORMAT = 1
_STARTING = "starting.json"
_ENDING_SECONDS = 5
_POLL_SECONDS = 0.02


class DamagedRecord(MidlineError):
    pass


@dataclass(frozen=True, slots=True)
class RunningServer:
    host: str
    port: int
    tls: bool
    pid: int
    # Midline's.
    version: str
    # Of its files in the home folder.
    name: str = _FIRST_NAME

    @property
    def url(self) -> str:
        return url_of(self.host, self.port, self.tls)

    def owner_key(self) -> str:
        """It lets the server's own user in without a token. Empty for anyone else."""
        try:
            return (home() / f"{self.name}.key").read_text("ascii")
        except (OSError, ValueError):
            return ""


def url_of(host: str, port: int, tls: bool) -> str:
    scheme = "https" if tls else "http"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


@contextmanager
def registered(host: str, port: int, tls: bool, owner_key: str = "") -> Iterator[bool]:
    """Records this process as a server. Yields whether it is the one that editors use."""
    with explaining_disk_errors("record the server's port"), _turn():
        name, number = _FIRST_NAME, 1
        while _is_held(name):
            number += 1
            name = f"{_FIRST_NAME}-{number}"
        lock = shared_lock(name)
        lock.acquire()
        record = {"host": host, "port": port, "tls": tls, "pid": os.getpid()}
        record |= {"format": _FORMAT, "version": __version__}
        write_whole(home() / f"{name}.key", owner_key, is_private=True)
        write_whole(home() / f"{name}.json", json.dumps(record))
        (home() / _STARTING).unlink(missing_ok=True)
    try:
        yield name == _FIRST_NAME
    finally:
        # Windows cannot delete a file that is being read. The next reader will.
        with suppress(OSError):
            (home() / f"{name}.json").unlink()
        lock.release()


def running_names() -> list[str]:
    """The name of each running server, in the order in which editors prefer them."""
    with explaining_disk_errors("look for a running server"), _turn():
        others = [lock.stem for lock in home().glob(f"{_FIRST_NAME}-[0-9]*.lock")]
        return [name for name in [_FIRST_NAME, *sorted(others)] if _is_held(name)]


def running_server() -> RunningServer | None:
    """The one that editors and commands use."""
    return next(filter(None, map(server_named, running_names())), None)


def server_named(name: str) -> RunningServer | None:
    with explaining_disk_errors("look for a running server"), _turn():
        record = _read(name)
        if not _is_held(name):
            return None
    host, port, pid, version = map(record.get, ("host", "port", "pid", "version"))
    if not (isinstance(host, str) and isinstance(port, int) and isinstance(pid, int) and version):
        raise DamagedRecord(
            f"A Midline server is running, but {home() / name}.json, which says where, is damaged "
            "or gone. Run `midline restart`."
        )
    return RunningServer(host, port, bool(record.get("tls")), pid, str(version), name)


def note_starting(pid: int) -> None:
    """Covers the seconds before a new server records itself, in case its starter is killed."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        record = {"version": _FORMAT, "pid": pid, "created": psutil.Process(pid).create_time()}
        write_whole(home() / _STARTING, json.dumps(record))


def starting_process() -> "Process | None":
    """A server that was started in the background, and has no record yet."""
    if record := read_record(home() / _STARTING, _FORMAT):
        import psutil

        with suppress(psutil.Error, KeyError, TypeError, ValueError):
            process = psutil.Process(record["pid"])
            is_same = process.create_time() == record["created"]
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


def process_of(name: str) -> "Process | None":
    """The holder of a server's lock. A recorded id from a container may mean another process."""
    import psutil

    try:
        if (server := server_named(name)) is None:
            return None
        candidates = [server.pid]
    except DamagedRecord:
        candidates = psutil.pids()
    lock = home() / f"{name}.lock"
    for pid in candidates:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            files = process.open_files() if "serve" in process.cmdline() else []
            if any(each.path.endswith(lock.name) and lock.samefile(each.path) for each in files):
                return process
    raise not_ours(candidates[0] if len(candidates) == 1 else None)


def end_process(process: "Process") -> None:
    """Asks it to stop, then kills it, and returns when it is gone."""
    import psutil

    try:
        for end in (process.terminate, process.kill):
            end()
            deadline = time.monotonic() + _ENDING_SECONDS
            while time.monotonic() < deadline:
                if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                    return
                time.sleep(_POLL_SECONDS)
    except psutil.NoSuchProcess:
        return
    except psutil.AccessDenied as error:
        raise not_ours(process.pid) from error
    raise MidlineError(f"Process {process.pid} does not end, even when killed. A driver may hang.")


def not_ours(pid: int | None) -> MidlineError:
    which = f"The server (process {pid})" if pid else "The server"
    return MidlineError(f"{which} is another user's, or in a container. Stop it there.")


def _turn() -> FileLock:
    """Held while trying a server's lock, or a slow reader would be taken for a server."""
    return shared_lock("record")


def _is_held(name: str) -> bool:
    """Removes the record that a killed server left, unless it is of a newer format."""
    try:
        with shared_lock(name).acquire(blocking=False):
            _read(name)
            (home() / f"{name}.json").unlink(missing_ok=True)
    except Timeout:
        return True
    return False


def _read(name: str) -> dict[str, Any]:
    return read_record(home() / f"{name}.json", _FORMAT, version_key="format")
