"""What a document will be once the user has pressed Enter, as editors indent it."""

import re
from dataclasses import replace
from itertools import pairwise

from completion.suggest.request import SuggestRequest

_MARGIN = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)


def after_enter(request: SuggestRequest) -> SuggestRequest | None:
    """None unless the cursor ends a line of text."""
    near = request.prefix[-4000:]
    line = near.rpartition("\n")[2]
    if not line.strip() or request.suffix[:1] not in ("", "\n"):
        return None
    margin = line[: len(line) - len(line.lstrip())]
    if line.rstrip().endswith((":", "{", "(", "[")):
        steps = (
            inner[len(outer) :]
            for inner, outer in pairwise(reversed(_MARGIN.findall(near)))
            if len(inner) > len(outer)
        )
        margin += next(steps, "    ")
    return replace(request, prefix=f"{request.prefix}\n{margin}")
