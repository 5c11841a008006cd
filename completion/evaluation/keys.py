"""Keys saved: a typist re-types real lines, waits for each suggestion, and takes what is right."""

import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from completion.base.background import Progress, no_progress
from completion.base.text import with_lf
from completion.evaluation.tasks import Task
from completion.suggest.request import Delivery, SuggestRequest
from completion.suggest.suggester import Suggester
from completion.workspace.workspace import Workspace

# From the text before the cursor to the ghost text.
Ask = Callable[[str], Awaitable[str]]
_WORD = re.compile(r"\s*(?:\w+|[^\w\s]+)")
_RESAMPLES = 2000


@dataclass(slots=True)
class Typed:
    n_characters: int
    n_keys: int = 0
    # Keys typed against a suggestion, and one for a suggestion past the line's end.
    n_wrong: int = 0


def right_part(ghost: str, wanted: str) -> str:
    """What one key would take: the ghost text's line, or else its first word, if that is right."""
    word = found[0] if (found := _WORD.match(ghost)) else ""
    return next((part for part in (ghost, word) if part and wanted.startswith(part)), "")


async def type_line(ask: Ask, prefix: str, line: str) -> Typed:
    typed = Typed(len(line))
    at = 0
    while True:
        shown = with_lf(await ask(prefix + line[:at])).partition("\n")[0]
        if shown.strip() and shown[0] != line[at : at + 1]:
            typed.n_wrong += 1
        if at == len(line):
            return typed
        typed.n_keys += 1
        at += max(1, len(right_part(shown, line[at:])))


def patient_editor(suggester: Suggester, request: SuggestRequest) -> Ask:
    """It shows what VS Code would, once the ghost text has stopped growing."""

    async def ask(prefix: str) -> str:
        made = await suggester.suggest(replace(request, prefix=prefix, delivery=Delivery.FINAL))
        return made.text

    return ask


async def retype(suggester: Suggester, task: Task) -> Typed:
    line = task.answer.rstrip()
    with closing(Workspace()) as workspace:
        ask = patient_editor(suggester, task.request(workspace))
        typed = await type_line(ask, task.prefix, line)
        # A line is learnt from once Enter has ended it.
        await ask(f"{task.prefix}{line}\n")
    return typed


async def retype_all(
    suggester: Suggester, tasks: Sequence[Task], progress: Progress = no_progress
) -> list[Typed]:
    results = []
    for task in tasks:
        results.append(await retype(suggester, task))
        progress("Typing", len(results), len(tasks))
    return results


def summarise_keys(results: Sequence[Typed]) -> dict[str, float | None]:
    """The interval is 95%, from resampling the lines."""
    counts = np.array([(each.n_keys, each.n_characters) for each in results])
    draws = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
    totals = counts[draws].sum(1)
    low, high = np.percentile(1 - totals[:, 0] / np.maximum(totals[:, 1], 1), [2.5, 97.5])
    n_keys, n_characters = counts.sum(0).tolist()
    return {
        "tasks": len(results),
        "keys_saved": 1 - n_keys / n_characters if n_characters else None,
        "keys_saved_at_least": float(low),
        "keys_saved_at_most": float(high),
        "wrong_per_key": sum(each.n_wrong for each in results) / n_keys if n_keys else None,
    }
