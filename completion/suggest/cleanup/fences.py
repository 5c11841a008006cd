"""Takes the code out of a chat-style answer: no preamble, no Markdown fence, nothing after it."""

import re

from completion.suggest.cleanup.surroundings import Surroundings

_FENCE = "```"
_PREAMBLES = (
    *("Here is ", "Here's ", "Here are ", "Sure, ", "Sure! ", "Certainly! ", "Certainly, "),
    *("Of course", "The completed ", "The missing ", "The following ", "To complete ", "Below is "),
    *("You can ", "I'm sorry", "I cannot ", "I can't ", "It looks like ", "This code "),
)
_SENTENCE = re.compile(r"[A-Z][a-z']*,?(?: [a-z']+,?){3} ")
_SENTENCE_SO_FAR = re.compile(r"[A-Z][a-z']*,?(?: [a-z']*,?){0,3}")


class FenceFilter:
    def __init__(self, around: Surroundings, rules: list[str], streaming: bool) -> None:
        self._streaming = streaming
        self._around = around
        self._rules = rules
        self._held = ""
        self._holding = True
        """Whether the current line may still turn out to be a fence or a preamble."""
        self._has_code = False
        self._in_preamble = False
        self._passed = ""
        self.unwrapped = False
        self.ended = False

    def push(self, character: str) -> str:
        if self._around.in_text or self._around.setting.is_fenced:
            return character
        passed = self._filter(character)
        self._passed += passed
        return passed

    def flush(self) -> str:
        held = self._held
        self._held = ""
        is_chat = self._in_preamble or held.lstrip().startswith(_FENCE)
        return "" if is_chat else held

    def _filter(self, character: str) -> str:
        if not self._holding:
            self._holding = character == "\n"
            return character
        self._held += character
        start = self._held.lstrip()
        if not start or _FENCE.startswith(start):
            if start == _FENCE and self._has_code:
                return self._meet_fence_after_code()
            return ""
        if start.startswith(_FENCE):
            if character == "\n":
                self._rules.append("fence")
                self._held = ""
                self._in_preamble = False
                self.unwrapped = True
            return ""
        if not self._has_code and not self.unwrapped and self._holds_as_preamble(start):
            return ""
        self._has_code = True
        self._holding = character == "\n"
        held = self._held
        self._held = ""
        return held

    def _holds_as_preamble(self, start: str) -> bool:
        if not self._in_preamble and self._may_be_chat():
            if start in _PREAMBLES or _SENTENCE.match(start):
                self._rules.append("preamble")
                self._in_preamble = True
            elif any(preamble.startswith(start) for preamble in _PREAMBLES):
                return True
            elif _SENTENCE_SO_FAR.fullmatch(start):
                # A stream cannot wait this long after every capital letter.
                return not self._streaming
        if self._in_preamble and start.endswith("\n"):
            self._held = ""
        return self._in_preamble

    def _may_be_chat(self) -> bool:
        """Sentences belong between tags, and in files that may be anything."""
        around = self._around
        before = around.typed.strip() or around.previous_code
        is_code = not (around.dialect.has_sentences or around.in_markup)
        is_in_a_word = around.typed[-1:].isalnum()
        return (
            is_code
            and not is_in_a_word
            and not before.endswith(">")
            and not _SENTENCE.search(before)
        )

    def _meet_fence_after_code(self) -> str:
        held = self._held
        self._held = ""
        self._holding = False
        if self._around.lex(self._passed).literal:
            return held
        self._rules.append("fence")
        self.ended = True
        return ""
