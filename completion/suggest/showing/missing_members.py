"""Finding where a suggestion names a member that its receiver certainly does not have."""

import re
from collections.abc import Mapping

from indexers.context import Members

# The name must have ended, and not be one that this line creates.
_ACCESS = re.compile(r"(?<![\w.)\]])((?:\w++[?!]?\.)++)([^\W\d]\w*+)(?=\s*+[^\s:=]|\s*==| *\n)")
_NOT_CODE = re.compile(r"""(?s:\"{3}.*?(?:\"{3}|\Z))|(["'`])(?:\\.|(?!\1).)*+\1?|(?:#|//).*""")
_LINE_CHARS = 200


def missing_member(prefix: str, text: str, members: Mapping[str, Members]) -> str | None:
    """Returns the first in `text` as `receiver.member`, unless `text` itself assigns to it."""
    if not members:
        return None
    begun = prefix[-_LINE_CHARS:].rpartition("\n")[2]
    code = _NOT_CODE.sub(lambda found: '"' * len(found[0]), begun + text)
    for access in _ACCESS.finditer(code):
        receiver = re.sub(r"[?!]", "", access[1]).removesuffix(".")
        is_suggested = access.end() > len(begun)
        is_lacking = receiver in members and members[receiver].lacks(access[2])
        if is_suggested and is_lacking and not re.search(rf"\.{access[2]}\s*(?::|=[^=])", code):
            return f"{receiver}.{access[2]}"
    return None
