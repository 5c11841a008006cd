"""Code in Markdown fences, on its way to a model and back."""

import re

_OPENING = re.compile(r"^[ \t]*(`{3,})[^`\n]*\n", re.MULTILINE)


def fence_for(code: str) -> str:
    """Longer than any run of backticks in the code, so that the code cannot close it."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])


def fenced(code: str, label: str = "") -> str:
    fence = fence_for(code)
    return f"{fence}{label}\n" + code.strip("\n") + f"\n{fence}"


def code_in(answer: str) -> str:
    """The first fenced block, or the whole answer if it has none."""
    if not (opening := _OPENING.search(answer)):
        return answer
    rest = answer[opening.end() :]
    return re.split(rf"^[ \t]*{opening[1]}`*[ \t]*$", rest, maxsplit=1, flags=re.MULTILINE)[0]
