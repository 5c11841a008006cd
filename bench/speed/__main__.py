"""The engine's speed, beside llama-server's and its own. llama-server must be on the path."""

import argparse
import asyncio
import subprocess
from importlib.metadata import packages_distributions, version

from bench.served import move_to_own_home
from bench.speed import alone
from bench.speed.report import HEADINGS
from bench.speed.side_by_side import SideBySide
from bench.timing_models import SMOL, qwen_shape, smol_fim
from completion import __version__
from completion.base import system
from completion.devices.host import default_threads
from completion.models.sources.download import download_model

_ROWS = ["throughput", "drafts", "overhead", "users", "chat"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
    parser.add_argument("--qwen-shape", action="store_true", help="random weights in that shape")
    parser.add_argument("--rows", nargs="+", choices=_ROWS)
    parser.add_argument("--runs", type=int, default=3, help="of prefill and decoding")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=default_threads())
    return parser.parse_args()


def describe_machine(threads: int, with_peer: bool) -> None:
    runtime = version(packages_distributions()["onnxruntime"][0])
    print(f"{system.processor_name()}, {threads} threads")
    print(f"Midline {__version__}, ONNX Runtime {runtime}")
    if with_peer:
        said = subprocess.getoutput("llama-server --version")
        print("llama-server", *(line for line in said.splitlines() if "version" in line))


async def main() -> None:
    options = parse_options()
    rows = options.rows or (["throughput"] if options.qwen_shape else _ROWS)
    threads = options.threads
    seed = options.seed
    with_peer = "throughput" in rows
    model = qwen_shape() if options.qwen_shape else smol_fim()
    real, chat = download_model(SMOL), download_model(f"{SMOL}-Instruct")
    # Random weights repeat one token, which would flatter drafts.
    drafts = not options.qwen_shape
    move_to_own_home()
    describe_machine(threads, with_peer)
    if with_peer:
        both = SideBySide(model, threads)
        peer_flags = both.best_peer_flags()
    print(f"\n{model.name}\n\n{HEADINGS}")
    if "throughput" in rows:
        await both.throughput(peer_flags, options.runs)
    if "drafts" in rows:
        alone.drafts(real, chat, threads, seed)
    if "overhead" in rows:
        await alone.overhead(model, threads, seed)
    if "users" in rows:
        alone.streams(model, threads)
        await alone.users(model, threads, seed, drafts)
    if "chat" in rows:
        await alone.beside_chat(model, chat, threads, seed)


if __name__ == "__main__":
    asyncio.run(main())
