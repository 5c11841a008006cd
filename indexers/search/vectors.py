"""The embeddings of a repository's passages and words. The caller has the model that makes them."""

import json
import math
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexers.search.kinds import Kind

# Of length one, a row each.
Vectors = NDArray[np.float32]
# The commonest. Every search reads them all.
_MAX_WORDS = 10_000
_MAX_PASSAGES = 100_000
# What an average component becomes as a byte. One five times as large still fits.
_TYPICAL_BYTE = 24
_ROWS_AT_ONCE = 4096
_MISSING_WORDS = f"""FROM (SELECT rowid AS id, * FROM words ORDER BY n_uses DESC LIMIT {_MAX_WORDS})
    WHERE vector IS NULL"""
_MISSING_PASSAGES = (
    "FROM passages WHERE vector IS NULL AND kind IN (SELECT value FROM json_each(?))"
)


class Batch(NamedTuple):
    """Texts that have no vector yet."""

    table: Literal["words", "passages"]
    # Each with its row's id.
    rows: list[tuple[int, str]]


def use_model(store: sqlite3.Connection, name: str) -> None:
    """Forgets the vectors of any other."""
    if store.execute("SELECT name FROM model").fetchone() != (name,):
        with store:
            store.execute("UPDATE passages SET vector = NULL WHERE vector IS NOT NULL")
            store.execute("UPDATE words SET vector = NULL WHERE vector IS NOT NULL")
            store.execute("DELETE FROM model")
            store.execute("INSERT INTO model VALUES (?)", (name,))


def missing_words(store: sqlite3.Connection) -> Batch:
    return Batch("words", store.execute(f"SELECT id, word {_MISSING_WORDS}").fetchall())


def missing_passage_ids(store: sqlite3.Connection, kinds: Sequence[Kind]) -> list[int]:
    """Those of the first kinds first, as far as there is room for them."""
    (n_missing,) = store.execute("SELECT count(*) FROM passages WHERE vector IS NULL").fetchone()
    (n_passages,) = store.execute("SELECT count(*) FROM terms_docsize").fetchone()
    room = max(_MAX_PASSAGES - (n_passages - n_missing), 0)
    select = f"SELECT id {_MISSING_PASSAGES} ORDER BY kind LIMIT ?"
    return [passage_id for (passage_id,) in store.execute(select, (json.dumps(kinds), room))]


def missing_among(store: sqlite3.Connection, passage_ids: Sequence[int]) -> Batch:
    select = """SELECT passages.id, summary FROM json_each(?) CROSS JOIN passages
        ON passages.id = value WHERE vector IS NULL"""
    return Batch("passages", store.execute(select, (json.dumps(passage_ids),)).fetchall())


def keep(store: sqlite3.Connection, batch: Batch, vectors: Vectors) -> None:
    """A row whose text has changed meanwhile is left as it is."""
    column = "word" if batch.table == "words" else "summary"
    packed = np.rint(vectors * _scale(vectors)).clip(-127, 127).astype(np.int8)
    with store:
        store.executemany(
            f"UPDATE {batch.table} SET vector = ? WHERE rowid = ? AND {column} = ?",
            [(vector.tobytes(), *row) for vector, row in zip(packed, batch.rows, strict=True)],
        )


def word_similarities(store: sqlite3.Connection, asked: Vectors) -> tuple[list[str], Vectors]:
    """The repository's words, and a row for each with its cosine to each of `asked`."""
    return _similarities(store, "SELECT word, vector FROM words WHERE vector IS NOT NULL", asked)


def passage_similarities(store: sqlite3.Connection, asked: Vectors) -> tuple[list[int], Vectors]:
    """Likewise, with passages' ids in ascending order."""
    select = "SELECT id, vector FROM passages WHERE vector IS NOT NULL ORDER BY id"
    return _similarities(store, select, asked)


def _similarities(
    store: sqlite3.Connection, select: str, asked: Vectors
) -> tuple[list[Any], Vectors]:
    keys: list[Any] = []
    parts = [np.empty((0, len(asked)), np.float32)]
    for rows in _in_batches(store.execute(select)):
        keys += [key for key, _ in rows]
        try:
            packed = np.frombuffer(b"".join([vector for _, vector in rows]), np.int8)
            matrix = packed.reshape(len(rows), asked.shape[1]).astype(np.float32)
        except (TypeError, ValueError) as error:
            raise sqlite3.DatabaseError("a vector is malformed") from error
        # A matrix product would wake BLAS's threads, which take the cores from a model.
        parts.append(np.einsum("ij,kj->ik", matrix, asked))
    return keys, np.concatenate(parts) / np.float32(_scale(asked))


def _in_batches(cursor: sqlite3.Cursor) -> Iterator[list[Any]]:
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        yield rows


def _scale(vectors: Vectors) -> float:
    return _TYPICAL_BYTE * math.sqrt(vectors.shape[1])
