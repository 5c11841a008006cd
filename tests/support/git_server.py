"""A real git repository, served over HTTP by git's own program to those who know its password."""

import os
import subprocess
from base64 import b64encode

from tests.support.running import installed
from tests.support.servers import _Handler, _running

LOGIN = "bot:hush-hush"


def push(repository, files, branch="main"):
    """Commits files, of which those that are None are removed."""

    def git(*words):
        identity = "-c", "user.name=t", "-c", "user.email=t@example.com"
        subprocess.run([installed("git"), *identity, *words], cwd=repository, check=True)

    repository.mkdir(parents=True, exist_ok=True)
    git("init", "-q", "-b", "main")
    git("checkout", "-q", "-B", branch)
    for name, text in files.items():
        if text is None:
            (repository / name).unlink()
        else:
            (repository / name).write_text(text)
    git("add", "-A")
    git("commit", "-q", "--no-verify", "-m", "change")


class _Git(_Handler):
    def do_GET(self):
        if self.server.is_down:
            return self.reply(502)
        if self.headers["Authorization"] != f"Basic {b64encode(LOGIN.encode()).decode()}":
            return self.reply(401, headers={"WWW-Authenticate": "Basic"})
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.check_output(
            ["git", "http-backend"], input=body, env=os.environ | request
        )
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self.reply(int(headers.pop("Status", "200")[:3]), content, headers)

    do_POST = do_GET


def git_server(root):
    return _running(_Git, root=root, is_down=False)
