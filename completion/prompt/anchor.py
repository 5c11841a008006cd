"""The anchored prompt.

A plain FIM prompt splits the file at the cursor, so every key invalidates the suffix after it.
Here the split stays at a line start, and what is typed since follows the middle marker as the
forced beginning of the answer. A key then changes only the prompt's last few tokens.
"""

import re
from dataclasses import dataclass

from completion.prompt.budget import CHARS_PER_TOKEN, Budget, Count, first_tokens, last_tokens

# What editors insert by themselves after the cursor.
_ONLY_CLOSERS = re.compile(r"""[ \t)\]}>"'`;,:]*(?=\n|\Z)""")
# Enough text to recognise a place by, when a client's window has slid.
_LANDMARK = 40


@dataclass(frozen=True, slots=True)
class Window:
    """The text around the anchor that is held still."""

    head: str
    tail: str
    # Whether the document goes on beyond them.
    head_is_cut: bool
    tail_is_cut: bool
    # Tokens that may still be typed before the prompt outgrows its budget.
    room: int


def without_closers(suffix: str) -> str:
    """Auto-closed brackets and quotes would change the suffix on most lines, so they are hidden."""
    closers = _ONLY_CLOSERS.match(suffix)
    return suffix[closers.end() :] if closers else suffix


def anchored_window(
    prefix: str,
    suffix: str,
    budget: Budget,
    count: Count,
    previous: Window | None = None,
    before_newline: bool = False,
) -> tuple[Window, str]:
    """A window at the cursor's line, and the text typed since its anchor.

    It starts where `previous` did if it can, so that the cache holds most of it already.
    `before_newline` puts the anchor at the end of the code above, for a tokenizer that makes one
    token of a newline and the indentation after it.
    """
    anchor = prefix.rfind("\n") + 1
    if before_newline:
        anchor = len(prefix[:anchor].rstrip())
    typed = last_tokens(prefix[anchor:], budget.typed // 2, count)
    before = prefix[: len(prefix) - len(typed)]
    after = without_closers(suffix)
    head = _same_start(before, previous, budget, count) if previous else None
    if head is None:
        head = last_tokens(before, budget.prefix, count)
    tail = first_tokens(after, budget.suffix, count)
    room = budget.typed - max(0, count(head) - budget.prefix)
    return Window(head, tail, len(head) < len(before), len(tail) < len(after), room), typed


def _same_start(before: str, previous: Window, budget: Budget, count: Count) -> str | None:
    reach = max(0, len(before) - (budget.prefix + budget.typed) * CHARS_PER_TOKEN)
    start = before.rfind(previous.head[: 4 * _LANDMARK], reach) if previous.head_is_cut else 0
    if start < reach:
        return None
    n_tokens = count(before[start:])
    long_enough = start == 0 or n_tokens >= budget.prefix // 2
    return before[start:] if long_enough and n_tokens <= budget.prefix + budget.typed // 2 else None


def typed_since(window: Window, prefix: str, suffix: str, whole: bool, count: Count) -> str | None:
    """The text between the anchor and the cursor, or None if the window no longer shows the truth.

    It goes by text alone, so it also serves clients that send a sliding part of the document.
    """
    after = without_closers(suffix)
    if not (after.startswith(window.tail) if window.tail_is_cut else after == window.tail):
        shorter = not whole and len(after) >= _LANDMARK and window.tail.startswith(after)
        if not shorter:
            return None
    anchor = _find_anchor(window, prefix, whole)
    if anchor is None or len(prefix) - anchor > window.room * CHARS_PER_TOKEN:
        return None
    return prefix[anchor:] if count(prefix[anchor:]) <= window.room else None


def _find_anchor(window: Window, prefix: str, whole: bool) -> int | None:
    head = window.head
    if not head:
        return prefix.rfind("\n") + 1 if window.head_is_cut else 0
    if whole and not window.head_is_cut:
        return len(head) if prefix.startswith(head) else None
    landmark = head[-_LANDMARK:]
    reach = max(0, len(prefix) - window.room * CHARS_PER_TOKEN - _LANDMARK)
    end = len(prefix)
    while (found := prefix.rfind(landmark, reach, end)) >= 0:
        anchor = found + len(landmark)
        if anchor >= len(head):
            if prefix.endswith(head, 0, anchor) and (window.head_is_cut or anchor == len(head)):
                return anchor
        elif not whole and head.endswith(prefix[:anchor]):
            return anchor
        end = anchor - 1
    return None
