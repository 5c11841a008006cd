"""Computes prompts between keys, in the model's spare slot, while the warm one answers."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from completion.base.background import Tasks
from completion.engine.model import Piece
from completion.engine.protocol import Priority, Usage
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.holder import PromptHolder
from completion.suggest.prompts.prompt import HeldPrompt, Prompt
from completion.suggest.request import SuggestRequest

# Choosing context takes a core from the model, so it waits for a break in the typing.
_BREAK_SECONDS = 0.3
# A cursor that is still travelling is not worth a prompt.
_SETTLE_SECONDS = 0.1
_MAX_CATCH_UPS = 3


class Warmer:
    """It has one job at most, and no job starts another, so its work ends soon after typing."""

    def __init__(self, builder: PromptBuilder, holder: PromptHolder) -> None:
        self._builder = builder
        self._model = builder.model
        self._holder = holder
        self._tasks = Tasks()
        self._job: asyncio.Task[None] | None = None
        # The job goes on for as long as requests use this prompt. With None, any request ends it.
        self._works_for: HeldPrompt | None = None
        self._latest: SuggestRequest | None = None

    @property
    def _is_busy(self) -> bool:
        return self._job is not None and not self._job.done()

    def cursor_moved(self, request: SuggestRequest, hurried: bool) -> None:
        self.asked(self._holder.find(request), request)
        if not self._is_busy:
            self._works_for = None
            self._job = self._tasks.start(self._prepare(request, hurried))

    def asked(self, prompt: Prompt | None, request: SuggestRequest) -> None:
        self._latest = request
        if prompt is None or prompt.held is not self._works_for:
            self.stop()

    def answered(self, prompt: Prompt, request: SuggestRequest) -> None:
        self._holder.mark_warm(prompt.held)
        if not self._is_busy and self._holder.is_due(prompt, request):
            self._works_for = None
            self._job = self._tasks.start(self._improve(prompt, request))

    def stop(self) -> None:
        self._tasks.close()
        self._job = None

    async def compute(self, prompt: Prompt, request: SuggestRequest) -> Piece:
        """Fills the model's cache at low priority, unless a request takes the slot."""
        last = Piece("", Usage(), finish="length")
        if self._model.capabilities.keeps_prompts:
            generation = self._builder.generation(prompt, request)
            warming = replace(generation, max_tokens=0, priority=Priority.WARMING)
            async with aclosing(self._model.generate(warming)) as pieces:
                last = await anext(pieces)
        if last.finish != "cancelled":
            self._holder.mark_warm(prompt.held)
        return last

    async def _prepare(self, request: SuggestRequest, hurried: bool) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        prompt = await self._holder.choose(request, hurried)
        self._works_for = prompt.held
        await self.compute(prompt, request)
        if prompt.held.is_short and not prompt.held.successor:
            await self._improve(prompt, request)

    async def _improve(self, prompt: Prompt, request: SuggestRequest) -> None:
        if not prompt.held.is_short:
            await asyncio.sleep(_BREAK_SECONDS)
        self._works_for = prompt.held
        better = await self._holder.better(prompt, request)
        if better is None:
            return
        # What is typed meanwhile is computed too, or the first key on the new prompt would wait.
        for _ in range(_MAX_CATCH_UPS):
            if (await self.compute(better, request)).finish == "cancelled":
                return
            if self._latest is None or self._latest is request:
                break
            request = self._latest
            better = self._holder.fit(better.held, request) or better
        self._holder.set_successor(prompt.held, better.held)
