"""The format of the stored index. It is a cache: a mismatch or damage means a rebuild."""

from __future__ import annotations

import hashlib
import json
import os
import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexers.files.git import git_folder
from indexers.languages.language import Import
from indexers.outline import Definition

if TYPE_CHECKING:
    from sqlite_utils import Database

# Raise this whenever the tables, the terms, the queries or the skip rules change.
FORMAT_VERSION = 6

_SCHEMA = f"""
BEGIN;
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, size INTEGER, modified_ns INTEGER,
    digest BLOB, skipped TEXT, n_definitions INTEGER, is_wanted INTEGER
);
CREATE TABLE modules (file_id INTEGER PRIMARY KEY, family TEXT, backwards TEXT, imports TEXT);
CREATE INDEX modules_by_name ON modules (family, backwards);
CREATE TABLE definitions (
    file_id INTEGER, line INTEGER, name TEXT, kind TEXT, owner TEXT, container TEXT,
    header TEXT, doc TEXT, types TEXT, value TEXT, decorators TEXT, returns TEXT
);
CREATE INDEX definitions_by_file ON definitions (file_id);
CREATE INDEX definitions_by_name ON definitions (name);
CREATE INDEX definitions_by_owner ON definitions (owner, file_id) WHERE owner != '';
CREATE TABLE key_files (
    file_id INTEGER, kind TEXT, is_preferred INTEGER, PRIMARY KEY (file_id, kind)
);
CREATE INDEX key_files_by_kind ON key_files (kind, is_preferred);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, text TEXT);
CREATE VIRTUAL TABLE chunk_terms USING fts5 (
    terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_'"
);
CREATE TABLE usage (term TEXT PRIMARY KEY, n_files INTEGER) WITHOUT ROWID;
CREATE TABLE totals (n_files INTEGER);
INSERT INTO totals VALUES (0);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True, slots=True)
class IndexFiles:
    """Where the index of one root is kept."""

    root: Path
    state_dir: Path

    @property
    def database(self) -> Path:
        # Worktrees of one repository share the first part, by which they find each other.
        family = _short_hash(git_folder(self.root) or self.root)
        name = re.sub(r"[^\w-]", "_", self.root.name, flags=re.ASCII)[:30]
        return self.state_dir / f"{family}-{name}-{_short_hash(self.root)}.db"

    @property
    def lock(self) -> Path:
        return self.database.with_suffix(".lock")

    @property
    def damage_mark(self) -> Path:
        """Left by a reader that met damage, which an update of unchanged files would not see."""
        return self.database.with_suffix(".damaged")

    @property
    def origin(self) -> Path:
        """Holds the root's path, by which an index is known to be of a folder that is gone."""
        return self.database.with_suffix(".origin")

    @property
    def passages(self) -> Path:
        """What a search for a question reads. It is made at the first one."""
        return self.database.with_suffix(".passages")

    def siblings(self) -> list[Path]:
        """The indexes of the repository's other worktrees."""
        own = self.database
        return sorted(set(self.state_dir.glob(f"{own.name.partition('-')[0]}-*.db")) - {own})

    def discard(self) -> None:
        for ending in ("-wal", "-shm", ""):
            Path(f"{self.database}{ending}").unlink(missing_ok=True)
        self.damage_mark.unlink(missing_ok=True)


def open_for_writing(files: IndexFiles) -> Database:
    """A database in the current format. The caller holds the lock."""
    from sqlite_utils import Database

    if files.damage_mark.exists() or not _is_current(files.database):
        files.discard()
    files.origin.write_bytes(os.fsencode(files.root))
    connection = sqlite3.connect(files.database, timeout=30)
    try:
        if not _version(connection):
            _copy_a_sibling(files, connection)
        database = Database(connection, execute_plugins=False)
        database.enable_wal()
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA cache_size = -65536")
        database.execute("PRAGMA journal_size_limit = 16777216")
        if not _version(connection):
            connection.executescript(_SCHEMA)
    except BaseException:
        connection.close()
        raise
    return database


def open_for_reading(path: Path) -> sqlite3.Connection | None:
    """One unchanging view of the index, or None while there is none in the current format."""
    if not os.path.lexists(path):
        return None
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.05)
    try:
        connection.execute("BEGIN")
        if _version(connection) == FORMAT_VERSION:
            return connection
    except sqlite3.Error:
        connection.close()
        raise
    connection.close()
    return None


def is_damage(error: sqlite3.Error) -> bool:
    """Whether rebuilding would help, as it would not with a full disk or a busy database."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_ERROR,
        sqlite3.SQLITE_CONSTRAINT,
    )


def backwards(module: str) -> str:
    """`a/b/c` as `c/b/a/`, so that an index finds modules by how they end."""
    return "".join(f"{part}/" for part in reversed(module.split("/")))


def definition_to_row(file_id: int, definition: Definition) -> tuple[Any, ...]:
    types = " ".join(".".join(chain) for chain in definition.types)
    return (file_id, *definition[1:8], types, ".".join(definition.value), *definition[10:])


def definition_from_row(path: str, row: tuple[Any, ...]) -> Definition:
    types = tuple([tuple(chain.split(".")) for chain in row[8].split()]) if row[8] else ()
    value = tuple(row[9].split(".")) if row[9] else ()
    return Definition._make((path, *row[1:8], types, value, *row[10:]))


def imports_from_json(text: str) -> list[Import]:
    try:
        return [Import(*item) for item in json.loads(text)]
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError("a file's imports are malformed") from error


def _is_current(path: Path) -> bool:
    connection = open_for_reading(path)
    if connection is not None:
        connection.close()
    return connection is not None


def _copy_a_sibling(files: IndexFiles, connection: sqlite3.Connection) -> None:
    """A new worktree starts from another's index, and parses only the files that differ."""
    for sibling in files.siblings():
        try:
            source = open_for_reading(sibling)
        except sqlite3.Error:
            continue
        if source is not None:
            try:
                if source.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    continue
                source.backup(connection)
            except sqlite3.Error:
                continue
            finally:
                source.close()
            with connection:
                connection.execute("UPDATE files SET modified_ns = 0")
            return


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _short_hash(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(path))).hexdigest()[:10]
