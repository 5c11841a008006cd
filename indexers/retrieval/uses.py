"""Call sites of the likeliest definitions. A header says what exists; a use shows how."""

import re
from collections.abc import Iterator

from indexers.names import IDENTIFIER
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.similar import (
    MAX_LINE_CHARS,
    Aligner,
    Passage,
    Region,
    stored_region,
    weighed,
    without_repeats,
)
from indexers.retrieval.view import View

_N_NAMES = 6
_MIN_CHANCE = 0.02
_MAX_CHUNKS = 24
_MAX_USES = 40
_USES_PER_NAME = 3
_LINES_BEFORE = 1
_LINES_AFTER = 1
_NOT_A_USE = re.compile(
    r"""\s*(?:#|//|/?\*|["'`]|(?:import|from|use|using|pub use)\b|export [{*])"""
)


def find_uses(view: View, cursor: Cursor, candidates: list[Candidate]) -> list[Passage]:
    """The uses that the cursor's line is most likely to resemble, best first."""
    aligner = Aligner(view, cursor)
    passages = []
    at_hand = {*cursor.used_in_window, *cursor.local_names, *IDENTIFIER.findall(cursor.typed)}
    for name, chance in _likeliest(candidates).items():
        defined_at = {each[:2] for each in view.named(name)}
        found = []
        for path, first, lines, number, column in _occurrences(view, cursor, name, defined_at):
            line = lines[number][:MAX_LINE_CHARS]
            after = IDENTIFIER.findall(line[column + len(name) :])
            # Arguments that exist here too, after a start that is like the one typed.
            reusable = (1 + sum(each in at_hand for each in after)) / (1 + len(after))
            fit = aligner.score(lines, number) + 0.3 * reusable
            fit += 0.3 * _same_ending(line[:column], cursor.typed.removesuffix(cursor.partial))
            start = max(number - _LINES_BEFORE, 0)
            shown = [each[:MAX_LINE_CHARS] for each in lines[start : number + _LINES_AFTER + 1]]
            use = Passage(fit, path, first + start, shown, number - start, name)
            found.append(weighed(use, view, cursor))
            if len(found) == _MAX_USES:
                break
        distinct = {each.lines[each.focus].strip(): each for each in sorted(found)}
        best = sorted(distinct.values(), reverse=True)[:_USES_PER_NAME]
        passages += [
            each._replace(score=each.score * chance**0.5 / rank)
            for rank, each in enumerate(best, 1)
        ]
    return without_repeats(passages)


def _likeliest(candidates: list[Candidate]) -> dict[str, float]:
    chances: dict[str, float] = {}
    for candidate in candidates:
        if candidate.chance < _MIN_CHANCE or len(chances) == _N_NAMES:
            break
        if "constructor" not in candidate.evidence:
            chances.setdefault(candidate.definition.name, candidate.chance)
    return chances


def _occurrences(
    view: View, cursor: Cursor, name: str, defined_at: set[tuple[str, int]]
) -> Iterator[tuple[str, int, list[str], int, int]]:
    pattern = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    seen = set(defined_at)
    for path, first, lines in _regions(view, cursor, name):
        for number, line in enumerate(lines):
            if name in line and (path, first + number) not in seen:
                seen.add((path, first + number))
                found = pattern.search(line, 0, MAX_LINE_CHARS)
                # A name alone on its line is an item of an import list.
                if found and not _NOT_A_USE.match(line) and line.strip(" \t,") != name:
                    yield path, first, lines, number, found.start()


def _regions(view: View, cursor: Cursor, name: str) -> Iterator[Region]:
    yield from ((cursor.path, first, lines) for first, lines in cursor.out_of_view())
    yield from ((path, 0, text.split("\n")) for path, text in view.buffers.items() if name in text)
    for chunk_id in view.reader.chunks_with(name, _MAX_CHUNKS):
        if (region := stored_region(view, chunk_id))[0] not in view.buffers:
            yield region


def _same_ending(one: str, other: str) -> float:
    """How many of the last four words and signs are the same, as a share."""
    first, second = (["", *re.findall(r"\w+|\S", text[-200:])][::-1] for text in (one, other))
    pairs = list(zip(first, second, strict=False))[:4]
    return next((at for at, (a, b) in enumerate(pairs) if a != b), len(pairs)) / len(pairs)
