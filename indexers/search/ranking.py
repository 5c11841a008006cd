"""Scoring passages for a question: by its words and their synonyms, then by its meaning."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexers.names import words_of
from indexers.search.kinds import Kind, weights_for
from indexers.search.passages import Passage
from indexers.search.store import INLINE_TEST_BIT, PASSAGE_BITS
from indexers.search.vectors import Vectors, passage_similarities, word_similarities
from indexers.search.words import compounds_in, keywords_of

# A word counts twice in a definition's name.
_MATCHES = "SELECT rowid, -bm25(terms, 2, 1, 1, 1) FROM terms WHERE terms MATCH ?"
_N_SYNONYMS = 8
_LEAST_SYNONYM_COSINE = 0.5
_MOST_SYNONYM_WEIGHT = 0.9
# In a large repository, the commonest terms are left out to stay within this.
_MAX_MATCHES = 60_000
_MAX_COMPOUNDS = 8
# Beside these, the best score by words is 1.
_MEANING_WEIGHT = 5.0
_IDENTIFIER_WEIGHT = 1.5
_DEFINITION_WEIGHT = 2.0
# Of the lead that a passage's neighbour, or the best of its file, has over it.
_NEIGHBOUR_SHARE = 0.3
_FILE_SHARE = 0.15
# A kind's weight matters less for cosines, which lie closer together.
_KIND_POWER = 0.75
# Hardly any question about a repository is further than this from all of its passages.
_LEAST_COSINE = 0.27


class Scores(NamedTuple):
    # Of passages, in ascending order.
    ids: NDArray[np.int64]
    values: NDArray[np.float64]

    def best(self, limit: int) -> list[int]:
        order = np.argsort(-self.values, kind="stable")[:limit]
        return [int(self.ids[at]) for at in order if self.values[at] > 0]


class Ranked(NamedTuple):
    path: str
    # Of the file's content that the passage was cut from.
    digest: bytes
    passage: Passage


class Ranking:
    """Of one question. With `folders`, only passages under one of them score."""

    def __init__(self, question: str, folders: Sequence[str] = ()) -> None:
        self.keywords = keywords_of(question)
        self._compounds = compounds_in(question)[:_MAX_COMPOUNDS]
        self._kind_weights = weights_for(question)
        self._prefixes = tuple(f"{folder}/" for folder in folders)
        self._file_weights = np.zeros(1)
        self.scores = _combined([], np.add)
        # False once the question has turned out to be about something else, as a greeting is.
        self.is_on_topic = True

    def score_words(self, store: sqlite3.Connection, keyword_vectors: Vectors | None) -> None:
        """BM25, in which each keyword counts once: as itself, or as its best synonym."""
        self._weigh_files(store)
        groups = [{word: 1.0} for word in self.keywords]
        if keyword_vectors is not None and groups:
            groups = _with_synonyms(store, self.keywords, keyword_vectors)
        matches = _matches_of(store, {term for group in groups for term in group})
        by_keyword = [
            _combined([_times(matches[t], w) for t, w in group.items() if t in matches], np.maximum)
            for group in groups
        ]
        parts = [_normalised(self._weighed(_combined(by_keyword, np.add)))]
        parts += [self._identifier_scores(store, compound) for compound in self._compounds]
        self.scores = _combined(parts, np.add)

    def add_meaning(self, store: sqlite3.Connection, question_vector: Vectors) -> None:
        ids, cosines = passage_similarities(store, question_vector)
        by_meaning = Scores(np.array(ids, np.int64), cosines[:, 0].clip(0).astype(np.float64))
        # A score above 1 comes from an identifier that the question spells out.
        is_named = self.scores.values.max(initial=0) > 1.001 or bool(self._prefixes)
        self.is_on_topic = bool(is_named or cosines.max(initial=0) >= _LEAST_COSINE)
        weighed = _times(self._weighed(by_meaning, _KIND_POWER), _MEANING_WEIGHT)
        self.scores = _combined([self.scores, weighed], np.add)

    def best(self, store: sqlite3.Connection, limit: int) -> list[Ranked]:
        rows = store.execute(
            "SELECT files.path, digest, start, end, name, whole_start, whole_end FROM json_each(?)"
            " CROSS JOIN passages ON passages.id = value JOIN files ON files.id = value >> ?"
            " ORDER BY key",
            (json.dumps(_smoothed(self.scores).best(limit)), PASSAGE_BITS),
        )
        return [Ranked(path, digest, Passage(*passage)) for path, digest, *passage in rows]

    def _weigh_files(self, store: sqlite3.Connection) -> None:
        files = store.execute("SELECT id, kind, path FROM files ORDER BY id").fetchall()
        # The last weight is for the files that are added during the search.
        self._file_weights = np.zeros(files[-1][0] + 2 if files else 1)
        for file_id, kind, path in files:
            if path.startswith(self._prefixes or ""):
                self._file_weights[file_id] = self._kind_weights[kind]

    def _weighed(self, scores: Scores, power: float = 1) -> Scores:
        weights = self._file_weights.take(scores.ids >> PASSAGE_BITS, mode="clip")
        weights[scores.ids & INLINE_TEST_BIT != 0] *= self._kind_weights[Kind.TEST]
        return Scores(scores.ids, scores.values * weights**power)

    def _identifier_scores(self, store: sqlite3.Connection, compound: str) -> Scores:
        """Whoever spells an identifier out wants its definition, and then its uses."""
        rows = store.execute(
            "SELECT id, passages.name FROM terms JOIN passages ON id = terms.rowid"
            " WHERE terms MATCH ? ORDER BY id LIMIT ?",
            (f"compounds: {_quoted(compound)}", _MAX_MATCHES // _MAX_COMPOUNDS),
        ).fetchall()
        defines = ["".join(words_of(name.rpartition(".")[2])) == compound for _, name in rows]
        # A product's name, such as GitHub, is spelt like an identifier but is everywhere.
        rarity = min(1, 5 / max(len(rows), 1)) ** 0.5
        values = _IDENTIFIER_WEIGHT * rarity + _DEFINITION_WEIGHT * np.array(defines, np.float64)
        return self._weighed(Scores(np.array([row[0] for row in rows], np.int64), values))


def _with_synonyms(
    store: sqlite3.Connection, keywords: list[str], vectors: Vectors
) -> list[dict[str, float]]:
    """For each keyword, the weights of it and of the repository's words that are nearest to it."""
    words, cosines = word_similarities(store, vectors)
    groups = []
    for keyword, column in zip(keywords, cosines.T, strict=True):
        nearest = [
            at for at in np.argsort(-column)[:_N_SYNONYMS] if column[at] > _LEAST_SYNONYM_COSINE
        ]
        synonyms = {words[at]: min(float(column[at]), _MOST_SYNONYM_WEIGHT) for at in nearest}
        groups.append(synonyms | {keyword: 1.0})
    return groups


def _matches_of(store: sqlite3.Connection, terms: set[str]) -> dict[str, Scores]:
    count = "SELECT count(*) FROM terms WHERE terms MATCH ?"
    sizes = {term: store.execute(count, (_quoted(term),)).fetchone()[0] for term in terms}
    matches: dict[str, Scores] = {}
    n_left = _MAX_MATCHES
    for term in sorted(filter(sizes.get, terms), key=lambda term: (sizes[term], term)):
        if (n_left := n_left - sizes[term]) < 0 and matches:
            break
        rows = store.execute(_MATCHES, (_quoted(term),)).fetchall()
        table = np.array(rows, [("id", np.int64), ("score", np.float64)])
        matches[term] = Scores(table["id"], table["score"])
    return matches


def _quoted(term: str) -> str:
    """So that FTS5 never takes it for an operator."""
    return '"{}"'.format(term.replace('"', '""'))


def _combined(parts: Sequence[Scores], combine: np.ufunc) -> Scores:
    all_ids = np.concatenate([np.empty(0, np.int64), *(part.ids for part in parts)])
    ids, places = np.unique(all_ids, return_inverse=True)
    values = np.zeros(len(ids))
    combine.at(values, places, np.concatenate([np.empty(0), *(part.values for part in parts)]))
    return Scores(ids, values)


def _times(scores: Scores, factor: float) -> Scores:
    return Scores(scores.ids, scores.values * factor)


def _normalised(scores: Scores) -> Scores:
    return _times(scores, 1 / (scores.values.max(initial=0) or 1))


def _smoothed(scores: Scores) -> Scores:
    """An answer often lies beside the passage that has the question's words."""
    ids, values = scores
    is_adjacent = np.diff(ids) == 1
    beside = values.copy()
    beside[1:] = np.maximum(beside[1:], values[:-1] * is_adjacent)
    beside[:-1] = np.maximum(beside[:-1], values[1:] * is_adjacent)
    files = _combined([Scores(ids >> PASSAGE_BITS, values)], np.maximum)
    in_file = files.values[np.searchsorted(files.ids, ids >> PASSAGE_BITS)]
    gain = _NEIGHBOUR_SHARE * (beside - values) + _FILE_SHARE * (in_file - values)
    return Scores(ids, values + gain)
