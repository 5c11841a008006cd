"""Notices a key or a constant that its block already has."""

import re
from collections.abc import Iterable

from completion.suggest.cleanup.surroundings import Surroundings
from indexers.syntax.indentation import indent_of

# A list item's dash counts as indentation, and begins a block.
_ITEM = re.compile(r"\s*(?:- +)+")
_NEW_BLOCK = re.compile(r"\[.*\]\s*(?:#.*)?$|---|\s*(?:[}\]].*[{\[]$|#\[cfg)")
_TEXT_BLOCK = re.compile(r".*(?:: [|>][-+\d]*|`|\"\"\")$")


def duplicate_row(around: Surroundings, lines: list[str]) -> int | None:
    """The first of `lines`, as they would stand, that declares a name a second time."""
    pattern = around.dialect.declaration
    if not pattern or around.in_text:
        return None
    for row, line in enumerate(lines):
        depth, name = _declared(pattern, line)
        # What the user has typed is the user's affair.
        if not name or (row == 0 and _declared(pattern, around.typed)[1]):
            continue
        earlier = [] if _ITEM.match(line) else [*around.above, *lines[:row]][::-1]
        names = _names_in_block(pattern, depth, earlier, upwards=True)
        if names is None:
            continue
        # Of two that the suggestion writes, the second is the one to go.
        own = lines[row + 1 :]
        names |= _names_in_block(pattern, depth, own + around.below, False, len(own)) or set()
        if name in names:
            return row
    return None


def _declared(pattern: str, line: str) -> tuple[int, str | None]:
    item = _ITEM.match(line)
    found = re.match(pattern, line[item.end() :] if item else line.lstrip())
    return item.end() if item else indent_of(line), found[1] if found else None


def _names_in_block(
    pattern: str, depth: int, lines: Iterable[str], upwards: bool, n_skipped: int = 0
) -> set[str] | None:
    """Up to the block's edge. None if the block is a string."""
    names = set()
    for at, line in enumerate(lines):
        if not line.strip() or line.lstrip().startswith(("# ", "//")):
            continue
        own_depth, name = _declared(pattern, line)
        is_outside = indent_of(line) < depth
        if name and own_depth == depth and at >= n_skipped and (upwards or not is_outside):
            names.add(name)
        if is_outside or (own_depth <= depth and _NEW_BLOCK.match(line)):
            return None if upwards and own_depth < depth and _TEXT_BLOCK.match(line) else names
    return names
