"""Brings a stored index up to date with the disk."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, cached

from indexers.context import IndexStatus
from indexers.files.notebooks import MAX_NOTEBOOK_BYTES, code_of, is_notebook
from indexers.files.secrets import redact
from indexers.files.skips import MAX_FILE_BYTES, reason_by_content, reason_by_name
from indexers.files.text import decode, normalise
from indexers.files.walk import WHOLE_ROOT, Walk, WalkEntry
from indexers.index.database import IndexFiles, is_damage, open_for_writing
from indexers.index.writer import IndexWriter, Known
from indexers.languages import is_source_file

_REMEMBERED_CHARS = 2_000_000
# What a remembered file costs besides its text.
_ENTRY_CHARS = 500
_REPORT_SECONDS = 0.5
_COMMIT_SECONDS = 3.0
# Some file systems keep times this coarsely, so a newer file may change again unnoticed.
_CLOCK_GRAIN_NS = 2_000_000_000


class UpdateResult(NamedTuple):
    status: IndexStatus
    # The folders that were entered, relative to the root.
    folders: list[str]


class _Stopped(Exception):
    pass


def not_started(root: Path) -> IndexStatus:
    return IndexStatus(str(root), False, 0, 0, 0, 0, 0, {})


def failed(root: Path, cause: str) -> UpdateResult:
    problem = f"Cannot index {root}: {cause}."
    return UpdateResult(replace(not_started(root), finished=True, problem=problem), [])


def update_index(
    files: IndexFiles,
    scopes: Iterable[str],
    report: Callable[[IndexStatus], None],
    should_stop: Callable[[], bool],
) -> UpdateResult:
    """Re-reads what changed at or under the scopes. A failure comes back as a problem."""
    from filelock import FileLock, Timeout

    try:
        if not files.root.is_dir():
            return failed(files.root, "it is not a folder")
        # The index holds source code, so it is for its owner's eyes only.
        files.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # It may have been there already, or have no modes.
            files.state_dir.chmod(0o700)
        with FileLock(files.lock).acquire(cancel_check=should_stop):
            try:
                return _IndexUpdate(files, report, should_stop).run(scopes)
            except sqlite3.Error as error:
                if not is_damage(error):
                    raise
            except (TypeError, ValueError, OverflowError):
                pass  # A damaged row. Were it anything else, the second attempt would raise too.
            files.discard()
            return _IndexUpdate(files, report, should_stop).run([WHOLE_ROOT])
    except (_Stopped, Timeout):
        return failed(files.root, "it was stopped before the end")
    except (OSError, sqlite3.Error) as error:
        fix = f"Check the free space and the permissions of {files.state_dir}"
        return failed(files.root, f"{error}. {fix}")


def read_for_index(root: Path, entry: WalkEntry) -> tuple[bytes, str, str | None]:
    """A file's digest, its text with no credentials, and the reason to skip it if it has one."""
    data, reason = _read_bytes(root, entry)
    if reason:
        return b"", "", reason
    digest = _digest(data)
    text, reason = _remembered_text_of(entry, data, digest)
    return digest, "" if reason else text, reason


class _IndexUpdate:
    def __init__(
        self,
        files: IndexFiles,
        report: Callable[[IndexStatus], None],
        should_stop: Callable[[], bool],
    ) -> None:
        self._files = files
        self._report = report
        self._should_stop = should_stop
        self._status = not_started(files.root)
        self._reported_at = self._committed_at = time.monotonic()

    def run(self, scopes: Iterable[str]) -> UpdateResult:
        database = open_for_writing(self._files)
        try:
            # An index that is new, or was rebuilt just now, needs more than the latest changes.
            is_empty = database.execute("SELECT 1 FROM files LIMIT 1").fetchone() is None
            return self._update(
                IndexWriter(database), [WHOLE_ROOT] if is_empty else _outermost(scopes)
            )
        finally:
            database.close()

    def _update(self, writer: IndexWriter, scopes: list[str]) -> UpdateResult:
        walk = Walk(self._files.root, self._files.state_dir)
        known: dict[str, Known] = {}
        entries: dict[str, WalkEntry] = {}
        for scope in scopes:
            known |= writer.known(scope)
            for entry in walk.entries(scope):
                entries[entry.path] = entry
                self._pause(writer, 0, len(entries))
        gone = [known[path] for path in known.keys() - entries.keys()]
        for file in gone:
            writer.remove(file)
            self._pause(writer, 0, len(entries))
        n_changed = sum(not file.skipped for file in gone)
        for n_done, entry in enumerate(entries.values()):
            before = known.get(entry.path)
            if before is None or not _looks_unchanged(entry, before):
                n_changed += self._refresh(writer, entry, before)
                self._pause(writer, n_done, len(entries))
        writer.commit()
        n_indexed, n_definitions, skipped = writer.totals()
        n_total = n_indexed + sum(skipped.values())
        root = str(self._files.root)
        status = IndexStatus(
            root, True, n_total, n_total, n_indexed, n_changed, n_definitions, skipped
        )
        return UpdateResult(status, walk.folders)

    def _refresh(self, writer: IndexWriter, entry: WalkEntry, before: Known | None) -> bool:
        """Stores a file, and says whether the indexed content changed."""
        if abs(time.time_ns() - entry.modified_ns) < _CLOCK_GRAIN_NS:
            entry = entry._replace(modified_ns=0)
        data, reason = _read_bytes(self._files.root, entry)
        digest = b"" if reason else _digest(data)
        if (
            before is not None
            and digest
            and (digest, entry.is_wanted) == (before.digest, before.is_wanted)
        ):
            writer.touch(before.id, entry.modified_ns)
            return False
        text, reason = ("", reason) if reason else _text_of(entry, data)
        writer.put(entry._replace(skipped=reason), digest, text, before)
        return not reason or (before is not None and not before.skipped)

    def _pause(self, writer: IndexWriter, n_done: int, n_total: int) -> None:
        """Between two files: stop, commit or report if it is time to."""
        if self._should_stop():
            raise _Stopped
        now = time.monotonic()
        if now - self._committed_at > _COMMIT_SECONDS:
            writer.commit()
            self._committed_at = time.monotonic()
        if now - self._reported_at > _REPORT_SECONDS:
            self._reported_at = now
            self._report(replace(self._status, n_done=n_done, n_total=n_total))


def _looks_unchanged(entry: WalkEntry, before: Known) -> bool:
    if entry.skipped:
        return entry.skipped == before.skipped
    # A file can become readable with no change to its time, and zero marks a doubtful time.
    if entry.is_wanted != before.is_wanted:
        return False
    trusted = before.skipped != "unreadable" and before.modified_ns != 0
    return trusted and (entry.size, entry.modified_ns) == (before.size, before.modified_ns)


def _read_bytes(root: Path, entry: WalkEntry) -> tuple[bytes, str | None]:
    reason = entry.skipped or reason_by_name(entry.path, entry.is_wanted)
    if reason and not (reason == "generated" and is_source_file(entry.path)):
        return b"", reason
    limit = MAX_NOTEBOOK_BYTES if is_notebook(entry.path) else MAX_FILE_BYTES
    if entry.size > limit:
        return b"", reason or "oversized"
    try:
        with (root / entry.path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError:
        return b"", "unreadable"
    return (b"", "oversized") if len(data) > limit else (data, None)


def _text_of(entry: WalkEntry, data: bytes) -> tuple[str, str | None]:
    """A skipped file has no text, unless it is generated and so may be imported."""
    text = decode(data)
    if text is None:
        return "", "binary"
    if is_notebook(entry.path):
        text = normalise(code_of(text))
    reason = reason_by_content(text, entry.is_wanted) or reason_by_name(entry.path, entry.is_wanted)
    return ("", reason) if reason not in (None, "generated") else (redact(text), reason)


# The files that a prompt quotes are read again whenever anything changes, while a key waits.
@cached(
    LRUCache(_REMEMBERED_CHARS, getsizeof=lambda found: len(found[0]) + _ENTRY_CHARS),
    key=lambda entry, data, digest: (entry, digest),
    lock=threading.Lock(),
)
def _remembered_text_of(entry: WalkEntry, data: bytes, digest: bytes) -> tuple[str, str | None]:
    return _text_of(entry, data)


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()


def _outermost(scopes: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for scope in sorted(set(scopes), key=lambda path: path.split("/")):
        if not kept or (kept[-1] and not scope.startswith(f"{kept[-1]}/")):
            kept.append(scope)
    return kept
