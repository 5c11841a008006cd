"""What a jump costs, to a new place and back to an earlier one, with and without kept prompts.

uv run python -m bench.going_back
"""

import argparse
import asyncio
import os
import random
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from bench.editor import Editor, editor_at
from bench.served import Served, move_to_own_home, served
from bench.timing_models import smol_fim
from bench.typist import Key, keystrokes

# Fixed, since sizes on `auto` follow the machine's load.
_SIZES = ["--prefix-tokens", 384, "--suffix-tokens", 64, "--repo-tokens", 256, "--max-tokens", 8]
# The file that was just left still has its slot, so a return goes further back.
_FILES_BACK = range(2, 6)
_IDLE_SECONDS = 0.4


class Cost(NamedTuple):
    seconds_to_answer: float
    # These two include the warming that follows the answer.
    n_tokens: float
    cpu_seconds: float


def visits(n_files: int) -> Iterator[tuple[str, Key]]:
    """Alternates between a new file and a return to a recent one, and types a key at each."""
    chance = random.Random(0)
    paths = sorted(Path(os.__file__).parent.glob("[a-z]*.py"))
    typists = {}
    recent: list[str] = []
    for path in [each for each in paths if each.stat().st_size > 20_000][:n_files]:
        typists[path.name] = keystrokes(path.read_text(encoding="utf-8"), n_lines=3, seed=0)
        planned = [("a new place", path.name)]
        if len(recent) > max(_FILES_BACK):
            planned.append(("going back", recent[-chance.choice(_FILES_BACK)]))
        for kind, file in planned:
            recent = [*(each for each in recent if each != file), file]
            prefix, suffix = next(typists[file])
            yield kind, Key("key", file, prefix, suffix, gap=0)


async def cost_of(key: Key, editor: Editor, server: Served) -> Cost:
    tokens_before, cpu_before = server.metric("device_tokens_total"), server.cpu_seconds()
    request = await editor.press(key)
    assert request is not None
    await editor.usage_of(request)
    seconds = time.perf_counter() - editor.pressed_at
    cpu = 0.0
    while server.cpu_seconds() - cpu > 0.02:
        cpu = server.cpu_seconds()
        await asyncio.sleep(_IDLE_SECONDS)
    return Cost(seconds, server.metric("device_tokens_total") - tokens_before, cpu - cpu_before)


async def main(n_files: int) -> None:
    model = smol_fim()
    move_to_own_home()
    print("| `--kept-prompts` | Jump | Samples | Answer, p50 | Tokens, mean | CPU, mean |")
    print("| --- | --- | --- | --- | --- | --- |")
    for kept in ("0", "auto"):
        costs = defaultdict(list)
        with served(["--model", model, "--threads", 1, "--kept-prompts", kept, *_SIZES]) as server:
            # As VS Code and Neovim greet it.
            greeting = {"initializationOptions": {"growingSuggestions": True}}
            async with editor_at(server.url, {}, greeting, ping_interval=None) as editor:
                for kind, key in visits(n_files):
                    costs[kind].append(await cost_of(key, editor, server))
        for kind, samples in costs.items():
            print(
                f"| {kept} | {kind} | {len(samples)} "
                f"| {1000 * median(each.seconds_to_answer for each in samples):.0f} ms "
                f"| {mean(each.n_tokens for each in samples):.0f} "
                f"| {mean(each.cpu_seconds for each in samples):.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=36)
    asyncio.run(main(parser.parse_args().files))
