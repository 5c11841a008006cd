"""Finding where a suggestion names a member that its receiver certainly does not have."""

import re
from collections.abc import Mapping

from indexers.context import Members
from indexers.languages.dialect import Dialect
from indexers.syntax.lexer import code_only

# The name must have ended, and not be one that this line creates.
_ACCESS = re.compile(r"(?<![\w.)\]])((?:\w++[?!]?\.)++)([^\W\d]\w*+)(?=\s*+[^\s:=]|\s*==| *\n)")
_LINE_CHARS = 200


def missing_member(
    prefix: str, text: str, members: Mapping[str, Members], dialect: Dialect
) -> str | None:
    """Returns the first in `text` as `receiver.member`, unless `text` itself assigns to it."""
    if not members:
        return None
    begun = prefix[-_LINE_CHARS:].rpartition("\n")[2]
    code = code_only(dialect, begun + text)
    for access in _ACCESS.finditer(code):
        receiver = re.sub(r"[?!]", "", access[1]).removesuffix(".")
        is_suggested = access.end() > len(begun)
        is_lacking = receiver in members and members[receiver].lacks(access[2])
        if is_suggested and is_lacking and not re.search(rf"\.{access[2]}\s*(?::|=[^=])", code):
            return f"{receiver}.{access[2]}"
    return None
