"""Putting tasks through the same pipeline that editors use."""

import time
from collections.abc import Sequence

from completion.background import Progress, no_progress
from completion.evaluation.scoring import Outcome, judge
from completion.evaluation.tasks import Task
from completion.suggest.request import SuggestRequest
from completion.suggest.suggester import Suggester


async def attempt(suggester: Suggester, task: Task, heal: bool = True) -> Outcome:
    # A prompt held from an earlier task could contain this one's answer.
    suggester.forget()
    # Asking by hand skips the gate, so that any threshold can be applied afterwards.
    request = SuggestRequest(
        task.prefix, task.suffix, True, task.location, task.language, manual=True, heal=heal
    )
    started = time.perf_counter()
    made = await suggester.suggest(request)
    return judge(task, made, 1000 * (time.perf_counter() - started))


async def evaluate(
    suggester: Suggester, tasks: Sequence[Task], progress: Progress = no_progress
) -> list[Outcome]:
    outcomes = []
    for task in tasks:
        outcomes.append(await attempt(suggester, task))
        progress("Evaluating", len(outcomes), len(tasks))
    return outcomes
