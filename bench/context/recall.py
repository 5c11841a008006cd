"""How often the context holds the definition that the hidden text is about to use.

python -m bench.context.recall [FOLDER | CORPUS | tuning | held-out ...]
"""

import argparse
import math
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from bench.context.baselines import Retriever, baselines
from bench.context.corpora import HELD_OUT, cache_dir, roots_for
from bench.context.tasks import Task, first_use_tasks
from indexers import Repositories

BUDGET = 1024
_PLACES = ("at the use", "at the line's start")
# Whether each task was served, by row, retriever and place.
_Results = defaultdict[str, defaultdict[tuple[str, str], list[bool]]]


def smollm2_counter() -> Callable[[str], int]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M", "tokenizer.json")
    tokenizer = Tokenizer.from_file(path).compile()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False).ids)


def midline(root: Path) -> Repositories:
    """Midline's own retriever, with the folder indexed."""
    repositories = Repositories(cache_dir() / "indexes")
    if problem := repositories.index(root).problem:
        raise SystemExit(problem)
    return repositories


def is_served(retriever: Retriever, task: Task, budget: int, count: Callable[[str], int]) -> bool:
    context = retriever.retrieve(task.query(), budget, count)
    spent = sum(count(f"{each.path}\n{each.text}") + 3 for each in context.snippets)
    if spent > budget:
        raise SystemExit(f"{type(retriever).__name__} spent {spent} tokens on {task.path}.")
    return task.is_served_by(context)


def _share(served: list[bool]) -> float:
    return 100 * sum(served) / len(served)


def _margin(served: list[bool]) -> float:
    """Half the width of the 95% Wilson interval, in points."""
    n, p, z = len(served), sum(served) / len(served), 1.96
    return 100 * z * math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)


def _print_table(title: str, results: _Results) -> None:
    names = list(dict.fromkeys(name for row in results.values() for name, _ in row))
    print(f"\n| {title} | Tasks | {' | '.join(names)} |\n|{' --- |' * (len(names) + 2)}")
    for label, row in results.items():
        cells = [" / ".join(f"{_share(row[name, at]):.1f}" for at in _PLACES) for name in names]
        served = [row[names[0], at] for at in _PLACES]
        cells[0] += f" (±{max(map(_margin, served)):.1f})"
        print(f"| {label} | {len(served[0])} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how often the definition is retrieved.")
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="default: held-out")
    parser.add_argument("--n", type=int, default=150, help="the most tasks for each folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=BUDGET)
    parser.add_argument("--no-suffix", action="store_true", help="hide all below the cursor too")
    parser.add_argument("--no-baselines", action="store_true")
    options = parser.parse_args()
    count = smollm2_counter()
    by_folder: _Results = defaultdict(lambda: defaultdict(list))
    by_language: _Results = defaultdict(lambda: defaultdict(list))
    for root in roots_for(options.folders, HELD_OUT):
        retrievers: dict[str, Retriever] = {"Midline": midline(root)}
        retrievers |= {} if options.no_baselines else baselines(root)
        for task in first_use_tasks(root, max(options.n, 0), options.seed):
            task = task.without_suffix() if options.no_suffix else task
            for place, placed in zip(_PLACES, (task, task.at_line_start()), strict=True):
                for name, retriever in retrievers.items():
                    served = is_served(retriever, placed, options.budget, count)
                    by_folder[root.name][name, place].append(served)
                    by_language[task.language][name, place].append(served)
    if not by_folder:
        raise SystemExit("No file there uses a definition from another file.")
    print(f"Recall in %, {' / '.join(_PLACES)}, within {options.budget} tokens.")
    _print_table("Folder", by_folder)
    _print_table("Language", by_language)


if __name__ == "__main__":
    main()
