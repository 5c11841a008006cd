"""Deciding how a completion model is asked: its format, its budgets and what is shown."""

from functools import partial

from completion.base.background import Tasks, in_thread
from completion.base.settings import Settings
from completion.engine.model import Model
from completion.prompt import formats
from completion.prompt.budget import make_budget
from completion.store.confidence import fitted_threshold, save_outcomes, stored_outcomes
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.showing.calibration import Calibration
from completion.suggest.showing.policy import Policy

_OUTCOMES_PER_SAVE = 200


class Prompting:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._chooses_format = settings.model_format.lower() == "auto"
        if not self._chooses_format:
            formats.named_format(settings.model_format)
        self._model_name = ""
        self._calibration: Calibration | None = None
        self._tasks = Tasks()
        # What was chosen for the user, and what the model then lacks.
        self.note = ""
        self.problem = ""

    async def configure(self, model: Model) -> tuple[PromptBuilder, Policy]:
        settings = self._settings
        format = await self._format(model)
        budget = make_budget(settings, model.context_size, model.prefill_speed, format.fills)
        confidence = settings.confidence
        if confidence is None:
            confidence = fitted_threshold(model.name)
        self.save()
        self._model_name = model.name
        # A threshold that the user chose is one for the model's own probabilities.
        self._calibration = Calibration(stored_outcomes(model.name)) if confidence is None else None
        policy = Policy(
            confidence=confidence,
            calibration=self._calibration,
            uses_precedents=settings.steering in ("on", "repetition"),
            checks_members=settings.steering in ("on", "names"),
        )
        return PromptBuilder(model, format, budget, settings.anchor), policy

    def save(self, at_least: int = 1) -> None:
        """Stores the calibration's counts, unless the user keeps no usage events."""
        calibration = self._calibration
        if calibration and calibration.n_added >= at_least and self._settings.keep_events:
            calibration.n_added = 0
            save = partial(save_outcomes, self._model_name, calibration.counts.tolist())
            self._tasks.start(in_thread(save))

    def save_if_due(self) -> None:
        self.save(_OUTCOMES_PER_SAVE)

    async def close(self) -> None:
        self.save()
        await self._tasks.finish(within=0.3)

    async def _format(self, model: Model) -> formats.Format:
        wanted = self._settings.model_format
        is_upstream = not model.capabilities.takes_tokens
        if is_upstream and not self._chooses_format:
            return formats.named_format(wanted)
        vocabulary = await model.vocabulary(formats.ALL_MARKERS)
        if self._chooses_format and formats.is_untrained_for_fim(model.name):
            format = formats.PREFIX_ONLY
            lack = (
                f"{model.name} was not trained to fill in the middle, so it does not see the "
                "suffix. Pick a completion model from `midline models`."
            )
        elif vocabulary is None:
            format = formats.format_for_upstream(model.name, None, 0)
            lack = (
                f"The name {model.name} tells of no fill-in-the-middle format, so the model does "
                "not see the suffix. Name its format with --model-format."
            )
        else:
            markers, n_tokens = vocabulary.markers, vocabulary.n_tokens
            if is_upstream:
                format = formats.format_for_upstream(model.name, markers, n_tokens)
            else:
                format = formats.format_for_vocabulary(markers, n_tokens, wanted)
            lack = (
                f"{model.name} has no fill-in-the-middle markers, so it does not see the suffix. "
                "Pick a completion model from `midline models`."
            )
        # An upstream that has never answered has not said what model it has.
        is_known = not is_upstream or model.identity is not None
        self.problem = lack if is_known and self._chooses_format and not format.fills else ""
        if is_upstream and is_known:
            self.note = f"The upstream gets the {format.name} format. --model-format sets another."
        return format
