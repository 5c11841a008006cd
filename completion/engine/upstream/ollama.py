"""Ollama. Its OpenAI routes wrap a prompt in the chat template, so its own are used."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict

from completion.base.errors import BadRequest
from completion.base.text import well_formed
from completion.engine.model import Generation
from completion.engine.upstream.connection import Connection, Json
from completion.engine.upstream.dialect import MALFORMED, ApiDialect, Chunk, positive
from completion.models.tokenizers.tokenizer import spelt_out


class Ollama(ApiDialect):
    name = "Ollama"

    def __init__(self, connection: Connection, model: str, shown: Json) -> None:
        super().__init__(connection, model, {})
        self._shown = shown

    async def context_size(self) -> int | None:
        """Only if its Modelfile sets one. It cuts a longer prompt without a word."""
        found = re.search(r"^num_ctx\s+(\d+)", str(self._shown.get("parameters")), re.MULTILINE)
        return found and positive(int(found[1]))

    async def known_markers(self, spellings: list[str]) -> list[str] | None:
        body = {"model": self.model, "verbose": True}
        shown = await self.connection.ask(self.connection.beside_api("/api/show"), body)
        tokens = (shown.get("model_info") or {}).get("tokenizer.ggml.tokens")
        if not tokens:
            return None
        self.n_tokens = len(tokens)
        return [spelling for spelling in spellings if spelling in tokens]

    def body(self, generation: Generation, with_logprobs: bool) -> Json:
        sampling = generation.sampling
        if sampling.ignore_eos:
            raise BadRequest("Ollama ends an answer where the model does. Leave out `ignore_eos`.")
        options: Json = {
            "num_predict": generation.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "min_p": sampling.min_p,
            "presence_penalty": sampling.presence_penalty,
            "frequency_penalty": sampling.frequency_penalty,
            # Its default penalises repeats, and code is full of them.
            "repeat_penalty": sampling.repetition_penalty,
        }
        if sampling.top_k:
            options["top_k"] = sampling.top_k
        if generation.stop:
            options["stop"] = list(generation.stop)
        if sampling.seed is not None:
            options["seed"] = sampling.seed % (1 << 31)
        body: Json = {"model": self.model, "options": options, "think": False}
        if generation.messages:
            return body | {"messages": [asdict(message) for message in generation.messages]}
        prompt = well_formed(spelt_out(generation.prompt))
        return body | {"prompt": prompt, "raw": True, "logprobs": with_logprobs}

    async def _chunks(self, generation: Generation, with_logprobs: bool) -> AsyncGenerator[Chunk]:
        route = self.connection.beside_api("/api/chat" if generation.messages else "/api/generate")
        body = self.body(generation, with_logprobs)
        has_answered = False
        try:
            async with aclosing(self.connection.stream(route, body)) as messages:
                async for message, _ in messages:
                    has_answered = True
                    yield self._parsed(message)
        finally:
            if not has_answered:
                # It may have been loading the model, which it gives up when a client hangs up, as
                # the next key makes Midline do. A request with no prompt only loads.
                loading = self.connection.beside_api("/api/generate")
                self.connection.ask_unattended(loading, {"model": self.model})

    def _parsed(self, message: str) -> Chunk:
        try:
            event = json.loads(message)
            if event.get("error"):
                raise self.connection.failed(message)
            text = event.get("response") or (event.get("message") or {}).get("content") or ""
            scores = [token["logprob"] for token in event.get("logprobs") or ()]
            counts = {
                "prompt_tokens": event.get("prompt_eval_count"),
                "generated_tokens": event.get("eval_count"),
            }
            return Chunk(
                well_formed(text),
                float(sum(scores)) if scores else None,
                event.get("done_reason", "stop") if event["done"] else None,
                {name: count for name, count in counts.items() if positive(count)},
            )
        except MALFORMED as error:
            raise self.misunderstanding() from error
