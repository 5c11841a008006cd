"""Notices a suggestion that has started to copy the text after the cursor."""

from completion.suggest.cleanup.lines import is_annotation
from completion.suggest.cleanup.surroundings import Surroundings

# A model that sees the suffix may need the same few lines, such as an error check, and go on.
_LINES_TO_BE_SURE = 5
_DISTINCTIVE = 8


def copy_start(around: Surroundings, lines: list[str]) -> int | None:
    """The first row from which `lines`, as they would stand, repeat the following ones."""
    if around.rest_is_code and not around.pushes_line:
        return None
    following = around.following
    # In a run of equal lines, a model that sees them all may well mean one more.
    beside = [line.rstrip() for line in around.above[-1:]] + following[1:2]
    if (
        around.site.model_sees_suffix
        and len(lines) == 1
        and lines == following[:1]
        and lines[0] in beside
    ):
        return None
    written = [(row, line.rstrip()) for row, line in enumerate(lines) if line.strip()]
    for index, (row, line) in enumerate(written):
        if following and line == following[0] and not _ends_own_conditional(lines[: row + 1]):
            tail = [line for _, line in written[index:]]
            if tail[: len(following)] == following[: len(tail)]:
                return row
    return None


def _ends_own_conditional(lines: list[str]) -> bool:
    """Nested `#endif` lines look alike, as they are not indented."""
    opened = sum(line.startswith("#if") - line.startswith("#endif") for line in lines)
    return lines[-1].startswith(("#endif", "#else")) and opened >= 0


def is_surely_copying(around: Surroundings, copied: list[str]) -> bool:
    """Whether these lines, which match the following ones, are too much for a coincidence."""
    if around.site.model_sees_suffix:
        return sum(1 for line in copied if line.strip()) >= _LINES_TO_BE_SURE
    code = "".join(line for line in copied if not is_annotation(line))
    return len("".join(code.split())) >= _DISTINCTIVE


def may_become_copy(around: Surroundings, line: str) -> bool:
    return bool(around.following) and around.following[0].startswith(line.rstrip())


def copies_rest_of_line(around: Surroundings, written: str) -> bool:
    rest = around.rest.rstrip()
    return around.rest_is_code and len(rest) >= _DISTINCTIVE and written.endswith(rest)


def repeats_line_above(around: Surroundings, line: str) -> bool:
    """A weak model's favourite suggestion is the line before."""
    is_distinctive = len(line.strip()) >= _DISTINCTIVE and not line.endswith(",")
    return is_distinctive and not around.site.model_sees_suffix and [line] == around.above[-1:]
