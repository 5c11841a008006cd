"""What a team's features cost: fetching beside keys, and reporting on many events."""

import argparse
import asyncio
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.editor import Editor, editor_at
from bench.pushing import Origin
from bench.served import Served, move_to_own_home, new_user, served
from bench.speed.replay import Answer, through_lsp, typing_flags
from bench.speed.report import HEADINGS, paired_row, row
from bench.timing_models import smol_fim
from bench.typist import Key, library_sources, trace
from completion.devices.host import default_threads
from completion.store.database import open_store
from completion.store.events import MIGRATIONS

_INTERVAL_SECONDS = 20
_N_PUSHES = 2
# Fewer leave the 95th percentile too uncertain to tell a tenth.
_N_KEYS = 2000
_BURST_KEYS = 8
_KEY_GAP = 0.12
_WARM_TOKENS = 8
_SETTLING_SECONDS = 0.5


def seconds_until_in_context(server: Served, origin: Origin) -> float:
    started = time.monotonic()
    while not origin.is_in_context(server):
        time.sleep(0.1)
    return time.monotonic() - started


def freshness(flags: list[object], origin: Origin) -> None:
    """Each push comes just after a fetch, which is the worst time."""
    with served([*flags, "--fetch-every", _INTERVAL_SECONDS]) as server:
        seconds_until_in_context(server, origin)
        waits = []
        for _ in range(_N_PUSHES):
            server.http.post("/v1/repos/fetch")
            origin.push()
            waits.append(seconds_until_in_context(server, origin))
    row(
        "From a push to a prompt, longest, against the interval",
        (max(waits), _INTERVAL_SECONDS),
        "s",
    )


async def keys_beside_fetches(flags: list[object], origin: Origin) -> None:
    """Two users type each burst of keys in turn. A coin says which of them meets a fetch."""
    chance = random.Random(0)
    beside: list[Answer] = []
    alone: list[Answer] = []
    with served([*flags, "--fetch-every", "never", "--parallelism", 2]) as server:
        server.http.post("/v1/repos/fetch")
        await server.indexed(1)
        async with (
            editor_at(server.url, new_user()) as first,
            editor_at(server.url, new_user()) as second,
        ):
            for burst in _bursts():
                fetcher = chance.choice([first, second])
                for editor in (first, second):
                    if editor is fetcher:
                        busy, n_overlapping = await _type(server, editor, burst, origin)
                    else:
                        quiet, _ = await _type(server, editor, burst, None)
                beside += busy[:n_overlapping]
                alone += quiet[:n_overlapping]
    pairs = [
        (busy.whole, quiet.whole)
        for busy, quiet in zip(beside, alone, strict=True)
        if 0 < busy.n_computed == quiet.n_computed <= _WARM_TOKENS
    ]
    ours, theirs = zip(*pairs, strict=True)
    measure = f"A warm key during a fetch, against one without ({len(pairs)} keys)"
    paired_row(f"{measure}, median", ours, theirs, "ms")
    paired_row("The same, 95th percentile", ours, theirs, "ms", percentile=95)


def _bursts() -> Iterator[list[Key]]:
    for keys in trace(library_sources(), _N_KEYS, 0):
        for start in range(0, len(keys), _BURST_KEYS):
            yield [replace(key, gap=_KEY_GAP) for key in keys[start : start + _BURST_KEYS]]


async def _type(
    server: Served, editor: Editor, keys: list[Key], origin: Origin | None
) -> tuple[list[Answer], int]:
    """With an origin, a new commit is fetched meanwhile.

    Returns the answers, and how many of the first ones met git or the indexing that follows.
    """
    if origin:
        origin.push()
    # The first key is not counted: it pays for what the other user's fetch changed.
    await through_lsp(editor, keys[:1])
    n_idle_processes = len(server.tree())
    answers: list[Answer] = []
    n_overlapping = 0
    async with asyncio.TaskGroup() as group:
        if origin:
            group.create_task(_fetch_soon(server))
        for key in keys[1:]:
            answers += await through_lsp(editor, [key])
            if len(server.tree()) > n_idle_processes:
                # The next key is the first to see the new index.
                n_overlapping = len(answers) + 1
    await asyncio.sleep(_SETTLING_SECONDS)
    await server.indexed(1)
    return answers, n_overlapping


async def _fetch_soon(server: Served) -> None:
    """At any moment between two keys."""
    await asyncio.sleep(random.uniform(0, _KEY_GAP))
    await asyncio.to_thread(server.http.post, "/v1/repos/fetch")


def report_seconds(folder: Path, n_events: int) -> float:
    """For 50 people, 10 languages and 90 days."""
    chance = random.Random(0)
    first = time.time() - 89 * 86400
    rows = (
        (
            first + 89 * 86400 * number / n_events,
            chance.choice(["shown", "shown", "accepted", "dismissed"]),
            f"{number:032x}",
            f"token-{chance.randrange(50)}",
            f"language {chance.randrange(10)}",
            "model",
            0,
        )
        for number in range(n_events)
    )
    with closing(open_store(folder / "usage.db", MIGRATIONS)) as connection, connection:
        connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    command = [
        sys.executable,
        "-m",
        "completion",
        "usage",
        "--by",
        "person",
        "--by",
        "day",
        "--csv",
    ]
    times = []
    for _ in range(5):
        started = time.perf_counter()
        subprocess.check_output(command, env=os.environ | {"MIDLINE_HOME": str(folder)})
        times.append(time.perf_counter() - started)
    return median(times)


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser("python -m bench.team", description=__doc__)
    parser.add_argument("--threads", type=int, default=default_threads(), help="for the model")
    options = parser.parse_args()
    model = smol_fim()
    move_to_own_home()
    origin = Origin(scratch / "shop")
    flags = [*typing_flags(model, options.threads), "--max-tokens", 1, "--repo-tokens", 128]
    flags += ["--repo", origin.url]
    print(HEADINGS)
    freshness(flags, origin)
    asyncio.run(keys_beside_fetches(flags, origin))
    many, few = (1000 * report_seconds(scratch / str(n), n) for n in (1_000_000, 100_000))
    row("`midline usage` over a million events, against 100,000", (many, few), "ms")


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder))
