"""`server.log`: what the running server has said. Each start, and each 2 MiB, begins a new one."""

import logging
import os
import shutil
import sys
from contextlib import closing
from logging.handlers import RotatingFileHandler
from pathlib import Path

from completion.base.home import home, make_private

_MAX_BYTES = 2 << 20
_N_OLDER = 3


def log_path() -> Path:
    return home() / "server.log"


def is_stderr() -> bool:
    """As for a server that was started in the background."""
    try:
        return os.path.samestat(os.fstat(sys.stderr.fileno()), log_path().stat())
    except OSError:
        return False


class LogFile(RotatingFileHandler):
    def __init__(self) -> None:
        # It names the owner's folders.
        home().mkdir(parents=True, exist_ok=True)
        # A folder that MIDLINE_HOME names may have other uses, so there only files are closed.
        if not os.environ.get("MIDLINE_HOME"):
            make_private(home())
        log_path().touch(0o600)
        for path in home().glob(f"{log_path().name}*"):
            make_private(path)
        super().__init__(log_path(), "a", _MAX_BYTES, _N_OLDER, encoding="utf-8", errors="replace")
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))

    def rotate(self, source: str, dest: str) -> None:
        """By copying, since other processes have the file open."""
        Path(dest).touch(0o600)
        shutil.copyfile(source, dest)
        os.truncate(source, 0)

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by whatever else needs it."""


def begin_anew() -> None:
    with closing(LogFile()) as log:
        if log_path().stat().st_size:
            log.doRollover()
