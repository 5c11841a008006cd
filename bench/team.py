"""What a team's features cost: fetching beside keys, and reporting on many events."""

import asyncio
import os
import random
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.editor import editor_at
from bench.pushing import Origin
from bench.served import Served, move_to_own_home, new_user, served
from bench.speed.replay import through_lsp, typing_flags
from bench.speed.report import HEADINGS, paired_row, row
from bench.timing_models import smol_fim
from bench.typist import library_sources, trace
from completion.devices.host import default_threads
from completion.store.database import open_store
from completion.store.events import MIGRATIONS

_INTERVAL_SECONDS = 20
_N_PUSHES = 2
_N_KEYS = 60
_CODE = "from rates import tariff\nprice = tariff("


def seconds_until_in_context(server: Served, origin: Origin) -> float:
    started = time.monotonic()
    while True:
        body = {"prefix": f"# {time.time()}\n{_CODE}", "filepath": "shop/main.py"}
        if origin.mark in server.http.post("/v1/explain", json=body).raise_for_status().text:
            return time.monotonic() - started
        time.sleep(0.1)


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
    """Each key is typed twice, by two users: once at the start of a fetch, and once in peace."""
    waits: dict[bool, list[float]] = {True: [], False: []}
    with served([*flags, "--fetch-every", "never", "--parallelism", 2]) as server:
        server.http.post("/v1/repos/fetch")
        await server.indexed(1)
        async with (
            editor_at(server.url, new_user()) as busy,
            editor_at(server.url, new_user()) as quiet,
        ):
            for key in [key for keys in trace(library_sources(), _N_KEYS, 0) for key in keys]:
                origin.push()
                fetching = asyncio.create_task(
                    asyncio.to_thread(server.http.post, "/v1/repos/fetch")
                )
                await asyncio.sleep(random.uniform(0, 0.1))
                beside = await through_lsp(busy, [key], paced=False)
                await fetching
                await asyncio.sleep(0.4)
                alone = await through_lsp(quiet, [key], paced=False)
                if beside and all(0 < each.n_computed <= 8 for each in beside + alone):
                    waits[True].append(beside[0].whole)
                    waits[False].append(alone[0].whole)
    paired_row("A warm key during a fetch, against one without", waits[True], waits[False], "ms")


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
    model = smol_fim()
    move_to_own_home()
    origin = Origin(scratch / "shop")
    flags = [*typing_flags(model, default_threads()), "--max-tokens", 1, "--repo-tokens", 128]
    flags += ["--repo", origin.url]
    print(HEADINGS)
    freshness(flags, origin)
    asyncio.run(keys_beside_fetches(flags, origin))
    many, few = (1000 * report_seconds(scratch / str(n), n) for n in (1_000_000, 100_000))
    row("`midline usage` over a million events, against 100,000", (many, few), "ms")


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder))
