"""Which tokens each KV slot holds, and which slot a prompt should take. No tensors here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

from completion.base.text import shared_length
from completion.engine.worker.cache.kept_prompts import WORTH_KEEPING, Kept, KeptPrompts

# A prompt's last tokens change with every key anyway.
_UNSETTLED = 4


class Storage(Protocol):
    """Where the keys and values really are. `Runner` says what these do."""

    def resumable(self, slot: int, length: int) -> int: ...
    def rewind(self, slot: int, length: int) -> int: ...
    def expect(self, slot: int, length: int) -> None: ...
    def copy(self, source: int, target: int, length: int) -> int: ...
    def save(self, slot: int, length: int) -> Any: ...
    def restore(self, slot: int, rows: Any, length: int) -> None: ...


@dataclass(eq=False, slots=True)
class Slot:
    index: int
    tokens: list[int] = field(default_factory=list)
    # A cache is never reused across users: its speed alone would tell what it holds.
    user: str | None = None
    last_used: int = 0
    # The same, leaving out warming. A user's latest is the slot that their keys are going to.
    last_answered: int = 0
    # How many of the tokens were a prompt. The rest were its answer.
    n_asked: int = 0


class PromptCache:
    def __init__(
        self, storage: Storage, n_slots: int, kept_tokens: int = 0, state_tokens: int = 0
    ) -> None:
        self.kept = KeptPrompts(kept_tokens, state_tokens)
        self._storage = storage
        self.slots = [Slot(index) for index in range(n_slots)]
        self._clock = count(1)

    def lengths(self) -> list[int]:
        return [len(slot.tokens) for slot in self.slots]

    def least_recent(self) -> Slot:
        return min(self.slots, key=lambda slot: slot.last_used)

    def last_answer(self, prompt: list[int], user: str, n_before: int) -> list[int]:
        """The answer to the user's most similar cached prompt, with `n_before` tokens before it."""
        source, _ = self._longest_prefix(prompt, user, self.slots)
        return source.tokens[max(0, source.n_asked - n_before) :] if source.user == user else []

    def take(self, prompt: list[int], user: str, free: Sequence[Slot], warming: bool) -> Slot:
        """Picks one of `free`, and fills it with the longest cached start of the prompt.

        A prompt that is only being warmed is built beside the one in use instead of over it.
        """
        source, n_shared = self._longest_prefix(prompt, user, free)
        in_use = self._in_use_by(user) if warming else None
        is_mostly_kept = 2 * n_shared > min(len(source.tokens), source.n_asked)
        would_harm = source is in_use and n_shared + _UNSETTLED < source.n_asked
        if source in free and is_mostly_kept and not would_harm:
            slot = source
        else:
            slot = min(free, key=lambda each: (each is in_use, each.last_used))
        kept, n_kept = self.kept.longest_prefix(prompt, user)
        if kept and n_kept >= self._storage.resumable(source.index, n_shared) + WORTH_KEEPING:
            self.kept.used(kept)
            self._keep(slot)
            self._storage.restore(slot.index, kept.rows, n_kept)
            n_shared = n_kept
        elif slot is source:
            if n_shared + WORTH_KEEPING <= slot.n_asked:
                self._keep(slot)
        else:
            self._keep(slot)
            n_shared = n_shared and self._storage.copy(source.index, slot.index, n_shared)
        if not warming:
            slot.last_answered = next(self._clock)
        elif slot is not in_use:
            slot.last_answered = 0
        slot.last_used = next(self._clock)
        slot.tokens = prompt[: self._storage.rewind(slot.index, n_shared)]
        self._storage.expect(slot.index, len(prompt))
        slot.user = user
        slot.n_asked = len(prompt)
        return slot

    def rewind(self, slot: Slot, tokens: list[int]) -> int:
        """Drops what the slot holds beyond the tokens, and counts those still to compute.

        A hybrid drops more: back to its last snapshot.
        """
        held = slot.tokens
        del held[len(tokens) - 1 :]
        if held != tokens[: len(held)]:
            del held[shared_length(held, tokens) :]
        del held[self._storage.rewind(slot.index, len(held)) :]
        return len(tokens) - len(held)

    def _keep(self, slot: Slot) -> None:
        """Saves a slot's prompt to host memory, before the slot is overwritten."""
        n_tokens = self._storage.resumable(slot.index, min(slot.n_asked, len(slot.tokens)))
        tokens = slot.tokens[:n_tokens]
        if slot.user is not None and self.kept.make_room(tokens, slot.user):
            self.kept.add(Kept(slot.user, tokens, self._storage.save(slot.index, len(tokens))))

    def _longest_prefix(
        self, prompt: list[int], user: str, preferred: Sequence[Slot]
    ) -> tuple[Slot, int]:
        shared = {
            slot: shared_length(slot.tokens, prompt) if slot.user == user else 0
            for slot in self.slots
        }
        best = max(self.slots, key=lambda slot: (shared[slot], slot in preferred, slot.last_used))
        return best, shared[best]

    def _in_use_by(self, user: str) -> Slot | None:
        own = [slot for slot in self.slots if slot.user == user and slot.last_answered]
        return max(own, key=lambda slot: slot.last_answered, default=None)
