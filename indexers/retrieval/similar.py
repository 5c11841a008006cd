"""Code elsewhere that resembles the lines at the cursor, with the lines that follow it."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable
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
_EDIT_BONUS = 1.5
_ASIDE_WORTH = 0.5
_PROSE = re.compile(r"\.(?:mdx?|rst|txt|adoc)$|(?:^|/)(?:CHANGES|CHANGELOG|NEWS|HISTORY)$", re.I)
# The share of their lines that makes two passages copies of each other.
_NEAR_COPY = 0.7
_LINES_BEFORE = 3
_LINES_AFTER = 5
MAX_LINE_CHARS = 200


class Passage(NamedTuple):
    # Roughly the share of the cursor's lines that it matches.
    score: float
    path: str
    first_line: int
    lines: list[str]
    # The index in `lines` of the one that stands where the cursor does.
    focus: int
    # The name that it shows a use of, if that is why it was found.
    uses: str = ""
    # For one that was found neither so nor by likeness.
    why: str = ""
    # From prose or another package, and so allowed little of the budget.
    is_aside: bool = False


def find_similar(view: View, cursor: Cursor) -> list[Passage]:
    """The best passages first, no two of them overlapping."""
    aligner = Aligner(view, cursor)
    if not aligner.weights:
        return []
    regions = _stored_regions(view, cursor, aligner.weights, aligner.usage)
    regions += _open_regions(view.buffers.items(), aligner.weights)
    passages = [aligner.best_in(*region) for region in regions]
    return without_repeats(weighed(each, view, cursor) for each in passages)


def weighed(passage: Passage, view: View, cursor: Cursor) -> Passage:
    if _is_aside(passage.path, view, cursor):
        return passage._replace(score=passage.score * _ASIDE_WORTH, is_aside=True)
    bonus = _BUFFER_BONUS if passage.path in view.buffers and not passage.uses else 1
    if view.was_edited(passage.path, passage.first_line, len(passage.lines)):
        bonus *= _EDIT_BONUS
    return passage._replace(score=passage.score * bonus)


def _is_aside(path: str, view: View, cursor: Cursor) -> bool:
    is_prose = _PROSE.search(path) and not _PROSE.search(cursor.path)
    return bool(is_prose) or (path not in view.buffers and view.packages.is_foreign(path))


def find_in_own_file(view: View, cursor: Cursor) -> list[Passage]:
    """The same, in the parts of the open file that the prompt does not show."""
    aligner = Aligner(view, cursor)
    return without_repeats(
        aligner.best_in(path, offset + first, lines)
        for offset, hidden in cursor.out_of_view()
        for path, first, lines in _open_regions([(cursor.path, "\n".join(hidden))], aligner.weights)
        if aligner.weights
    )


def without_repeats(passages: Iterable[Passage]) -> list[Passage]:
    kept: list[tuple[Passage, set[str]]] = []
    for passage in sorted(passages, key=lambda each: (-each.score, each.path, each.first_line)):
        lines = {line.strip() for line in passage.lines} - {""}
        if passage.score > 0 and not any(_repeats(passage, lines, *other) for other in kept):
            kept.append((passage, lines))
    return [passage for passage, _ in kept]


Region = tuple[str, int, list[str]]


def _stored_regions(
    view: View, cursor: Cursor, weights: dict[str, float], usage: dict[str, int]
) -> list[Region]:
    scores: defaultdict[int, float] = defaultdict(float)
    n_left = _MAX_POSTINGS
    for term in sorted(usage, key=lambda term: (usage[term] / weights[term], term)):
        if n_left > 0 and usage[term] <= _MAX_TERM_POSTINGS:
            chunk_ids = view.reader.chunks_with(term, _MAX_TERM_POSTINGS)
            n_left -= len(chunk_ids) + 20
            for chunk_id in chunk_ids:
                scores[chunk_id] += weights[term]
    # Copies in other packages could fill the list, so more are looked at than are kept.
    best = heapq.nlargest(4 * _N_CHUNKS, scores, key=lambda each: (scores[each], -each))
    for chunk_id in best:
        if _is_aside(view.reader.path_of(chunk_id >> CHUNK_BITS), view, cursor):
            scores[chunk_id] *= _ASIDE_WORTH
    best = heapq.nlargest(_N_CHUNKS, best, key=lambda each: (scores[each], -each))
    regions = [stored_region(view, chunk_id) for chunk_id in best]
    return [region for region in regions if region[0] not in view.buffers]


def _open_regions(files: Iterable[tuple[str, str]], weights: dict[str, float]) -> list[Region]:
    texts = dict(files)
    scored = [
        (-math.fsum(weights[term] for term in terms.intersection(weights)), age, path, index)
        for age, (path, text) in enumerate(texts.items())
        for index, terms in enumerate(_chunk_terms(text))
    ]
    regions = []
    for _, _, path, index in heapq.nsmallest(_N_CHUNKS // 2, scored):
        first = max(index - 1, 0) * CHUNK_LINES
        regions.append((path, first, texts[path].split("\n")[first : (index + 2) * CHUNK_LINES]))
    return regions


def stored_region(view: View, chunk_id: int) -> Region:
    """A chunk with its neighbours."""
    file_id, index = divmod(chunk_id, 1 << CHUNK_BITS)
    first = max(index - 1, 0)
    text = "\n".join(view.reader.chunks(file_id, first, index + 1))
    return view.reader.path_of(file_id), first * CHUNK_LINES, text.split("\n")


class Aligner:
    """Scores how well a line elsewhere stands for the cursor's."""

    def __init__(self, view: View, cursor: Cursor) -> None:
        query = [_line_terms(line) for line in (cursor.typed, *cursor.lines_above(_QUERY_LINES))]
        below = _line_terms(next(iter(cursor.lines_below(1)), ""))
        self.usage = view.usage(below.union(*query))
        self._rarity = rarity = {
            term: math.log(1 + (view.n_files + 1) / (self.usage.get(term, 0) + 1))
            * (_WORD_WEIGHT if term[0] == "0" else 1)
            for term in sorted(below.union(*query))
        }
        self.weights = {term: rarity[term] * _DECAY**2 for term in sorted(below)}
        for distance, terms in reversed(list(enumerate(query))):
            self.weights |= {term: rarity[term] * _DECAY**distance for term in sorted(terms)}
        self._terms = frozenset(self.weights)
        self._total = math.fsum(self.weights.values()) or 1.0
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
        scores = [self._score(terms, shared, at) for at in range(len(numbers))]
        if not (best := max(scores, default=0.0)):
            return Passage(0.0, path, first_line, [], 0)
        best_at = scores.index(best)
        start = numbers[max(best_at - _LINES_BEFORE, 0)]
        end = numbers[min(best_at + _LINES_AFTER - 1, len(numbers) - 1)] + 1
        shown = [line[:MAX_LINE_CHARS] for line in lines[start:end]]
        return Passage(best, path, first_line + start, shown, numbers[best_at] - start)

    def score(self, lines: list[str], number: int) -> float:
        above = [line for line in lines[max(number - 8, 0) : number] if line.strip()]
        terms = [_line_terms(line) for line in (*above, *lines[number : number + 2])]
        return self._score(terms, [each & self._terms for each in terms], len(above))

    def _score(self, terms: list[frozenset[str]], shared: list[frozenset[str]], at: int) -> float:
        window = frozenset().union(*shared[max(at - _LINES_BEFORE - 1, 0) : at + 2])
        score = math.fsum([self.weights[term] for term in window]) / self._total / 2
        for offset, wanted, share, total in self._rows:
            if 0 <= at + offset < len(terms) and (common := wanted & shared[at + offset]):
                recall = math.fsum([self._rarity[term] for term in common]) / total
                precision = len(common) / len(terms[at + offset])
                score += share * recall * (1 + precision) / self._row_total / 4
        return score


def _repeats(passage: Passage, ours: set[str], other: Passage, theirs: set[str]) -> bool:
    """Each passage comes with the set of its lines."""
    if passage.lines[passage.focus :] == other.lines[other.focus :]:
        return True
    if passage.path != other.path and len(ours & theirs) >= _NEAR_COPY * len(ours):
        return True
    return (
        passage.path == other.path
        and passage.first_line < other.first_line + len(other.lines)
        and other.first_line < passage.first_line + len(passage.lines)
    )


@lru_cache(maxsize=8192)
def _line_terms(line: str) -> frozenset[str]:
    return frozenset(search_terms(line[:MAX_LINE_CHARS]))


@lru_cache(maxsize=32)
def _chunk_terms(text: str) -> list[set[str]]:
    return [_terms_of_chunk(chunk) for chunk in chunks_of(text)]


_terms_of_chunk = lru_cache(maxsize=2048)(search_terms)
