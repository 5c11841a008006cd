"""What a change teaches: a rule, and the example that it was learnt from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from completion.next_edit.tokens import Tokens

# Reasons for and against an offer, which the gate weighs.
Evidence = dict[str, float]


class Substitution(NamedTuple):
    start: int
    end: int
    new: str


class Rule(Protocol):
    """Like edits give equal rules."""

    @property
    def kind(self) -> str: ...

    @property
    def words(self) -> Tokens:
        """A file in which it applies has all of them."""

    def matches(self, text: str) -> Iterator[Substitution]: ...


@dataclass(frozen=True, slots=True)
class Example:
    rule: Rule
    # Where a match of the rule was, as it is now, in the text that the rule was learnt from.
    start: int
    end: int
    evidence: Evidence = field(default_factory=dict)
