"""llama.cpp's server. A grammar makes it write a prompt's last characters again, which heals."""

import math
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from completion.base.text import well_formed
from completion.engine.model import Generation
from completion.engine.upstream.connection import Json
from completion.engine.upstream.dialect import MALFORMED, ApiDialect, Chunk, positive

# The text after the last place at which every family's tokenizer splits.
_OPEN_END = re.compile(r"(?:(?: ?[^\w\s]+|[ _])?(?:[^\W\d_]+|\n\s*)?|[ \t]+)\Z")
_LONGEST_TAIL = 32
# A forced token's chance is its share among these, of those that the grammar allows.
_RIVALS = 20
# For a token that it did not score. Its draft models go on only while they are this sure.
_UNSCORED = math.log(0.75)


class LlamaServer(ApiDialect):
    name = "llama-server"
    heals = True

    async def context_size(self) -> int | None:
        # As a router, it has a context size only for a model, which it then loads.
        props = await self.connection.ask(
            self.own_route("/props").copy_add_param("model", self.model)
        )
        return positive((props.get("default_generation_settings") or {}).get("n_ctx"))

    async def known_markers(self, spellings: list[str]) -> list[str] | None:
        self.n_tokens = positive((self.listed.get("meta") or {}).get("n_vocab")) or 0
        known = []
        for spelling in spellings:
            body = {"model": self.model, "content": spelling.lstrip("▁"), "parse_special": True}
            answer = await self.connection.ask(self.own_route("/tokenize"), body)
            if not isinstance(answer.get("tokens"), list):
                return None
            if len(answer["tokens"]) == 1:
                known.append(spelling)
        return known

    def body(self, generation: Generation, with_logprobs: bool) -> Json:
        return super().body(generation, with_logprobs) | {
            "repeat_penalty": generation.sampling.repetition_penalty,
            "chat_template_kwargs": {"enable_thinking": False},
        }

    def logprob_of(self, token: Json) -> float | None:
        return None if _is_unscored(token) else super().logprob_of(token)

    async def _chunks(self, generation: Generation, with_logprobs: bool) -> AsyncGenerator[Chunk]:
        body = self.body(generation, with_logprobs)
        if owed := _tail_to_heal(generation):
            literal = "".join(f"\\U{ord(character):08x}" for character in owed)
            body["prompt"] = body["prompt"].removesuffix(owed)
            body["grammar"] = f'root ::= "{literal}" [^\\x00]*'
            body["max_tokens"] += len(owed)
            # The tail may hold a stop string. They are applied here anyway.
            body.pop("stop", None)
            if with_logprobs:
                body["logprobs"] = _RIVALS
        n_written = 0
        async with aclosing(self.choices(body)) as choices:
            async for choice, counts in choices:
                chunk = self.chunk(choice, counts)
                if owed:
                    if not (chunk.text.startswith(owed) or owed.startswith(chunk.text)):
                        raise self.connection.failed("it ignored a grammar. Pass --anchor off")
                    new = chunk.text[len(owed) :]
                    logprob = self._chance_given(owed, choice) if new else None
                    owed = owed[len(chunk.text) :]
                    chunk = replace(chunk, text=new, logprob=logprob)
                if chunk.text and chunk.logprob is None and "logprobs" in body:
                    chunk = replace(chunk, logprob=_UNSCORED)
                if chunk.text and "grammar" in body:
                    n_written += 1
                    if n_written >= generation.max_tokens:
                        yield replace(chunk, finish=chunk.finish or "length")
                        return
                yield chunk

    def _chance_given(self, owed: str, choice: Json) -> float | None:
        try:
            chosen = choice["logprobs"]["content"][-1]
            if _is_unscored(chosen):
                return None
            allowed = {chosen["id"]: chosen["logprob"]}
            for rival in chosen["top_logprobs"]:
                if rival["token"].startswith(owed):
                    allowed[rival["id"]] = rival["logprob"]
            return -math.log(sum(math.exp(each - chosen["logprob"]) for each in allowed.values()))
        except (*MALFORMED, OverflowError):
            return None


def _is_unscored(token: Json) -> bool:
    """While they speculate, some builds give no score, or a certain one with no rivals."""
    return token["logprob"] == 0 and not token.get("top_logprobs")


def _tail_to_heal(generation: Generation) -> str:
    last = generation.prompt[-1] if generation.heal and generation.prompt else None
    if not isinstance(last, str):
        return ""
    text = well_formed(last)
    # A prompt must keep some text, or the server has nothing to continue.
    start = max(len(text) - _LONGEST_TAIL, 1 if len(generation.prompt) == 1 else 0)
    found = _OPEN_END.search(text, start)
    return found[0] if found else ""
