"""The same tokens in place of the same tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from completion.base.background import stop_if_cancelled
from completion.next_edit.rule import Example, Substitution
from completion.next_edit.rules.difference import Difference, Part
from completion.next_edit.tokens import Tokens, indent_at, is_word, pattern_of, tokens_of

_MAX_ANCHOR_TOKENS = 6
_GAP = "[ \t]*+"


@dataclass(frozen=True, slots=True)
class Replacement:
    # Tokens that stay, where `old` has no word to be found by.
    left: Tokens
    old: Tokens
    right: Tokens
    # Its later lines are indented as against the line that was found.
    new: str
    # Whether the space on that side is replaced too.
    takes_left_gap: bool
    takes_right_gap: bool

    @property
    def kind(self) -> str:
        if not self.old:
            return "insertion"
        return "replacement" if self.new.strip() else "deletion"

    @property
    def words(self) -> Tokens:
        return tuple(filter(is_word, self.left + self.old + self.right))

    def matches(self, text: str) -> Iterator[Substitution]:
        left = pattern_of(self.left) + _GAP if self.left else ""
        if not self.left and not self.old:
            # Otherwise a long run of spaces is read again from each of its characters.
            left = r"(?<![ \t])"
        pattern = rf"{left}({pattern_of(self.old)}){_GAP}{pattern_of(self.right)}"
        for found in re.finditer(pattern, text):
            stop_if_cancelled()
            start, end = found.span(1)
            gap_start, gap_end = _gaps_around(text, start, end)
            if not self.old:
                start, end = gap_end, gap_start
            start = gap_start if self.takes_left_gap else start
            end = gap_end if self.takes_right_gap else end
            indent = indent_at(text, found.end() - 1 if self.right else found.start())
            new = re.sub(r"\n(?!\n)", "\n" + indent, self.new)
            if self.old or not _is_beside(text, start, tokens_of(new)):
                yield Substitution(start, max(start, end), new)


def replacements_in(difference: Difference, part: Part) -> Iterator[Example]:
    old, new = difference.old, difference.new
    removed = old.tokens[part.old_start : part.old_end]
    is_one_sided = not removed or part.new_start == part.new_end
    takes_left_gap = old.gap_before(part.old_start) != new.gap_before(part.new_start)
    takes_right_gap = old.gap_before(part.old_end) != new.gap_before(part.new_end)
    # One side has a single gap, which cannot be kept twice.
    if is_one_sided and not takes_right_gap:
        takes_left_gap = True
    start = new.end_before(part.new_start) if takes_left_gap else new.start(part.new_start)
    end = max(start, new.start(part.new_end) if takes_right_gap else new.end_before(part.new_end))
    for left, right in _anchors(old.tokens, part):
        found_at = part.old_end + len(right) - 1 if right else part.old_start - len(left)
        indent = indent_at(old.text, old.start(found_at))
        text = new.text[start:end].replace("\n" + indent, "\n")
        rule = Replacement(left, removed, right, text, takes_left_gap, takes_right_gap)
        yield Example(rule, start, end)


def _anchors(tokens: Tokens, part: Part) -> Iterator[tuple[Tokens, Tokens]]:
    if any(map(is_word, tokens[part.old_start : part.old_end])):
        yield (), ()
        return
    before = tokens[max(0, part.old_start - _MAX_ANCHOR_TOKENS) : part.old_start]
    after = tokens[part.old_end : part.old_end + _MAX_ANCHOR_TOKENS]
    if words := [at for at, token in enumerate(before) if is_word(token)]:
        yield before[words[-1] :], ()
    if words := [at for at, token in enumerate(after) if is_word(token)]:
        yield (), after[: words[0] + 1]


def _gaps_around(text: str, start: int, end: int) -> tuple[int, int]:
    while start and text[start - 1] in " \t":
        start -= 1
    while end < len(text) and text[end] in " \t":
        end += 1
    return start, end


def _is_beside(text: str, offset: int, inserted: Tokens) -> bool:
    """Whether an insertion has been made there already."""
    reach = 2 * sum(map(len, inserted)) + 200
    before = tokens_of(text[max(0, offset - reach) : offset])
    after = tokens_of(text[offset : offset + reach])
    return inserted in (before[-len(inserted) :], after[: len(inserted)])
