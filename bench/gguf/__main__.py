"""GGUF files against llama.cpp and against their own weights. All rows take some minutes.

    python -m bench.gguf [ROW ...] [--threads N] [--layers N] [--runs N]

It needs llama.cpp's programs on the path. `listing` needs an idle machine.
"""

import argparse
from collections.abc import Callable

from bench.gguf import costs, fidelity
from bench.served import move_to_own_home
from bench.speed.report import HEADINGS
from completion.devices.host import default_threads
from completion.models.sources.source import named_source


def main() -> None:
    rows: dict[str, Callable[[], None]] = {
        "greedy": lambda: fidelity.greedy_text(model, options.threads),
        "tokens": lambda: fidelity.token_ids(model),
        "kl": lambda: fidelity.divergences(model, options.threads),
        "plan": lambda: costs.planned_weights(model),
        "memory": lambda: costs.conversion_peak(model, options.layers),
        "listing": lambda: costs.listing_time(model, options.runs),
    }
    parser = argparse.ArgumentParser(description="Measure GGUF files against their targets.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"Of {', '.join(rows)}.")
    parser.add_argument("--threads", type=int, default=default_threads())
    parser.add_argument("--layers", type=int, default=2, help="Of the 8B shape that is converted.")
    parser.add_argument("--runs", type=int, default=3, help="Timings are the median of these.")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f"there is no row {', '.join(unknown)}")
    move_to_own_home()
    model = named_source("HuggingFaceTB/SmolLM2-135M").with_weights()
    print(HEADINGS)
    for name in options.rows or rows:
        rows[name]()


if __name__ == "__main__":
    main()
