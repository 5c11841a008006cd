"""Exact match with a real model, given Midline's context or a baseline's.

    python -m bench.context.exact_match [FOLDER | CORPUS ...] [--kind first-use|random-line]

The model, prompt, healing and clean-up are the same in each arm.
"""

import argparse
import asyncio
import json
import random
import sys
from collections.abc import Iterable
from contextlib import aclosing
from itertools import zip_longest
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from bench.applications.checkouts import checked_out
from bench.context.baselines import Retriever, baselines
from bench.context.corpora import HELD_OUT, roots_for
from bench.context.recall import BUDGET, midline
from bench.context.tasks import Task, first_use_tasks, random_line_tasks
from bench.frameworks.ecosystems import ECOSYSTEMS
from bench.frameworks.uses import uses_in
from completion.base.settings import Settings
from completion.prompt.budget import Count
from completion.service.service import Service
from completion.suggest.request import Delivery, SuggestRequest
from completion.suggest.showing.policy import Policy
from completion.suggest.suggester import Suggester
from indexers import Context, Query, Repositories
from indexers.index.changes import ChangeLog

# Whether each task so far was exact, by retriever.
Results = dict[str, list[bool]]
_KINDS = ("first-use", "random-line", "frameworks")
_ARMS = ["Midline", "BM25", "Jaccard", "no context"]


class Unchanging:
    """A retriever whose files never change."""

    changes = ChangeLog()

    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever

    def retrieve(self, query: Query, budget: int, count_tokens: Count, /) -> Context:
        return self._retriever.retrieve(query, budget, count_tokens)

    def quoted_files(self, query: Query, paths: Iterable[str], /) -> dict[str, str]:
        if isinstance(self._retriever, Repositories):
            return self._retriever.quoted_files(query, paths)
        return {}


async def is_exact(suggester: Suggester, task: Task) -> bool:
    prefix, suffix, answer = task.text[: task.cursor], task.text[task.cursor :], task.answer.strip()
    request = SuggestRequest(
        prefix,
        suffix,
        whole=True,
        location=str(task.root / task.path),
        delivery=Delivery.STREAMED,
        stop=("\n",),
    )
    text = ""
    async with aclosing(suggester.stream(request)) as events:
        async for event in events:
            text += event if isinstance(event, str) else ""
            # Streamed text is never taken back, so decoding further could not make it right.
            if not answer.startswith(text.strip()):
                return False
    return text.strip() == answer


async def measure(tasks: list[Task], options: argparse.Namespace, results: Results) -> None:
    budgets = {"prefix_tokens": options.prefix_tokens, "repo_tokens": options.budget}
    service = Service(
        Settings(
            options.model, "none", quantize=options.quantize, threads=options.threads, **budgets
        )
    )
    retrievers: dict[Path, dict[str, Retriever]] = {}
    try:
        await service.start()
        builder = service.suggester.builder
        ungated = Policy(confidence=0)
        for number, task in enumerate(tasks):
            for name in options.arms:
                hits = results.setdefault(name, [])
                if len(hits) > number:
                    continue
                if task.root not in retrievers:
                    retrievers[task.root] = {"Midline": midline(task.root), **baselines(task.root)}
                retriever = Unchanging(retrievers[task.root][name])
                hits.append(
                    await is_exact(Suggester(builder, ungated, service.visibility, retriever), task)
                )
            print(f"{number + 1} of {len(tasks)}", end="\r", file=sys.stderr)
            if options.results:
                options.results.write_text(json.dumps(results))
    finally:
        await service.close()


def report(results: Results) -> None:
    names = [name for name in _ARMS if name in results]
    rows = list(zip(*(results[name] for name in names), strict=False))
    hits = np.array(rows, float)
    for name, share in zip(names, hits.mean(0), strict=True):
        print(f"{name:12} {share:6.1%} of {len(rows)}")
    if "Midline" not in names or len(names) < 2:
        return
    # Paired bootstrap, with the best baseline chosen again in every resample.
    draws = hits[np.random.default_rng(0).integers(len(rows), size=(10_000, len(rows)))].mean(1)
    means = np.vstack([hits.mean(0), draws])
    ours, best = means[:, 0], np.maximum(means[:, 1:].max(1), 1e-9)
    for label, values in (("Ratio to", ours / best), ("Points above", 100 * (ours - best))):
        low, high = np.percentile(values[1:], [2.5, 97.5])
        print(f"{label} the best baseline: {values[0]:.2f} (95% interval {low:.2f} to {high:.2f})")


def _tasks_by_folder(options: argparse.Namespace) -> list[list[Task]]:
    if options.kind != "frameworks":
        cut = first_use_tasks if options.kind == "first-use" else random_line_tasks
        return [cut(root, 10_000, options.seed) for root in roots_for(options.folders, HELD_OUT)]
    found = []
    for ecosystem in ECOSYSTEMS:
        root = checked_out(ecosystem.held_out, options.clones, has_libraries=False)
        tasks = [use.task for use in uses_in(root, ecosystem, 20, options.seed)]
        found.append(random.Random(options.seed).sample(tasks, len(tasks)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure exact match with each kind of context.")
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="default: held-out")
    parser.add_argument("--kind", choices=_KINDS, default="first-use")
    parser.add_argument("--n", type=int, default=300, help="tasks in all, shared evenly")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="SmolLM2-135M")
    parser.add_argument("--quantize", default="none")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--prefix-tokens", type=int, default=192)
    parser.add_argument("--budget", type=int, default=BUDGET, help="tokens of context")
    parser.add_argument("--arms", nargs="+", choices=_ARMS, default=_ARMS)
    parser.add_argument("--results", type=Path, help="a file to save to, and to resume from")
    parser.add_argument("--clones", type=Path, default=user_cache_path("midline-bench") / "clones")
    options = parser.parse_args()
    each = _tasks_by_folder(options)
    random.Random(options.seed).shuffle(each)
    tasks = [task for turn in zip_longest(*each) for task in turn if task][: options.n]
    if not tasks:
        raise SystemExit("No tasks can be cut there.")
    resuming = options.results and options.results.exists()
    results = json.loads(options.results.read_text()) if resuming else {}
    asyncio.run(measure(tasks, options, results))
    report(results)


if __name__ == "__main__":
    main()
