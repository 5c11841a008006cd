"""Answers typing along a suggestion, or back to an earlier one, with no model call."""

from collections import deque
from dataclasses import dataclass, replace

from completion.engine.protocol import Usage
from completion.prompt.anchor import without_closers
from completion.suggest.prompts.prompt import Prompt
from completion.suggest.request import Suggestion, SuggestRequest

_MAX_REMEMBERED = 64
# Clean-up reads further into the suffix than a prompt may.
_SUFFIX_CHARS = 1000


@dataclass(frozen=True, slots=True)
class _Entry:
    prompt: Prompt
    options_key: tuple[object, ...]
    # The suffix, split after the closers that follow the cursor.
    closers: str
    below: str
    suggestion: Suggestion

    def rest_at(self, prompt: Prompt, request: SuggestRequest) -> Suggestion | None:
        """Returns what is left of the suggestion, if the user has typed along it."""
        closers, below = _split(request.suffix)
        is_alike = prompt.held is self.prompt.held and request.options_key == self.options_key
        if not (is_alike and below == self.below and prompt.typed.startswith(self.prompt.typed)):
            return None
        made = self.suggestion
        typed = prompt.typed.removeprefix(self.prompt.typed).replace("\n", request.eol)
        rest = made.text.removeprefix(typed)
        if not made.text.startswith(typed) or (typed and not rest.strip()):
            return None
        # On the way the editor adds closers, which the text must replace with its own.
        kept = self.closers[made.replaces :]
        replaced = closers.removesuffix(kept)
        n_replaced = len(replaced) + max(0, made.replaces - len(self.closers))
        if not closers.endswith(kept) or (n_replaced and not request.can_replace):
            return None
        remaining = iter(rest)
        if not all(character in remaining for character in replaced.replace(" ", "")):
            return None
        n_tokens = made.usage.prompt_tokens
        usage = Usage(prompt_tokens=n_tokens, cached_tokens=n_tokens, unknown=made.usage.unknown)
        return replace(made, text=rest, replaces=n_replaced, usage=usage, from_memory=True)


class Memory:
    """The latest suggestions that a client was given."""

    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque(maxlen=_MAX_REMEMBERED)

    def remember(self, prompt: Prompt, request: SuggestRequest, made: Suggestion) -> None:
        if not request.is_sampled and not request.is_manual:
            closers, below = _split(request.suffix)
            # The prompt's parts are most of its size, and are held anyway.
            made = replace(made, prompt=(), growth=None)
            self._entries.appendleft(_Entry(prompt, request.options_key, closers, below, made))

    def recall(self, prompt: Prompt, request: SuggestRequest) -> Suggestion | None:
        found = (entry.rest_at(prompt, request) for entry in self._entries)
        return next(filter(None, found), None)


def _split(suffix: str) -> tuple[str, str]:
    near = suffix[: 2 * _SUFFIX_CHARS]
    below = without_closers(near)
    return near.removesuffix(below), below[:_SUFFIX_CHARS]
