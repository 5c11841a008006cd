"""A model behind another server: finding out what it is, and reading its answers."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from completion.base.background import in_thread
from completion.base.errors import UpstreamFailed
from completion.engine.model import (
    Capabilities,
    Generation,
    Message,
    Model,
    Piece,
    State,
    VocabularySummary,
)
from completion.engine.protocol import Usage
from completion.engine.stop_strings import StopStrings
from completion.engine.upstream.connection import Connection, UpstreamBusy
from completion.engine.upstream.detection import find_dialect
from completion.engine.upstream.dialect import ApiDialect
from completion.engine.upstream.masks import Masks
from completion.models.tokenizers.tokenizer import spelt_out

_QUOTE_CHARS = 16
_MAY_BE_UNKNOWN = (
    "prompt_tokens",
    "cached_tokens",
    "prefilled_tokens",
    "generated_tokens",
    "prefill_ms",
)


class UpstreamModel(Model):
    """`http://host/v1#name` asks for the model `name`; without one, for the first listed."""

    capabilities = Capabilities(
        takes_tokens=False,
        heals=False,
        takes_detours=False,
        keeps_prompts=False,
        is_third_party=True,
    )

    def __init__(
        self, url: str, key: str, timeout: float, context_size: int, changed: Callable[[], None]
    ) -> None:
        self._connection = Connection(url, key, timeout)
        self.url = self._connection.url
        self.name = self._connection.wanted_model or self.url
        self.context_size = self._most_context = context_size
        self.state: State = "loading"
        self._changed = changed
        self._trouble = ""
        self._dialect: ApiDialect | None = None
        self._identifying = asyncio.Lock()
        self._is_for_chat: bool | None = None

    async def load(self) -> None:
        """An upstream that is down now may be up later, so that is a problem and not a failure."""
        if self.state == "loading":
            with suppress(UpstreamFailed):
                await self.identify()
            self.state = "ready"

    async def identify(self) -> None:
        await self._identified()

    async def check(self) -> None:
        if self._trouble and self._is_for_chat is not None:
            # It may list its models and still fail, so only an answer shows that it is back.
            messages = [Message("user", "Hello")] if self._is_for_chat else []
            trial = Generation(() if messages else ["a"], 1, messages=messages, heal=False)
            async with aclosing(self._generate(trial)) as pieces:
                async for _ in pieces:
                    pass
        elif self._dialect is None:
            await self.identify()
        else:
            try:
                await self._connection.list_models()
            except UpstreamFailed as error:
                self._dialect = None
                self._set_trouble(str(error))

    async def vocabulary(self, spellings: list[str]) -> VocabularySummary | None:
        dialect = self._dialect
        if dialect is None:
            return None
        with suppress(UpstreamFailed):
            markers = await dialect.known_markers(spellings)
            return None if markers is None else VocabularySummary(markers, dialect.n_tokens)
        return None

    async def _identified(self) -> ApiDialect:
        async with self._identifying:
            if self._dialect is None:
                try:
                    dialect = await find_dialect(self._connection)
                    limit = await dialect.context_size()
                except UpstreamFailed as error:
                    self._set_trouble(str(error))
                    raise
                self.name = dialect.model or self.url
                self.context_size = min(self._most_context, limit or self._most_context)
                self.capabilities = replace(self.capabilities, heals=dialect.heals)
                self.identity = dialect.name, self.name, self.context_size
                self._dialect = dialect
                self._set_trouble("")
            return self._dialect

    async def _generate(self, generation: Generation) -> AsyncGenerator[Piece]:
        """The only way by which a user's text leaves for an upstream."""
        if not generation.max_tokens:
            yield Piece("", Usage(), finish="length")
            return
        masks = await in_thread(lambda: Masks(generation))
        stops = StopStrings(generation.stop)
        n_chars = 0
        finish = None
        logprob: float | None = None
        reported: dict[str, int] = {}
        sent = spelt_out(generation.prompt) + "".join(each.content for each in generation.messages)
        n_sent = self.count(sent)

        first_text_at: float | None = None
        has_scores = False

        def usage() -> Usage:
            unknown = [name for name in _MAY_BE_UNKNOWN if name not in reported]
            unknown += [] if has_scores else ["confidence"]
            guessed = Usage(
                prompt_tokens=n_sent,
                generated_tokens=-(-n_chars // 3),
                decode_ms=1000 * (time.perf_counter() - first_text_at) if first_text_at else 0.0,
                unknown=tuple(unknown),
            )
            counts: dict[str, Any] = reported
            return replace(guessed, **counts)

        self._is_for_chat = bool(generation.messages)
        try:
            dialect = await self._identified()
            async with aclosing(dialect.chunks(masks.generation)) as chunks:
                async for chunk in chunks:
                    self._set_trouble("")
                    finish = chunk.finish or finish
                    reported = chunk.counts or reported
                    n_chars += len(chunk.text)
                    if chunk.text and first_text_at is None:
                        first_text_at = time.perf_counter()
                    if chunk.logprob is not None:
                        has_scores = True
                        logprob = (logprob or 0.0) + chunk.logprob
                    if text := stops.feed(masks.restore(chunk.text, is_last=finish == "stop")):
                        yield Piece(text, usage(), logprob)
                        logprob = None
                    if masks.is_cut_off:
                        finish = "length"
                    if stops.stopped or masks.is_cut_off:
                        break
            if finish in (None, "abort", "error") and not stops.stopped:
                raise UpstreamFailed(f"The upstream {self.url} broke off its answer. See its log.")
        except UpstreamFailed as error:
            # Every user sees the trouble, and so does the log.
            private = f"The upstream {self.url} failed, and quoted a request. See its log."
            self._set_trouble(private if _quotes(str(error), sent) else str(error))
            # It may come back as another server, unless it is only busy.
            if not isinstance(error, UpstreamBusy):
                self._dialect = None
            raise
        cut_short = finish == "length" and not stops.stopped
        yield Piece(stops.held, usage(), logprob, "length" if cut_short else "stop")

    def _set_trouble(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._changed()

    def describe(self) -> dict[str, Any]:
        state = "failing" if self._trouble else self.state
        about = {"name": self.name, "state": state, "context_size": self.context_size}
        server = self._dialect and self._dialect.name
        return about | {"device": "upstream", "device_name": self.url, "server": server}

    def problems(self) -> list[str]:
        return [self._trouble] if self._trouble else []

    async def close(self) -> None:
        await self._connection.close()


def _quotes(failure: str, sent: str) -> bool:
    """Whether the upstream's own words, which follow the colon, repeat what it was sent."""
    complaint = failure.partition(": ")[2]
    words = " ".join(sent.split())
    starts = range(len(complaint) - _QUOTE_CHARS + 1)
    return any(complaint[start : start + _QUOTE_CHARS] in words for start in starts)
