"""Renders a prompt for one model, in its format and within its budget."""

from dataclasses import dataclass
from functools import cached_property

from completion.engine.model import Generation, Model
from completion.prompt.anchor import Window, anchored_window, without_closers
from completion.prompt.budget import Budget
from completion.prompt.formats import Fill, Format, as_upstream_parts
from completion.suggest.cleanup import Site
from completion.suggest.prompts.prompt import Prompt
from completion.suggest.request import SuggestRequest, Trigger
from indexers.languages import any_language_of
from indexers.syntax.reparse import Reparser

_HINT_CHARS = 1500


@dataclass(frozen=True, eq=False)
class PromptBuilder:
    model: Model
    format: Format
    budget: Budget
    anchor: bool = True
    # Off only to measure what healing is worth.
    heal: bool = True

    @property
    def is_anchored(self) -> bool:
        return self.anchor and self.model.capabilities.heals

    def window(
        self, request: SuggestRequest, budget: Budget, previous: Window | None
    ) -> tuple[Window, str]:
        """Returns the text to hold around the cursor, and what was typed since its anchor."""
        return anchored_window(
            request.prefix,
            request.suffix,
            budget,
            self.model.count,
            previous,
            before_newline=self._joins_newline_to_indent,
        )

    def generation(self, prompt: Prompt, request: SuggestRequest) -> Generation:
        fill = self._fill(prompt, request)
        if self.model.capabilities.takes_tokens:
            parts, stop = self.format.render(fill), request.stop
        else:
            parts = as_upstream_parts(self.format, fill)
            stop = (*self.format.endings, *request.stop)
        limit = self.budget.manual_answer if request.is_manual else self.budget.answer
        return Generation(
            prompt=parts,
            max_tokens=min(request.max_tokens or limit, limit),
            sampling=request.sampling,
            stop=stop,
            heal=self.heal,
            stop_at_markers=True,
            user=request.workspace.user,
            hint="" if self.format.fills else without_closers(request.suffix[:_HINT_CHARS]),
            document=request.location or "",
        )

    def site(self, request: SuggestRequest, reparser: Reparser) -> Site:
        """What clean-up must know about the cursor and the model."""
        own_markers = self.model.tokenizer.markers if self.model.tokenizer else ()
        return Site(
            prefix=request.prefix,
            suffix=request.suffix,
            location=request.location,
            language=request.language,
            eol=request.eol,
            can_replace=request.can_replace,
            is_unasked=request.trigger is Trigger.TYPING,
            markers=(*own_markers, *self.format.markers),
            model_sees_suffix=self.format.fills,
            reparser=reparser,
        )

    @cached_property
    def _joins_newline_to_indent(self) -> bool:
        """Whether a line's start lies inside a token, so that it is no place for the anchor."""
        tokenizer = self.model.tokenizer
        if tokenizer is None:
            return self.format.joins_newline_to_indent
        above = tokenizer.encode("if x:\n")
        return tokenizer.encode("if x:\n    pass")[: len(above)] != above

    def _fill(self, prompt: Prompt, request: SuggestRequest) -> Fill:
        window, context = prompt.held.window, prompt.held.context
        if self.is_anchored:
            prefix, suffix, middle = window.head, window.tail, prompt.typed
        else:
            closers = request.suffix.removesuffix(without_closers(request.suffix))
            prefix, suffix, middle = window.head + prompt.typed, closers + window.tail, ""
        language = any_language_of(request.location, request.language)
        return Fill(
            prefix=prefix,
            suffix=suffix,
            middle=middle,
            path=context.path,
            repo_name=context.repo_name,
            snippets=context.snippets,
            line_comment=language.line_comment,
        )
