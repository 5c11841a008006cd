"""Which tokens each KV slot holds, and which slot a prompt should take. No tensors here."""

from collections.abc import Sequence
from dataclasses import dataclass, field

# A prompt's last tokens change with every key anyway.
_UNSETTLED = 4


@dataclass(eq=False, slots=True)
class Slot:
    index: int
    tokens: list[int] = field(default_factory=list)
    # A cache is never reused across users: its speed alone would tell what it holds.
    user: str | None = None
    last_used: int = 0
    # How many of the tokens were a prompt. The rest were its answer.
    n_asked: int = 0


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    # Comparing slices is many times quicker than a loop over a whole prompt.
    end, start = min(len(first), len(second)), 0
    while start + 64 <= end and first[start : start + 64] == second[start : start + 64]:
        start += 64
    return next((at for at in range(start, end) if first[at] != second[at]), end)


def choose_slot(
    slots: Sequence[Slot], free: Sequence[Slot], prompt: Sequence[int], user: str, spare: bool
) -> tuple[Slot, Slot, int]:
    """The slot to use, the slot that holds the longest prefix, and the length of that prefix.

    With `spare`, the prompt is built beside the warm one instead of over it.
    """
    shared = {slot: shared_length(slot.tokens, prompt) * (slot.user == user) for slot in slots}
    source = max(slots, key=lambda slot: (shared[slot], slot in free, slot.last_used))
    mostly_kept = 2 * shared[source] > len(source.tokens)
    newest = max(slots, key=lambda slot: (slot.user == user, slot.last_used))
    harms = source is newest and shared[source] + _UNSETTLED < source.n_asked
    if source in free and mostly_kept and not (spare and harms):
        return source, source, shared[source]
    return min(free, key=lambda slot: slot.last_used), source, shared[source]
