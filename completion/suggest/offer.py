"""One request's suggestion while it is being made. What has been shown is only ever added to."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from dataclasses import replace

from completion.base.text import with_lf
from completion.suggest.prompts.prompt import Prompt
from completion.suggest.request import Delivery, Suggestion, SuggestRequest, new_id
from completion.suggest.showing.policy import Policy
from completion.suggest.showing.reading import Reading
from completion.suggest.text.ahead import TextAhead


class Offer:
    """It listens to the text ahead, and has no task of its own."""

    def __init__(
        self,
        prompt: Prompt,
        request: SuggestRequest,
        text: TextAhead,
        policy: Policy,
        new_reading: Callable[[Policy], Reading],
        shown: Suggestion,
    ) -> None:
        """`shown` is what is left of the ghost text that the user has typed along."""
        self._request = request
        self._prompt = prompt
        self._text = text
        self._policy = policy
        self._new_reading = new_reading
        self._shown = shown
        self._id = shown.id or new_id(request.location, request.language)
        self._changed = asyncio.Event()
        self._growth: asyncio.Future[None] | None = None
        self._pause_timer: asyncio.TimerHandle | None = None
        self._is_listening = False
        self._follow()

    def answers(self, request: SuggestRequest) -> bool:
        """Whether this is the same client asking again, having been told that there is more."""
        is_same = request.delivery is Delivery.GROWING and request == self._request
        return is_same and self._continuation.error is None

    async def stream(self) -> AsyncGenerator[str]:
        """Yields the text as clean-up settles it, until reading ends."""
        n_sent = 0
        while True:
            is_last = not self._is_listening
            text = self._best().text if is_last else self._reading.settled
            if new := text[n_sent:]:
                n_sent = len(text)
                yield new
            elif is_last:
                return
            else:
                await self._next_change()

    async def wait_for_end(self, seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._is_listening:
                    await self._next_change()

    async def wait_for_words(self, deadline: float, pause: float) -> None:
        """Returns at the deadline if there is text by then, and otherwise as soon as there is."""
        if pause > 0:
            self._pause_timer = asyncio.get_running_loop().call_later(pause, self._on_pause)
        await self.wait_for_end(deadline)
        best = self._best()
        has_statement = best.text and not best.is_partial
        if self._policy.uses_precedents and not (has_statement or self._request.stop):
            self._try_precedent()
        while not self._best().text and self._may_grow():
            await self._next_change()

    def deliver(self) -> Suggestion:
        """Returns the suggestion as it stands, which from now on counts as shown."""
        made = self._shown = self._best()
        self._text.remember(self._prompt, self._request, made)
        if self._request.delivery is Delivery.GROWING and self._may_grow():
            if self._growth:
                self._growth.cancel()
            self._growth = asyncio.get_running_loop().create_future()
            return replace(made, growth=self._growth)
        return made

    def close(self, linger: bool) -> None:
        """With `linger`, the model goes on for a moment, as the next key may want its text."""
        self._leave(linger)
        if self._pause_timer:
            self._pause_timer.cancel()
        if self._growth:
            self._growth.cancel()

    def _follow(self) -> None:
        self._reading = self._new_reading(self._policy)
        self._first_ghost = with_lf(self._shown.text)
        self._continuation = self._text.continuation(self._prompt, self._request, self._first_ghost)
        self._is_listening = True
        self._continuation.listen(self._on_text)
        self._on_text()

    def _leave(self, linger: bool) -> None:
        if self._is_listening:
            self._is_listening = False
            self._continuation.leave(self._on_text, linger)

    def _on_text(self) -> None:
        pieces = self._continuation.after(self._prompt, self._first_ghost)
        if pieces is None:
            # The keys were ahead of the model, which has now disagreed with them.
            self._leave(linger=False)
            self._follow()
            return
        if self._continuation.error is None:
            while self._reading.n_pieces < len(pieces) and not self._reading.ending:
                self._reading.feed(pieces[self._reading.n_pieces])
        if self._reading.ending or self._continuation.error:
            self._leave(linger=False)
        self._announce()

    def _on_pause(self) -> None:
        self._pause_timer = None
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        if self._growth and not self._growth.done():
            if not self._continuation.error and self._best().text != self._shown.text:
                self._growth.set_result(None)
            elif not self._may_grow():
                self._growth.cancel()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _may_grow(self) -> bool:
        return self._is_listening or self._best(as_if_paused=True).text != self._best().text

    def _best(self, as_if_paused: bool = False) -> Suggestion:
        if self._continuation.error and not self._shown.text:
            raise self._continuation.error
        is_paused = as_if_paused or self._pause_timer is None
        chosen = self._reading.choose(self._shown.text, is_paused)
        has_more = chosen and (chosen.text != self._shown.text or self._reading.ending)
        if self._shown.text and not has_more:
            return self._shown
        return self._described(self._reading.suggestion(chosen))

    def _described(self, made: Suggestion) -> Suggestion:
        if self._continuation.request is not self._request and not made.from_precedent:
            # The request that began the continuation has paid for the prompt.
            n_tokens = made.usage.prompt_tokens
            usage = replace(made.usage, cached_tokens=n_tokens, prefilled_tokens=0, prefill_ms=0.0)
            made = replace(made, usage=usage, from_memory=True)
        return replace(made, id=self._id, context=self._prompt.held.context)

    def _try_precedent(self) -> None:
        """Shows a precedent with more words than the model so far. The model goes on from it."""
        reading = self._new_reading(self._policy.for_precedents())
        for word in self._text.precedent(self._request):
            if not reading.ending:
                reading.feed(word)
        so_far = self._best().text
        chosen = reading.choose(so_far, is_paused=False)
        if chosen and chosen.text != so_far:
            made = reading.suggestion(chosen)
            made = replace(made, finish="length", is_partial=True, from_precedent=True)
            self._shown = self._described(made)
            self._leave(linger=True)
            self._follow()
