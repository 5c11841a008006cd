"""`midline eval`."""

import json
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from completion.base.background import in_thread
from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.cli.flags import SERVER_ONLY, JsonFlag, with_settings
from completion.cli.running import narrated_service, run
from completion.cli.terminal import Bars, console

if TYPE_CHECKING:
    from completion.evaluation.scoring import Outcome
    from completion.suggest.suggester import Suggester

_COMMITS = 100
_COUNTS = {
    "tasks": "d",
    "commits": "d",
    "later_hunks": "d",
    "threshold": ".3g",
    "wrong_offers_a_commit": ".2f",
}


class Cut(StrEnum):
    anywhere = "anywhere"
    line = "line"
    mid_word = "mid-word"


@with_settings(
    without=(*SERVER_ONLY, "repo", "chat_model", "chat_device", "chat_upstream_key", "search_model")
)
def eval(
    settings: Settings,
    path: Annotated[
        Path, typer.Argument(help="A repository, or a HumanEval-Infilling file.")
    ] = Path(),
    tasks: Annotated[
        int | None, typer.Option(min=1, help="Default: 200, all of a file's, or 100 commits.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Chooses the tasks.")] = 0,
    cut: Annotated[Cut, typer.Option(help="Where in a line the cursor goes.")] = Cut.anywhere,
    held: Annotated[
        int, typer.Option(min=0, help="Use the prompt of someone who typed this many lines.")
    ] = 0,
    fit: Annotated[
        bool, typer.Option("--fit", help="Fit and save the confidence threshold.")
    ] = False,
    keys: Annotated[
        bool, typer.Option("--keys", help="Re-type whole lines, and count the keys saved.")
    ] = False,
    edits: Annotated[
        bool, typer.Option("--edits", help="Make the latest commits again, and judge next edits.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure a model and its settings on lines cut from your own code.

    Example: midline eval ~/work/shop --keys --tasks 50
    """

    if keys and (fit or held):
        raise MidlineError("--keys measures typing as it is. Leave out --fit and --held.")

    if edits and (keys or fit or held):
        raise MidlineError("--edits measures next edits alone. Leave out --keys, --fit and --held.")

    def show(about: dict[str, str], figures: dict[str, float | None]) -> None:
        print(json.dumps(about | figures, indent=2) if as_json else table(about, figures))

    async def replay() -> None:
        show(*await _replayed(settings, path.expanduser(), tasks or _COMMITS))

    async def work() -> None:
        from completion.evaluation.keys import retype_all, summarise_keys
        from completion.evaluation.run import evaluate
        from completion.evaluation.tasks import tasks_from

        place = path.expanduser()
        where = Cut.line if keys else cut
        chosen = await in_thread(lambda: tasks_from(place, tasks, seed, where.value))
        own = replace(settings, chat_model="none", edit_model="none", repo=())
        async with narrated_service(own) as service:
            await service.start()
            suggester = service.suggester
            bars = Bars()
            if place.is_dir() and suggester.builder.budget.repo:
                await in_thread(lambda: service.repositories.index(place.resolve()))
            try:
                if keys:
                    figures = summarise_keys(await retype_all(suggester, chosen, bars.show))
                else:
                    outcomes = await evaluate(suggester, chosen, bars.show, held)
            finally:
                bars.keep_only(set())
        if not keys:
            figures = _scored(outcomes, suggester, fit)
        show({"model": suggester.model.name, "format": suggester.builder.format.name}, figures)

    run(replay if edits else work)


async def _replayed(
    settings: Settings, repository: Path, n_commits: int
) -> tuple[dict[str, str], dict[str, float | None]]:
    from completion.evaluation.edits import replay_history, summarise_edits

    async with narrated_service(
        replace(settings, model="none", chat_model="none", repo=())
    ) as service:
        await service.start()
        if service.rewriter and service.rewriter.problem:
            raise MidlineError(service.rewriter.problem)
        bars = Bars()
        try:
            tallies = await replay_history(repository, n_commits, bars.show, service.rewriter)
        finally:
            bars.keep_only(set())
        model = service.engine.models.get(Role.EDIT)
        return {"model": model.name if model else "none"}, summarise_edits(tallies)


def _scored(
    outcomes: "list[Outcome]", suggester: "Suggester", fit: bool
) -> dict[str, float | None]:
    from completion.evaluation.scoring import fit_threshold, summarise
    from completion.store.confidence import save_threshold
    from completion.suggest.request import Trigger

    confidences = {each.confidence for each in outcomes if each.offered}
    if fit and confidences == {1.0}:
        raise MidlineError("The model gave no token probabilities to --fit to.")
    threshold = fit_threshold(outcomes) if fit else None
    if threshold is not None:
        save_threshold(suggester.model.name, threshold)
        console.print("Saved the threshold. To judge it fairly, run again with another --seed.")
    elif fit:
        console.print("Too few exact suggestions to fit a threshold. Raise --tasks.")
    if threshold is None:
        threshold = suggester.policy.thresholds(Trigger.TYPING).line
    return summarise(outcomes, threshold)


def table(about: dict[str, str], figures: dict[str, float | None]) -> str:
    def shown(name: str, value: float | None) -> str:
        if value is None:
            return "-"
        plain = _COUNTS.get(name, ".0f" if "_ms" in name else ".1%")
        return format(value, plain)

    rows = dict(about)
    for name, value in figures.items():
        if not name.endswith(("_at_least", "_at_most")):
            rows[name] = shown(name, value)
        if f"{name}_at_least" in figures:
            low, high = (shown(name, figures[f"{name}_at_{end}"]) for end in ("least", "most"))
            rows[name] += f" (95% interval {low} to {high})"
    return "\n".join(
        f"{name.replace('_', ' ').capitalize():30}{value}" for name, value in rows.items()
    )
