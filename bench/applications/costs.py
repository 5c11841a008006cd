"""What installed libraries cost a server, against the same application without them."""

import statistics
import time
from pathlib import Path

from bench.applications.checkouts import BULLETPROOF, checked_out
from bench.applications.library_uses import library_uses
from bench.context.tasks import Task
from bench.real_typing.lsp_editor import lsp_editor
from bench.served import move_to_own_home, served
from completion.models.sources.source import named_source

_N_STARTS = 5
_N_PLACES = 8
_FLAGS = ("--prefix-tokens", 384, "--repo-tokens", 512, "--max-tokens", 1, "--kept-prompts", 0)


async def compare(clones: Path, threads: str) -> None:
    roots = {name: checked_out(BULLETPROOF, clones, name == "with") for name in ("without", "with")}
    tasks = [each.task for each in library_uses(roots["with"]) if each.task.path.endswith(".ts")]
    flags = ["--model", named_source("SmolLM2-135M").with_weights(), "--threads", threads, *_FLAGS]
    move_to_own_home()
    figures: dict[str, list[tuple[float, int]]] = {name: [] for name in roots}
    n_places = _N_STARTS * _N_PLACES
    chosen = tasks[:: len(tasks) // n_places][:n_places]
    for start in range(_N_STARTS):
        for name, root in roots.items():
            figures[name].append(await _visit(root, chosen[start::_N_STARTS], flags))
    files = (each for each in roots["with"].glob("apps/*/node_modules/**/*") if each.is_file())
    print(f"{sum(each.stat().st_size for each in files) / 1e9:.2f} GB in node_modules")
    for name, runs in figures.items():
        seconds, n_bytes = map(statistics.mean, zip(*runs, strict=True))
        print(f"{name}: {seconds:.2f} s to a first suggestion, {n_bytes / 1e6:.0f} MB")


async def _visit(root: Path, tasks: list[Task], flags: list[object]) -> tuple[float, int]:
    """The mean time to the first suggestion at a new place, and the memory after the last."""
    with served(flags) as server:
        async with lsp_editor(server.url, [root], grows=False) as editor:
            await server.indexed(1)
            started = time.perf_counter()
            for task in tasks:
                prefix, suffix = task.text[: task.cursor], task.text[task.cursor :]
                await editor.jump(root / task.path, prefix, suffix)
                await editor.change(prefix, suffix)
                await editor.answered()
            return (time.perf_counter() - started) / len(tasks), server.resident_bytes()
