"""Keys saved by a typist who does not wait, with default settings and real weights."""

import argparse
import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from bench.real_typing.llama_vim import LlamaVim
from bench.real_typing.lsp_editor import lsp_editor
from bench.real_typing.report import Result, print_report
from bench.real_typing.script import HELD_OUT, TUNING, Script, make_script
from bench.real_typing.tab_typist import TabTypist
from bench.real_typing.typist import Editor, Typist
from bench.served import Served, move_to_own_home, served, timed_llama_server
from bench.to_gguf import as_gguf
from completion.base import system
from completion.base.home import home
from completion.devices.host import default_threads
from completion.models.sources.source import named_source


@dataclass(frozen=True)
class Arm:
    title: str
    waits: bool = False
    grows: bool = False
    is_baseline: bool = False
    # For llama-server: lines of prefix, and whether there is a ring of other chunks.
    plugin: tuple[int, bool] | None = None


ARMS = {
    "midline": Arm("Midline", grows=True),
    "plain": Arm("Midline, any LSP client"),
    "waiting": Arm("Midline, typist waits", waits=True),
    "baseline": Arm("Baseline", grows=True, is_baseline=True),
    "llama": Arm("llama-server", plugin=(256, True)),
    "llama-short": Arm("llama-server, 16 lines, no ring", plugin=(16, False)),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.real_typing", description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=["midline", "llama"])
    parser.add_argument(
        "--typist",
        choices=["tab", "words"],
        default="tab",
        help="tab writes bodies and lines, and only presses Tab; words also takes single words",
    )
    parser.add_argument("--baseline", help="the Python of another installation of Midline")
    parser.add_argument("--visits", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tuning", action="store_true", help="use the packages for tuning")
    options = parser.parse_args()
    if not options.baseline and any(ARMS[name].is_baseline for name in options.arms):
        parser.error("the baseline arms need --baseline")
    return options


@asynccontextmanager
async def editor_for(
    arm: Arm, model: Path, script: Script, baseline: str
) -> AsyncIterator[tuple[Served, Editor]]:
    async with AsyncExitStack() as stack:
        if arm.plugin:
            flags = f"-t {default_threads()} -c 8192 -np 1 -b 1024 -ub 1024 --cache-reuse 256"
            server = stack.enter_context(timed_llama_server(as_gguf(model), flags.split()))
            headers = {"Connection": "close"}
            http = httpx2.AsyncClient(
                base_url=server.url, headers=headers, timeout=None, trust_env=False
            )
            plugin = LlamaVim(await stack.enter_async_context(http), *arm.plugin)
            stack.callback(plugin.close)
            yield server, plugin
            return
        python = baseline if arm.is_baseline else sys.executable
        # No arm may gain from what another's server has learnt.
        (home() / "outcomes.json").unlink(missing_ok=True)
        server = stack.enter_context(served(["--model", model], python))
        editor = await stack.enter_async_context(lsp_editor(server.url, script.roots, arm.grows))
        await server.indexed(len(script.roots))
        yield server, editor


async def run(arm: Arm, model: Path, script: Script, options: argparse.Namespace) -> Result:
    result = Result()
    async with editor_for(arm, model, script, options.baseline) as (server, editor):
        if not arm.plugin:
            result.full_prefill = _full_prefill(server, script)
        kind = TabTypist if options.typist == "tab" else Typist
        typist = kind(editor, arm.waits, options.seed)
        before = server.cpu_seconds()
        for number in range(len(script.visits)):
            result.tallies.append(await typist.visit(script, number))
            print(f"{arm.title}: {number + 1} of {len(script.visits)}", end="\r", file=sys.stderr)
        result.cpu_seconds = server.cpu_seconds() - before
        result.n_retracted = editor.n_retracted
    return result


def _full_prefill(server: Served, script: Script) -> float:
    """In the longest file that the typist never opens."""
    files = [file for file in script.roots[0].rglob("*.py") if file not in script.whole]
    file = max(files, key=lambda each: each.stat().st_size)
    text = file.read_text(encoding="utf-8")
    body = {"prefix": text[: len(text) // 2], "filepath": str(file)}
    usage = server.http.post("/v1/explain", json=body).raise_for_status().json()["usage"]
    return float(usage["prefill_ms"]) / 1000


async def main() -> None:
    options = parse_options()
    model = named_source(options.model).with_weights()
    with TemporaryDirectory() as folder:
        corpora = TUNING if options.tuning else HELD_OUT
        script = make_script(
            corpora, options.visits, options.seed, Path(folder), with_bodies=options.typist == "tab"
        )
        move_to_own_home()
        results = {
            ARMS[name].title: await run(ARMS[name], model, script, options) for name in options.arms
        }
    n_characters = sum(len(line.strip()) for visit in script.visits for line in visit.lines)
    print(f"\n{options.model} on {system.processor_name()}, {default_threads()} threads")
    print(f"{options.visits} visits, {n_characters} characters\n")
    print_report(results)


if __name__ == "__main__":
    asyncio.run(main())
