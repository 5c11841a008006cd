"""Changes the stored index, in transactions that each hold whole files."""

from __future__ import annotations

import json
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from indexers.files.walk import WalkEntry
from indexers.index.database import backwards, definition_to_row
from indexers.index.terms import CHUNK_BITS, chunks_of, counted_terms, search_terms
from indexers.keys.reading import kinds_defined_in
from indexers.languages import language_of
from indexers.outline import outline_of

if TYPE_CHECKING:
    from sqlite_utils import Database


class Known(NamedTuple):
    id: int
    size: int
    modified_ns: int
    digest: bytes
    skipped: str | None
    is_wanted: bool


class IndexWriter:
    def __init__(self, database: Database) -> None:
        self._database = database
        # sqlite-utils would commit after each statement.
        self._connection = database.conn
        self._usage: Counter[str] = Counter()

    def known(self, scope: str) -> dict[str, Known]:
        """The files at or under a path."""
        select = "SELECT path, id, size, modified_ns, digest, skipped, is_wanted FROM files"
        if scope:
            select += " WHERE path = :scope OR (path > :scope || '/' AND path < :scope || '0')"
        rows = self._connection.execute(select, {"scope": scope})
        return {row[0]: Known._make(row[1:]) for row in rows}

    def touch(self, file_id: int, modified_ns: int) -> None:
        update = "UPDATE files SET modified_ns = ? WHERE id = ?"
        self._connection.execute(update, (modified_ns, file_id))

    def put(self, entry: WalkEntry, digest: bytes, text: str, known: Known | None) -> None:
        if known is not None:
            self.remove(known)
        # A generated file comes with its text, as its definitions serve whoever imports it.
        language = language_of(entry.path) if text or not entry.skipped else None
        outline = outline_of(entry.path, text, language)
        execute, execute_many = self._connection.execute, self._connection.executemany
        about = digest, entry.skipped, len(outline.definitions), entry.is_wanted
        (file_id,) = execute(
            "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (known and known.id, *entry[:3], *about),
        ).fetchone()
        if language is not None:
            execute(
                "INSERT INTO modules VALUES (?, ?, ?, ?)",
                (file_id, language.family, backwards(outline.module), json.dumps(outline.imports)),
            )
            execute_many(
                "INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [definition_to_row(file_id, definition) for definition in outline.definitions],
            )
        if entry.skipped:
            return
        kinds = [(file_id, *kind) for kind in kinds_defined_in(entry.path, text)]
        execute_many("INSERT INTO key_files VALUES (?, ?, ?)", kinds)
        chunks = list(enumerate(chunks_of(text), file_id << CHUNK_BITS))
        execute_many("INSERT INTO chunks VALUES (?, ?)", chunks)
        execute_many("INSERT INTO chunk_terms (rowid, terms) VALUES (?, ?)", self._count(chunks, 1))

    def remove(self, known: Known) -> None:
        execute = self._connection.execute
        execute("DELETE FROM files WHERE id = ?", (known.id,))
        execute("DELETE FROM definitions WHERE file_id = ?", (known.id,))
        execute("DELETE FROM modules WHERE file_id = ?", (known.id,))
        execute("DELETE FROM key_files WHERE file_id = ?", (known.id,))
        if known.skipped:
            return
        span = (known.id << CHUNK_BITS, (known.id + 1) << CHUNK_BITS)
        chunks = execute("DELETE FROM chunks WHERE id >= ? AND id < ? RETURNING id, text", span)
        # A contentless FTS5 table has to be told the terms that it is to forget.
        self._connection.executemany(
            "INSERT INTO chunk_terms (chunk_terms, rowid, terms) VALUES ('delete', ?, ?)",
            self._count(sorted(chunks.fetchall()), -1),
        )

    def commit(self) -> None:
        changes = sorted(item for item in self._usage.items() if item[1])
        self._usage.clear()
        self._connection.executemany(
            "INSERT INTO usage VALUES (?, ?)"
            " ON CONFLICT (term) DO UPDATE SET n_files = n_files + excluded.n_files",
            changes,
        )
        self._connection.executemany(
            "DELETE FROM usage WHERE term = ? AND n_files <= 0",
            [(term,) for term, change in changes if change < 0],
        )
        self._connection.commit()

    def totals(self) -> tuple[int, int, dict[str, int]]:
        """The numbers of indexed files and of definitions, and of skipped files by reason."""
        rows = self._database.query(
            "SELECT skipped, count(*) AS n_files, total(n_definitions) AS n_definitions"
            " FROM files GROUP BY skipped"
        )
        by_reason = {row["skipped"]: row for row in rows}
        indexed = by_reason.pop(None, {"n_files": 0, "n_definitions": 0})
        skipped = {reason: row["n_files"] for reason, row in by_reason.items()}
        return indexed["n_files"], int(indexed["n_definitions"]), skipped

    def _count(self, chunks: list[tuple[int, str]], sign: int) -> list[tuple[int, str]]:
        """Adds a file to the usage counts or takes it off, and gives each chunk's terms."""
        terms = [search_terms(text) for _, text in chunks]
        counted = counted_terms([text for _, text in chunks], terms)
        (self._usage.update if sign > 0 else self._usage.subtract)(counted)
        self._connection.execute("UPDATE totals SET n_files = n_files + ?", (sign,))
        return [(chunk[0], " ".join(each)) for chunk, each in zip(chunks, terms, strict=True)]
