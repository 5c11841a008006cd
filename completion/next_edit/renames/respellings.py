"""The names that a change spells in a new way."""

import re
from typing import NamedTuple

from completion.next_edit.history import Change
from completion.next_edit.rules.difference import Difference, Part, difference_in

_NAME_PART = re.compile(r"[\w$-]*")
_NAME_BEFORE = re.compile(r"[\w$]+\Z")
# After `{ title }` or `import title`, this gives the variable another name.
_ALIAS = re.compile(r"(?::|as)\s*([\w$]+)")
_MAX_NAME_CHARS = 200


class Respelling(NamedTuple):
    """In a change's text, what is from `start` to `end` was `old`. It may be part of a name."""

    start: int
    end: int
    old: str
    # Whether the change does nothing but respell.
    is_alone: bool = True


def respellings_in(change: Change) -> list[Respelling]:
    if (found := difference_in(change)) is None:
        return []
    difference, base = found
    if whole := _respelling(change, difference, base, difference.whole):
        return [whole]
    parts = [_respelling(change, difference, base, part) for part in difference.parts()]
    return [each._replace(is_alone=all(parts)) for each in parts if each]


def _respelling(change: Change, difference: Difference, base: int, part: Part) -> Respelling | None:
    old, new, text = difference.old, difference.new, change.text
    removed = old.text[old.start(part.old_start) : old.end_before(part.old_end)]
    end = base + new.end_before(part.new_end)
    start = min(base + new.start(part.new_start), end)
    alias = None if removed else _ALIAS.fullmatch(text, start, end)
    before = text[max(0, start - _MAX_NAME_CHARS) : start].rstrip(" ")
    if alias and (name := _NAME_BEFORE.search(before)):
        return Respelling(*alias.span(1), name[0])
    if not (_NAME_PART.fullmatch(removed) and _NAME_PART.fullmatch(text, start, end)):
        return None
    # Words come and go inside a name only where `-` or `$` joins them, as in `--text-color`.
    is_joined = any(mark in removed + text[start:end] for mark in "-$")
    return Respelling(start, end, removed) if is_joined or (removed and start < end) else None
