"""One client's completion state: its prompts and the text ahead of its cursor."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import replace
from functools import partial

from completion.engine.protocol import Usage
from completion.suggest.offer import Offer
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.holder import PromptHolder
from completion.suggest.prompts.prompt import Prompt
from completion.suggest.prompts.retrieval import Retrieval, Retriever
from completion.suggest.prompts.warmer import Warmer
from completion.suggest.request import Delivery, Suggestion, SuggestRequest
from completion.suggest.showing.outcomes import Outcomes
from completion.suggest.showing.pace import TypingPace
from completion.suggest.showing.policy import Policy
from completion.suggest.showing.reading import Reading
from completion.suggest.text.ahead import TextAhead
from indexers.syntax.reparse import Reparser

_THINKING_SECONDS = 1.5


class Session:
    def __init__(self, builder: PromptBuilder, policy: Policy, retriever: Retriever) -> None:
        self._builder = builder
        self._policy = policy
        retrieval = Retrieval(retriever, builder.model.count)
        self._prompts = PromptHolder(builder, retrieval)
        self._warmer = Warmer(builder, self._prompts)
        self._outcomes = Outcomes()
        self._text = TextAhead(builder, retrieval, on_guess=self._outcomes.guessed)
        self._pace = TypingPace()
        self._reparser = Reparser()
        # The suggestion that was last delivered, while it may yet grow.
        self._growing: Offer | None = None

    async def stream(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        """Yields the suggestion, after its text in parts if it is streamed."""
        if self._growing and self._growing.answers(request):
            yield replace(self._growing.deliver(), from_memory=True)
            return
        self._stop_growing()
        started = time.monotonic()
        self._pace.asked(request, started)
        self._policy.learn(self._outcomes.judge(request))
        hurried = self._pace.is_hurried(request, started)
        in_words = request.delivery is Delivery.FINAL or (
            hurried and request.delivery is not Delivery.STREAMED
        )

        prompt, remembered = await self._choose_prompt(request, hurried)
        prompt_seconds = time.monotonic() - started
        self._warmer.asked(prompt, request)
        # A line that was too unlikely as a whole may yet have likely words.
        if remembered and not remembered.is_partial and (remembered.text or not in_words):
            made = remembered
            if request.delivery is Delivery.STREAMED and made.text:
                yield made.text
        else:
            offer = self._offer(prompt, request, remembered, in_words)
            try:
                if request.delivery is Delivery.STREAMED:
                    async for text in offer.stream():
                        yield text
                elif hurried:
                    await self._wait_for_words(offer, request, prompt_seconds)
                else:
                    await offer.wait_for_end()
                made = offer.deliver()
            except BaseException as error:
                offer.close(linger=isinstance(error, asyncio.CancelledError))
                raise
            made = replace(made, prompt=self._builder.generation(prompt, request).prompt)
            if hurried and in_words:
                self._stop_growing()
                self._growing = offer
        self._pace.answered()
        self._warmer.answered(prompt, request)
        yield replace(made, prompt_ms=1000 * prompt_seconds)

    async def warm(self, request: SuggestRequest) -> Usage:
        prompt = await self._prompts.choose(request, hurried=False)
        return (await self._warmer.compute(prompt, request)).usage

    def cursor_moved(self, request: SuggestRequest) -> None:
        if self._prompts.find(request) is None:
            self._stop_growing()
            self._text.stop()
        self._warmer.cursor_moved(request, self._pace.is_hurried(request, time.monotonic()))

    def close(self) -> None:
        self._stop_growing()
        self._text.stop()
        self._warmer.stop()
        self._prompts.close()

    async def _choose_prompt(
        self, request: SuggestRequest, hurried: bool
    ) -> tuple[Prompt, Suggestion | None]:
        """Returns the prompt, and the rest of any remembered suggestion."""
        prompt = await self._prompts.choose(request, hurried)
        remembered = self._text.recall(prompt, request)
        # A better prompt waits until it can change no ghost text that is being typed along.
        if remembered and remembered.text:
            return prompt, remembered
        better = await self._prompts.upgrade(prompt, request, hurried)
        return better, remembered if better is prompt else None

    def _offer(
        self, prompt: Prompt, request: SuggestRequest, shown: Suggestion | None, in_words: bool
    ) -> Offer:
        site = self._builder.site(request, self._reparser)
        members = prompt.held.context.members
        new_reading = partial(Reading, site, request, members=members, in_words=in_words)
        shown = shown if shown and shown.text and in_words else Suggestion()
        return Offer(prompt, request, self._text, self._policy, new_reading, shown)

    async def _wait_for_words(self, offer: Offer, request: SuggestRequest, spent: float) -> None:
        starts_line = not request.prefix.rpartition("\n")[2].strip()
        if starts_line and request.delivery is not Delivery.GROWING:
            # People stop to think here, and this client will not ask a second time.
            await offer.wait_for_words(deadline=_THINKING_SECONDS - spent, pause=0)
        else:
            await offer.wait_for_words(self._pace.deadline - spent, self._pace.pause - spent)

    def _stop_growing(self) -> None:
        if self._growing:
            self._growing.close(linger=True)
            self._growing = None
