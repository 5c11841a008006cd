"""Prompts that have lost their slot, kept in host memory so that going back costs a copy."""

from dataclasses import dataclass
from typing import Any

from completion.base.text import shared_length

# A prompt that adds fewer tokens than this to another is quicker computed than kept.
WORTH_KEEPING = 32


@dataclass(frozen=True, eq=False, slots=True)
class Kept:
    user: str
    tokens: list[int]
    # Its keys and values, which only the runner can read.
    rows: Any


class KeptPrompts:
    """Copies of prompts' keys and values, within a budget. The least recently used go first."""

    def __init__(self, most_tokens: int, state_tokens: int = 0) -> None:
        """A hybrid's prompts each have one snapshot, which takes the room of `state_tokens`."""
        self.most_tokens = most_tokens
        self._state_tokens = state_tokens
        self._kept: list[Kept] = []

    @property
    def n_tokens(self) -> int:
        return sum(len(each.tokens) + self._state_tokens for each in self._kept)

    def longest_prefix(self, prompt: list[int], user: str) -> tuple[Kept | None, int]:
        own = [each for each in self._kept if each.user == user]
        matches = [(each, shared_length(each.tokens, prompt)) for each in own]
        if self._state_tokens:
            # The snapshot is at its end, so a part of it is of no use.
            matches = [(each, length) for each, length in matches if length == len(each.tokens)]
        return max(matches, key=lambda match: match[1], default=(None, 0))

    def used(self, kept: Kept) -> None:
        self._kept.remove(kept)
        self._kept.append(kept)

    def make_room(self, tokens: list[int], user: str) -> bool:
        """Evicts what is needed to keep a prompt. False if it is not worth keeping, or too long."""
        _, n_shared = self.longest_prefix(tokens, user)
        size = len(tokens) + self._state_tokens
        if len(tokens) - n_shared < WORTH_KEEPING or size > self.most_tokens:
            return False
        self._kept = [each for each in self._kept if not _is_superseded(each, tokens, user)]
        while self.n_tokens + size > self.most_tokens:
            del self._kept[0]
        return True

    def add(self, kept: Kept) -> None:
        self._kept.append(kept)


def _is_superseded(kept: Kept, tokens: list[int], user: str) -> bool:
    n_own = len(kept.tokens) - shared_length(kept.tokens, tokens)
    return kept.user == user and n_own < WORTH_KEEPING
