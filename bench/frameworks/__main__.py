"""python -m bench.frameworks [ECOSYSTEM ...] [--tuning] [--language-servers] [--clones FOLDER]"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from platformdirs import user_cache_path

from bench.applications.checkouts import checked_out
from bench.context.recall import midline, smollm2_counter
from bench.frameworks.ecosystems import ECOSYSTEMS
from bench.frameworks.language_servers import SERVERS, hints_for
from bench.frameworks.sources import SOURCES, use_only
from bench.frameworks.uses import Use, uses_in
from indexers.context import Hint

# What `--repo-tokens auto` comes to on a CPU that reads 256 tokens a second.
BUDGET = 512
# The prefix and the suffix that go with it, in characters.
WINDOW = 1300, 450


class Recall:
    """Of one application, and the CPU time of each retrieval."""

    def __init__(self, root: Path, budget: int) -> None:
        self.seconds: list[float] = []
        self._retriever = midline(root)
        self._budget = budget
        self._count = smollm2_counter()

    def is_served(self, use: Use, hints: Sequence[Hint] = ()) -> bool:
        query = replace(use.task.query(*WINDOW), hints=hints)
        started = time.thread_time()
        context = self._retriever.retrieve(query, self._budget, self._count)
        self.seconds.append(time.thread_time() - started)
        return use.is_served_by(context)


def print_rows(ecosystem: str, uses: list[Use], columns: list[list[bool]]) -> None:
    rows = defaultdict(list)
    for use, *served in zip(uses, *columns, strict=True):
        rows["all"].append(served)
        rows[use.label].append(served)
    for label, results in rows.items():
        shares = [f"{sum(each) / len(each):.0%}" for each in zip(*results, strict=True)]
        print(f"| {ecosystem} | {label} | {len(results)} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.frameworks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ECOSYSTEM", help="default: all")
    parser.add_argument("--tuning", action="store_true", help="in place of the held-out ones")
    parser.add_argument("--language-servers", action="store_true", help="at the use, in Neovim")
    parser.add_argument("--clones", type=Path, default=user_cache_path("midline-bench") / "clones")
    parser.add_argument("--n", type=int, default=20, help="of each kind, for each application")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=int, default=BUDGET)
    parser.add_argument("--only", choices=SOURCES, help="give the whole budget to one source")
    options = parser.parse_args()
    if options.only:
        use_only(options.only)
    names = options.names or (SERVERS if options.language_servers else [e.name for e in ECOSYSTEMS])
    second = "With a language server" if options.language_servers else "At the line's start"
    print(f"| Ecosystem | Kind | Tasks | At the use | {second} |")
    seconds = []
    for ecosystem in [each for each in ECOSYSTEMS if each.name in names]:
        application = ecosystem.tuning if options.tuning else ecosystem.held_out
        root = checked_out(application, options.clones, has_libraries=False)
        uses = uses_in(root, ecosystem, options.n, options.seed)
        recall = Recall(root, options.budget)
        columns = [[recall.is_served(use) for use in uses]]
        if options.language_servers:
            hints = hints_for([use.task for use in uses], ecosystem.name)
            columns.append(list(map(recall.is_served, uses, hints)))
        else:
            at_start = [replace(use, task=use.task.at_line_start()) for use in uses]
            columns.append([recall.is_served(use) for use in at_start])
        print_rows(ecosystem.name, uses, columns)
        seconds += recall.seconds
    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    print(f"Retrieval's CPU time: median {1000 * median:.0f} ms, 95% {1000 * slow:.0f} ms")


if __name__ == "__main__":
    main()
