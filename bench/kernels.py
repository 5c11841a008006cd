"""What each choice of kernel, chunk size and threads is worth on this CPU, on random weights."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp

from bench.speed.files import SHAPES
from completion.devices import PROVIDERS
from completion.devices.footprint import step_bytes
from completion.devices.host import default_threads
from completion.engine.worker.loaded_model import open_runner
from completion.engine.worker.runners.runner import Runner
from completion.models.architectures import ARCHITECTURES
from completion.models.export.sample import write_random_graph
from completion.models.layout import Layout
from completion.models.variant import Variant

_DEPTH = 1024
_PREFILLED = 256
_ROTATED = Variant(8, int8_compute=True, rotated=True)
Work = Callable[[], object]


def compare(title: str, rivals: dict[str, Work], n_runs: int) -> None:
    times = defaultdict(list)
    for _ in range(n_runs):
        for name, work in rivals.items():
            started = time.perf_counter()
            work()
            times[name].append(1000 * (time.perf_counter() - started))
    print(title, "; ".join(f"{name}: {median(each):.1f} ms" for name, each in times.items()))


def short_pass(runner: Runner, n_tokens: int) -> None:
    runner.extend(0, _DEPTH, range(n_tokens), n_tokens, whole=False)


def prefill(runner: Runner, chunk: int) -> None:
    for start in range(_DEPTH - _PREFILLED, _DEPTH, chunk):
        runner.extend(0, start, range(chunk), 0)


def main(scratch: str) -> None:
    parser = argparse.ArgumentParser("python -m bench.kernels", description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default=next(iter(SHAPES)))
    network = ARCHITECTURES["qwen2"](SHAPES[parser.parse_args().shape][0])
    threads = default_threads()

    def runner(variant: Variant, n_threads: int = threads) -> Runner:
        graph = Path(mkdtemp(dir=scratch))
        write_random_graph(graph, Layout(network, variant))
        made = open_runner(PROVIDERS["cpu"], graph, False, 1, 2 * _DEPTH, n_threads)
        # Untouched pages would all be one page of zeros, which is quick to read.
        made.wipe(0)
        return made

    rotated = runner(_ROTATED)
    print(f"A step reads {step_bytes(network, _ROTATED) / 1e6:.0f} MB of rotated weights.")
    kernels = {"rotated": rotated, "blocks": runner(Variant(8, int8_compute=True))}
    by_threads = {f"{n} thread(s)": runner(_ROTATED, n) for n in sorted({1, threads, 2 * threads})}
    for group in (kernels, by_threads):
        for n_tokens in (1, 4, 8):
            passes: dict[str, Work] = {
                n: partial(short_pass, r, n_tokens) for n, r in group.items()
            }
            compare(f"A pass of {n_tokens}.", passes, 15)
        fills: dict[str, Work] = {n: partial(prefill, r, r.chunk) for n, r in group.items()}
        compare(f"Prefilling {_PREFILLED}.", fills, 3)
    fills = {f"chunks of {n}": partial(prefill, rotated, n) for n in (32, 64, 128, 256)}
    compare(f"Prefilling {_PREFILLED}.", fills, 3)


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(folder)
