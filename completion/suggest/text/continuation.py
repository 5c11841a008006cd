"""The model's text from one cursor on. It outlives the request that began it."""

import asyncio
import math
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from completion.base.background import Tasks
from completion.engine.model import Piece
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.prompt import Prompt
from completion.suggest.request import SuggestRequest

# Editors hang up just before they send the next key, which may want the same text.
_LINGER_SECONDS = 0.5
# How many characters the keys may be ahead of the model, and still wait for it. A model with a
# cache reads them sooner than it would write them.
_MAX_LAG_WITH_CACHE = 3
_MAX_LAG = 24
# Below this, keys that went part of the way into a token change its odds too much to reuse it.
_LIKELY = math.log(0.8)


class Continuation:
    """Pieces of text with their probabilities. One task adds to them while anybody listens."""

    def __init__(
        self,
        builder: PromptBuilder,
        prompt: Prompt,
        request: SuggestRequest,
        opening: list[Piece],
        draft: str,
    ) -> None:
        """The model goes on from `opening`. `draft` is a guess that only speeds it up."""
        self.prompt = prompt
        self.request = request
        self.pieces = list(opening)
        self.error: Exception | None = None
        self._builder = builder
        self._model = builder.model
        self._n_given = len(opening)
        self._draft = draft
        self._listeners: list[Callable[[], None]] = []
        self._tasks = Tasks()
        self._task: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def finish(self) -> str | None:
        return self.pieces[-1].finish if self.pieces else None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def after(self, prompt: Prompt, ghost: str) -> list[Piece] | None:
        """Returns the pieces beyond a later cursor, or None unless the keys have agreed with them.

        `ghost` is the ghost text at that cursor, with which they must agree too.
        """
        if prompt.held is not self.prompt.held or not prompt.typed.startswith(self.prompt.typed):
            return None
        typed = prompt.typed.removeprefix(self.prompt.typed)
        text = self.text
        if not text.startswith(typed + ghost):
            max_lag = _MAX_LAG_WITH_CACHE if self._model.capabilities.keeps_prompts else _MAX_LAG
            is_catching_up = self.is_running and not self.finish and typed.startswith(text)
            is_near = len(typed) - len(text) <= max_lag
            return [] if is_catching_up and is_near and not ghost else None
        rest = list(self.pieces)
        inside = typed
        while inside and inside.startswith(rest[0].text) and not rest[0].finish:
            inside = inside.removeprefix(rest.pop(0).text)
        if not typed or not rest:
            return rest
        first = rest[0]
        logprob = first.logprob or 0.0
        is_partly_typed = bool(inside.strip()) or typed.rstrip(" \t").endswith("\n")
        if is_partly_typed and logprob < _LIKELY and not ghost:
            return None
        left = first.text.removeprefix(inside)
        if inside.strip() and first.logprob is not None:
            first = replace(first, logprob=logprob * len(left) / len(first.text))
        return [replace(first, text=left), *rest[1:]]

    def listen(self, listener: Callable[[], None]) -> None:
        """Has the model write, and calls `listener` after each new piece or an error."""
        self._listeners.append(listener)
        if not (self.is_running or self.finish):
            self._task = self._tasks.start(self._generate())

    def leave(self, listener: Callable[[], None], linger: bool) -> None:
        """With `linger`, the model goes on for a moment even if nobody else is listening."""
        self._listeners.remove(listener)
        if self._timer:
            self._timer.cancel()
        if linger:
            self._timer = asyncio.get_running_loop().call_later(
                _LINGER_SECONDS, self.stop_if_unheard
            )
        else:
            self.stop_if_unheard()

    def stop_if_unheard(self) -> None:
        if self._task and not self._listeners:
            # From a listener, the task is left to close its stream in peace.
            if self._task is not asyncio.current_task():
                self._task.cancel()
            self._task = None

    async def _generate(self) -> None:
        text = self.text
        n_written = len(self.pieces) - self._n_given
        prompt = replace(self.prompt, typed=self.prompt.typed + text)
        generation = self._builder.generation(prompt, self.request)
        generation = replace(
            generation,
            expected=self._draft.removeprefix(text) if self._draft.startswith(text) else "",
            max_tokens=max(1, generation.max_tokens - n_written),
            # The model's own text ends where a token did.
            heal=generation.heal and not n_written,
        )
        try:
            async with aclosing(self._model.generate(generation)) as pieces:
                async for piece in pieces:
                    self.pieces.append(piece)
                    self._tell_listeners()
                    if self._task is not asyncio.current_task():
                        return
        except Exception as error:
            self.error = error
            self._tell_listeners()
            raise

    def _tell_listeners(self) -> None:
        for listener in list(self._listeners):
            listener()
