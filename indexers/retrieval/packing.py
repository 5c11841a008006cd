"""Spends the token budget on definitions, similar code and the snippets that a client sent."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace

from indexers.context import Snippet
from indexers.names import IDENTIFIER
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.definitions.render import render_signatures
from indexers.retrieval.definitions.selection import Selection
from indexers.retrieval.keys import KeyOffer, quote_keys
from indexers.retrieval.similar import Passage
from indexers.retrieval.view import View

# The most of the budget that each source may take while the others still want theirs.
_CLIENT_SHARE = 0.3
_ASIDES_SHARE = 0.15
_OWN_FILE_SHARE = 0.08
# Of similar code and of uses. An empty line says less about what is similar, and could go on to
# need more definitions.
_SHARES_MID_LINE = 0.33, 0.2
_SHARES_AT_LINE_START = 0.17, 0.1
# A passage below the first score waits for what definitions leave; below the second it is noise.
_GOOD_PASSAGE = 0.25
_WORTHWHILE_PASSAGE = 0.08
_GOOD_USE = 0.1
_SNIPPET_OVERHEAD = 3


class Packer:
    def __init__(
        self, view: View, cursor: Cursor, budget: int, count_tokens: Callable[[str], int]
    ) -> None:
        self._view = view
        self._cursor = cursor
        self._budget = self._left = budget
        self._count_tokens = count_tokens
        self._left_for_asides = budget * _ASIDES_SHARE
        # No line is quoted both ways. Each is a path and a row.
        self._rows_of_passages: set[tuple[str, int]] = set()
        self._rows_of_headers: set[tuple[str, int]] = set()
        self._seen = {
            line.strip() for line in cursor.lines[cursor.first_visible : cursor.last_visible + 1]
        }

    def pack(
        self,
        candidates: list[Candidate],
        passages: list[Passage],
        uses: list[Passage],
        key_offers: list[KeyOffer],
        sent: Sequence[Snippet],
    ) -> tuple[Snippet, ...]:
        """The most useful snippet comes last."""
        from_client = self._take(sent, self._budget * _CLIENT_SHARE, may_cut=True)
        keys = self._take_keys(key_offers)
        own_file = self._scrolled_out(candidates)
        rest = self._budget - sum(self._cost(each.path, each.text) for each in keys)
        has_begun = bool(self._cursor.typed.strip())
        similar_share, uses_share = _SHARES_MID_LINE if has_begun else _SHARES_AT_LINE_START
        good = [each for each in passages if each.score >= _GOOD_PASSAGE]
        similar = self._take_passages(good, rest * similar_share)
        telling = [each for each in uses if each.score >= _GOOD_USE and self._is_new(each)]
        examples = self._take_passages(telling, rest * uses_share)
        definitions = self._definitions(candidates)
        from_client += self._take(sent, self._left, may_cut=True)
        weak = [each for each in [*uses, *passages] if each.score >= _WORTHWHILE_PASSAGE]
        filling = self._take_passages(weak, self._left)
        urgent = [snippet for snippet in definitions if snippet.urgent]
        others = [snippet for snippet in definitions if not snippet.urgent]
        best = own_file + urgent + keys + similar[:1] + examples + similar[1:]
        return tuple(reversed(best + from_client + others + filling))

    def _take_keys(self, offers: list[KeyOffer]) -> list[Snippet]:
        """Several kinds together get no more than the one that deserves most."""
        taken = []
        total = sum(offer.share for offer in offers)
        most = self._left * max((offer.share for offer in offers), default=0)
        for offer in offers:
            for snippet in quote_keys(offer, most * offer.share / total, self._count_tokens):
                if (cost := self._cost(snippet.path, snippet.text)) <= self._left:
                    taken.append(snippet)
                    self._left -= cost
        return taken

    def _is_new(self, passage: Passage) -> bool:
        return passage.lines[passage.focus].strip() not in self._seen

    def _cost(self, path: str, text: str) -> int:
        return self._count_tokens(f"{path}\n{text}") + _SNIPPET_OVERHEAD

    def _take_passages(self, passages: list[Passage], allowance: float) -> list[Snippet]:
        taken = []
        for passage in passages:
            span = range(passage.first_line, passage.first_line + len(passage.lines))
            rows = {(passage.path, row) for row in span}
            if not rows.isdisjoint(self._rows_of_headers):
                continue
            before = self._left
            limit = min(allowance, self._left_for_asides) if passage.is_aside else allowance
            if quoted := self._take([_quote(passage)], limit):
                taken += quoted
                self._rows_of_passages |= rows
                allowance -= before - self._left
                if passage.is_aside:
                    self._left_for_asides -= before - self._left
        return taken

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
                taken.append(replace(snippet, text="\n".join(lines)))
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
        aliases = {item.alias.rpartition(".")[2] for item in cursor.outline.imports}

        def worth(statement: tuple[int, str]) -> float:
            """The chance, for each character, that the line needs one of the statement's names."""
            total = 0.0
            for name in sorted(aliases.intersection(IDENTIFIER.findall(statement[1]))):
                is_unused = name not in cursor.uses_above and name not in cursor.uses_below
                guess = (0.21 if is_unused else 0.01) + (0.05 if name in nearby else 0)
                total += chances.get(name, guess)
            return total / len(statement[1])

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

    def _is_quoted(self, candidate: Candidate) -> bool:
        """One that the cursor's line refers to is given in its usual form all the same."""
        definition = candidate.definition
        rows = range(definition.line, definition.line + definition.header.count("\n") + 1)
        is_shown = all((definition.path, row) in self._rows_of_passages for row in rows)
        return is_shown and not candidate.urgent and not definition.decorators

    def _definitions(self, candidates: list[Candidate]) -> list[Snippet]:
        if self._cursor.language is None:
            return []
        selection = Selection(self._view, self._cursor.language, self._left, self._cost)
        snippets = selection.choose([each for each in candidates if not self._is_quoted(each)])
        self._rows_of_headers = {each[:2] for each in selection.chosen}
        self._left = selection.left
        return snippets


def _quote(passage: Passage) -> Snippet:
    first = passage.first_line + 1
    last = passage.first_line + len(passage.lines)
    text = textwrap.dedent("\n".join(passage.lines))
    what = f"a use of `{passage.uses}`" if passage.uses else "similar code"
    reason = passage.why or f"{what} at lines {first}-{last}"
    return Snippet(passage.path, text, reason, urgent=bool(passage.why))
