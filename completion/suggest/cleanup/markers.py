"""Ends a suggestion at a control token that leaked into the text."""

from functools import lru_cache

from completion.suggest.cleanup.surroundings import Surroundings
from indexers.files.secrets import REMOVED

_PIPED = (
    "endoftext fim_prefix fim_suffix fim_middle fim_pad repo_name file_sep file_separator cursor "
    "im_start im_end eot_id eom_id end_of_text begin_of_text start_header_id end_header_id end "
    "user assistant system"
)
_PLAIN = (
    "fim_prefix fim_suffix fim_middle fim_pad fim-prefix fim-suffix fim-middle file_sep repo_name "
    "reponame gh_stars end_of_turn start_of_turn EOT MID SUF"
)
_WELL_KNOWN = (
    *(f"<|{name}|>" for name in _PIPED.split()),
    *(f"<{name}>" for name in _PLAIN.split()),
    *(f"<｜{name}｜>" for name in ("fim▁begin", "fim▁hole", "fim▁end", "end▁of▁sentence")),
    "<｜begin▁of▁sentence｜>",
    "<|EOT|>",
    # It stands for a credential in quoted code, and must never reach the user's file.
    REMOVED,
)
_STARTS_OF_ANSWER = ("<|fim_middle|>", "<fim_middle>", "<fim-middle>", "<｜fim▁end｜>", "<MID>")
_SHORTEST_FRAGMENT = 4


@lru_cache(maxsize=8)
def _spellings(extra: tuple[str, ...]) -> tuple[frozenset[str], frozenset[str]]:
    """All markers, and all their beginnings."""
    markers = frozenset(filter(None, _WELL_KNOWN + extra))
    return markers, frozenset(marker[:n] for marker in markers for n in range(1, len(marker) + 1))


class MarkerFilter:
    def __init__(self, around: Surroundings, rules: list[str]) -> None:
        self._around = around
        self._rules = rules
        self._markers, self._beginnings = _spellings(around.site.markers)
        self._held = ""
        self._last = ""
        self.ended = False

    def push(self, character: str) -> str:
        held = self._held + character
        passed = ""
        while held and held not in self._beginnings:
            held, passed = held[1:], passed + held[0]
        self._last = passed[-1:] or self._last
        self._held = held
        if held not in self._markers:
            return passed
        self._held = ""
        if self._is_quoted(held):
            self._last = held[-1]
            return passed + held
        self._rules.append("marker")
        self.ended = bool(self._last) or held not in _STARTS_OF_ANSWER
        return passed

    def flush(self) -> str:
        held = self._held
        self._held = ""
        if len(held) >= _SHORTEST_FRAGMENT and held[1] in "|｜":
            self._rules.append("marker")
            return ""
        return held

    def _is_quoted(self, marker: str) -> bool:
        """Code that already spells this marker in a string may well spell it again."""
        around = self._around
        if marker == REMOVED:
            return marker in around.site.prefix
        quote = self._last or around.typed[-1:]
        return quote in ('"', "'") and any(quote + marker + quote in line for line in around.above)
