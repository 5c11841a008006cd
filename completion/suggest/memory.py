"""Typing along a suggestion is answered from what is left of it, with no model call."""

from collections import OrderedDict
from dataclasses import replace

from completion.engine.model import Usage
from completion.suggest.frames import Frame
from completion.suggest.request import Suggestion, SuggestRequest

_KEPT = 256


class Memory:
    def __init__(self) -> None:
        self._last: OrderedDict[tuple[object, ...], tuple[str, Suggestion]] = OrderedDict()

    def keep(self, frame: Frame, typed: str, request: SuggestRequest, made: Suggestion) -> None:
        if (
            made.text
            and not made.replaces
            and not request.sampling.temperature
            and not request.manual
        ):
            key = _key(frame, request)
            self._last[key] = typed, made
            self._last.move_to_end(key)
            if len(self._last) > _KEPT:
                self._last.popitem(last=False)

    def recall(self, frame: Frame, typed: str, request: SuggestRequest) -> Suggestion | None:
        if request.manual or not (last := self._last.get(_key(frame, request))):
            return None
        typed_then, made = last
        followed = typed[len(typed_then) :].replace("\n", "\r\n" if "\r\n" in made.text else "\n")
        rest = made.text[len(followed) :]
        if typed.startswith(typed_then) and made.text.startswith(followed) and rest.strip():
            n_tokens = made.usage.prompt_tokens
            return replace(made, text=rest, usage=Usage(n_tokens, n_tokens), from_memory=True)
        return None


def _key(frame: Frame, request: SuggestRequest) -> tuple[object, ...]:
    # Clean-up reads further into the suffix than the prompt may.
    options = (
        request.max_tokens,
        request.stop,
        request.sampling,
        request.can_replace,
        request.can_ask_by_hand,
    )
    return frame, request.suffix[:1000], *options
