"""The usual ways to choose context, each with the call shape of `Repositories.retrieve`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from bench.context.tasks import read_sources
from indexers import Context, Query, Snippet

_TOKEN = re.compile(r"\w+")
_MAX_MISSES = 10


class Retriever(Protocol):
    def retrieve(
        self, query: Query, budget: int, count_tokens: Callable[[str], int]
    ) -> Context: ...


class _Window(NamedTuple):
    path: str
    start: int
    tokens: Counter[str]


class NoContext:
    def __init__(self, root: Path) -> None:
        self._root = root

    def retrieve(self, query: Query, budget: int, count_tokens: Callable[[str], int]) -> Context:
        path = Path(query.location or "").relative_to(self._root).as_posix()
        return Context((), self._root.name, path)


class _Windows(NoContext):
    """Ranks windows of other files against the lines before the cursor."""

    size: int
    stride: int
    # The lines to quote for a match, counted from its first.
    quoted: tuple[int, int]

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._lines = {path: text.split("\n") for path, text in read_sources(root).items()}
        self._windows = [
            _Window(path, start, Counter(_TOKEN.findall("\n".join(lines[start:][: self.size]))))
            for path, lines in self._lines.items()
            for start in range(0, len(lines), self.stride)
        ]
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for index, window in enumerate(self._windows):
            for token in window.tokens:
                self._postings[token].append(index)

    def retrieve(self, query: Query, budget: int, count_tokens: Callable[[str], int]) -> Context:
        empty = super().retrieve(query, budget, count_tokens)
        above = "\n".join(query.text[: query.cursor].split("\n")[-self.size :])
        scores = self._score(sorted(set(_TOKEN.findall(above))))
        snippets: list[Snippet] = []
        covered: set[tuple[str, int]] = set()
        n_misses = 0
        for index in sorted(scores, key=lambda index: (-scores[index], index)):
            path, start, _ = self._windows[index]
            numbers = range(start + self.quoted[0], start + self.quoted[1])
            if path == empty.path or any((path, number) in covered for number in numbers):
                continue
            text = "\n".join(self._lines[path][numbers.start : numbers.stop]).strip("\n")
            cost = count_tokens(f"{path}\n{text}") + 3
            if text and cost <= budget:
                snippets.append(Snippet(path, text, type(self).__name__))
                covered.update((path, number) for number in numbers)
                budget -= cost
            elif (n_misses := n_misses + 1) >= _MAX_MISSES:
                break
        return Context(tuple(reversed(snippets)), empty.repo_name, empty.path)

    def _score(self, tokens: Iterable[str]) -> dict[int, float]:
        raise NotImplementedError


class BM25(_Windows):
    """CrossCodeEval's set-up: 10-line chunks, each quoted with the chunk that follows it."""

    size, stride, quoted = 10, 10, (0, 20)

    def _score(self, tokens: Iterable[str]) -> dict[int, float]:
        lengths = [window.tokens.total() for window in self._windows]
        mean_length = sum(lengths) / max(len(lengths), 1)
        scores: defaultdict[int, float] = defaultdict(float)
        for token in tokens:
            holders = self._postings.get(token, [])
            rarity = math.log(1 + (len(lengths) - len(holders) + 0.5) / (len(holders) + 0.5))
            for index in holders:
                count = self._windows[index].tokens[token]
                damping = 1.2 * (0.25 + 0.75 * lengths[index] / mean_length)
                scores[index] += rarity * count * 2.2 / (count + damping)
        return scores


class Jaccard(_Windows):
    """RepoCoder's set-up: 20-line windows, 10 apart, each quoted half a window further on."""

    size, stride, quoted = 20, 10, (10, 30)

    def _score(self, tokens: Iterable[str]) -> dict[int, float]:
        tokens = list(tokens)
        shared = Counter(index for token in tokens for index in self._postings.get(token, []))
        return {
            index: n / (len(tokens) + len(self._windows[index].tokens) - n)
            for index, n in shared.items()
        }


def baselines(root: Path) -> dict[str, Retriever]:
    return {"no context": NoContext(root), "BM25": BM25(root), "Jaccard": Jaccard(root)}
