"""The time from a key to its answer on a warm prompt, with and without steering.

python -m bench.ordinary_lines.keystroke [--baseline PYTHON]
"""

import argparse
import asyncio
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.context.corpora import RECENT_HELD_OUT
from bench.real_typing.lsp_editor import LspEditor, lsp_editor
from bench.real_typing.script import Script, make_script
from bench.served import move_to_own_home, served
from completion.models.sources.source import named_source

# A key that needs the model costs one token in each arm, whatever the model thinks of it.
_FLAGS = ("--prefix-tokens", 384, "--repo-tokens", 512, "--max-tokens", 1, "--confidence", 0)
_KEYS_A_VISIT = 30


@dataclass(frozen=True)
class Key:
    seconds: float
    # Such a key may be answered from memory.
    follows_ghost_text: bool


async def time_keys(editor: LspEditor, script: Script, number: int) -> list[Key]:
    visit = script.visits[number]
    prefix, suffix = script.around(number)
    line = visit.lines[0].strip()[:_KEYS_A_VISIT]
    prefix += "\n" + visit.lines[0].partition(line)[0]
    await editor.jump(visit.file, prefix, suffix)
    keys = []
    for n_typed in range(len(line)):
        follows = n_typed > 0 and editor.ghost.startswith(line[n_typed - 1])
        started = time.perf_counter()
        await editor.change(prefix + line[:n_typed], suffix)
        await editor.answered()
        keys.append(Key(time.perf_counter() - started, follows))
        await asyncio.sleep(0.16)
    # The first computes the prompt.
    return keys[1:]


def report(keys: dict[str, list[Key]]) -> None:
    """Arms show different ghost text, so a kind holds the keys that are of it in every arm."""
    follows = np.array([[key.follows_ghost_text for key in arm] for arm in keys.values()])
    kinds = {
        "off the ghost text": ~follows.any(0),
        "along it": follows.all(0),
        "all": np.ones(follows.shape[1], bool),
    }
    print("| Key | Steering | Keys | Median, ms | 90th percentile, ms |")
    for kind, is_chosen in kinds.items():
        for name, arm in keys.items():
            seconds = np.array([key.seconds for key in arm])[is_chosen]
            if len(seconds):
                median, high = 1000 * np.percentile(seconds, [50, 90])
                print(f"| {kind} | {name} | {len(seconds)} | {median:.1f} | {high:.1f} |")
    for name, arm_follows in zip(keys, follows, strict=True):
        print(f"{name}: {arm_follows.mean():.0%} of the keys follow the ghost text")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", help="the Python of another installation of Midline")
    parser.add_argument("--visits", type=int, default=15)
    parser.add_argument("--threads", default="auto")
    options = parser.parse_args()
    model = named_source("SmolLM2-135M").with_weights()
    flags = ["--model", model, "--threads", options.threads, *_FLAGS]
    arms = {name: ([*flags, "--steering", name], sys.executable) for name in ("on", "off")}
    if options.baseline:
        arms["baseline"] = flags, options.baseline
    keys: dict[str, list[Key]] = {name: [] for name in arms}
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        script = make_script(RECENT_HELD_OUT, options.visits, 0, folder)
        move_to_own_home()
        editors = {}
        for name, arm in arms.items():
            server = stack.enter_context(served(*arm))
            editor = lsp_editor(server.url, script.roots, grows=False)
            editors[name] = await stack.enter_async_context(editor)
            await server.indexed(len(script.roots))
        for number in range(options.visits):
            for name in arms:
                keys[name] += await time_keys(editors[name], script, number)
    report(keys)


if __name__ == "__main__":
    asyncio.run(main())
