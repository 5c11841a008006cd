"""Words, operators and line ends, read the same way in every language. Text has LF line ends."""

import re
from collections.abc import Sequence

from completion.base.text import shared_length

TOKEN = re.compile(r"\w+|\n|[=!<>]=+|&&|\|\||->|=>|::|:=|\S")
_NAME = re.compile(r"[\w$-]+")
OPENERS = "([{"
CLOSERS = ")]}"
Tokens = tuple[str, ...]
# Reading a whole line at each of its matches would be quadratic in a minified file.
_LINE_CHARS = 400


def tokens_of(text: str) -> Tokens:
    return tuple(TOKEN.findall(text))


def is_word(token: str) -> bool:
    return token[0].isalnum() or token[0] == "_"


def pattern_of(tokens: Sequence[str], gap: str = "[ \t]*+") -> str:
    """It matches these tokens whole, however they are spaced."""
    parts = []
    for token in tokens:
        literal = re.escape(token)
        # Looking behind afterwards lets the search skip to the literal.
        if is_word(token):
            parts.append(rf"{literal}(?<!\w{literal})(?!\w)")
        elif token[-1] in "=:":
            parts.append(rf"{literal}(?<![=!<>:]{literal})(?![=:])")
        else:
            parts.append(literal)
    return gap.join(parts)


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items they have in common at the start, and then at the end."""
    n_first = shared_length(old, new)
    return n_first, shared_length(old[n_first:][::-1], new[n_first:][::-1])


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def line_before(text: str, offset: int) -> str:
    """The text of a line up to an offset. Of a very long line, only the nearest part."""
    return text[max(0, offset - _LINE_CHARS) : offset].rpartition("\n")[2]


def line_after(text: str, offset: int) -> str:
    """The text of a line from an offset on. Of a very long line, only the nearest part."""
    return text[offset : offset + _LINE_CHARS].partition("\n")[0]


def word_number(text: str, offset: int) -> int:
    """Which of its line's names is at an offset or ends there. A rename keeps that number."""
    return len(_NAME.findall(text, line_start(text, offset), offset + 1))


def indent_at(text: str, offset: int) -> str:
    """The indentation of a line. Far into a very long one, none."""
    before = line_before(text, offset)
    line = "" if len(before) == _LINE_CHARS else before + line_after(text, offset)
    return line[: len(line) - len(line.lstrip())]
