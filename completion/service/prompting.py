"""Deciding how a completion model is asked: its format, its budgets and its gate."""

from completion.base.background import Tasks, in_thread
from completion.base.settings import Settings
from completion.engine.model import Model
from completion.prompt import formats
from completion.prompt.budget import make_budget
from completion.suggest.confidence import DEFAULT_THRESHOLD, fitted_threshold
from completion.suggest.prompter import Prompter
from completion.suggest.track_record import TrackRecord

_OUTCOMES_A_SAVE = 200


class Prompting:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._chooses_format = settings.model_format.lower() == "auto"
        if not self._chooses_format:
            formats.named_format(settings.model_format)
        self._record: TrackRecord | None = None
        self._tasks = Tasks()
        # What was chosen for the user, and what the model then lacks.
        self.note = ""
        self.problem = ""

    async def prompter_for(self, model: Model) -> Prompter:
        settings = self._settings
        format = await self._format(model)
        budget = make_budget(settings, model.context_size, model.prefill_speed, format.fills)
        given = settings.confidence
        threshold = fitted_threshold(model.name) if given is None else given
        self.save()
        self._record = TrackRecord(model.name) if threshold is None else None
        return Prompter(
            model,
            format,
            budget,
            anchor=settings.anchor,
            chance=DEFAULT_THRESHOLD if threshold is None else threshold,
            record=self._record,
            uses_precedents=settings.steering in ("on", "repetition"),
            checks_members=settings.steering in ("on", "names"),
        )

    def save(self, at_least: int = 1) -> None:
        """Those who keep no usage events keep no counts either."""
        if self._record and self._record.n_unsaved >= at_least and self._settings.keep_events:
            self._tasks.start(in_thread(self._record.save))

    def save_if_due(self) -> None:
        self.save(_OUTCOMES_A_SAVE)

    async def close(self) -> None:
        self.save()
        await self._tasks.finish(within=0.3)

    async def _format(self, model: Model) -> formats.Format:
        wanted = self._settings.model_format
        is_upstream = not model.capabilities.takes_tokens
        if is_upstream and not self._chooses_format:
            return formats.named_format(wanted)
        vocabulary = await model.vocabulary(formats.ALL_MARKERS)
        if vocabulary is None:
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
                "Pick a completion model from `midline models`, or pass --model-format prefix-only."
            )
        self.problem = lack if self._chooses_format and not format.fills else ""
        if is_upstream:
            self.note = f"The upstream gets the {format.name} format. --model-format sets another."
        return format
