"""The messages between the server and a worker. Both sides import this, so it needs no library.

The pipe is private to a parent and its child, which run the same source, so they are pickled.
"""

import pickle
import struct
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Generic, Literal, TypeVar

from completion.base.roles import Role
from completion.devices.report import Report

Finish = Literal["stop", "length", "repetition", "cancelled"]


class Priority(IntEnum):
    """Whose turn it is on a device."""

    COMPLETION = 0
    CHAT = 1
    WARMING = 2


@dataclass(frozen=True, slots=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    seed: int | None = None
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    # Divides the logits of tokens that are in the prompt or the answer, as transformers does.
    repetition_penalty: float = 1.0
    # The index of one token at which to take the second choice, for an alternative.
    detour: int | None = None
    # Rules out a token that is less likely than this share of the likeliest.
    min_p: float = 0.0
    # Rules out the tokens that end an answer, as load tests ask.
    ignore_eos: bool = False


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    # Computed for this request, before its first choice of a token.
    prefilled_tokens: int = 0
    generated_tokens: int = 0
    prefill_ms: float = 0.0
    decode_ms: float = 0.0
    # The figures that an upstream did not give, "confidence" among them.
    unknown: tuple[str, ...] = ()


class Reply:
    """From the worker, about one call. Every reply but a `Token` is the call's last."""


@dataclass(frozen=True, slots=True)
class Pong(Reply):
    n_model_calls: int


@dataclass(frozen=True, slots=True)
class Inspected(Reply):
    report: Report


@dataclass(frozen=True, slots=True)
class Multiplied(Reply):
    pass


@dataclass(frozen=True, slots=True)
class Timed(Reply):
    step_seconds: float
    short_pass_seconds: float
    prefill_speed: float


@dataclass(frozen=True, slots=True)
class Loaded(Reply):
    # Why the canary failed. The worker then keeps nothing.
    fault: str | None
    canary: dict[str, float]
    # Nodes by provider, as the runtime reports them.
    nodes: dict[str, int | None]
    prefill_speed: float
    # The most tokens in one pass.
    chunk: int


@dataclass(frozen=True, slots=True)
class Embedded(Reply):
    # A row of float32 for each text, of length one. The two sides may have different numpys.
    rows: bytes


@dataclass(frozen=True, slots=True)
class Token(Reply):
    id: int
    # After healing, only the bytes that are new.
    raw: bytes
    logprob: float
    usage: Usage


@dataclass(frozen=True, slots=True)
class Finished(Reply):
    reason: Finish
    usage: Usage
    # Of the token that ended the text, if one did.
    logprob: float = 0.0


@dataclass(frozen=True, slots=True)
class Failed(Reply):
    message: str


Answer = TypeVar("Answer", bound=Reply, covariant=True)


class Request(Generic[Answer]):
    """From the server. `Answer` is what the worker replies with, unless it has `Failed`."""


@dataclass(frozen=True, slots=True)
class Ping(Request[Pong]):
    pass


@dataclass(frozen=True, slots=True)
class Inspect(Request[Inspected]):
    pass


@dataclass(frozen=True, slots=True)
class Multiply(Request[Multiplied]):
    """Runs a graph that doubles its input, which proves the runtime and the driver together."""

    graph: bytes
    dtype: str
    compile_cache: Path


@dataclass(frozen=True, slots=True)
class Time(Request[Timed]):
    """Loads a graph only to time it."""

    graph: Path
    plain: bool
    context_size: int
    threads: int


@dataclass(frozen=True, slots=True)
class Load(Request[Loaded]):
    role: Role
    graph: Path
    plain: bool
    n_slots: int
    parallelism: int
    context_size: int
    threads: int
    vocabulary: list[bytes]
    markers: list[int]
    weights_bytes: int
    # What one token takes in the KV cache.
    token_bytes: int
    has_vram: bool
    # Host memory for prompts that have lost their slot.
    kept_bytes: int = 0


@dataclass(frozen=True, slots=True)
class Generate(Request[Token | Finished]):
    role: Role
    user: str
    priority: Priority
    tokens: list[int]
    max_tokens: int
    # How many of the last tokens the model must write again.
    n_healed: int = 0
    stop_ids: list[int] = field(default_factory=list)
    drafts: bool = False
    hints: list[int] = field(default_factory=list)
    # A guess at what follows the tokens that are not healed, to check in the first pass.
    first_draft: list[int] = field(default_factory=list)
    sampling: Sampling = field(default_factory=Sampling)


@dataclass(frozen=True, slots=True)
class Embed(Request[Embedded]):
    """For a worker that does nothing else, as the first lowers its priority for good."""

    graph: Path
    texts: list[list[int]]


@dataclass(frozen=True, slots=True)
class Cancel(Request[Finished]):
    """Sent under the id of the call that it ends."""


@dataclass(frozen=True, slots=True)
class Alive:
    """A long prompt is coming along."""


@dataclass(frozen=True, slots=True)
class Worked:
    """What one request cost. It is said apart, as nobody listens to a cancelled call."""

    role: Role
    priority: Priority
    tokens: int
    seconds: float


@dataclass(frozen=True, slots=True)
class Unhealthy:
    """The canary failed on a model that had passed it."""

    role: Role
    fault: str


@dataclass(frozen=True, slots=True)
class Overflowed:
    role: Role


@dataclass(frozen=True, slots=True)
class SpeedChanged:
    role: Role
    # Empty once it has recovered.
    symptom: str


# What the worker says unasked, under the id `NO_CALL`.
Notice = Alive | Worked | Unhealthy | Overflowed | SpeedChanged
NO_CALL = 0

# Each message follows its call's id and its size.
HEADER = struct.Struct("<QI")
# The worker's Python may be older or newer than the server's.
_PICKLE_VERSION = 5


def framed(call_id: int, message: Request[Reply] | Reply | Notice) -> bytes:
    body = pickle.dumps(message, _PICKLE_VERSION)
    return HEADER.pack(call_id, len(body)) + body
