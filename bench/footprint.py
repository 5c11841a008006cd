"""Time to start, idle memory and a warm key, beside another Midline's.

    python -m bench.footprint --baseline PYTHON

The two servers are started in turn, and then take keys in turn, so both see the same machine.
"""

import argparse
import statistics
import sys
import textwrap
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from bench.served import Served, move_to_own_home, served
from bench.timing_models import SMOL
from completion.models.sources.download import download_model

# No model foresees this, so each key needs a pass of its own.
_TYPED = "zq_vx = kj(wq, xz[qj]) + jx.vq(zk, qw)"
_N_STARTS = 3


def key_seconds(server: Served, prefix: str, suffix: str) -> float:
    segments = {"prefix": prefix, "suffix": suffix, "filepath": "textwrap.py"}
    started = time.perf_counter()
    answer = server.http.post("/v1/completions", json={"language": "python", "segments": segments})
    answer.raise_for_status()
    return time.perf_counter() - started


def measure(pythons: list[str], flags: list[object]) -> dict[str, dict[str, list[float]]]:
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    # The first start converts the model and fills the disk's cache.
    for turn in range(_N_STARTS + 1):
        for python in pythons:
            started = time.perf_counter()
            with served(flags, python) as server:
                if turn:
                    figures["Start, s"][python].append(time.perf_counter() - started)
                    figures["Idle memory, MB"][python].append(server.resident_bytes() / 1e6)
    source = Path(textwrap.__file__).read_text(encoding="utf-8")
    above, line, below = source.partition("        lines = []\n")
    with ExitStack() as stack:
        servers = {python: stack.enter_context(served(flags, python)) for python in pythons}
        for length in range(len(_TYPED)):
            for python, server in servers.items():
                seconds = key_seconds(
                    server, f"{above}{line}        {_TYPED[:length]}", f"\n{below}"
                )
                figures["A warm key, ms"][python] += [1000 * seconds] if length else []
    return figures


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.footprint", description=__doc__)
    parser.add_argument("--baseline", metavar="PYTHON", required=True, help="of another Midline")
    baseline = parser.parse_args().baseline
    flags: list[object] = ["--model", download_model(SMOL), "--max-tokens", 2]
    move_to_own_home()
    print("| Median | Baseline | This | Ratio |")
    for name, by_python in measure([baseline, sys.executable], flags).items():
        before, now = (statistics.median(by_python[each]) for each in (baseline, sys.executable))
        print(f"| {name} | {before:.2f} | {now:.2f} | {now / before:.2f} |")


if __name__ == "__main__":
    main()
