"""What the layers above see of a model, wherever it runs."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncGenerator, Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from completion.base import limits
from completion.base.errors import TooBusy
from completion.engine.protocol import Priority, Sampling, Usage
from completion.models.tokenizers.tokenizer import Part, Tokenizer

State = Literal["on first use", "loading", "ready", "unloaded", "failed"]
LOCAL_USER = "local"


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True, slots=True)
class Generation:
    prompt: Sequence[Part]
    # Zero only fills the cache.
    max_tokens: int
    sampling: Sampling = field(default_factory=Sampling)
    stop: Sequence[str] = ()
    # The prompt may end in the middle of a token.
    heal: bool = False
    # Every marker ends the text, not just the model's end tokens.
    stop_at_markers: bool = False
    # In place of `prompt`, for an upstream, which applies its own chat template.
    messages: Sequence[Message] = ()
    user: str = LOCAL_USER
    priority: Priority = Priority.COMPLETION
    # Text that the answer may repeat, besides the prompt. It only makes decoding quicker.
    hint: str = ""
    # A guess at the answer itself, likewise.
    expected: str = ""
    # Which of the user's documents it is for, so that it can go where that one's cache is.
    document: str = ""


@dataclass(frozen=True, slots=True)
class Piece:
    """Whole characters of new text. The last piece of a stream has `finish`."""

    text: str
    usage: Usage
    # None from an upstream that gives none.
    logprob: float | None = None
    # "stop", "length", "repetition" or "cancelled".
    finish: str | None = None
    # For the client: why a suggestion is empty, and why it had no repository context.
    empty_reason: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(slots=True)
class Work:
    """What a device has spent on one kind of request, cancelled ones included."""

    tokens: int = 0
    seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Capabilities:
    # Its tokenizer and chat template are here. Otherwise it gets one string, or messages.
    takes_tokens: bool
    # It can finish a prompt that ends inside a token, which anchoring needs.
    heals: bool
    # It can take its second choice at a given token.
    takes_detours: bool
    # Computing a prompt ahead of time makes the request quicker.
    keeps_prompts: bool
    # What it is shown leaves Midline.
    is_third_party: bool


@dataclass(frozen=True, slots=True)
class VocabularySummary:
    markers: Collection[str]
    # Zero if it is not known.
    n_tokens: int


OWN_ENGINE = Capabilities(
    takes_tokens=True, heals=True, takes_detours=True, keeps_prompts=True, is_third_party=False
)


class Model(ABC):
    name: str
    capabilities = OWN_ENGINE
    state: State
    context_size: int
    # None for an upstream, and until a local model's files are at hand.
    tokenizer: Tokenizer | None = None
    # Tokens a second, as measured when the model was loaded.
    prefill_speed: float | None = None
    # It changes when an upstream turns out to be another model, or another server.
    identity: object = None

    @abstractmethod
    async def load(self) -> None:
        """Returns once the model can answer. Cancelling this does not stop the loading."""

    async def check(self) -> None:  # noqa: B027
        """For a model whose failure or recovery would go unnoticed until the next request."""

    async def identify(self) -> None:
        """Settles `name`, `context_size` and `capabilities`. Only an upstream's can change."""
        return

    async def vocabulary(self, spellings: list[str]) -> VocabularySummary | None:
        """Which of these markers it has. None if it cannot tell."""
        if self.tokenizer is None:
            return None
        known = [each for each in spellings if each in self.tokenizer.markers]
        return VocabularySummary(known, len(self.tokenizer.token_bytes))

    @cached_property
    def queue(self) -> Counter[str]:
        """The generations that are running or waiting, by user."""
        return Counter()

    async def generate(self, generation: Generation) -> AsyncGenerator[Piece]:
        """Closing the stream stops the work."""
        queue = self.queue
        user = generation.user
        if queue[user] >= limits.QUEUE_PER_USER or queue.total() >= limits.QUEUE:
            whose = "of yours " if queue[user] >= limits.QUEUE_PER_USER else ""
            raise TooBusy(f"Too many requests {whose}are waiting for the model. Try again shortly.")
        queue[user] += 1
        try:
            async with aclosing(self._generate(generation)) as pieces:
                async for piece in pieces:
                    yield piece
        finally:
            queue[user] -= 1
            if not queue[user]:
                del queue[user]

    @abstractmethod
    def _generate(self, generation: Generation) -> AsyncGenerator[Piece]: ...

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Where and how it really runs."""

    @abstractmethod
    def problems(self) -> list[str]: ...

    @abstractmethod
    async def close(self) -> None: ...

    def work(self) -> dict[Priority, Work]:
        return {}

    def count(self, text: str) -> int:
        return self.tokenizer.count(text) if self.tokenizer else -(-len(text) // 3)
