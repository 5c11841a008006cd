"""How long a search takes in a large repository, beside a completion's retrieval.

    python -m bench.search.speed [--files 10000] [--n 60]

The repository is that of `bench.context.scale`. The first run makes and indexes it, and later ones
find it in the cache. Passages get random vectors, which take as long to compare as real ones.
"""

import argparse
import asyncio
import random
import time
from pathlib import Path

import numpy as np

from bench.context.corpora import cache_dir, roots_for
from bench.context.recall import BUDGET, smollm2_counter
from bench.context.scale import DEFAULT_CORPORA, grow
from bench.context.tasks import first_use_tasks
from bench.search.repositories import HELD_OUT, questions_about
from completion.base.background import no_progress
from completion.base.settings import Settings
from completion.chat.assistant import MAX_HITS
from completion.chat.finding.finder import Finder
from completion.chat.focus import Focus
from completion.engine.embedder import Embedder
from completion.workspace.visibility import Visibility
from indexers import Repositories
from indexers.search import store, vectors
from indexers.search.freshness import PassageIndex
from indexers.search.kinds import Kind


def _grown(root: Path, n_files: int) -> list[Path]:
    """A whole copy of each source."""
    record = root.with_suffix(".copies")
    if not record.exists():
        copies = grow(root, roots_for([], DEFAULT_CORPORA), n_files, seed=0)
        record.write_text("\n".join(map(str, copies)), encoding="utf-8")
    return list(map(Path, record.read_text(encoding="utf-8").split("\n")))


async def _fill_with_random_vectors(index: PassageIndex, embedder: Embedder) -> None:
    width = (await embedder.embed(["any"])).shape[1]
    identity = await embedder.identity()
    with store.opened(index.files) as passages:
        vectors.use_model(passages, identity)
        batch = vectors.missing_among(passages, vectors.missing_passage_ids(passages, list(Kind)))
        rows = np.random.default_rng(0).normal(0, width**-0.5, (len(batch.rows), width))
        vectors.keep(passages, batch, rows.astype(np.float32))


async def main() -> None:
    parser = argparse.ArgumentParser(description="Time a search beside a completion's retrieval.")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--n", type=int, default=60, help="searches, and as many retrievals")
    options = parser.parse_args()
    root = cache_dir().resolve() / "search-speed" / f"repository-{options.files}"
    copies = _grown(root, options.files)
    repositories = Repositories(root.parent / "index")
    repositories.index(root)
    visibility = Visibility(repositories)
    focus = Focus(location=str(root / "untitled"), local=True)
    repository = visibility.repository_of(focus.query("", 0))
    assert repository
    store.update_passages(repository.files, [], lambda _: None, lambda: False)
    embedder = Embedder(Settings(), no_progress)
    await _fill_with_random_vectors(repository.passages, embedder)
    finder = Finder(visibility, embedder, lambda: False, no_progress, patience=3600)
    await finder.find("This one has the words embedded.", focus, MAX_HITS)

    generator = random.Random(0)
    questions = [each.text for application in HELD_OUT for each in questions_about(application)]
    tasks = [task for copy in copies for task in first_use_tasks(copy, options.n, 0)]
    generator.shuffle(questions)
    generator.shuffle(tasks)
    count = smollm2_counter()
    times = []
    for question, task in zip(questions[: options.n], tasks, strict=False):
        query = task.at_line_start().query()
        start = time.perf_counter()
        repositories.retrieve(query, BUDGET, count)
        middle = time.perf_counter()
        await finder.find(question, focus, MAX_HITS)
        times.append((time.perf_counter() - middle, middle - start))
    print(f"| In {options.files:,} files | Search | A completion's retrieval | Ratio |")
    print("| --- | --- | --- | --- |")
    for name, percent in (("Median", 50), ("95th percentile", 95)):
        search, retrieval = 1000 * np.percentile(times, percent, axis=0)
        print(f"| {name} | {search:.0f} ms | {retrieval:.0f} ms | {search / retrieval:.1f} |")
    await embedder.close()
    repositories.close()


if __name__ == "__main__":
    asyncio.run(main())
