"""Code in Markdown fences, on its way to a model and back."""

import re
from collections import Counter

_OPENING = re.compile(r"^([ \t]*)(`{3,})[^`\n]*\n", re.MULTILINE)
_FENCE = re.compile(r"^([ \t]*)(`{3,})[ \t]*([^`\n]*)$", re.MULTILINE)
_MAX_READINGS = 8


def fence_for(code: str) -> str:
    """Longer than any run of backticks in the code, so that the code cannot close it."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])


def fenced(code: str, label: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{label}\n" + code.strip("\n") + f"\n{fence}"


def code_in(answer: str, original: str = "") -> str:
    """The fenced block, or the whole answer if it has none. `original` is what it rewrites."""
    if not (opening := _OPENING.search(answer)):
        return answer
    lines = answer[opening.end() :].split("\n")
    margin, fence = opening.groups()
    readings = [_up_to_its_closing(lines, len(margin), fence)]
    if _FENCE.search(original):
        # A fence in it may then be the text's own, the first included.
        ends = [at for at, line in enumerate(lines) if _FENCE.fullmatch(line)]
        readings += ["\n".join(lines[:end]) for end in ends[-_MAX_READINGS:]] + [answer]
    return max(readings, key=lambda reading: _likeness(reading, original))


def _up_to_its_closing(lines: list[str], margin: int, fence: str) -> str:
    n_open = 0
    last_unpaired = None
    for at, line in enumerate(lines):
        if not (found := _FENCE.fullmatch(line)):
            continue
        if found[3]:
            n_open += 1
        elif n_open:
            n_open -= 1
        elif len(found[2]) >= len(fence) and len(found[1]) <= margin:
            return "\n".join([*lines[:at], ""])
        else:
            last_unpaired = at if last_unpaired is None else None
    is_closed_loosely = (
        last_unpaired is not None and not "".join(lines[last_unpaired + 1 :]).strip()
    )
    return "\n".join(lines[:last_unpaired] if is_closed_loosely else lines)


def _likeness(reading: str, original: str) -> tuple[bool, float]:
    is_paired = len(_FENCE.findall(reading)) % 2 == len(_FENCE.findall(original)) % 2
    ours, theirs = (Counter(text.split()) for text in (reading, original))
    return is_paired, (ours & theirs).total() / max((ours | theirs).total(), 1)
