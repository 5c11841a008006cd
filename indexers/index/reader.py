"""Look-ups in one snapshot of the stored index. Each is bounded, whatever the index's size."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any, NamedTuple

from indexers.index.database import backwards, definition_from_row, imports_from_json
from indexers.index.terms import CHUNK_BITS
from indexers.languages.language import Import
from indexers.outline import Definition

_MAX_MODULE_FILES = 200
_MAX_FILE_DEFINITIONS = 2000
_MAX_PAIRS = 400
_DEFINITION = (int, int, *[str] * 10)


class StoredFile(NamedTuple):
    id: int
    path: str
    size: int
    modified_ns: int
    digest: bytes


class Reader:
    """With no connection it is an empty index. The hidden file is absent from every answer."""

    def __init__(self, connection: sqlite3.Connection | None, hidden_path: str | None) -> None:
        self._connection = connection
        self.hidden = self.file(hidden_path) if hidden_path else None
        self._hidden_id = self.hidden.id if self.hidden else -1

    def n_files(self) -> int:
        rows = self._rows((int,), "SELECT n_files FROM totals")
        return max(rows[0][0] - (self.hidden is not None), 0) if rows else 0

    def file(self, path: str) -> StoredFile | None:
        rows = self._rows(
            (int, str, int, int, bytes),
            "SELECT id, path, size, modified_ns, digest FROM files"
            " WHERE path = ? AND (skipped IS NULL OR n_definitions > 0)",
            path,
        )
        return StoredFile._make(rows[0]) if rows else None

    def has_any(self, paths: list[str]) -> bool:
        select = "SELECT 1 FROM json_each(?) CROSS JOIN files ON files.path = value LIMIT 1"
        return bool(self._rows((int,), select, json.dumps(paths)))

    def skipped(self) -> list[tuple[str, str]]:
        """Each reason with a path."""
        select = "SELECT skipped, path FROM files WHERE skipped IS NOT NULL ORDER BY 1, 2"
        return self._rows((str, str), select)

    def paths_ending(self, ending: str) -> list[str]:
        """It reads every path, so it is not for a keystroke."""
        rows = self._rows(
            (str,),
            "SELECT path FROM files WHERE skipped IS NULL AND substr('/' || path, ?) = ? LIMIT ?",
            -len(ending) - 1,
            f"/{ending}",
            _MAX_MODULE_FILES,
        )
        return [path for (path,) in rows]

    def digests(self) -> list[tuple[str, bytes]]:
        """Of every file whose text is stored, by path. It is not for a keystroke."""
        return self._rows((str, bytes), "SELECT path, digest FROM files WHERE skipped IS NULL")

    def names_containing(self, part: str, limit: int) -> list[tuple[str, str, str]]:
        """The owner, name and path of types and functions, the closest names first.

        It reads every definition, so it is not for a keystroke.
        """
        spelling = "owner || '.' || name" if "." in part else "name"
        return self._rows(
            (str, str, str),
            "SELECT owner, name, path FROM definitions JOIN files ON id = file_id"
            " WHERE kind IN ('class', 'alias', 'function') AND skipped IS NULL"
            f" AND instr(lower({spelling}), ?) ORDER BY instr(lower({spelling}), ?), length(name)"
            " LIMIT ?",
            part.lower(),
            part.lower(),
            limit,
        )

    def path_of(self, file_id: int) -> str:
        rows = self._rows((str,), "SELECT path FROM files WHERE id = ?", file_id)
        return rows[0][0] if rows else ""

    def module(self, path: str) -> tuple[str, list[Import]]:
        """A file's module and its imports."""
        rows = self._rows(
            (str, str),
            "SELECT backwards, imports FROM modules JOIN files ON id = file_id WHERE path = ?",
            path,
        )
        return (_forwards(rows[0][0]), imports_from_json(rows[0][1])) if rows else ("", [])

    def modules(self, family: str, module: str, *, by_ending: bool) -> list[tuple[str, str]]:
        """The module and path of each file whose module is this one, or ends with it."""
        key = backwards(module)
        rows = self._rows(
            (str, str),
            "SELECT backwards, path FROM modules JOIN files ON id = file_id"
            " WHERE family = ? AND backwards BETWEEN ? AND ? AND id != ? LIMIT ?",
            family,
            key,
            f"{key}\U0010ffff" if by_ending else key,
            self._hidden_id,
            _MAX_MODULE_FILES,
        )
        return [(_forwards(found), path) for found, path in rows]

    def definitions_in(self, path: str) -> list[Definition]:
        rows = self._rows(
            _DEFINITION,
            "SELECT definitions.* FROM definitions JOIN files ON id = file_id"
            " WHERE path = ? AND id != ? LIMIT ?",
            path,
            self._hidden_id,
            _MAX_FILE_DEFINITIONS,
        )
        return [definition_from_row(path, row) for row in rows]

    def named(self, family: str | None, name: str, limit: int) -> list[Definition]:
        rows = self._rows(
            (str, str, *_DEFINITION),
            "SELECT path, family, found.* FROM"
            " (SELECT * FROM definitions WHERE name = ? AND file_id != ? LIMIT ?) AS found"
            " JOIN files ON id = found.file_id JOIN modules ON modules.file_id = id"
            " WHERE skipped IS NULL",
            name,
            self._hidden_id,
            2 * limit,
        )
        wanted = [row for row in rows if family in (row[1], None)][:limit]
        return [definition_from_row(row[0], row[2:]) for row in wanted]

    def files_with_members(self, family: str, owner: str, limit: int) -> list[str]:
        rows = self._rows(
            (str,),
            "SELECT path FROM (SELECT DISTINCT file_id FROM definitions"
            " WHERE owner = ? AND owner != '' AND file_id != ? LIMIT ?) AS found"
            " JOIN files ON id = found.file_id JOIN modules ON modules.file_id = id"
            " WHERE family = ?",
            owner,
            self._hidden_id,
            limit,
            family,
        )
        return [path for (path,) in rows]

    def files_in(self, folder: str, limit: int) -> list[str]:
        """The first paths under a folder, less those in folders inside it."""
        start = f"{folder}/" if folder else ""
        select = "SELECT path FROM files WHERE path > ? AND path < ? AND id != ? LIMIT ?"
        rows = self._rows((str,), select, start, f"{start}\U0010ffff", self._hidden_id, limit)
        return [path for (path,) in rows if "/" not in path.removeprefix(start)]

    def key_files(self, kind: str, limit: int) -> list[tuple[str, bool]]:
        """The files that define keys of a kind, each with whether it is a preferred one."""
        rows = self._rows(
            (str, int),
            "SELECT path, is_preferred FROM key_files JOIN files ON id = file_id"
            " WHERE kind = ? AND id != ? ORDER BY is_preferred DESC LIMIT ?",
            kind,
            self._hidden_id,
            limit,
        )
        return sorted((path, bool(is_preferred)) for path, is_preferred in rows)

    def usage(self, terms: Iterable[str]) -> dict[str, int]:
        """In how many files each term occurs, the hidden file included."""
        select = "SELECT term, n_files FROM json_each(?) CROSS JOIN usage ON term = value"
        return dict(self._rows((str, int), select, json.dumps(list(terms))))

    def usage_after(self, receiver: str) -> dict[str, int]:
        """The same for each `receiver.member`."""
        select = "SELECT term, n_files FROM usage WHERE term > ? AND term < ? LIMIT ?"
        return dict(self._rows((str, int), select, f"{receiver}.", f"{receiver}/", _MAX_PAIRS))

    def chunks_with(self, term: str, limit: int) -> list[int]:
        return self.chunks_with_all([term], limit)

    def chunks_with_all(self, terms: list[str], limit: int) -> list[int]:
        quoted = " ".join('"{}"'.format(term.replace('"', '""')) for term in terms)
        rows = self._rows(
            (int,),
            "SELECT rowid FROM chunk_terms WHERE chunk_terms MATCH ? AND rowid >> ? != ? LIMIT ?",
            quoted,
            CHUNK_BITS,
            self._hidden_id,
            limit,
        )
        return [chunk_id for (chunk_id,) in rows]

    def chunks(self, file_id: int, first: int = 0, last: int = (1 << CHUNK_BITS) - 1) -> list[str]:
        start = file_id << CHUNK_BITS
        select = "SELECT text FROM chunks WHERE id BETWEEN ? AND ?"
        return [text for (text,) in self._rows((str,), select, start + first, start + last)]

    def _rows(self, shape: tuple[type, ...], select: str, *parameters: object) -> list[Any]:
        """SQLite keeps no checksums, so damage inside a row shows only as the wrong types."""
        if self._connection is None:
            return []
        try:
            rows = self._connection.execute(select, parameters).fetchall()
        except UnicodeDecodeError as error:
            raise sqlite3.DatabaseError("its schema is malformed") from error
        # By column, which is several times quicker than by row.
        found = [set(map(type, column)) for column in zip(*rows, strict=True)]
        if rows and found != [{each} for each in shape]:
            raise sqlite3.DatabaseError("a row is malformed")
        return rows


def _forwards(key: str) -> str:
    return "/".join(reversed(key.split("/")[:-1]))
