"""Takes off what a chat model puts around code: its thinking, a lead-in and inline backticks."""

import re

from completion.base.thinking import CLOSING_TAGS, OPENING_TAGS
from completion.suggest.cleanup.surroundings import Surroundings

_LEAD_IN_SO_FAR = re.compile(r"(?:[^\W\da-z_][^\n=;{}<>]*+(?:(?<=[.:!。：])\n\s*+|\Z))++`{0,2}")
_LEAD_IN = re.compile(r".*[.:!。：]\s*\n\s*```", re.DOTALL)
# A stream cannot wait after every capital letter.
_STREAMED_STARTS = ("Here ", "Here's ", "Sure", "Certainly", "Below ")
_LONGEST_LEAD_IN = 400
_TAGS = (*OPENING_TAGS, *CLOSING_TAGS)


class ThinkingFilter:
    def __init__(self, around: Surroundings, rules: list[str]) -> None:
        self._rules = rules
        view = "\n".join([*around.above, around.typed, around.rest, *around.below])
        is_own = around.cursor.literal or any(tag in view for tag in _TAGS)
        self._is_at_start = not is_own
        self._is_thinking = False
        self._has_thought = False
        self._held = ""
        self.ended = False

    def push(self, character: str) -> str:
        if not self._is_at_start:
            return character
        self._held += character
        start = self._held.lstrip()
        if start.endswith(CLOSING_TAGS) and (self._is_thinking or start in CLOSING_TAGS):
            self._rules.append("thinking")
            self._is_thinking, self._has_thought, self._held = False, True, ""
        elif start in OPENING_TAGS:
            self._rules.append("thinking")
            self._is_thinking = True
        elif not self._is_thinking and not any(tag.startswith(start) for tag in _TAGS):
            self._is_at_start = False
            return self.flush()
        return ""

    def flush(self) -> str:
        held, self._held = self._held, ""
        if self._is_thinking:
            return ""
        return re.sub(r"\A\s*\n", "", held) if self._has_thought else held


class LeadInFilter:
    """Sentences at the start go if a fence follows them, whatever the language."""

    def __init__(self, around: Surroundings, rules: list[str], streaming: bool) -> None:
        self._rules = rules
        self._streaming = streaming
        self._is_at_start = not (around.in_text or around.setting.is_fenced)
        self._held = ""
        self.ended = False

    def push(self, character: str) -> str:
        if not self._is_at_start:
            return character
        self._held += character
        start = self._held.lstrip()
        if _LEAD_IN.fullmatch(start):
            self._rules.append("preamble")
            self._held = "```"
        elif not start or self._may_be_lead_in(start):
            return ""
        self._is_at_start = False
        return self.flush()

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held

    def _may_be_lead_in(self, start: str) -> bool:
        is_known = any(each.startswith(start[: len(each)]) for each in _STREAMED_STARTS)
        if (self._streaming and not is_known) or len(start) > _LONGEST_LEAD_IN:
            return False
        return bool(_LEAD_IN_SO_FAR.fullmatch(start))


class BacktickFilter:
    """For languages in which a backtick means nothing."""

    def __init__(self, around: Surroundings, rules: list[str]) -> None:
        self._rules = rules
        is_own = around.in_text or around.dialect.has_backticks or "`" in around.typed
        self._is_at_start = not is_own
        self._is_inside = False
        self._held = ""
        self.ended = False

    def push(self, character: str) -> str:
        if self._is_inside:
            self.ended = character == "`"
            return "" if self.ended else character
        if not self._is_at_start:
            return character
        self._held += character
        if self._held.lstrip() in ("", "`"):
            return ""
        self._is_at_start = False
        if self._held.lstrip()[0] == "`" and character != "`":
            self._rules.append("fence")
            self._is_inside = True
            self._held = self._held.replace("`", "")
        return self.flush()

    def flush(self) -> str:
        held, self._held = self._held, ""
        return "" if held.strip() == "`" else held
