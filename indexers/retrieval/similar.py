"""Code elsewhere that resembles the lines at the cursor, with the lines that follow it."""

import heapq
import math
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from indexers.index.terms import CHUNK_BITS, CHUNK_LINES, chunks_of, search_terms
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.view import View

_QUERY_LINES = 8
_DECAY = 0.75
_WORD_WEIGHT = 0.4
# Rare terms are searched first, so this cap costs little and keeps large indexes as fast.
_MAX_POSTINGS = 6000
_MAX_TERM_POSTINGS = 600
_N_CHUNKS = 16
_BUFFER_BONUS = 1.25
_LINES_BEFORE = 3
_LINES_AFTER = 5
_MAX_LINE_CHARS = 200


class Passage(NamedTuple):
    # Roughly the share of the cursor's lines that it matches.
    score: float
    path: str
    first_line: int
    lines: list[str]
    # The index in `lines` of the one that stands where the cursor does.
    focus: int


def find_similar(view: View, cursor: Cursor) -> list[Passage]:
    """The best passages first, no two of them overlapping."""
    query = [_line_terms(line) for line in (cursor.typed, *cursor.lines_above(_QUERY_LINES))]
    below = _line_terms(next(iter(cursor.lines_below(1)), ""))
    usage = view.usage(below.union(*query))
    rarity = {
        term: math.log(1 + (view.n_files + 1) / (usage.get(term, 0) + 1))
        * (_WORD_WEIGHT if term[0] == "0" else 1)
        for term in sorted(below.union(*query))
    }
    weights = {term: rarity[term] * _DECAY**2 for term in sorted(below)}
    for distance, terms in reversed(list(enumerate(query))):
        weights |= {term: rarity[term] * _DECAY**distance for term in sorted(terms)}
    if not weights:
        return []
    regions = _stored_regions(view, weights, usage) + _buffer_regions(view, weights)
    aligner = _Aligner(query, below, rarity, weights)
    passages = [aligner.best_in(*region) for region in regions]
    passages = [
        each._replace(score=each.score * _BUFFER_BONUS) if each.path in view.buffers else each
        for each in passages
    ]
    kept: list[Passage] = []
    for passage in sorted(passages, key=lambda each: (-each.score, each.path, each.first_line)):
        if passage.score > 0 and not any(_repeats(passage, other) for other in kept):
            kept.append(passage)
    return kept


_Region = tuple[str, int, list[str]]


def _stored_regions(view: View, weights: dict[str, float], usage: dict[str, int]) -> list[_Region]:
    scores: defaultdict[int, float] = defaultdict(float)
    n_left = _MAX_POSTINGS
    for term in sorted(usage, key=lambda term: (usage[term] / weights[term], term)):
        if n_left > 0 and usage[term] <= _MAX_TERM_POSTINGS:
            chunk_ids = view.reader.chunks_with(term, _MAX_TERM_POSTINGS)
            n_left -= len(chunk_ids) + 20
            for chunk_id in chunk_ids:
                scores[chunk_id] += weights[term]
    regions = []
    for chunk_id in heapq.nlargest(_N_CHUNKS, scores, key=lambda each: (scores[each], -each)):
        file_id, index = divmod(chunk_id, 1 << CHUNK_BITS)
        path, first = view.reader.path_of(file_id), max(index - 1, 0)
        if path not in view.buffers:
            text = "\n".join(view.reader.chunks(file_id, first, index + 1))
            regions.append((path, first * CHUNK_LINES, text.split("\n")))
    return regions


def _buffer_regions(view: View, weights: dict[str, float]) -> list[_Region]:
    scored = [
        (-math.fsum(weights[term] for term in terms.intersection(weights)), age, path, index)
        for age, (path, text) in enumerate(view.buffers.items())
        for index, terms in enumerate(_chunk_terms(text))
    ]
    regions = []
    for _, _, path, index in heapq.nsmallest(_N_CHUNKS // 2, scored):
        first = max(index - 1, 0) * CHUNK_LINES
        lines = view.buffers[path].split("\n")[first : (index + 2) * CHUNK_LINES]
        regions.append((path, first, lines))
    return regions


class _Aligner:
    """Finds the line of a region that best stands for the cursor's."""

    def __init__(
        self,
        query: list[frozenset[str]],
        below: frozenset[str],
        rarity: dict[str, float],
        weights: dict[str, float],
    ) -> None:
        self._rarity = rarity
        self._weights = weights
        self._terms = frozenset(weights)
        self._total = math.fsum(weights.values())
        # Lines to compare one to one, by their offset from the cursor's.
        self._rows = [
            (offset, terms, share, math.fsum(rarity[term] for term in terms))
            for offset, terms, share in zip(
                (1, 0, -1, -2, -3), (below, *query), (0.4, 1.5, 1.0, 0.6, 0.4), strict=False
            )
            if terms
        ]
        self._row_total = sum(row[2] for row in self._rows) or 1.0

    def best_in(self, path: str, first_line: int, lines: list[str]) -> Passage:
        numbers = [number for number, line in enumerate(lines) if line.strip()]
        terms = [_line_terms(lines[number]) for number in numbers]
        shared = [each & self._terms for each in terms]
        best, best_at = 0.0, 0
        for at in range(len(numbers)):
            window = frozenset().union(*shared[max(at - _LINES_BEFORE - 1, 0) : at + 2])
            score = math.fsum([self._weights[term] for term in window]) / self._total / 2
            for offset, wanted, share, total in self._rows:
                if 0 <= at + offset < len(terms) and (common := wanted & shared[at + offset]):
                    recall = math.fsum([self._rarity[term] for term in common]) / total
                    precision = len(common) / len(terms[at + offset])
                    score += share * recall * (1 + precision) / self._row_total / 4
            if score > best:
                best, best_at = score, at
        if not best:
            return Passage(0.0, path, first_line, [], 0)
        start = numbers[max(best_at - _LINES_BEFORE, 0)]
        end = numbers[min(best_at + _LINES_AFTER - 1, len(numbers) - 1)] + 1
        shown = [line[:_MAX_LINE_CHARS] for line in lines[start:end]]
        return Passage(best, path, first_line + start, shown, numbers[best_at] - start)


def _repeats(passage: Passage, other: Passage) -> bool:
    if passage.lines[passage.focus :] == other.lines[other.focus :]:
        return True
    return (
        passage.path == other.path
        and passage.first_line < other.first_line + len(other.lines)
        and other.first_line < passage.first_line + len(passage.lines)
    )


@lru_cache(maxsize=8192)
def _line_terms(line: str) -> frozenset[str]:
    return frozenset(search_terms(line[:_MAX_LINE_CHARS]))


@lru_cache(maxsize=32)
def _chunk_terms(text: str) -> list[set[str]]:
    return [search_terms(chunk) for chunk in chunks_of(text)]
