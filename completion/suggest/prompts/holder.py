"""Chooses the prompt for a request: a held one if it is still true, or else a new one."""

import asyncio
import re
import time
from dataclasses import replace

from completion.base.background import Tasks
from completion.prompt.anchor import Window, typed_since
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.prompt import HeldPrompt, Prompt
from completion.suggest.prompts.retrieval import Retrieval
from completion.suggest.request import SuggestRequest

_MAX_HELD = 32
_MAX_TRIED = 8
# About as many as the worker has slots and kept prompts for.
_MAX_WARM = 6
_LINES_PER_CONTEXT = 12
_RECHECK_SECONDS = 3
# From this many tokens a second, a better prompt is computed at once and not in the background.
_INSTANT_PREFILL = 10_000
_FINISHED_WORD = re.compile(r"\w+(?=\W)")


class PromptHolder:
    """One client's held prompts, the most recently used first."""

    def __init__(self, builder: PromptBuilder, retrieval: Retrieval) -> None:
        self._builder = builder
        self._model = builder.model
        self._budget = builder.budget
        self._retrieval = retrieval
        self._held: list[HeldPrompt] = []
        self._tasks = Tasks()
        self._preparing: asyncio.Task[Prompt] | None = None

    def find(self, request: SuggestRequest) -> Prompt | None:
        """Returns the latest prompt that still shows the true text around the cursor."""
        fitted = (self.fit(held, request) for held in self._in_file(request)[:_MAX_TRIED])
        return next(filter(None, fitted), None)

    def fit(self, held: HeldPrompt, request: SuggestRequest) -> Prompt | None:
        count = self._model.count
        typed = typed_since(held.window, request.prefix, request.suffix, request.whole, count)
        return None if typed is None else Prompt(held, typed)

    async def choose(self, request: SuggestRequest, hurried: bool) -> Prompt:
        """Work on a prompt outlives its request, so the next key finds it done or under way."""
        while True:
            prompt = self.find(request)
            if prompt and hurried and self._is_slow(prompt.held):
                self._drop(prompt.held)
                continue
            if prompt and self._is_fresh(prompt.held, request):
                return prompt
            if self._preparing is None or self._preparing.done():
                self._preparing = self._tasks.start(self._prepare(request, prompt, hurried))
                return await asyncio.shield(self._preparing)
            await asyncio.wait([self._preparing])

    async def upgrade(self, prompt: Prompt, request: SuggestRequest, hurried: bool) -> Prompt:
        """Changes to a better prompt, if one is warm or the client can wait for it."""
        held = prompt.held
        is_instant = (self._model.prefill_speed or 0) >= _INSTANT_PREFILL
        can_wait = request.is_manual or is_instant or (held.is_short and not hurried)
        is_due = can_wait and self.is_due(prompt, request)
        if is_due and (better := await self.better(prompt, request)):
            held.successor = better.held
        successor, held.successor = held.successor, None
        if successor is None or self.fit(successor, request) is None:
            return prompt
        self._drop(held)
        self._hold(successor)
        return await self.choose(request, hurried)

    def is_due(self, prompt: Prompt, request: SuggestRequest) -> bool:
        """Whether to look for better context: after each finished word, and after a break."""
        held = prompt.held
        if held.successor and not request.is_manual:
            return False
        is_old = time.monotonic() - held.checked_at > _RECHECK_SECONDS
        if held.is_short or held.checked is None or is_old:
            return True
        if request.is_manual:
            return prompt.typed != held.checked
        return _finished_words(prompt.typed) != _finished_words(held.checked)

    async def better(self, prompt: Prompt, request: SuggestRequest) -> Prompt | None:
        """Returns a prompt to change to, if this one lacks something that matters."""
        held = prompt.held
        held.checked = prompt.typed
        held.checked_at = time.monotonic()
        is_cramped = self._model.count(prompt.typed) > held.window.room - self._budget.typed // 4
        needs_window = is_cramped or held.is_short
        previous = None if needs_window else held.window
        window, typed = self._builder.window(request, self._budget, previous)
        fresh = await self._retrieval.new_prompt(request, window, typed, self._budget.repo, held)
        # Members are no part of the prompt's text, so they can change while it is held.
        held.context = replace(held.context, members=fresh.context.members)
        quoted = "\n".join(snippet.text for snippet in held.context.snippets)
        new = [snippet for snippet in fresh.context.snippets if snippet.text not in quoted]
        has_drifted = held.drift + prompt.typed.count("\n") >= _LINES_PER_CONTEXT
        wants_any = has_drifted or not quoted or request.is_manual
        is_lacking = any(wants_any or snippet.urgent for snippet in new)
        return Prompt(fresh, typed) if needs_window or is_lacking else None

    def mark_warm(self, held: HeldPrompt) -> None:
        held.is_warm = True

    def set_successor(self, held: HeldPrompt, successor: HeldPrompt) -> None:
        held.successor = successor

    def close(self) -> None:
        self._tasks.close()

    async def _prepare(
        self, request: SuggestRequest, found: Prompt | None, hurried: bool
    ) -> Prompt:
        short = self._budget.short
        previous = found.held if found else next(iter(self._in_file(request)), None)
        if found is None and previous and request.location:
            budget = short if short and previous.is_short else self._budget
            found = _moved(previous, *self._builder.window(request, budget, previous.window))
        if found and previous:
            revision = self._retrieval.revision(request)
            if await self._retrieval.is_outdated(found.held, request):
                self._drop(previous)
                found = None
            else:
                found.held.revision = revision
        if found is None:
            budget = short if short and hurried else self._budget
            earlier = previous.window if previous else None
            window, typed = self._builder.window(request, budget, earlier)
            held = await self._retrieval.new_prompt(request, window, typed, budget.repo, previous)
            held.is_short = budget is short
            found = Prompt(held, typed)
        self._hold(found.held)
        return found

    def _is_slow(self, held: HeldPrompt) -> bool:
        """Whether a short prompt would answer much sooner."""
        short = self._budget.short
        if short is None or held.is_short or held.is_warm:
            return False
        return bool(held.context.snippets) or self._model.count(held.window.head) > short.prefix

    def _is_fresh(self, held: HeldPrompt, request: SuggestRequest) -> bool:
        # A stateless client tells of no edits, but may have made some while it was elsewhere.
        return held is self._held[0] and not self._retrieval.needs_checking(held, request)

    def _in_file(self, request: SuggestRequest) -> list[HeldPrompt]:
        return [held for held in self._held if held.file_key == request.file_key]

    def _hold(self, held: HeldPrompt) -> None:
        self._drop(held)
        self._held = [held, *self._held[: _MAX_HELD - 1]]
        for earlier in self._held[_MAX_WARM:]:
            earlier.is_warm = False

    def _drop(self, held: HeldPrompt) -> None:
        self._held = [each for each in self._held if each is not held]


def _moved(previous: HeldPrompt, window: Window, typed: str) -> Prompt | None:
    """Returns the same context around a new anchor, if that is near enough to share the cache."""
    old, new = previous.window.head, window.head
    half = min(len(old), len(new)) // 2
    if half == 0 or old[:half] != new[:half]:
        return None
    drift = previous.drift + abs(new.count("\n") - old.count("\n"))
    held = replace(previous, window=window, drift=drift, checked=None, successor=None)
    return Prompt(held, typed)


def _finished_words(typed: str) -> tuple[int, list[str]]:
    """Returns the number of finished lines, and the finished words of the last."""
    return typed.count("\n"), _FINISHED_WORD.findall(typed.rpartition("\n")[2])
