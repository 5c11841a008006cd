"""Choosing the prompt for a request: a held one if it is still true, or else a new one."""

import asyncio
import re
import time
from dataclasses import replace

from completion.base.background import Tasks
from completion.prompt.anchor import Window, anchored_window
from completion.prompt.budget import Budget, Count
from completion.suggest.context_finder import ContextFinder, Retriever
from completion.suggest.held_prompts import HeldPrompt, HeldPrompts, Prompt
from completion.suggest.request import SuggestRequest

_LINES_ON_ONE_CONTEXT = 12
_PAUSE_SECONDS = 3
_OPEN_WORD = re.compile(r"\w*\Z")
_WORD = re.compile(r"\w+")


class PromptChooser:
    def __init__(self, retriever: Retriever, budget: Budget, count: Count) -> None:
        self._budget = budget
        self._count = count
        self._finder = ContextFinder(retriever, count)
        self.held = HeldPrompts(count)
        self._tasks = Tasks()
        self._preparing: asyncio.Task[Prompt] | None = None

    @property
    def related_files(self) -> list[str]:
        return self._finder.related_files

    async def choose(self, request: SuggestRequest, hurried: bool) -> Prompt:
        """Work on a prompt outlives its request, so the next key finds it done or under way."""
        while True:
            prompt = self.held.find(request)
            if prompt and self._is_fresh(prompt.held, request):
                return prompt
            if self._preparing is None or self._preparing.done():
                self._preparing = self._tasks.start(self._prepare(request, prompt, hurried))
                return await asyncio.shield(self._preparing)
            await asyncio.wait([self._preparing])

    def is_due(self, prompt: Prompt, eagerly: bool = False) -> bool:
        """The context is worth a look when a word was finished, or after a pause."""
        held = prompt.held
        if held.successor and not eagerly:
            return False
        if (
            held.is_short
            or held.checked is None
            or time.monotonic() - held.checked_at > _PAUSE_SECONDS
        ):
            return True
        # The word being typed counts too for a user who is asking and willing to wait.
        if eagerly:
            return prompt.typed != held.checked
        return _progress(prompt.typed) != _progress(held.checked)

    async def better(self, prompt: Prompt, request: SuggestRequest) -> Prompt | None:
        """A prompt to change to, if this one lacks something that matters."""
        held = prompt.held
        held.checked = prompt.typed
        held.checked_at = time.monotonic()
        is_cramped = self._count(prompt.typed) > held.window.room - self._budget.typed // 4
        window, typed = self._window(
            request, self._budget, None if is_cramped or held.is_short else held
        )
        fresh = await self._finder.prompt_for(request, window, typed, self._budget.repo, held)
        self._finder.take_names(held, fresh)
        quoted = "\n".join(snippet.text for snippet in held.context.snippets)
        new = [snippet for snippet in fresh.context.snippets if snippet.text not in quoted]
        has_drifted = held.drift + prompt.typed.count("\n") >= _LINES_ON_ONE_CONTEXT
        wants_any = has_drifted or not quoted or request.manual
        is_lacking = any(wants_any or snippet.urgent for snippet in new)
        return Prompt(fresh, typed) if held.is_short or is_cramped or is_lacking else None

    def take_successor(self, prompt: Prompt, request: SuggestRequest) -> bool:
        successor, prompt.held.successor = prompt.held.successor, None
        if successor is None or self.held.fit(successor, request) is None:
            return False
        self.held.drop(prompt.held)
        self.held.hold(successor)
        return True

    def close(self) -> None:
        self._tasks.close()

    def _is_fresh(self, held: HeldPrompt, request: SuggestRequest) -> bool:
        # A stateless client tells of no edits, but may have made some while it was elsewhere.
        return self.held.is_latest(held) and held.revision == self._finder.revision(request)

    async def _prepare(
        self, request: SuggestRequest, found: Prompt | None, hurried: bool
    ) -> Prompt:
        short = self._budget.short
        previous = found.held if found else next(self.held.in_file(request), None)
        if found is None and previous and request.location:
            budget = short if short and previous.is_short else self._budget
            found = _moved(previous, *self._window(request, budget, previous))
        if found and previous and await self._finder.is_outdated(found, request):
            self.held.drop(previous)
            found = None
        if found is None:
            budget = short if short and hurried else self._budget
            window, typed = self._window(request, budget, previous)
            held = await self._finder.prompt_for(request, window, typed, budget.repo, previous)
            held.is_short = budget is short
            found = Prompt(held, typed)
        self.held.hold(found.held)
        return found

    def _window(
        self, request: SuggestRequest, budget: Budget, previous: HeldPrompt | None
    ) -> tuple[Window, str]:
        before = previous.window if previous else None
        return anchored_window(request.prefix, request.suffix, budget, self._count, before)


def _moved(previous: HeldPrompt, window: Window, typed: str) -> Prompt | None:
    """The same context around a new anchor, if that is near enough to share the cache."""
    old, new = previous.window.head, window.head
    half = min(len(old), len(new)) // 2
    if half == 0 or old[:half] != new[:half]:
        return None
    drift = previous.drift + abs(new.count("\n") - old.count("\n"))
    return Prompt(
        replace(previous, window=window, drift=drift, checked=None, successor=None), typed
    )


def _progress(typed: str) -> tuple[object, ...]:
    line = typed.rpartition("\n")[2]
    return typed.count("\n"), *_WORD.findall(_OPEN_WORD.sub("", line))
