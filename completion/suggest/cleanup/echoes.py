"""Removes a restatement of what is already before the cursor."""

import re

from completion.suggest.cleanup.surroundings import Surroundings
from indexers.syntax.indentation import indent_of

_WORD_START = re.compile(r"(?<!\w)[^\W\d]")
_WORD = re.compile(r"[^\W\d]\w+")
_NEVER_DOUBLED = re.compile(
    r"\b(?:return|await|new|import|from|raise|throw|yield|def|class|const|let|func|fn|in) +$"
)
_COMMENT_LEADER = re.compile(r"(?:#|//[/!]?) ")
_REACH = 80
_DISTINCTIVE = 10


class EchoFilter:
    def __init__(self, around: Surroundings, rules: list[str]) -> None:
        self._rules = rules
        self._candidates = _echoes_in_line(around) + _echoes_of_lines(around)
        self._held = ""
        self._matched = 0
        self.ended = False

    def push(self, character: str) -> str:
        if not self._candidates:
            return character
        self._held += character
        if not (start := self._held.lstrip(" \t")):
            return ""
        if start in self._candidates:
            self._matched = len(self._held)
        self._candidates = [
            echo for echo in self._candidates if echo != start and echo.startswith(start)
        ]
        return "" if self._candidates else self.flush()

    def flush(self) -> str:
        passed = self._held[self._matched :]
        if self._matched:
            self._rules.append("echo")
        self._held = ""
        self._matched = 0
        self._candidates = []
        return passed


def _echoes_in_line(around: Surroundings) -> list[str]:
    """The ends of the typed text that nobody would write twice in a row."""
    typed = around.typed.lstrip()
    echoes = []
    if _COMMENT_LEADER.fullmatch(typed):
        echoes.append(typed)
    # `None, None` and `long long` are written twice on purpose.
    is_item = typed.rstrip().endswith(",") or typed == "long "
    if len(typed) >= 3 and _WORD_START.search(typed) and not is_item:
        echoes.append(typed)
    if around.cursor.literal:
        return echoes
    near = max(0, len(typed) - _REACH)
    if keyword := _NEVER_DOUBLED.search(typed, near):
        echoes.append(keyword[0])
    elif typed[-1:].isalpha() or typed.endswith("_"):
        tails = (typed[start.start() :] for start in _WORD_START.finditer(typed, near))
        echoes += [tail for tail in tails if len(tail) >= 3 and len(set(tail)) > 1]
    return echoes


def _echoes_of_lines(around: Surroundings) -> list[str]:
    """Restarts from the lines just above, from an enclosing header, or from the top."""
    above = around.above
    starts = {0, len(above) - 1, len(above) - 2}
    level = indent_of(around.typed)
    for row in reversed(range(len(above))):
        if above[row].strip() and indent_of(above[row]) < level:
            level = indent_of(above[row])
            starts.add(row)
    echoes = []
    for row in starts:
        if 0 <= row < len(above) and _WORD.search(above[row]) and not above[row].endswith(","):
            is_one_statement = row == len(above) - 1 and not around.is_header(above[row])
            if not (
                is_one_statement and around.starts_line and len(above[row].strip()) < _DISTINCTIVE
            ):
                echoes.append("\n".join([*above[row:], around.typed]).lstrip())
    return echoes
