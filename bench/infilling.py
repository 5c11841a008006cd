"""Exact lines from a model that fills in the middle, with one part of the prompt changed.

    python -m bench.infilling anchor | suffix | models --model FOLDER... [--file HUMANEVAL]

Every arm gets the same lines, and each is compared with the last.
"""

import argparse
import asyncio
import sys
from contextlib import aclosing, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.context.corpora import RECENT_HELD_OUT
from bench.quality import spread_over
from completion.base.settings import Settings
from completion.evaluation.tasks import Task, tasks_from
from completion.service.service import Service
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.request import Delivery, Suggestion, Trigger
from completion.suggest.showing.policy import Policy
from completion.suggest.suggester import Suggester
from completion.workspace.workspace import Workspace

# By arm, what `attempt` returned for each line.
Results = dict[str, list[tuple[bool, bool]]]


def arms_of(what: str, builder: PromptBuilder) -> dict[str, PromptBuilder]:
    if what == "anchor":
        return {"anchor on": builder, "anchor off": replace(builder, anchor=False)}
    if what == "suffix":
        budgets = {f"{n} tokens of suffix": replace(builder.budget, suffix=n) for n in (128, 32, 0)}
        return {name: replace(builder, budget=budget) for name, budget in budgets.items()}
    return {builder.model.name: builder}


async def attempt(suggester: Suggester, task: Task) -> tuple[bool, bool]:
    """Returns whether the first line is exact, and whether the model then ended by itself."""
    answer = task.answer.strip()
    text = ""
    with closing(Workspace()) as workspace:
        request = replace(
            task.request(workspace), trigger=Trigger.UNKNOWN, delivery=Delivery.STREAMED
        )
        async with aclosing(suggester.stream(request)) as events:
            while not isinstance(event := await anext(events), Suggestion):
                text += event
                line, newline, _ = text.partition("\n")
                # Streamed text is never taken back, so decoding further would change nothing.
                if newline or not answer.startswith(line.strip()):
                    return line.strip() == answer, False
    is_exact = text.strip() == answer
    return is_exact, is_exact and event.stopped_by == "the model ended it"


def report(results: Results) -> None:
    *_, last = (np.array(rows, float)[:, 0] for rows in results.values())
    draws = np.random.default_rng(0).integers(len(last), size=(5000, len(last)))
    print(f"\n{len(last)} lines\n| Arm | Exact | Points above the last | Exact, and ended by it |")
    for name, rows in results.items():
        exact, ended = np.array(rows, float).T
        gain = 100 * (exact - last)
        low, high = np.percentile(gain[draws].mean(1), [2.5, 97.5])
        interval = f"{gain.mean():+.1f} ({low:+.1f} to {high:+.1f})"
        print(f"| {name} | {exact.mean():.1%} | {interval} | {ended.mean():.1%} |", flush=True)


async def measure(model: str, tasks: list[Task], options: argparse.Namespace) -> Results:
    settings = Settings(
        model,
        "none",
        quantize="none",
        threads=options.threads,
        prefix_tokens=options.prefix_tokens,
        suffix_tokens=options.suffix_tokens,
        repo_tokens=0,
        max_tokens=48,
    )
    service = Service(settings)
    try:
        await service.start()
        arms = arms_of(options.what, service.suggester.builder)
        results: Results = {name: [] for name in arms}
        for number, task in enumerate(tasks, 1):
            for name, builder in arms.items():
                suggester = Suggester(builder, Policy(confidence=0), service.visibility)
                results[name].append(await attempt(suggester, task))
            print(f"{number} of {len(tasks)}", end="\r", file=sys.stderr)
    finally:
        await service.close()
    return results


async def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.infilling", description=__doc__)
    parser.add_argument("what", choices=["anchor", "suffix", "models"])
    parser.add_argument("--model", required=True, nargs="+")
    parser.add_argument("--file", type=Path, help="HumanEval-Infilling tasks, in place of packages")
    parser.add_argument("--n", type=int, default=1000)
    parser.add_argument("--prefix-tokens", type=int, default=128)
    parser.add_argument("--suffix-tokens", type=int, default=48)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    if options.file:
        tasks = tasks_from(options.file, options.n, seed=0, cut="line")
    else:
        tasks = spread_over(RECENT_HELD_OUT, options.n, seed=0, cut="anywhere")
    results: Results = {}
    for model in options.model:
        results |= await measure(model, tasks, options)
    report(results)


if __name__ == "__main__":
    asyncio.run(main())
