"""Which tokens each KV slot holds, and which slot a prompt should take. No tensors here."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Slot:
    index: int
    tokens: list[int] = field(default_factory=list)
    # A cache is never reused across users: its speed alone would tell what it holds.
    user: str | None = None
    last_used: int = 0


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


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
    if source in free and mostly_kept and not (spare and source is newest):
        return source, source, shared[source]
    return min(free, key=lambda slot: slot.last_used), source, shared[source]
