"""Where Midline keeps its state, and how files there are written and read."""

import errno
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from platformdirs import user_data_path

from completion import __version__
from completion.base import system
from completion.base.errors import MidlineError


def home() -> Path:
    moved = os.environ.get("MIDLINE_HOME")
    return Path(moved).expanduser().absolute() if moved else user_data_path("midline", False)


def make_private(path: Path) -> None:
    """Takes every other account's access to a file or folder away, if it is there."""
    with suppress(OSError):  # Some file systems have no modes.
        path.chmod(path.stat().st_mode & 0o700)


def shared_lock(name: str, nests: bool = False) -> FileLock:
    """A lock between processes. Its mode lets the home's owner in after a command under sudo."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / f"{name}.lock", mode=0o666, is_singleton=nests)


def write_whole(path: Path, text: str, is_private: bool = False, keep_access: bool = False) -> None:
    """Readers see the old text or the new, never a part.

    With `keep_access` a file keeps its owner, group and mode, unless it is to be private and
    everybody could read it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        old = path.stat() if keep_access and path.exists() else None
        draft.touch(0o600 if is_private or old else 0o666)
        draft.write_text(text, encoding="utf-8")
        if old:
            system.copy_owner(old, draft)
            draft.chmod(0o600 if is_private and old.st_mode & 0o007 else old.st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def explaining_disk_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise MidlineError(
                f"The disk is full: cannot {action} in {home()}. "
                "Free some space, or point MIDLINE_HOME at a larger disk."
            ) from error
        raise MidlineError(
            f"Cannot {action}: {error}. Check the permissions of {home()}, "
            "or point MIDLINE_HOME at a folder you can write to."
        ) from error


class NewerData(MidlineError):
    def __init__(self, path: Path, found: int, known: int) -> None:
        super().__init__(
            f"{path} was written by a newer Midline: it has format {found}, and Midline "
            f"{__version__} reads up to {known}. It was left as it is. Upgrade Midline, or point "
            "MIDLINE_HOME at another folder."
        )


def read_record(path: Path, known_version: int, version_key: str = "version") -> dict[str, Any]:
    """Reads a JSON record that states its version. Empty if the file is absent or damaged."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    if not isinstance(record, dict) or not isinstance(record.get(version_key), int):
        return {}
    if record[version_key] > known_version:
        raise NewerData(path, record[version_key], known_version)
    return record
