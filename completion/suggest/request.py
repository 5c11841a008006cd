"""What goes into a suggestion and what comes out, in no client's terms."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto

from completion.engine.protocol import Sampling, Usage
from completion.models.tokenizers.tokenizer import Part
from completion.workspace.workspace import Workspace
from indexers import Context, Snippet
from indexers.languages import LANGUAGES, any_language_of
from indexers.languages.others import OTHER, other_names

# Some editors send a temperature of 0.01 to mean greedy decoding.
_NEARLY_GREEDY = 0.02


class Trigger(Enum):
    """Why the client asks."""

    TYPING = auto()
    MANUAL = auto()
    # The client cannot say, so its user has no way to get what is held back.
    UNKNOWN = auto()


class Delivery(Enum):
    """How the client takes its answer."""

    # Whole statements, in one answer.
    WHOLE = auto()
    # The same, sent as it is written.
    STREAMED = auto()
    # Likely words before the next key, and more each time that the client asks again.
    GROWING = auto()
    # What a growing suggestion would come to in the end, in one answer.
    FINAL = auto()


@dataclass(frozen=True, slots=True)
class SuggestRequest:
    prefix: str
    suffix: str
    _: KW_ONLY
    # True if the two are the whole document, and not a window that the client cut.
    whole: bool = False
    location: str | None = None
    language: str | None = None
    git_url: str | None = None
    snippets: Sequence[Snippet] = ()
    # Without one, nothing is remembered from one request to the next.
    workspace: Workspace = field(default_factory=Workspace)
    trigger: Trigger = Trigger.TYPING
    delivery: Delivery = Delivery.WHOLE
    # Whether the client can replace the closers after the cursor.
    can_replace: bool = False
    max_tokens: int | None = None
    sampling: Sampling = field(default_factory=Sampling)
    stop: tuple[str, ...] = ()
    # The document's own line ending. Admission sets it, and leaves the text with LF only.
    eol: str = "\n"

    @property
    def is_manual(self) -> bool:
        return self.trigger is Trigger.MANUAL

    @property
    def is_sampled(self) -> bool:
        """Whether asking twice should give two different answers."""
        return self.sampling.temperature > _NEARLY_GREEDY

    @property
    def file_key(self) -> tuple[object, ...]:
        """Requests that differ in this never share a prompt."""
        return self.location, self.language, self.git_url, bool(self.snippets)

    @property
    def options_key(self) -> tuple[object, ...]:
        """Requests that differ in this never share an answer."""
        return self.max_tokens, self.stop, self.sampling, self.trigger


@dataclass(frozen=True, slots=True)
class Suggestion:
    text: str = ""
    # How many characters after the cursor the text replaces.
    replaces: int = 0
    # "stop" or "length".
    finish: str = "stop"
    # Set exactly when there is no text.
    empty_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    # The chance that the first line is right; 1 if the model gives no probabilities.
    confidence: float = 1.0
    # The indices of the first line's tokens, the least certain first.
    doubts: tuple[int, ...] = ()
    # Whether more of it may follow.
    is_partial: bool = False
    # For a growing one: resolves when asking again would give more, or is cancelled if never.
    growth: asyncio.Future[None] | None = None
    # What a client names it by when it reports what the user did with it.
    id: str = ""
    # The remaining fields explain how it came about.
    stopped_by: str = ""
    rules: tuple[str, ...] = ()
    raw: str = ""
    # It goes on from an earlier request's text, and needed no prompt of its own.
    from_memory: bool = False
    from_precedent: bool = False
    prompt: Sequence[Part] = ()
    context: Context = field(default_factory=Context)
    prompt_ms: float = 0.0


def language_label(location: str | None, language_id: str | None) -> str:
    """A name for metrics: one of a fixed set, whatever the client sent."""
    return any_language_of(location, language_id).name


def new_id(location: str | None, language_id: str | None) -> str:
    """A suggestion's id. It names the language, so events about it need nothing remembered."""
    return f"cmpl-{language_label(location, language_id)}-{uuid.uuid4().hex}"


def language_in(suggestion_id: str) -> str:
    label = suggestion_id.removeprefix("cmpl-").rpartition("-")[0]
    is_known = any(label == language.name for language in LANGUAGES) or label in other_names()
    return label if is_known else OTHER.name
