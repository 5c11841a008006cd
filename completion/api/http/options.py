"""The request fields and reply parts that completions and chat have in common."""

import time
import uuid
from typing import Annotated, Any

from msgspec import Meta, Struct

from completion.base.errors import BadRequest
from completion.engine.protocol import Sampling, Usage
from completion.suggest.request import Delivery, SuggestRequest, Trigger
from completion.workspace.workspace import Workspace

_MAX_STOPS = 64
_LONGEST_STOP = 1000
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Factor = Annotated[float, Meta(ge=0, le=100)]
# -1 leaves it to the server.
MaxTokens = Annotated[int, Meta(ge=-1, le=1 << 30)]


def token_limit(asked: int | None) -> int | None:
    if asked == 0:
        raise ValueError("the limit on tokens must be at least 1, or -1 for the server's own")
    return None if asked == -1 else asked


class StreamOptions(Struct):
    include_usage: bool | None = None


class Options(Struct, kw_only=True):
    # Any name is accepted: the server has one model for each job.
    model: str = ""
    max_tokens: MaxTokens | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=-1, le=1 << 30)] | None = None
    min_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    seed: int | None = None
    presence_penalty: Penalty = 0.0
    frequency_penalty: Penalty = 0.0
    repetition_penalty: Factor | None = None
    # Its name in Ollama and llama-server.
    repeat_penalty: Factor | None = None
    ignore_eos: bool | None = None
    stop: str | list[str] | None = None
    n: Annotated[int, Meta(ge=1, le=1)] = 1
    stream: bool = False
    stream_options: StreamOptions | None = None

    def __post_init__(self) -> None:
        self.max_tokens = token_limit(self.max_tokens)

    def sampling(self) -> dict[str, Any]:
        """The fields of `Sampling` that the request sets."""
        chosen = {
            "temperature": self.temperature,
            "top_p": self.top_p,
            "top_k": self.top_k and max(self.top_k, 0),
            "seed": self.seed,
            "presence_penalty": self.presence_penalty,
            "frequency_penalty": self.frequency_penalty,
            "repetition_penalty": self.repetition_penalty or self.repeat_penalty or None,
            "min_p": self.min_p,
            "ignore_eos": self.ignore_eos,
        }
        return {name: value for name, value in chosen.items() if value is not None}

    def stops(self) -> tuple[str, ...]:
        stops = (self.stop,) if isinstance(self.stop, str) else tuple(self.stop or ())
        if len(stops) > _MAX_STOPS or any(len(stop) > _LONGEST_STOP for stop in stops):
            raise BadRequest(
                f"Send at most {_MAX_STOPS} stop strings of {_LONGEST_STOP} characters."
            )
        return stops

    def suggest_request(self, workspace: Workspace) -> SuggestRequest:
        """With no text yet."""
        return SuggestRequest(
            prefix="",
            suffix="",
            workspace=workspace,
            trigger=Trigger.UNKNOWN,
            delivery=Delivery.STREAMED if self.stream else Delivery.WHOLE,
            max_tokens=self.max_tokens,
            sampling=Sampling(**self.sampling()),
            stop=self.stops(),
        )

    def wants_usage_event(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


class PromptDetails(Struct):
    cached_tokens: int


class TokenUsage(Struct):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: PromptDetails


def token_usage(usage: Usage) -> TokenUsage:
    prompt, generated = usage.prompt_tokens, usage.generated_tokens
    return TokenUsage(prompt, generated, prompt + generated, PromptDetails(usage.cached_tokens))


def finish_reason(finish: str | None) -> str | None:
    """OpenAI has no word for a loop that was cut off."""
    return finish if finish in (None, "stop") else "length"


def envelope(prefix: str, model: str) -> dict[str, Any]:
    return {"id": f"{prefix}-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
