"""Spends the token budget on definitions, similar code and the snippets that a client sent."""

import textwrap
from collections.abc import Callable, Sequence

from indexers.context import Snippet
from indexers.languages import Language
from indexers.names import IDENTIFIER
from indexers.outline import Definition
from indexers.retrieval.candidates import Candidate
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.render import block_of, render, render_signatures
from indexers.retrieval.similar import Passage

# The most of the budget that each source may take while the others still want theirs.
_CLIENT_SHARE = 0.3
_OWN_FILE_SHARE = 0.12
_SIMILAR_SHARE = 0.3
# A passage below the first score waits for what definitions leave; below the second it is noise.
_GOOD_PASSAGE = 0.25
_WORTHWHILE_PASSAGE = 0.08
_MIN_CHANCE = 0.0003
_N_CONSIDERED = 150
_N_DOCUMENTED = 3
_MAX_MISSES = 12
_SNIPPET_OVERHEAD = 3


class Packer:
    def __init__(self, cursor: Cursor, budget: int, count_tokens: Callable[[str], int]) -> None:
        self._cursor = cursor
        self._budget = self._left = budget
        self._count_tokens = count_tokens
        self._seen = {
            line.strip() for line in cursor.lines[cursor.first_visible : cursor.last_visible + 1]
        }

    def pack(
        self, candidates: list[Candidate], passages: list[Passage], sent: Sequence[Snippet]
    ) -> tuple[Snippet, ...]:
        """The most useful snippet comes last."""
        from_client = self._take(sent, self._budget * _CLIENT_SHARE, may_cut=True)
        own_file = self._scrolled_out(candidates)
        good = [_quote(each) for each in passages if each.score >= _GOOD_PASSAGE]
        similar = self._take(good, self._budget * _SIMILAR_SHARE)
        definitions = self._definitions(candidates)
        from_client += self._take(sent, self._left, may_cut=True)
        weak = [_quote(each) for each in passages if each.score >= _WORTHWHILE_PASSAGE]
        filling = self._take(weak, self._left)
        urgent = [snippet for snippet in definitions if snippet.urgent]
        others = [snippet for snippet in definitions if not snippet.urgent]
        return tuple(reversed(own_file + urgent + similar + from_client + others + filling))

    def _cost(self, path: str, text: str) -> int:
        return self._count_tokens(f"{path}\n{text}") + _SNIPPET_OVERHEAD

    def _take(
        self, snippets: Sequence[Snippet], allowance: float, *, may_cut: bool = False
    ) -> list[Snippet]:
        """The snippets that fit and that add lines not yet in the prompt."""
        taken = []
        allowance = min(allowance, self._left)
        for snippet in snippets:
            # A line costs a token at least.
            lines = snippet.text.split("\n")[: int(allowance)]
            if all(line.strip() in self._seen or not line.strip() for line in lines):
                continue
            while (cost := self._cost(snippet.path, "\n".join(lines))) > allowance and may_cut:
                if not (lines := lines[: min(len(lines) - 1, int(len(lines) * allowance / cost))]):
                    break
            if lines and cost <= allowance:
                taken.append(Snippet(snippet.path, "\n".join(lines), snippet.reason))
                # What was cut off counts as seen too, so that the start is never quoted twice.
                self._seen.update(line.strip() for line in snippet.text.split("\n"))
                allowance -= cost
                self._left -= cost
        return taken

    def _scrolled_out(self, candidates: list[Candidate]) -> list[Snippet]:
        cursor = self._cursor
        if cursor.language is None:
            return []
        nearby = set(IDENTIFIER.findall("\n".join([cursor.typed, *cursor.lines_above(20)])))
        chances = {each.spelling: each.chance for each in reversed(candidates)}

        def worth(statement: tuple[int, str]) -> float:
            names = IDENTIFIER.findall(statement[1])
            is_near = any(name in nearby for name in names[1:])
            return max((chances.get(name, 0.0) for name in names), default=0.0) + 0.05 * is_near

        hidden = [
            each for each in cursor.outline.import_statements if each[0] < cursor.first_visible
        ]
        signatures = list(enumerate(render_signatures(cursor, cursor.language), cursor.line))
        allowance = min(self._left, max(self._budget * _OWN_FILE_SHARE, 60))
        kept: list[tuple[int, str]] = []
        text = ""
        for part in [*reversed(signatures), *sorted(hidden, key=worth, reverse=True)[:30]]:
            longer = "\n".join(each for _, each in sorted([*kept, part]))
            if self._cost(cursor.path, longer) <= allowance:
                kept.append(part)
                text = longer
        if not text:
            return []
        self._left -= self._cost(cursor.path, text)
        return [Snippet(cursor.path, text, "this file's imports and signatures, scrolled out")]

    def _definitions(self, candidates: list[Candidate]) -> list[Snippet]:
        """Takes whichever definition offers the most chance for its tokens, until none fits."""
        language = self._cursor.language
        if language is None:
            return []
        waiting = [
            each
            for rank, each in enumerate(candidates)
            if (rank < _N_CONSIDERED and each.chance >= _MIN_CHANCE) or "on_line" in each.evidence
        ]
        documented = {each.definition for each in waiting[:_N_DOCUMENTED]}
        files: dict[str, _File] = {}
        shown: set[tuple[str, str]] = set()

        def value(candidate: Candidate) -> float:
            definition = candidate.definition
            file = files.get(definition.path)
            size = 10 + (len(definition.header) if definition.kind != "class" else 0)
            size += 0 if file else len(definition.path) + 20
            size += 0 if file and block_of(definition) in file.blocks else len(block_of(definition))
            # An overload, or a declaration's twin, adds less than a new name does.
            novelty = 0.1 if (definition.owner, definition.name) in shown else 1.0
            return (candidate.chance + ("on_line" in candidate.evidence)) * novelty / size

        n_misses = 0
        values = [value(candidate) for candidate in waiting]
        while waiting and n_misses < _MAX_MISSES:
            best = waiting.pop(at := values.index(max(values)))
            del values[at]
            path = best.definition.path
            file = files.get(path) or _File(language)
            for docs in (documented, documented - {best.definition}):
                text = file.text_with(best.definition, docs)
                if (cost := self._cost(path, text)) - file.cost <= self._left:
                    self._left -= cost - file.cost
                    file.add(best, text, cost)
                    files[path], documented = file, docs
                    shown.add((best.definition.owner, best.definition.name))
                    for at, other in enumerate(waiting):
                        if other.definition.path == path or other.spelling == best.spelling:
                            values[at] = value(other)
                    break
            else:
                n_misses += 1
        return [file.snippet(path) for path, file in files.items()]


class _File:
    """The definitions chosen so far from one file."""

    def __init__(self, language: Language) -> None:
        self.cost = 0
        self.blocks: set[str] = set()
        self._language = language
        self._chosen: list[Candidate] = []
        self._text = ""

    def text_with(self, definition: Definition, documented: set[Definition]) -> str:
        definitions = [definition, *(candidate.definition for candidate in self._chosen)]
        return render(definitions, documented, self._language)

    def add(self, candidate: Candidate, text: str, cost: int) -> None:
        self._chosen.append(candidate)
        self.blocks.add(block_of(candidate.definition))
        self._text, self.cost = text, cost

    def snippet(self, path: str) -> Snippet:
        names: dict[str, dict[str, None]] = {}
        for candidate in self._chosen:
            names.setdefault(candidate.reason, {})[candidate.definition.name] = None
        reasons = [f"{', '.join(each)}: {reason}" for reason, each in names.items()]
        urgent = any(candidate.urgent for candidate in self._chosen)
        return Snippet(path, self._text, "; ".join(reasons), urgent)


def _quote(passage: Passage) -> Snippet:
    first, last = passage.first_line + 1, passage.first_line + len(passage.lines)
    text = textwrap.dedent("\n".join(passage.lines))
    return Snippet(passage.path, text, f"similar code at lines {first}-{last}")
