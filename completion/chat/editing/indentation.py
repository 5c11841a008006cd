"""Moving code out of a document's indentation, and a model's code into it."""

from collections import Counter
from itertools import pairwise
from os.path import commonprefix

_USUAL_WIDTHS = (2, 3, 4, 8)


def margin_of(code: str) -> str:
    """The indentation that all lines share. A blank line alone is all margin."""
    lines = code.split("\n")
    indents = [_indent(line) for line in lines if line.strip()] or lines[:1]
    return commonprefix(indents)  # noqa: RUF071  (these are not paths)


def without_margin(code: str) -> str:
    margin = margin_of(code)
    return "\n".join(line.removeprefix(margin) for line in code.split("\n"))


def indented_like(code: str, original: str, document: str) -> str:
    """`code` at the margin of the lines that it replaces, in the document's tabs or spaces."""
    code = without_margin(code)
    margin = margin_of(original)
    theirs = _unit(code)
    ours = _unit(original) or _unit(document)
    # Lines that the model copied are right already, whatever it did with the others.
    copied = set(without_margin(original).split("\n"))
    lines = []
    for line in code.split("\n"):
        if theirs and ours and line not in copied:
            depth = 0
            while line.startswith(theirs):
                line = line.removeprefix(theirs)
                depth = depth + 1
            line = ours * depth + line
        lines.append(margin + line if line.strip() else "")
    return "\n".join(lines)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(code: str) -> str | None:
    """One level of indentation: the commonest step inwards."""
    steps: Counter[str] = Counter()
    for above, line in pairwise(line for line in code.split("\n") if line.strip()):
        # After a comma comes alignment, not a level.
        if _indent(line).startswith(_indent(above)) and not above.rstrip().endswith(","):
            step = _indent(line).removeprefix(_indent(above))
            if step == "\t" or ("\t" not in step and len(step) in _USUAL_WIDTHS):
                steps[step] += 1
    return steps.most_common(1)[0][0] if steps else None
