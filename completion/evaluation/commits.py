"""A repository's commits, checked out in turn in a copy of their own."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from completion.base.errors import MidlineError
from indexers.files.text import decode
from indexers.languages import is_source_file


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    # The source files that it modifies.
    paths: list[str]


class Clone:
    def __init__(self, root: Path) -> None:
        self.root = root

    def commits(self, head: str = "HEAD") -> Iterator[Commit]:
        """The latest first, without merges."""
        log = _git(
            self.root,
            "log",
            "--no-merges",
            "--no-renames",
            "--diff-filter=M",
            "--name-only",
            "-z",
            "--format=%x01%H",
            head,
        )
        for entry in log.decode(errors="replace").split("\x01")[1:]:
            name, *paths = [each.strip("\n") for each in entry.split("\0")]
            if sources := [
                path for path in paths if is_source_file(path) and path[-6:] != ".ipynb"
            ]:
                yield Commit(name, sources)

    def text(self, revision: str, path: str) -> str:
        return decode(_git(self.root, "cat-file", "blob", f"{revision}:{path}")) or ""

    def check_out(self, revision: str) -> None:
        _git(self.root, "checkout", "--quiet", "--force", "--detach", revision)


@contextmanager
def cloned(repository: Path) -> Iterator[Clone]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root = Path(folder, "clone").resolve()
        source = repository.resolve()
        _git(Path(folder), "clone", "--quiet", "--shared", "--no-checkout", str(source), str(root))
        yield Clone(root)


def _git(folder: Path, *arguments: str) -> bytes:
    # No hook of the user's is to run in a copy.
    command = ["git", "-c", f"core.hooksPath={folder / 'no hooks'}", *arguments]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    except FileNotFoundError as error:
        raise MidlineError("--edits needs git. Install it, and put it on the path.") from error
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip()
        raise MidlineError(
            f"--edits needs a git repository's top folder. git says: {said}"
        ) from error
