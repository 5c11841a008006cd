"""What goes into a suggestion and what comes out, in no client's terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from completion.engine.protocol import Sampling, Usage
from completion.models.tokenizers.tokenizer import Part
from completion.workspace.workspace import Workspace
from indexers import Context, Snippet

_NEARLY_GREEDY = 0.02


@dataclass(frozen=True, slots=True)
class SuggestRequest:
    prefix: str
    suffix: str
    # True if the two are the whole document, and not a window that the client cut.
    whole: bool = False
    location: str | None = None
    language: str | None = None
    git_url: str | None = None
    snippets: Sequence[Snippet] = ()
    # Without one, nothing is remembered from one request to the next.
    workspace: Workspace = field(default_factory=Workspace)
    # Asked for by hand, as against by typing.
    manual: bool = False
    # False for a client that has no way to say so, and thus none to get past the gate.
    can_ask_by_hand: bool = True
    can_replace: bool = False
    streaming: bool = False
    # For a client that will ask again when it is told that a partial suggestion has grown.
    on_growth: Callable[[], None] | None = field(default=None, compare=False)
    max_tokens: int | None = None
    sampling: Sampling = field(default_factory=Sampling)
    stop: tuple[str, ...] = ()
    # Off only to measure what healing and the gate are worth.
    heal: bool = True
    gated: bool = True
    # The document's own line ending. Admission sets it, and leaves the text with LF only.
    eol: str = "\n"
    # To measure what a hurried client would be shown if the model took no time.
    is_patient: bool = False

    @property
    def is_sampled(self) -> bool:
        """Whether asking twice should give two answers. Some editors send 0.01 to mean greedy."""
        return self.sampling.temperature > _NEARLY_GREEDY

    @property
    def file(self) -> tuple[object, ...]:
        """Requests that differ in this never share a prompt."""
        return self.location, self.language, self.git_url, bool(self.snippets)

    @property
    def options(self) -> tuple[object, ...]:
        """Requests that differ in this never share an answer."""
        abilities = self.can_replace, self.can_ask_by_hand
        return self.max_tokens, self.stop, self.sampling, self.heal, self.gated, *abilities


@dataclass(frozen=True, slots=True)
class Suggestion:
    text: str = ""
    # Characters after the cursor that the text takes the place of.
    replaces: int = 0
    # "stop" or "length".
    finish: str = "stop"
    # Set exactly when there is no text.
    empty_reason: str | None = None
    usage: Usage = field(default_factory=Usage)
    # The model's own probability for the first line; 1 where it gives none.
    confidence: float = 1.0
    # The first line's tokens by index, the least certain first.
    doubts: tuple[int, ...] = ()
    # More of it may follow.
    is_partial: bool = False
    # The rest explains how it came about.
    stopped_by: str = ""
    rules: tuple[str, ...] = ()
    raw: str = ""
    from_memory: bool = False
    from_precedent: bool = False
    prompt: Sequence[Part] = ()
    context: Context = field(default_factory=Context)
    prompt_ms: float = 0.0
    # What a client names it by when it reports what the user did with it.
    id: str = ""
