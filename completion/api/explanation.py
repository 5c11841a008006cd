"""A suggestion with the context and the prompt behind it, for the playground and `--explain`."""

from dataclasses import asdict

from msgspec import Struct

from completion.models.tokenizers.tokenizer import Marker
from completion.suggest.request import Suggestion, Trigger
from completion.suggest.suggester import Suggester


class PromptPart(Struct):
    text: str
    is_marker: bool


class QuotedSource(Struct):
    path: str
    reason: str
    tokens: int


class Explanation(Struct):
    text: str
    empty_reason: str | None
    format: str
    prompt: list[PromptPart]
    context: list[QuotedSource]
    notes: list[str]
    raw: str
    stopped_by: str
    rules: list[str]
    confidence: float
    usage: dict[str, float]
    # Characters after the cursor that the text takes the place of.
    replaces: int
    context_budget: int
    prompt_ms: float
    # The least confidence of a line that is shown unasked.
    threshold: float
    # Which of `confidence` and the figures in `usage` were not measured.
    unknown: list[str]


def explanation_of(made: Suggestion, suggester: Suggester) -> Explanation:
    return Explanation(
        text=made.text,
        empty_reason=made.empty_reason,
        format=suggester.builder.format.name,
        prompt=[
            PromptPart(part.spelling, True) if isinstance(part, Marker) else PromptPart(part, False)
            for part in made.prompt
        ],
        context=[
            QuotedSource(each.path, each.reason, suggester.model.count(each.text))
            for each in made.context.snippets
        ],
        notes=list(made.context.notes),
        raw=made.raw,
        stopped_by=made.stopped_by,
        rules=list(made.rules),
        confidence=made.confidence,
        usage={name: value for name, value in asdict(made.usage).items() if name != "unknown"},
        replaces=made.replaces,
        context_budget=suggester.builder.budget.repo,
        prompt_ms=made.prompt_ms,
        threshold=suggester.policy.thresholds(Trigger.TYPING).line,
        unknown=list(made.usage.unknown),
    )
