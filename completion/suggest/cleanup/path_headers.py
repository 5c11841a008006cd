"""Ends a suggestion where the model begins another file, under a header like the prompt's own."""

import re

from completion.suggest.cleanup.surroundings import Surroundings
from indexers.languages import is_source_file

_LEADERS = ("#", "//", "--", "+++++")
_SO_FAR = re.compile(r"(?:#|//?|--?|\+{1,5})?(?: (?:(?:Path|File): )?)?[\w./@()\[\]-]*:?")
_HEADER = re.compile(r"(#|//|--|\+{5})? ?(?:(?:Path|File): )?([\w./@()\[\]-]+)")
_OTHER_FILE = re.compile(r".*/.*\.(?:md|json|ya?ml|toml|sql|sh|html|css|lua|txt)")


class PathHeaderFilter:
    def __init__(self, around: Surroundings, rules: list[str]) -> None:
        self._around = around
        self._rules = rules
        self._passed = ""
        self._held = ""
        self._is_holding = not around.in_text
        self.ended = False

    def push(self, character: str) -> str:
        if character == "\n":
            passed = self.flush() + ("" if self.ended else character)
            self._is_holding = not self._around.in_text
        elif self._is_holding:
            self._held += character
            self._is_holding = self._may_be_header()
            passed = "" if self._is_holding else self._release()
        else:
            passed = character
        self._passed += passed
        return passed

    def flush(self) -> str:
        if self._is_header() and not self._around.lex(self._passed).literal:
            self._rules.append("path-header")
            self.ended = True
            self._held = ""
        return self._release()

    def _release(self) -> str:
        held, self._held = self._held, ""
        return held

    def _may_be_header(self) -> bool:
        """On the first line only a comment is waited for, so that code streams."""
        if self._passed:
            return bool(_SO_FAR.fullmatch(self._held))
        line = self._held.lstrip()
        is_comment = any(leader.startswith(line[: len(leader)]) for leader in _LEADERS)
        return is_comment and bool(_SO_FAR.fullmatch(line))

    def _is_header(self) -> bool:
        if not (found := _HEADER.fullmatch(self._held.strip())):
            return False
        leader, path = found.groups()
        is_file = path == "untitled" or is_source_file(path) or _OTHER_FILE.fullmatch(path)
        return bool(is_file and (leader or "/" in path))
