"""What each running Midline needs of its home, so that pruning leaves it alone."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from completion.base.home import home, make_private

_marked: set[tuple[Path, Path]] = set()
# This process's marks count for as long as it holds their lock. Process ids are reused.
_NAME = uuid.uuid4().hex
_held: dict[Path, FileLock] = {}


def mark_in_use(path: Path) -> None:
    """Until this process ends. The path's own time then says when it was last used."""
    if (home(), path) in _marked:
        return
    _marked.add((home(), path))
    # A home that cannot be written cannot be pruned either.
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        make_private(_folder())
        if home() not in _held:
            _held[home()] = FileLock(_folder() / f"{_NAME}.lock", thread_local=False)
        _held[home()].acquire()
        with (_folder() / _NAME).open("ab") as marks:
            marks.write(os.fsencode(path.resolve()) + b"\0")
        if path.is_relative_to(home()):
            os.utime(path)


def paths_in_use() -> set[Path]:
    """Removes the marks of processes that have ended."""
    found: set[Path] = set()
    for marks in _folder().glob("*"):
        if marks.suffix == ".lock":
            continue
        lock = marks.with_suffix(".lock")
        with suppress(FileNotFoundError):
            try:
                with FileLock(lock, blocking=False):
                    marks.unlink()
                lock.unlink()
            except (Timeout, PermissionError):
                names = filter(None, marks.read_bytes().split(b"\0"))
                found.update(Path(os.fsdecode(name)) for name in names)
    return found


def _folder() -> Path:
    return home() / "in-use"
