import json
import os
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from tests.editors.tools import SOURCE
from tests.support.running import is_gone, share_graphs, wait_for


class LocalServer:
    """The real server with the real models, as `midline lsp` starts it for an editor."""

    def __init__(self, home, model, chat_model):
        self._record = home / "server.json"
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MIDLINE_HOME": str(home),
            "MIDLINE_MODEL": str(model),
            "MIDLINE_CHAT_MODEL": str(chat_model),
            "MIDLINE_DEVICE": "cpu",
            "MIDLINE_CONTEXT_SIZE": "1024",
            "MIDLINE_CONFIDENCE": "0",
            "MIDLINE_EXIT_AFTER": "60",
        }

    @property
    def pid(self):
        return json.loads(self._record.read_text())["pid"]

    def n_accepted(self):
        if not (path := self._record.with_name("usage.db")).exists():
            return 0
        with closing(sqlite3.connect(path)) as store, suppress(sqlite3.OperationalError):
            return store.execute("SELECT count(*) FROM events WHERE kind='accepted'").fetchone()[0]
        return 0

    def kill(self):
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            psutil.Process(pid := self.pid).kill()
            wait_for(lambda: is_gone(pid))
        self._record.unlink(missing_ok=True)


@pytest.fixture(scope="package")
def local_server(tmp_path_factory, smol, smol_chat, converted_models):
    home = tmp_path_factory.mktemp("editors home")
    share_graphs(home, converted_models)
    server = LocalServer(home, smol, smol_chat)
    yield server
    server.kill()


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    from tests.editors import vscode  # It loads Playwright, which only these tests need.

    return vscode.install_extension(tmp_path_factory.mktemp("vsix"))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "project" / ".git").mkdir(parents=True)
    path = tmp_path / "project" / "fibonacci.py"
    path.write_bytes(SOURCE.encode())
    return path
