"""Finding the one local server, and starting it if there is none."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from completion import __version__
from completion.api import registry
from completion.api.registry import RunningServer, running_server
from completion.base import system
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, shared_lock
from completion.base.log_file import begin_anew, log_path

# Later releases recognise a server that an editor started by these, so they must not change.
_ARGUMENTS = ["-P", "-m", "completion", "serve", "--host", "127.0.0.1", "--port", "0"]
_EXIT_AFTER = "10m"
_ENDING_SECONDS = 10
_POLL_SECONDS = 0.05


class LocalServer:
    # It answers once it has loaded its code, or else ends, which closes the connection.
    answer_seconds: float | None = None

    def __init__(self, has_exit_after: Callable[[], bool]) -> None:
        self._has_exit_after = has_exit_after
        self._found: RunningServer | None = None
        # The version that starting a server gives. It may change on disk under this process.
        self._installed = __version__

    @property
    def why_slow(self) -> str:
        return f"The Midline server is taking long to start. Its log is {log_path()}."

    def would_be_started(self) -> bool:
        """Whether `find` would have to start a server."""
        return not registry.running_names()

    def find(self, warn: Callable[[str], None]) -> str:
        """The server's URL. `warn` hears of a server of another version that has to stay."""
        self._found = None
        has_exit_after = self._has_exit_after()
        server = running_server()
        if server is None or self._is_outdated(server):
            with explaining_disk_errors("start a server"), starting_alone():
                server = running_server()
                if server and self._is_outdated(server) and _end_if_automatic(server):
                    server = None
                server = server or self._start(has_exit_after)
        if self._is_outdated(server):
            warn(
                f"Midline {__version__} is installed, but the server at {server.url} (process "
                f"{server.pid}) is still {server.version}. Midline replaces only a server that "
                "an editor started, so restart this one yourself, with `midline restart`."
            )
        elif server.version != __version__:
            warn(
                f"This editor runs Midline {__version__}, but the server is {server.version}. "
                "Restart the editor; if this recurs, upgrade the Midline that it runs."
            )
        self._found = server
        return server.url

    def last_complaint(self) -> str:
        """The error that the server ended on, if it was started automatically."""
        import psutil

        if not self._found or self._found.url not in _log():
            return ""
        # A server closes its sockets first, and says why last.
        deadline = time.monotonic() + _ENDING_SECONDS
        try:
            server = psutil.Process(self._found.pid)
            while server.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        except psutil.Error:
            pass
        return logged_error()

    def _is_outdated(self, server: RunningServer) -> bool:
        """Only an older server is replaced, so that two editors never take turns at it."""
        if server.version == self._installed:
            return False
        from packaging.version import InvalidVersion, Version

        try:
            return Version(server.version) < Version(self._installed)
        except InvalidVersion:
            return False

    def _start(self, has_exit_after: bool) -> RunningServer:
        lifetime = [] if has_exit_after else ["--exit-after", _EXIT_AFTER]
        server = start_in_background([sys.executable, *_ARGUMENTS, *lifetime])
        self._installed = server.version
        return server


@contextmanager
def starting_alone() -> Iterator[None]:
    """Two editors that open together must not start a server each."""
    with shared_lock("start"):
        # Whoever held the lock may have been killed while its server was starting.
        while registry.starting_process() and not registry.running_names():
            time.sleep(_POLL_SECONDS)
        yield


def is_automatic(command: list[str]) -> bool:
    return command[1 : 1 + len(_ARGUMENTS)] == _ARGUMENTS


def start_in_background(
    command: list[str], folder: str | None = None, variables: dict[str, str] | None = None
) -> RunningServer:
    others = registry.running_names()
    begin_anew()
    with log_path().open("ab") as log:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder,
            env=variables,
            **system.own_session(),
        )
    registry.note_starting(child.pid)
    # No deadline: on a busy machine, or under a virus scanner, a start can take minutes.
    while (status := child.poll()) is None:
        for name in registry.running_names():
            if name not in others and (server := registry.server_named(name)):
                return server
        time.sleep(_POLL_SECONDS)
    cause = logged_error() or f"It {system.how_it_ended(status)}. {_last_line()}".strip()
    raise MidlineError(f"The server did not start. {cause} Its log is {log_path()}.")


def _end_if_automatic(server: RunningServer) -> bool:
    """Whether it was started by an editor, and is now gone."""
    import psutil

    with suppress(MidlineError, psutil.Error):
        process = registry.process_of(server.name)
        if process and is_automatic(process.cmdline()):
            registry.end_process(process)
    return running_server() != server


def _log() -> str:
    try:
        return log_path().read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def logged_error() -> str:
    _, marker, error = _log().rpartition("Error: ")
    return " ".join(error.split()) if marker else ""


def _last_line() -> str:
    return _log().strip().rpartition("\n")[2]
