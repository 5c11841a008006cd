"""What each running Midline needs of its home, so that pruning leaves it alone."""

import os
from contextlib import suppress
from pathlib import Path

from completion.base.home import home, make_private

_marked: set[tuple[Path, Path]] = set()


def mark_in_use(path: Path) -> None:
    """Until this process ends. The path's own time then says when it was last used."""
    if (home(), path) in _marked:
        return
    _marked.add((home(), path))
    # A home that cannot be written cannot be pruned either.
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        make_private(_folder())
        with (_folder() / str(os.getpid())).open("ab") as marks:
            marks.write(os.fsencode(path.resolve()) + b"\0")
        if path.is_relative_to(home()):
            os.utime(path)


def paths_in_use() -> dict[int, set[Path]]:
    """By process. The marks of one that has ended are removed."""
    import psutil

    found = {}
    for marks in _folder().glob("[0-9]*"):
        with suppress(OSError, ValueError):
            if psutil.pid_exists(int(marks.name)):
                names = filter(None, marks.read_bytes().split(b"\0"))
                found[int(marks.name)] = {Path(os.fsdecode(name)) for name in names}
            else:
                marks.unlink()
    return found


def _folder() -> Path:
    return home() / "in-use"
