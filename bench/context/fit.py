"""Fits the ranking's logistic weights on the tuning corpora and applications.

    python -m bench.context.fit

Random lines are mixed with first uses, and a third of the files end at the cursor, so that the
weights serve ordinary typing and not one kind of task.
"""

import argparse
import contextlib
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from bench.applications.checkouts import checked_out
from bench.context.corpora import TUNING, cache_dir, roots_for
from bench.context.recall import midline
from bench.context.tasks import Task, first_use_tasks, random_line_tasks
from bench.frameworks.ecosystems import ECOSYSTEMS, Ecosystem
from bench.frameworks.uses import uses_in
from indexers import language_of
from indexers.index.database import IndexFiles, open_for_reading
from indexers.index.reader import Reader
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions import ranking
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.retrieve import resolver_for, search
from indexers.retrieval.view import View

_KEPT_NEGATIVES = 0.2
_RIDGE = 2.0
# Showing a definition helps less if the prompt already shows it in use, or if its header says
# little more than its name.
_WORTH_IF_SEEN = 0.3
_WORTH_OF_KIND = {"variable": 0.4, "class": 0.6, "alias": 0.6}

# The evidence, the label and how many examples this one stands for.
_Example = tuple[dict[str, float], float, float]


def _tasks(root: Path, n: int) -> Iterator[Task]:
    generator = random.Random(0)
    first_uses = first_use_tasks(root, n, seed=1)
    tasks = first_uses + [task.at_line_start() for task in first_uses]
    tasks += random_line_tasks(root, n // 2, seed=1)
    tasks += random_line_tasks(root, n // 2, seed=2, mid_line=True)
    return (task.without_suffix() if generator.random() < 1 / 3 else task for task in tasks)


def _labels(task: Task, cursor: Cursor, candidates: list[Candidate]) -> list[float]:
    """How far each candidate is what the hidden text uses. Namesakes share the credit."""
    line = ("." if cursor.receiver is not None else " ") + task.answer
    members = set(re.findall(r"(?:\.|->|::|@)(\w+)", line))
    names = set(re.findall(r"\w+", line)) - set(cursor.local_names)
    bare_members = cursor.language is not None and cursor.language.implicit_self

    def is_used(candidate: Candidate) -> bool:
        definition = candidate.definition
        if task.target and definition.name == task.target.name:
            return definition.path == task.target.path
        if definition.owner and not definition.is_type:
            is_bare = bare_members and "own_member" in candidate.evidence
            return definition.name in members or (is_bare and definition.name in names)
        return candidate.spelling in names

    used = [is_used(candidate) for candidate in candidates]
    n_used = Counter(each.spelling for each, yes in zip(candidates, used, strict=True) if yes)
    return [
        yes
        / max(n_used[each.spelling], 1)
        * (_WORTH_IF_SEEN if "used_in_window" in each.evidence else 1)
        * (
            1
            if "declared_by_call" in each.evidence
            else _WORTH_OF_KIND.get(each.definition.kind, 1)
        )
        for each, yes in zip(candidates, used, strict=True)
    ]


def _application_tasks(root: Path, ecosystem: Ecosystem, n: int) -> list[Task]:
    tasks = [use.task for use in uses_in(root, ecosystem, n // 4, seed=1)]
    return tasks + [task.at_line_start() for task in tasks]


def _examples(root: Path, tasks: Iterable[Task]) -> Iterator[tuple[str, _Example]]:
    generator = random.Random(0)
    midline(root).close()
    connection = open_for_reading(
        IndexFiles(root.resolve(), cache_dir().resolve() / "indexes").database
    )
    assert connection is not None
    with contextlib.closing(connection):
        for task in tasks:
            cursor = Cursor(task.query(), task.path, language_of(task.path))
            view = View(
                Reader(connection, task.path), cursor.language, task.path, cursor.outline, {}
            )
            # In an order of their own, so that the sample does not depend on the old weights.
            found, _ = search(view, cursor, resolver_for(view, cursor, root.name))
            candidates = sorted(found, key=lambda candidate: candidate.definition)
            for candidate, label in zip(candidates, _labels(task, cursor, candidates), strict=True):
                if label or generator.random() < _KEPT_NEGATIVES:
                    weight = 1 if label else 1 / _KEPT_NEGATIVES
                    yield ranking.situation_of(cursor), (candidate.evidence, label, weight)


def fit(examples: list[_Example]) -> dict[str, float]:
    """Ridge-penalised logistic regression by Newton's method."""
    kinds = sorted({kind for evidence, _, _ in examples for kind in evidence})
    column = {kind: index for index, kind in enumerate(kinds)}
    inputs = np.zeros((len(examples), len(kinds)))
    for row, (evidence, _, _) in enumerate(examples):
        inputs[row, [column[kind] for kind in evidence]] = list(evidence.values())
    labels, counts = np.array([example[1:] for example in examples]).T
    weights: NDArray[np.float64] = np.zeros(len(kinds))
    for _ in range(30):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        slope = inputs.T @ (counts * (chances - labels)) + _RIDGE * weights
        curvature = (inputs.T * (counts * chances * (1 - chances))) @ inputs
        step = np.linalg.solve(curvature + _RIDGE * np.eye(len(kinds)), slope)
        weights = weights - step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            break
    return {kind: round(float(weight), 2) for kind, weight in zip(kinds, weights, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the ranking's weights.")
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="default: tuning")
    parser.add_argument("--n", type=int, default=100, help="first uses for each folder")
    parser.add_argument("--clones", type=Path, default=user_cache_path("midline-bench") / "clones")
    options = parser.parse_args()
    examples: defaultdict[str, list[_Example]] = defaultdict(list)
    n = max(options.n, 0)
    tasks: dict[Path, Iterable[Task]] = {
        root: _tasks(root, n) for root in roots_for(options.folders, TUNING)
    }
    for ecosystem in () if options.folders else ECOSYSTEMS:
        root = checked_out(ecosystem.tuning, options.clones, has_libraries=False)
        tasks[root] = _application_tasks(root, ecosystem, n)
    for root, its_tasks in tasks.items():
        for situation, example in _examples(root, its_tasks):
            examples[situation].append(example)
    path = Path(ranking.__file__).with_name("weights.json")
    weights = json.loads(path.read_text(encoding="utf-8"))
    weights |= {situation: fit(each) for situation, each in examples.items()}
    path.write_text(json.dumps(weights, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    print(f"Fitted {sum(map(len, examples.values()))} examples into {path}.")


if __name__ == "__main__":
    main()
