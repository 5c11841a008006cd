"""Mistral's API. It takes the prefix and the suffix apart, and refuses fields that it lacks."""

from completion.base.errors import BadRequest
from completion.base.text import well_formed
from completion.engine.model import Generation
from completion.engine.upstream.connection import Json
from completion.engine.upstream.dialect import ApiDialect, positive
from completion.models.tokenizers.tokenizer import Marker, spelt_out

# Those of the `codestral` format, which is SUFFIX, the suffix, PREFIX, the prefix.
_PREFIX = Marker("[PREFIX]")
_SUFFIX = Marker("[SUFFIX]")
_SHARED_FIELDS = ("model", "max_tokens", "temperature", "top_p", "stream", "stop", "messages")
_CHAT_FIELDS = ("presence_penalty", "frequency_penalty")


class Mistral(ApiDialect):
    name = "Mistral's API"
    completions_route = "fim/completions"

    async def context_size(self) -> int | None:
        return positive(self.listed.get("max_context_length"))

    async def known_markers(self, spellings: list[str]) -> list[str] | None:
        return [_PREFIX.spelling, _SUFFIX.spelling]

    def body(self, generation: Generation, with_logprobs: bool) -> Json:
        if generation.sampling.ignore_eos:
            raise BadRequest("Mistral ends an answer where the model does. Leave out `ignore_eos`.")
        usual = super().body(generation, with_logprobs=False)
        fields = (*_SHARED_FIELDS, *_CHAT_FIELDS) if generation.messages else _SHARED_FIELDS
        body = {name: usual[name] for name in fields if name in usual}
        if "seed" in usual:
            body["random_seed"] = usual["seed"] % (1 << 31)
        if not body["temperature"]:
            # It refuses any other with greedy decoding, where it would change nothing.
            body["top_p"] = 1
        if generation.messages:
            return body
        parts = list(generation.prompt)
        if parts[:1] != [_SUFFIX] or _PREFIX not in parts:
            return body | {"prompt": usual["prompt"]}
        split = parts.index(_PREFIX)
        suffix, prefix = spelt_out(parts[1:split]), spelt_out(parts[split + 1 :])
        return body | {"prompt": well_formed(prefix), "suffix": well_formed(suffix)}
