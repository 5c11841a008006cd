"""One suggestion from start to end: choose the prompt, then decode or answer from memory."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

from completion.background import Tasks
from completion.engine.model import Generation, Model, Sampling, Usage
from completion.engine.priority import Priority
from completion.errors import Unavailable
from completion.prompt.budget import Budget
from completion.prompt.formats import Format, as_upstream_text
from completion.suggest.cleanup import Site
from completion.suggest.confidence import CAUTIOUS
from completion.suggest.decoding import decode
from completion.suggest.frames import Frame, Frames, Retriever
from completion.suggest.memory import Memory
from completion.suggest.request import Suggestion, SuggestRequest
from completion.suggest.sharing import Sharing
from indexers import is_secret
from indexers.files.secrets import holds_private_key

# From this many tokens a second, a new prompt is quicker to compute than to wait for.
_INSTANT_PREFILL = 10_000
_ALTERNATIVES, _TRIES = 3, 4
# Further than a prompt reaches, by the length of a long key.
_SECRET_REACH = 20_000


class Suggester:
    def __init__(
        self,
        model: Model,
        format: Format,
        budget: Budget,
        retriever: Retriever,
        anchor: bool = True,
        threshold: float = 0.0,
    ) -> None:
        self.model, self.format, self.budget, self.threshold = model, format, budget, threshold
        self._retriever = retriever
        # An upstream cannot heal tokens, and an anchored prompt needs that.
        self._anchored = anchor and model.tokenizer is not None
        self._markers = (*(model.tokenizer.markers if model.tokenizer else ()), *format.markers)
        self._tasks, self._sharing = Tasks(), Sharing(self._produce)
        self._background: dict[str, asyncio.Task[None]] = {}
        self.empty_reasons: Counter[str] = Counter()
        self.forget()

    def forget(self) -> None:
        """The next request is treated as the first in its file."""
        self._frames = Frames(self._retriever, self.budget, self.model.count)
        self._memory = Memory()

    def stream(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        """With `request.streaming`, texts that add up to the suggestion; then the suggestion."""
        return self._sharing.stream(request)

    async def suggest(self, request: SuggestRequest) -> Suggestion:
        async with aclosing(self.stream(request)) as events:
            async for event in events:
                if isinstance(event, Suggestion):
                    made = event
        return made

    async def alternatives(self, request: SuggestRequest, first: Suggestion) -> list[Suggestion]:
        """`first` and up to two more, each taking the model's second choice at a doubtful token."""
        found = {first.text.strip(): first} if first.text else {}
        samplings = [Sampling(detour=index) for index in first.doubts[:_TRIES]]
        if self.model.tokenizer is None and first.prompt:
            samplings = [Sampling(temperature=0.8)] * (_ALTERNATIVES - 1)
        with suppress(Unavailable):
            for sampling in samplings:
                if len(found) < _ALTERNATIVES:
                    other = await self.suggest(replace(request, sampling=sampling, streaming=False))
                    found = found | ({other.text.strip(): other} if other.text else {}) | found
        return list(found.values())

    async def warm(self, request: SuggestRequest) -> Usage:
        """Computes the prompt in the spare slot at low priority, and generates nothing."""
        if self.model.tokenizer is None or _is_secret(request):
            return Usage()
        frame = await self._frames.exact(_with_lf_only(request))
        return (await self._warm(self._generation(frame, "", request)))[0]

    @property
    def busy(self) -> bool:
        """Whether anything is going on in the background."""
        return bool(self._background)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _produce(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        if _is_secret(request):
            yield self._counted(Suggestion(empty_reason="The file may hold secrets."))
            return
        started, near = time.perf_counter(), request.prefix[-2000:] + request.suffix[:2000]
        request = _with_lf_only(request)
        frame, typed = await self._frame(request)
        if made := self._memory.recall(frame, typed, request):
            if request.streaming:
                yield made.text
        else:
            generation = self._generation(frame, typed, request)
            prompt_ms = 1000 * (time.perf_counter() - started)
            site = self._site(request, eol="\r\n" if "\r\n" in near else "\n")
            threshold = self._threshold(request)
            events = decode(self.model, generation, site, threshold, request.streaming)
            async with aclosing(events):
                while isinstance(event := await anext(events), str):
                    yield event
            made = replace(
                event, prompt=generation.prompt, context=frame.context, prompt_ms=prompt_ms
            )
            self._memory.keep(frame, typed, request, made)
        if self._anchored and self._frames.is_due(frame, typed):
            self._in_background(request, frame, typed)
        yield self._counted(made)

    def _threshold(self, request: SuggestRequest) -> float:
        if request.manual:
            return 0.0
        return self.threshold if request.can_ask_by_hand else min(self.threshold, CAUTIOUS)

    def _counted(self, made: Suggestion) -> Suggestion:
        if made.empty_reason:
            self.empty_reasons[made.empty_reason] += 1
        return made

    def _site(self, request: SuggestRequest, eol: str) -> Site:
        return Site(
            prefix=request.prefix,
            suffix=request.suffix,
            location=request.location,
            language=request.language,
            eol=eol,
            can_replace=request.can_replace,
            markers=self._markers,
            model_sees_suffix=self.format.fills,
        )

    async def _frame(self, request: SuggestRequest) -> tuple[Frame, str]:
        if not self._anchored:
            return await self._frames.exact(request), ""
        frame, typed = await self._frames.anchored(request)
        urgent = request.manual or (self.model.prefill_speed or 0) >= _INSTANT_PREFILL
        look_now = urgent and self._frames.is_due(frame, typed, eagerly=request.manual)
        if look_now and (better := await self._frames.better(frame, typed, request)):
            self._frames.hold(better[0], instead_of=frame)
            return better
        return frame, typed

    def _generation(self, frame: Frame, typed: str, request: SuggestRequest) -> Generation:
        fill, local = frame.fill(typed), self.model.tokenizer is not None
        return Generation(
            prompt=self.format.render(fill) if local else [as_upstream_text(self.format, fill)],
            max_tokens=min(request.max_tokens or self.budget.answer, self.budget.answer),
            sampling=request.sampling,
            stop=request.stop if local else (*self.format.endings, *request.stop),
            heal=request.heal,
            stop_at_markers=True,
            user=request.user,
        )

    def _in_background(self, request: SuggestRequest, frame: Frame, typed: str) -> None:
        """One task a user at most, so that background work ends soon after typing does."""
        if request.user not in self._background:
            task = self._tasks.start(self._swap_in_better(request, frame, typed))
            self._background[request.user] = task
            task.add_done_callback(lambda _: self._background.pop(request.user))

    async def _swap_in_better(self, request: SuggestRequest, frame: Frame, typed: str) -> None:
        """Builds the new prompt in the spare slot, while the warm one goes on answering."""
        better = await self._frames.better(frame, typed, request)
        if better and (await self._warm(self._generation(*better, request)))[1]:
            self._frames.hold(better[0], instead_of=frame)

    async def _warm(self, generation: Generation) -> tuple[Usage, bool]:
        """Also says whether it got to the end before a request took its slot."""
        warming = replace(generation, max_tokens=0, priority=Priority.WARMING)
        async with aclosing(self.model.generate(warming)) as pieces:
            last = await anext(pieces)
        return last.usage, last.finish != "cancelled"


def _is_secret(request: SuggestRequest) -> bool:
    near = request.prefix[-_SECRET_REACH:] + request.suffix[:_SECRET_REACH]
    return is_secret(request.location or "") or holds_private_key(near)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _with_lf_only(request: SuggestRequest) -> SuggestRequest:
    prefix = with_lf(request.prefix).removeprefix("\ufeff")
    return replace(request, prefix=prefix, suffix=with_lf(request.suffix))
