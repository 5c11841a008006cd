"""Putting tasks through the same pipeline that editors use."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from completion.base.background import Progress, no_progress
from completion.base.text import with_lf
from completion.evaluation.scoring import Outcome, judge
from completion.evaluation.tasks import Task
from completion.suggest.request import Trigger
from completion.suggest.suggester import Suggester
from completion.workspace.workspace import Workspace


async def attempt(suggester: Suggester, task: Task, heal: bool = True, held: int = 0) -> Outcome:
    """With `held`, the prompt is the one chosen that many line starts before the cursor."""
    suggester = suggester.ungated(heal)
    # A prompt held from an earlier task could contain this one's answer.
    with closing(Workspace()) as workspace:
        # Asking by hand would replace a held prompt with a better one.
        trigger = Trigger.UNKNOWN if held else Trigger.MANUAL
        request = replace(task.request(workspace), trigger=trigger)
        if held:
            await suggester.warm(replace(request, prefix=_at_line_start(task.prefix, held)))
        started = time.perf_counter()
        made = await suggester.suggest(request)
    return judge(task, made, 1000 * (time.perf_counter() - started))


def _at_line_start(prefix: str, n_lines: int) -> str:
    lines = with_lf(prefix).split("\n")
    *above, line = lines[: max(1, len(lines) - n_lines + 1)]
    return "\n".join([*above, line[: len(line) - len(line.lstrip())]])


async def evaluate(
    suggester: Suggester, tasks: Sequence[Task], progress: Progress = no_progress, held: int = 0
) -> list[Outcome]:
    outcomes = []
    for task in tasks:
        outcomes.append(await attempt(suggester, task, held=held))
        progress("Evaluating", len(outcomes), len(tasks))
    return outcomes
