"""One suggestion from start to end: choose the prompt, decode, stop and clean up."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from completion.background import Tasks
from completion.engine.model import Generation, Model, Piece
from completion.engine.priority import Priority
from completion.prompt.budget import Budget
from completion.prompt.formats import Format, as_upstream_text
from completion.suggest.cleanup import Cleaner, Site
from completion.suggest.frames import Frame, Frames
from completion.suggest.memory import Memory
from completion.suggest.request import Suggestion, SuggestRequest
from indexers import Repositories, is_secret

# From this many tokens a second, a new prompt is quicker to compute than to wait for.
_INSTANT_PREFILL = 10_000
_STOPPED_BY = {
    "stop": "the model ended it",
    "length": "it reached the token limit",
    "repetition": "the model was repeating itself",
}


class Suggester:
    def __init__(
        self, model: Model, format: Format, budget: Budget, anchor: bool, repositories: Repositories
    ) -> None:
        self.model, self.format, self.budget = model, format, budget
        # An upstream cannot heal tokens, and an anchored prompt needs that.
        self._anchored = anchor and model.tokenizer is not None
        self._markers = (*(model.tokenizer.markers if model.tokenizer else ()), *format.markers)
        self._frames = Frames(repositories, budget, model.count)
        self._memory, self._tasks = Memory(), Tasks()
        self._background: dict[str, asyncio.Task[None]] = {}

    async def suggest(self, request: SuggestRequest) -> Suggestion:
        async with aclosing(self.stream(request)) as events:
            async for event in events:
                if isinstance(event, Suggestion):
                    made = event
        return made

    async def stream(self, request: SuggestRequest) -> AsyncGenerator[str | Suggestion]:
        """With `request.streaming`, texts that add up to the suggestion; then the suggestion."""
        if request.location and is_secret(request.location):
            yield Suggestion(empty_reason="The file may hold secrets, so it is never read.")
            return
        started, site = time.perf_counter(), self._site(request)
        request = self._as_the_model_sees_it(request, site)
        frame, typed = await self._frame(request)
        made = self._memory.recall(frame, typed, request)
        n_streamed = 0
        if made is None:
            generation = self._generation(frame, typed, request)
            prompt_ms = 1000 * (time.perf_counter() - started)
            cleaner, raw = Cleaner(site, request.streaming), ""
            async with aclosing(self.model.generate(generation)) as pieces:
                async for piece in pieces:
                    raw += piece.text
                    if settled := cleaner.feed(piece.text):
                        n_streamed += len(settled)
                        yield settled
                    if cleaner.done:
                        break
            made = replace(
                _finished(cleaner, piece, raw),
                prompt=generation.prompt,
                context=frame.context,
                prompt_ms=prompt_ms,
            )
            self._memory.keep(frame, typed, request, made)
        if self._anchored and self._frames.is_due(frame, typed):
            self._in_background(request, frame, typed)
        if request.streaming and made.text[n_streamed:]:
            yield made.text[n_streamed:]
        yield made

    @property
    def busy(self) -> bool:
        """Whether anything is going on in the background."""
        return bool(self._background)

    async def close(self) -> None:
        await self._tasks.cancel()

    def _site(self, request: SuggestRequest) -> Site:
        near = request.prefix[-2000:] + request.suffix[:2000]
        return Site(
            prefix=with_lf(request.prefix),
            suffix=with_lf(request.suffix),
            location=request.location,
            language=request.language,
            eol="\r\n" if "\r\n" in near else "\n",
            can_replace=request.can_replace,
            markers=self._markers,
            model_sees_suffix=self.format.fills,
        )

    def _as_the_model_sees_it(self, request: SuggestRequest, site: Site) -> SuggestRequest:
        return replace(request, prefix=site.prefix.removeprefix("\ufeff"), suffix=site.suffix)

    async def _frame(self, request: SuggestRequest) -> tuple[Frame, str]:
        if not self._anchored:
            return await self._frames.exact(request), ""
        frame, typed = await self._frames.anchored(request)
        instant = (self.model.prefill_speed or 0) >= _INSTANT_PREFILL
        look_now = request.manual or (instant and self._frames.is_due(frame, typed))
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
            heal=True,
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
        if better := await self._frames.better(frame, typed, request):
            generation = self._generation(*better, request)
            warming = replace(generation, max_tokens=0, priority=Priority.WARMING)
            async with aclosing(self.model.generate(warming)) as pieces:
                if (await anext(pieces)).finish != "cancelled":
                    self._frames.hold(better[0], instead_of=frame)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _finished(cleaner: Cleaner, last: Piece, raw: str) -> Suggestion:
    finish = "stop" if cleaner.done or last.finish == "stop" else "length"
    stopped_by = "a clean-up rule ended it" if cleaner.done else _STOPPED_BY[last.finish or "stop"]
    clean = cleaner.finish(finish)
    return Suggestion(
        *(clean.text, clean.replaces, finish, clean.empty_reason, last.usage),
        stopped_by=stopped_by,
        rules=clean.rules,
        raw=raw,
    )
