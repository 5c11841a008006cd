"""The way in for suggestions: it admits a request, and hands it to its workspace's session."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from completion.base.errors import Unavailable
from completion.engine.model import Model
from completion.engine.protocol import Sampling, Usage
from completion.suggest.admission import admit
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.prompts.retrieval import Retriever
from completion.suggest.request import Delivery, Suggestion, SuggestRequest
from completion.suggest.session import Session
from completion.suggest.showing.policy import Policy
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace

_MAX_ALTERNATIVES = 3
_MAX_DETOURS = 4
# Each alternative takes as long again to write, so a long suggestion comes alone.
_MAX_ALTERNATIVE_TOKENS = 64


class Suggester:
    def __init__(
        self,
        builder: PromptBuilder,
        policy: Policy,
        visibility: Visibility,
        retriever: Retriever | None = None,
        reconfigure: Callable[[Model], Awaitable[tuple[PromptBuilder, Policy]]] | None = None,
    ) -> None:
        """`reconfigure` is called when an upstream turns out to have another model."""
        self.model = builder.model
        self.builder = builder
        self.policy = policy
        self._reconfigure = reconfigure
        self._identity = self.model.identity
        self._visibility = visibility
        self._retriever = retriever or visibility
        # Told of each finished request, with the seconds that it took.
        self.listeners: list[Callable[[SuggestRequest, Suggestion, float], None]] = []

    def ungated(self, heal: bool = True) -> "Suggester":
        """Returns one that holds nothing back, so that any threshold can be applied afterwards."""
        policy = Policy(confidence=0, checks_members=False)
        return Suggester(
            replace(self.builder, heal=heal), policy, self._visibility, self._retriever
        )

    async def stream(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        """Yields the suggestion, after its text in parts if it is streamed."""
        started = time.perf_counter()
        async with aclosing(self._events(request)) as events:
            while isinstance(event := await anext(events), str):
                yield event
        for listener in self.listeners:
            listener(request, event, time.perf_counter() - started)
        yield event

    async def suggest(self, request: SuggestRequest) -> Suggestion:
        return await _last_of(self.stream(request))

    async def alternatives(self, request: SuggestRequest, first: Suggestion) -> list[Suggestion]:
        """Returns `first` and up to two more, which take the second choice at a doubtful token."""
        found = {first.text.strip(): first} if first.text else {}
        samplings = [Sampling(detour=index) for index in first.doubts[:_MAX_DETOURS]]
        if first.prompt and not self.model.capabilities.takes_detours:
            samplings = [Sampling(temperature=0.8)] * (_MAX_ALTERNATIVES - 1)
        if first.usage.generated_tokens > _MAX_ALTERNATIVE_TOKENS:
            samplings = []
        request = replace(request, delivery=Delivery.WHOLE, max_tokens=_MAX_ALTERNATIVE_TOKENS)
        with suppress(Unavailable):
            for sampling in samplings:
                if len(found) < _MAX_ALTERNATIVES:
                    other = await _last_of(self._events(replace(request, sampling=sampling)))
                    if other.text:
                        found.setdefault(other.text.strip(), other)
        return list(found.values())

    async def warm(self, request: SuggestRequest) -> Usage:
        """Computes the prompt at low priority, and generates nothing."""
        admitted = await self._admit(request)
        if isinstance(admitted, str):
            return Usage()
        return await self.session(request.workspace).warm(admitted)

    async def cursor_moved(self, request: SuggestRequest) -> None:
        """Prepares the prompt for where the user's cursor has gone."""
        # Moving a cursor is no reason to load a model again, or to call on an upstream.
        can_warm = self.builder.is_anchored and self.model.capabilities.keeps_prompts
        if can_warm and self.model.state == "ready":
            admitted = await self._admit(request)
            if not isinstance(admitted, str):
                self.session(request.workspace).cursor_moved(admitted)

    async def follow_model(self) -> None:
        """Chooses the format and budgets again, if an upstream has turned out to be another."""
        if self._reconfigure and (identity := self.model.identity) != self._identity:
            self.builder, self.policy = await self._reconfigure(self.model)
            self._identity = identity

    def session(self, workspace: Workspace) -> Session:
        builder, policy = self.builder, self.policy
        return workspace.state(builder, lambda: Session(builder, policy, self._retriever))

    async def _events(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        admitted = await self._admit(request)
        if isinstance(admitted, str):
            yield Suggestion(empty_reason=admitted)
            return
        async with aclosing(self.session(request.workspace).stream(admitted)) as events:
            async for event in events:
                yield event

    async def _admit(self, request: SuggestRequest) -> SuggestRequest | str:
        # An upstream that was down at the start says only now what model it has.
        await self.model.identify()
        await self.follow_model()
        return await admit(request, self.builder, self._visibility)


async def _last_of(events: AsyncGenerator[str | Suggestion]) -> Suggestion:
    async with aclosing(events):
        while isinstance(event := await anext(events), str):
            pass
    return event
