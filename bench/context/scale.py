"""How indexing and retrieval grow with the size of a repository.

    python -m bench.context.scale [FOLDER ...] [--sizes 10000 100000]

The repository is made of copies of real folders. Each copy has its own names for its definitions,
so the vocabulary grows, and shares the rest, so common terms get commoner.
"""

import argparse
import multiprocessing
import os
import random
import re
import statistics
import string
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from bench.context.corpora import HELD_OUT, roots_for
from bench.context.recall import BUDGET, smollm2_counter
from bench.context.tasks import first_use_tasks, read_sources
from bench.context.truth import unique_definitions
from indexers import Repositories

DEFAULT_CORPORA = tuple(
    corpus for corpus in HELD_OUT if corpus.name in ("poetry", "rxjs", "tiptap")
)
_COMPOUND = re.compile(r"[a-z](?:_[a-z]|[A-Z])")


def grow(root: Path, sources: list[Path], n_files: int, seed: int) -> list[Path]:
    """Writes exactly n_files, and returns the last whole copy of each source."""
    generator = random.Random(seed)
    originals = {source: texts for source in sources if (texts := read_sources(source))}
    if not originals:
        raise SystemExit("Those folders hold no source files.")
    names = {
        source: set(filter(_COMPOUND.search, unique_definitions(texts)))
        for source, texts in originals.items()
    }
    # Files as new as these would be hashed again in case they changed within the clock's tick.
    an_hour_ago = time.time() - 3600
    whole = {}
    while n_files > 0:
        mark = "".join(generator.choices(string.ascii_lowercase, k=6)).title()
        for source, texts in originals.items():
            copy = root / mark.lower() / source.name
            for path, text in list(texts.items())[: max(n_files, 0)]:
                file = copy / _renamed(path, names[source], mark)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(_renamed(text, names[source], mark), encoding="utf-8")
                os.utime(file, (an_hour_ago, an_hour_ago))
            n_files -= len(texts)
            if n_files >= 0:
                whole[source] = copy
    return list(whole.values())


def _renamed(text: str, names: set[str], mark: str) -> str:
    return re.sub(r"\w+", lambda word: word[0] + mark if word[0] in names else word[0], text)


def measure(root: Path, state: Path, copies: list[Path], n: int, seed: int) -> dict[str, float]:
    """Runs in a process of its own, so that memory and caches start afresh."""
    process, done, samples = psutil.Process(), threading.Event(), [0]

    def sample_memory() -> None:
        while not done.wait(0.1):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    repositories = Repositories(state)
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        if problem := repositories.index(root).problem:
            raise SystemExit(problem)
        seconds.append(time.perf_counter() - start)
    count = smollm2_counter()
    tasks = [task for copy in copies for task in first_use_tasks(copy, n, seed)]
    if not tasks:
        raise SystemExit("The smallest size must hold a whole copy with a use of another file.")
    latencies = []
    for task in tasks:
        query = task.at_line_start().query()
        start = time.perf_counter()
        repositories.retrieve(query, BUDGET, count)
        latencies.append(1000 * (time.perf_counter() - start))
    done.set()
    return {
        "Full index, s": seconds[0],
        "Unchanged re-index, s": seconds[1],
        "Unchanged re-index, % of full": 100 * seconds[1] / seconds[0],
        "Index size, MB": sum(file.stat().st_size for file in state.iterdir()) / 1e6,
        "Peak memory, MB": max(*samples, process.memory_info().rss) / 1e6,
        "Retrieval, median ms": statistics.median(latencies),
        "Retrieval, 95th percentile ms": sorted(latencies)[int(0.95 * len(latencies))],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure indexing and retrieval at several sizes.")
    parser.add_argument("folders", nargs="*", metavar="FOLDER", help="what to make copies of")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], help="in files")
    parser.add_argument("--n", type=int, default=50, help="retrievals for each folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(*options.sizes, options.n) < 1:
        parser.error("--sizes and --n must be positive")
    sources = roots_for(options.folders, DEFAULT_CORPORA)
    results = []
    for size in options.sizes:
        with tempfile.TemporaryDirectory(prefix="midline-scale-") as scratch:
            root, state = Path(scratch, "repository"), Path(scratch, "state")
            copies = grow(root, sources, size, options.seed)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                work = pool.submit(measure, root, state, copies, options.n, options.seed)
                results.append(work.result())
    sizes = " | ".join(f"{size:,} files" for size in options.sizes)
    growth = options.sizes[-1] / options.sizes[0]
    print(f"| | {sizes} | Ratio, for {growth:g}× the files |\n|{' --- |' * (len(results) + 2)}")
    for name in results[0]:
        cells = " | ".join(f"{result[name]:.2f}" for result in results)
        print(f"| {name} | {cells} | {results[-1][name] / results[0][name]:.2f} |")


if __name__ == "__main__":
    main()
