"""How one model is asked for a suggestion: its format, budgets and gate."""

from collections.abc import Mapping
from dataclasses import dataclass

from completion.engine.model import Generation, Model
from completion.prompt.anchor import without_closers
from completion.prompt.budget import Budget
from completion.prompt.formats import Fill, Format, as_upstream_parts
from completion.suggest.cleanup import Site
from completion.suggest.confidence import CAUTIOUS
from completion.suggest.held_prompts import Prompt
from completion.suggest.request import SuggestRequest
from completion.suggest.track_record import TrackRecord
from indexers import language_of
from indexers.context import Members
from indexers.reparse import Reparser

_HINT_CHARS = 1500
# Tuned so that a typist sees no more wrong text than whole lines would bring.
_WORD_EXPONENT = 0.13


@dataclass(frozen=True, eq=False)
class Prompter:
    model: Model
    format: Format
    budget: Budget
    anchor: bool = True
    # The least chance of a line that is shown.
    chance: float = 0.0
    # Without one, the model's probabilities are taken for chances.
    record: TrackRecord | None = None
    uses_precedents: bool = True
    checks_members: bool = True

    @property
    def is_anchored(self) -> bool:
        return self.anchor and self.model.capabilities.heals

    def generation(self, prompt: Prompt, request: SuggestRequest) -> Generation:
        fill = self._fill(prompt, request)
        if self.model.capabilities.takes_tokens:
            parts, stop = self.format.render(fill), request.stop
        else:
            parts = as_upstream_parts(self.format, fill)
            stop = (*self.format.endings, *request.stop)
        return Generation(
            prompt=parts,
            max_tokens=min(request.max_tokens or self.budget.answer, self.budget.answer),
            sampling=request.sampling,
            stop=stop,
            heal=request.heal,
            stop_at_markers=True,
            user=request.workspace.user,
            hint="" if self.format.fills else without_closers(request.suffix[:_HINT_CHARS]),
            document=request.location or "",
        )

    def known_members(self, prompt: Prompt, request: SuggestRequest) -> Mapping[str, Members]:
        """Those by which a suggestion may be held back."""
        is_checked = self.checks_members and request.gated and not request.manual
        return prompt.held.context.members if is_checked else {}

    def site(self, request: SuggestRequest, reparser: Reparser) -> Site:
        own_markers = self.model.tokenizer.markers if self.model.tokenizer else ()
        return Site(
            prefix=request.prefix,
            suffix=request.suffix,
            location=request.location,
            language=request.language,
            eol=request.eol,
            can_replace=request.can_replace,
            markers=(*own_markers, *self.format.markers),
            model_sees_suffix=self.format.fills,
            reparser=reparser,
        )

    @property
    def threshold(self) -> float:
        return self._claimed(self.chance)

    def line_threshold(self, request: SuggestRequest) -> float:
        return self._claimed(self._line_chance(request))

    def word_threshold(self, request: SuggestRequest) -> float:
        return self._claimed(self.word_chance(request))

    def word_chance(self, request: SuggestRequest) -> float:
        """For a suggestion that is given in parts.

        It is stricter than a line's: what is held back now is offered again a word later.
        """
        return float(self._line_chance(request) ** _WORD_EXPONENT)

    def learn(self, outcomes: list[tuple[float, bool]]) -> None:
        if self.record:
            self.record.add(outcomes)

    def _line_chance(self, request: SuggestRequest) -> float:
        if request.manual or not request.gated:
            return 0.0
        return self.chance if request.can_ask_by_hand else min(self.chance, CAUTIOUS)

    def _claimed(self, chance: float) -> float:
        return self.record.least_probability(chance) if self.record else chance

    def _fill(self, prompt: Prompt, request: SuggestRequest) -> Fill:
        window, context = prompt.held.window, prompt.held.context
        if self.is_anchored:
            text = window.head, window.tail, prompt.typed
        else:
            closers = request.suffix.removesuffix(without_closers(request.suffix))
            text = window.head + prompt.typed, closers + window.tail, ""
        language = language_of(request.location, request.language)
        comment = language.line_comment if language else "#"
        return Fill(*text, context.path, context.repo_name, context.snippets, comment)
