"""One client's text ahead of the cursor, whether from the model, from memory or from precedents."""

from collections.abc import Callable, Sequence

from completion.engine.model import Piece
from completion.engine.protocol import Usage
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.prompt import Prompt
from completion.suggest.prompts.retrieval import Retrieval
from completion.suggest.request import SuggestRequest
from completion.suggest.text.continuation import Continuation
from completion.suggest.text.memory import Memory
from completion.suggest.text.precedents import guess_line


class TextAhead:
    def __init__(
        self,
        builder: PromptBuilder,
        retrieval: Retrieval,
        on_guess: Callable[[SuggestRequest, Sequence[Piece]], None],
    ) -> None:
        """`on_guess` is told of each text that is the model's own first choice throughout."""
        self._on_guess = on_guess
        memory = Memory()
        self.remember = memory.remember
        self.recall = memory.recall
        self._builder = builder
        self._model = builder.model
        self._retrieval = retrieval
        self._latest: Continuation | None = None

    def continuation(self, prompt: Prompt, request: SuggestRequest, ghost: str) -> Continuation:
        """Returns the one under way if the keys agree with it, or one that goes on from `ghost`."""
        if self._latest and _can_share(self._latest, prompt, request, ghost):
            return self._latest
        self.stop()
        opening = []
        draft = ""
        if ghost:
            # It has passed the gate already, so it has no probability to count again.
            opening = [Piece(ghost, Usage())]
        elif self._model.capabilities.takes_tokens:
            draft = "".join(word.text for word in self.precedent(request)).rstrip(" ")
        self._latest = Continuation(self._builder, prompt, request, opening, draft)
        if not (ghost or request.is_sampled) and request.sampling.detour is None:
            self._on_guess(request, self._latest.pieces)
        return self._latest

    def precedent(self, request: SuggestRequest) -> list[Piece]:
        """Returns the words that followed the same text elsewhere in the user's code."""
        return guess_line(request.prefix, request.suffix, self._retrieval.related_files.values())

    def stop(self) -> None:
        """Stops the model, as soon as no request is waiting for it."""
        if self._latest:
            self._latest.stop_if_unheard()
            self._latest = None


def _can_share(latest: Continuation, prompt: Prompt, request: SuggestRequest, ghost: str) -> bool:
    if latest.error or latest.finish == "cancelled":
        return False
    if request.is_manual or request.is_sampled:
        is_repeatable = not request.is_sampled or request.sampling.seed is not None
        is_same = latest.request == request and latest.prompt == prompt
        return is_repeatable and is_same and latest.is_running
    # From a later cursor, the token limit allows more.
    is_too_short = latest.finish == "length" and prompt != latest.prompt
    is_alike = latest.request.options_key == request.options_key
    return is_alike and not is_too_short and latest.after(prompt, ghost) is not None
