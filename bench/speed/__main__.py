"""The engine's speed, beside llama-server's and its own. llama-server must be on the path."""

import argparse
import asyncio
import subprocess
from importlib.metadata import packages_distributions, version

import numpy as np

from bench.served import move_to_own_home
from bench.speed import alone
from bench.speed.files import SHAPES, default_model_shape
from bench.speed.report import HEADINGS
from bench.speed.side_by_side import SideBySide
from bench.speed.whole_lines import whole_lines
from bench.timing_models import SMOL, smol_fim
from bench.to_gguf import as_gguf
from completion import __version__
from completion.base import system
from completion.devices.host import default_threads
from completion.models.sources.download import download_model

_ROWS = [*SHAPES, "lines", "drafts", "overhead", "users", "chat"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=_ROWS, default=_ROWS)
    parser.add_argument("--runs", type=int, default=5, help="cold prompts for each server")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--baseline", metavar="PYTHON", help="of another Midline, to time as well")
    return parser.parse_args()


def describe_machine(threads: int) -> None:
    runtime = version(packages_distributions()["onnxruntime"][0])
    vectors = np.show_config("dicts")["SIMD Extensions"]["found"]
    print(f"{system.processor_name()} with {', '.join(vectors)}, {threads} threads")
    print(f"Midline {__version__}, ONNX Runtime {runtime}")
    said = subprocess.getoutput("llama-server --version")
    print("llama-server", *(line for line in said.splitlines() if "version" in line))


async def main() -> None:
    options = parse_options()
    rows = options.rows
    threads = options.threads
    seed = options.seed
    model = smol_fim()
    real, chat = download_model(SMOL), download_model(f"{SMOL}-Instruct")
    move_to_own_home()
    describe_machine(threads)
    print(f"\n{HEADINGS}")
    for name in SHAPES:
        if name in rows:
            print(f"| **{name}** | | | |")
            await SideBySide(default_model_shape(name), threads, options.baseline).run(options.runs)
    if "lines" in rows:
        whole_lines(as_gguf(download_model("HuggingFaceTB/SmolLM2-360M")), threads, seed)
    if "drafts" in rows:
        alone.drafts(real, chat, threads, seed)
    if "overhead" in rows:
        for each in (model, default_model_shape("0.5B-Q8_0")):
            print(f"| **{each.name}** | | | |")
            await alone.overhead(each, threads, seed)
    if "users" in rows:
        alone.streams(model, threads)
        await alone.users(model, threads, seed)
    if "chat" in rows:
        await alone.beside_chat(model, chat, threads, seed)


if __name__ == "__main__":
    asyncio.run(main())
