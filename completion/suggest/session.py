"""The suggestions of one workspace. Each is a straight line of steps, from `stream` down."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from completion.engine.protocol import Priority, Usage
from completion.suggest.composer import Composer
from completion.suggest.context_finder import Retriever
from completion.suggest.decoding import CANCELLED
from completion.suggest.enter import after_enter
from completion.suggest.ghost_text import GhostText
from completion.suggest.held_prompts import Prompt
from completion.suggest.look_ahead import LookAhead
from completion.suggest.prompt_chooser import PromptChooser
from completion.suggest.prompter import Prompter
from completion.suggest.referee import Referee
from completion.suggest.request import Suggestion, SuggestRequest
from completion.suggest.suggestion_cache import SuggestionCache
from completion.suggest.typing_pace import TypingPace

# From this many tokens a second, a new prompt is quicker to compute than to wait for.
_INSTANT_PREFILL = 10_000


class Session:
    """Its requests have been admitted."""

    def __init__(self, prompter: Prompter, retriever: Retriever) -> None:
        self._prompter = prompter
        self._prompts = PromptChooser(retriever, prompter.budget, prompter.model.count)
        self._look_ahead = LookAhead(prompter, self._prompts)
        self._referee = Referee(prompter.learn)
        self._composer = Composer(prompter, lambda: self._prompts.related_files, self._referee)
        self._cache = SuggestionCache()
        self._pace = TypingPace()
        self._ghost: GhostText | None = None

    @property
    def busy(self) -> bool:
        """Whether anything is going on in the background."""
        return self._look_ahead.prefetcher.busy or bool(self._ghost and self._ghost.is_growing)

    async def stream(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        started = time.perf_counter()
        if grown := await self._grown(request):
            yield grown
            return
        self._drop_ghost()
        self._pace.asked(request)
        self._referee.saw(request)
        hurried = self._pace.is_hurried(request)
        in_words = hurried or request.is_patient
        prompt, shown = await self._choose_prompt(request, hurried)
        prompt_seconds = time.perf_counter() - started
        self._look_ahead.asked(prompt, request)
        was_taken = self._cache.was_taken(prompt, request)
        # A line that was too unlikely as a whole may yet have likely words.
        if shown and not shown.is_partial and (shown.text or not in_words):
            made = shown
            if request.streaming and made.text:
                yield made.text
        elif in_words and not request.streaming:
            seconds_left = self._pace.deadline - prompt_seconds if hurried else None
            made = await self._by_deadline(prompt, request, shown, seconds_left)
        else:
            async with aclosing(self._whole(prompt, request, Priority.COMPLETION)) as events:
                while isinstance(event := await anext(events), str):
                    yield event
            made = event
        self._pace.answered()
        following = after_enter(request) if was_taken and not made.text else None
        prefetch = partial(self._prefetch, prompt, following) if following else None
        self._look_ahead.answered(prompt, request, first=prefetch)
        yield replace(made, prompt_ms=1000 * prompt_seconds)

    async def warm(self, request: SuggestRequest) -> Usage:
        prompt = await self._prompts.choose(request, hurried=False)
        return (await self._look_ahead.compute(prompt, request)).usage

    def expect(self, request: SuggestRequest) -> None:
        if self._prompts.held.find(request) is None:
            self._drop_ghost()
            self._composer.writer.stop()
        self._look_ahead.cursor_moved(request, self._pace.is_hurried(request))

    def close(self) -> None:
        self._drop_ghost()
        self._composer.writer.stop()
        self._look_ahead.prefetcher.interrupt()
        self._prompts.close()

    async def _grown(self, request: SuggestRequest) -> Suggestion | None:
        """For an editor that asks again, having been told that there is more."""
        ghost = self._ghost
        if not (ghost and ghost.was_delivered and ghost.text and ghost.request == request):
            return None
        return replace(await ghost.deliver(), from_memory=True)

    async def _choose_prompt(
        self, request: SuggestRequest, hurried: bool
    ) -> tuple[Prompt, Suggestion | None]:
        """Also what is left of a suggestion that was made from it."""
        prompt = await self._prompts.choose(request, hurried)
        shown = self._cache.recall(prompt, request)
        # A change of prompt waits until it can change no text that is being typed along.
        if shown and shown.text:
            return prompt, shown
        is_instant = (self._prompter.model.prefill_speed or 0) >= _INSTANT_PREFILL
        looks_now = request.manual or is_instant or (prompt.held.is_short and not hurried)
        if looks_now and self._prompts.is_due(prompt, eagerly=request.manual):
            better = await self._prompts.better(prompt, request)
            prompt.held.successor = better.held if better else prompt.held.successor
        if self._prompts.take_successor(prompt, request):
            return await self._prompts.choose(request, hurried), None
        return prompt, shown

    async def _whole(
        self, prompt: Prompt, request: SuggestRequest, priority: Priority
    ) -> AsyncGenerator[str | Suggestion]:
        async with aclosing(self._composer.whole(prompt, request, priority)) as events:
            async for event in events:
                if isinstance(event, Suggestion) and event.stopped_by != CANCELLED:
                    self._cache.keep(prompt, request, event)
                yield event

    async def _by_deadline(
        self,
        prompt: Prompt,
        request: SuggestRequest,
        shown: Suggestion | None,
        seconds: float | None,
    ) -> Suggestion:
        """The words so far, or a precedent's if the model has fewer. The rest goes on growing."""
        ghost = self._ghost = GhostText(request, shown, partial(self._cache.keep, prompt, request))
        try:
            ghost.grow_from(self._composer.in_parts(prompt, ghost))
            await ghost.wait_for_the_end(seconds)
            precedent = None
            if not ghost.is_whole:
                precedent = await self._composer.from_precedents(prompt, request)
            if precedent and precedent.text.startswith(ghost.text) and precedent.text != ghost.text:
                ghost.offer(precedent)
                ghost.grow_from(self._composer.in_parts(prompt, ghost))
            return await ghost.deliver()
        finally:
            if not ghost.was_delivered:
                ghost.close()

    async def _prefetch(self, prompt: Prompt, following: SuggestRequest) -> None:
        can_warm = self._prompter.model.capabilities.keeps_prompts
        if can_warm and (then := self._prompts.held.fit(prompt.held, following)):
            async with aclosing(self._whole(then, following, Priority.WARMING)) as events:
                async for _ in events:
                    pass

    def _drop_ghost(self) -> None:
        # One that is yet to be delivered has a request waiting on it, and ends with that.
        if self._ghost and self._ghost.was_delivered:
            self._ghost.close()
        self._ghost = None
