"""vLLM."""

import hmac
import secrets

from completion.engine.model import Generation
from completion.engine.upstream.connection import Json
from completion.engine.upstream.dialect import ApiDialect, positive

_SALT_KEY = secrets.token_bytes(32)


class Vllm(ApiDialect):
    name = "vLLM"

    async def context_size(self) -> int | None:
        return positive(self.listed.get("max_model_len"))

    async def known_markers(self, spellings: list[str]) -> list[str] | None:
        known = []
        for spelling in spellings:
            body = {
                "model": self.model,
                "prompt": spelling.lstrip("▁"),
                "add_special_tokens": False,
            }
            answer = await self.connection.ask(self.own_route("/tokenize"), body)
            if "count" not in answer:
                return None
            if answer["count"] == 1:
                known.append(spelling)
        return known

    def body(self, generation: Generation, with_logprobs: bool) -> Json:
        return super().body(generation, with_logprobs) | {
            # Or users would share its cache, and stop strings that are markers would never match.
            "cache_salt": hmac.digest(_SALT_KEY, generation.user.encode(), "sha256").hex(),
            "skip_special_tokens": bool(generation.messages),
            # Or it takes the model's, which is meant for chat.
            "repetition_penalty": generation.sampling.repetition_penalty,
            "chat_template_kwargs": {"enable_thinking": False},
        }
