"""OpenAI's API, which every upstream speaks. Servers that offer more have dialects of their own."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict, dataclass, field

import httpx2

from completion.base.errors import BadRequest, UpstreamFailed
from completion.base.text import well_formed
from completion.engine.model import Generation
from completion.engine.upstream.connection import Connection, Json
from completion.models.tokenizers.tokenizer import spelt_out

# OpenAI's own limit. The rest are applied here.
_MAX_STOPS = 4
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str = ""
    logprob: float | None = None
    finish: str | None = None
    # The counts of `Usage` that the server has reported.
    counts: dict[str, int] = field(default_factory=dict)


class ApiDialect:
    name = "OpenAI's API"
    # Whether it can be made to begin its answer with given text.
    heals = False
    completions_route = "completions"
    # Where the routes that are not OpenAI's begin, if a proxy has moved them.
    own_routes = ""

    def __init__(self, connection: Connection, model: str, listed: Json) -> None:
        """`listed` is the model's entry in the server's list."""
        self.connection = connection
        self.model = model
        self.listed = listed
        self.gives_logprobs = True
        # Zero where the server does not say.
        self.n_tokens = 0

    def own_route(self, path: str) -> httpx2.URL:
        return self.connection.beside_api(self.own_routes + path)

    async def context_size(self) -> int | None:
        return None

    async def known_markers(self, spellings: list[str]) -> list[str] | None:
        """Those that the model has a token for. None if the server cannot tell."""
        return None

    async def chunks(self, generation: Generation) -> AsyncGenerator[Chunk]:
        try:
            async with aclosing(self._chunks(generation, self.gives_logprobs)) as chunks:
                async for chunk in chunks:
                    yield chunk
        except BadRequest:
            if generation.messages or not self.gives_logprobs:
                raise
            # Some servers refuse to give log-probabilities.
            async with aclosing(self._chunks(generation, False)) as chunks:
                async for chunk in chunks:
                    self.gives_logprobs = False
                    yield chunk

    def body(self, generation: Generation, with_logprobs: bool) -> Json:
        sampling = generation.sampling
        body: Json = {
            "model": self.model,
            "max_tokens": generation.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if sampling.presence_penalty:
            body["presence_penalty"] = sampling.presence_penalty
        if sampling.frequency_penalty:
            body["frequency_penalty"] = sampling.frequency_penalty
        if sampling.top_k:
            body["top_k"] = sampling.top_k
        if sampling.ignore_eos:
            body["ignore_eos"] = True
        if sampling.min_p:
            body["min_p"] = sampling.min_p
        if sampling.seed is not None:
            body["seed"] = sampling.seed % (1 << 63)
        if generation.stop:
            body["stop"] = list(generation.stop[:_MAX_STOPS])
        if generation.messages:
            return body | {"messages": [asdict(message) for message in generation.messages]}
        if with_logprobs:
            body["logprobs"] = 1
        return body | {"prompt": well_formed(spelt_out(generation.prompt))}

    async def choices(self, body: Json) -> AsyncGenerator[tuple[Json, dict[str, int]]]:
        """Each message's one choice, and the counts that came with it."""
        route = "chat/completions" if "messages" in body else self.completions_route
        finish = None
        async with aclosing(self.connection.stream(route, body)) as messages:
            async for message, is_whole in messages:
                if message == "[DONE]":
                    yield {"finish_reason": finish or "stop"}, {}
                    return
                try:
                    event = json.loads(message)
                    if event.get("error"):
                        raise self.connection.failed(message)
                    choice = dict((event["choices"] or [{}])[0])
                    counts = _counts(event.get("usage") or {})
                except MALFORMED as error:
                    raise self.misunderstanding() from error
                if is_whole:
                    choice["finish_reason"] = choice.get("finish_reason") or "stop"
                finish = choice.get("finish_reason") or finish
                yield choice, counts

    def chunk(self, choice: Json, counts: dict[str, int]) -> Chunk:
        try:
            said = choice.get("delta") or choice.get("message") or {}
            text = well_formed(choice.get("text") or said.get("content") or "")
            scores = choice.get("logprobs") or {}
            each = scores.get("token_logprobs") or list(
                map(self.logprob_of, scores.get("content") or ())
            )
            logprob = (
                float(sum(filter(None, each))) if any(score is not None for score in each) else None
            )
        except MALFORMED as error:
            raise self.misunderstanding() from error
        return Chunk(text, logprob, choice.get("finish_reason"), counts)

    def logprob_of(self, token: Json) -> float | None:
        logprob: float | None = token["logprob"]
        return logprob

    def misunderstanding(self) -> UpstreamFailed:
        return UpstreamFailed(
            f"The upstream {self.connection.url} did not answer in OpenAI's format. "
            "Check that the URL is that of its API, which usually ends in /v1."
        )

    async def _chunks(self, generation: Generation, with_logprobs: bool) -> AsyncGenerator[Chunk]:
        async with aclosing(self.choices(self.body(generation, with_logprobs))) as choices:
            async for choice, counts in choices:
                yield self.chunk(choice, counts)


def _counts(usage: Json) -> dict[str, int]:
    counts = {
        "prompt_tokens": usage.get("prompt_tokens"),
        "cached_tokens": (usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
        "generated_tokens": usage.get("completion_tokens"),
    }
    return {name: count for name, count in counts.items() if isinstance(count, int)}


def positive(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
