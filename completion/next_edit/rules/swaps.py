"""One word in place of another, where that renames nothing: `assert` to `require`, `v1` to `v2`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from completion.next_edit.rule import Example, Substitution
from completion.next_edit.rules.difference import Difference, Part
from completion.next_edit.tokens import Tokens, pattern_of


@dataclass(frozen=True, slots=True)
class Swap:
    old: str
    new: str
    kind = "swap"

    @property
    def words(self) -> Tokens:
        return (self.old,)

    def matches(self, text: str) -> Iterator[Substitution]:
        for found in re.finditer(pattern_of([self.old]), text):
            yield Substitution(*found.span(), self.new)


def swaps_in(difference: Difference, part: Part) -> Iterator[Example]:
    old = difference.old.tokens[part.old_start : part.old_end]
    new = difference.new.tokens[part.new_start : part.new_end]
    if len(old) == len(new) == 1 and old[0].isidentifier() and new[0].isidentifier():
        span = difference.new.start(part.new_start), difference.new.end_before(part.new_end)
        yield Example(Swap(old[0], new[0]), *span)
