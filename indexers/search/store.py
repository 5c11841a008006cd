"""The stored passages of a repository: a cache that is made from its index, beside that index.

It holds no text. That stays in the index, which has applied the rules for what may be read.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from indexers.context import IndexStatus
from indexers.files.notebooks import is_notebook
from indexers.index.database import FORMAT_VERSION, IndexFiles, is_damage, open_for_reading
from indexers.index.reader import Reader
from indexers.index.update import UpdateResult, failed, not_started
from indexers.search.kinds import Kind, inline_test_lines, kind_of
from indexers.search.passages import passages_of
from indexers.search.words import compounds_in, summary_of, words_in

# Raise the first number whenever the tables, the passages, their kinds or their words change.
_VERSION = 2 * 1000 + FORMAT_VERSION
# A passage's id is its file's id followed by this many bits for its place in the file.
PASSAGE_BITS = 16
# The highest of those is set for a test inside a source file.
INLINE_TEST_BIT = 1 << (PASSAGE_BITS - 1)
_FILES_PER_COMMIT = 50
_TABLES = {
    "files": "TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, digest BLOB, kind INTEGER)",
    "passages": """TABLE passages (
        id INTEGER PRIMARY KEY, kind INTEGER, start INTEGER, end INTEGER, name TEXT,
        whole_start INTEGER, whole_end INTEGER, vector BLOB, summary TEXT)""",
    "terms": """VIRTUAL TABLE terms USING fts5 (
        name, path, body, compounds, tokenize='porter unicode61')""",
    "words": "TABLE words (word TEXT PRIMARY KEY, n_uses INTEGER, vector BLOB)",
    # The name of the model that made the vectors.
    "model": "TABLE model (name TEXT)",
}
_INDEXES = (
    "INDEX passages_without_vector ON passages (kind) WHERE vector IS NULL",
    "INDEX words_by_use ON words (n_uses)",
)


@contextmanager
def opened(files: IndexFiles) -> Iterator[sqlite3.Connection]:
    """The store in the current format. A damaged one raises, and is new the next time."""
    try:
        with closing(sqlite3.connect(files.passages, timeout=30)) as store:
            store.execute("PRAGMA synchronous = NORMAL")
            if not _is_current(store):
                _create(store)
            yield store
    except sqlite3.Error as error:
        if is_damage(error):
            for ending in ("-wal", "-shm", ""):
                with suppress(OSError):  # Windows refuses while another question has it open.
                    Path(f"{files.passages}{ending}").unlink()
        raise


@contextmanager
def index_of(files: IndexFiles) -> Iterator[Reader]:
    connection = open_for_reading(files.database)
    try:
        yield Reader(connection, None)
    finally:
        if connection is not None:
            connection.close()


def outdated_paths(store: sqlite3.Connection, index: Reader) -> list[str]:
    """The files that are new, changed or gone, those likeliest to hold an answer first."""
    # The lines of a notebook's code are not those of its file.
    indexed = {each for each in index.digests() if not is_notebook(each[0])}
    stored = set(store.execute("SELECT path, digest FROM files"))
    return sorted({path for path, _ in indexed ^ stored}, key=lambda path: (kind_of(path), path))


def update_files(store: sqlite3.Connection, index: Reader, paths: Iterable[str]) -> None:
    """In one transaction."""
    with store:
        store.execute("BEGIN IMMEDIATE")
        for path in paths:
            vectors = _remove(store, path)
            if (file := index.file(path)) and (chunks := index.chunks(file.id)):
                _add(store, path, file.digest, "\n".join(chunks), vectors)


def update_passages(
    files: IndexFiles,
    scopes: Iterable[str],
    report: Callable[[IndexStatus], None],
    should_stop: Callable[[], bool],
) -> UpdateResult:
    """The job of a child process, which updates every file whatever the scopes."""
    try:
        with opened(files) as store:
            with index_of(files) as index:
                paths = outdated_paths(store, index)
            for first in range(0, len(paths), _FILES_PER_COMMIT):
                # One snapshot for all would keep the index from emptying its journal.
                with index_of(files) as index:
                    update_files(store, index, paths[first : first + _FILES_PER_COMMIT])
    except (OSError, sqlite3.Error) as error:
        return failed(files.root, str(error))
    return UpdateResult(replace(not_started(files.root), finished=True), [])


def _is_current(store: sqlite3.Connection) -> bool:
    return bool(store.execute("PRAGMA user_version").fetchone() == (_VERSION,))


def _create(store: sqlite3.Connection) -> None:
    with suppress(sqlite3.OperationalError):  # Whoever else is creating it does this.
        store.execute("PRAGMA journal_mode = WAL")
    with store:
        store.execute("BEGIN IMMEDIATE")
        if not _is_current(store):
            for name in _TABLES:
                store.execute(f"DROP TABLE IF EXISTS {name}")
            for definition in (*_TABLES.values(), *_INDEXES):
                store.execute(f"CREATE {definition}")
            store.execute(f"PRAGMA user_version = {_VERSION}")


def _remove(store: sqlite3.Connection, path: str) -> dict[str, bytes | None]:
    """Returns the file's vectors by summary, as an edit leaves most of them right."""
    vectors = {}
    removed = store.execute("DELETE FROM files WHERE path = ? RETURNING id", (path,)).fetchall()
    for (file_id,) in removed:
        span = file_id << PASSAGE_BITS, (file_id + 1) << PASSAGE_BITS
        store.execute("DELETE FROM terms WHERE rowid >= ? AND rowid < ?", span)
        delete = "DELETE FROM passages WHERE id >= ? AND id < ? RETURNING summary, vector"
        vectors = dict(store.execute(delete, span))
    return vectors


def _add(
    store: sqlite3.Connection, path: str, digest: bytes, text: str, vectors: dict[str, bytes | None]
) -> None:
    kind = kind_of(path)
    insert = "INSERT INTO files VALUES (NULL, ?, ?, ?) RETURNING id"
    (file_id,) = store.execute(insert, (path, digest, kind)).fetchone()
    lines = text.split("\n")
    place = " ".join(words_in(path))
    vocabulary = set()
    test_lines = inline_test_lines(path, text) if kind == Kind.SOURCE else set()
    for number, passage in enumerate(passages_of(path, text)[: INLINE_TEST_BIT - 1]):
        is_test = passage.end - 1 in test_lines
        passage_id = file_id << PASSAGE_BITS | INLINE_TEST_BIT * is_test | number
        body = "\n".join(lines[passage.start : passage.end])
        name, words = words_in(passage.name), words_in(body)
        summary = summary_of(path, name + words)
        store.execute(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (passage_id, Kind.TEST if is_test else kind, *passage, vectors.get(summary), summary),
        )
        store.execute(
            "INSERT INTO terms (rowid, name, path, body, compounds) VALUES (?, ?, ?, ?, ?)",
            (passage_id, " ".join(name), place, " ".join(words), " ".join(compounds_in(body))),
        )
        vocabulary.update(words)
    if kind <= Kind.DOCUMENTATION:
        store.executemany(
            "INSERT INTO words VALUES (?, 1, NULL) ON CONFLICT DO UPDATE SET n_uses = n_uses + 1",
            [(word,) for word in vocabulary if len(word) > 2 and word.isascii()],
        )
