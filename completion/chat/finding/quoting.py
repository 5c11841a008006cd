"""Choosing the lines to quote from a search's hits."""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from completion.chat.fences import fenced
from indexers.search.hits import Hit

# Quoting a gap this short costs less than a second heading.
_MAX_GAP_LINES = 2
_LEAST_USEFUL_TOKENS = 32


@dataclass(frozen=True, slots=True)
class Quote:
    """Of one file."""

    path: str
    lines: list[str]
    # Each from a line to the one after the last, counted from 0, in order of merit.
    spans: tuple[tuple[int, int], ...] = ()

    def with_span(self, start: int, end: int) -> "Quote":
        """Spans that it touches become one, in the place of the best of them."""
        near = [
            span
            for span in self.spans
            if span[0] <= end + _MAX_GAP_LINES and start <= span[1] + _MAX_GAP_LINES
        ]
        edges = [start, end, *(edge for span in near for edge in span)]
        joined = min(edges), max(edges)
        spans = [joined if span in near else span for span in self.spans]
        return replace(self, spans=tuple(dict.fromkeys([*spans, joined])))

    def __str__(self) -> str:
        parts: list[str] = []
        for start, end in sorted(self.spans):
            place = "And lines " if parts else f"From {self.path}:"
            code = textwrap.dedent("\n".join(self.lines[start:end]))
            parts.append(f"{place}{start + 1}-{end}\n{fenced(code)}")
        return "\n".join(parts)


def quotes_of(hits: Iterable[Hit], budget: int, count: Callable[[str], int]) -> list[Quote]:
    """The best first. Its definition is quoted whole, if a third of the budget holds that."""
    quotes: dict[str, Quote] = {}
    sizes: dict[str, int] = {}
    for path, passage, lines in hits:
        if (left := budget - sum(sizes.values())) < _LEAST_USEFUL_TOKENS:
            break
        attempts = [(passage.start, passage.end, left)]
        if not quotes:
            attempts.insert(0, (passage.whole_start, passage.whole_end, budget // 3))
        for start, end, room in attempts:
            quote = quotes.get(path, Quote(path, lines)).with_span(start, end)
            size = count(f"{quote}\n\n")
            if size - sizes.get(path, 0) <= room:
                quotes[path], sizes[path] = quote, size
                break
    return list(quotes.values())
