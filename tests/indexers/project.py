"""One string describes a project: `//- path` starts a file, and `$0` is the cursor."""

import re
import subprocess
import textwrap
import threading
from dataclasses import replace

from indexers import Buffer, Query, Repositories


def count_tokens(text):
    return len(re.findall(r"\w{1,5}|\n\s*|\S", text))


def parse(fixture):
    parts = re.split(r"^//- (.+)\n", textwrap.dedent(fixture), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def write(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    settings += ["commit.gpgsign=false", "core.excludesFile=", "core.ignoreCase=false"]
    command = ["git", *(part for each in settings for part in ("-c", each)), *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.decode()


def commit_all(folder):
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "work")


def text_of(context):
    return "\n".join(f"## {snippet.path}\n{snippet.text}" for snippet in context.snippets)


def definitions_of(context):
    """The text of the snippets that hold headers, by path."""
    return {
        each.path: each.text for each in context.snippets if "similar code at" not in each.reason
    }


class Project:
    """A folder on disk with its own `Repositories`."""

    def __init__(self, folder):
        self.root = folder / "shop"
        self.state = folder / "state"
        self.root.mkdir()
        self.reports = []
        self._changed = threading.Condition()
        self.repositories = Repositories(self.state, self._on_progress)

    def index(self, files=()):
        write(self.root, parse(files) if isinstance(files, str) else dict(files))
        return self.repositories.index(self.root)

    def check(self, fixture, budget=1024, **fields):
        """Indexes the fixture, and retrieves at its cursor. `//- open path` is a buffer."""
        files = parse(fixture)
        buffers = [
            Buffer((self.root / name.removeprefix("open ")).as_uri(), files.pop(name))
            for name in list(files)
            if name.startswith("open ")
        ]
        path = next(path for path, text in files.items() if "$0" in text)
        self.index({name: text.replace("$0", "") for name, text in files.items()})
        return self.ask(path, files[path], budget, buffers=buffers, **fields)

    def ask(self, path, text, budget=1024, **fields):
        query = Query(text.replace("$0", ""), text.index("$0"), (self.root / path).as_uri())
        return self.repositories.retrieve(replace(query, **fields), budget, count_tokens)

    def wait_until(self, condition):
        """Waits for a progress report after which the condition holds."""
        with self._changed:
            assert self._changed.wait_for(condition, timeout=60), self.reports[-3:]

    def watch(self, root=None, *, shared=False):
        self.repositories.add(root or self.root, shared=shared)
        self.wait_until(lambda: all(each.finished for each in self.repositories.status()))

    def _on_progress(self, status):
        with self._changed:
            self.reports.append(status)
            self._changed.notify_all()
