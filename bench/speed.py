"""Prefill, decoding and keystroke figures, through the HTTP server.

    python -m bench.speed [FLAGS OF midline serve]

With no --model it uses SmolLM2-135M with spare tokens renamed to Qwen's FIM markers: its timings
are those of a FIM model of that size, and its text means nothing.
"""

import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median, quantiles

import httpx2

from bench.served import served
from bench.typist import keystrokes
from completion import system
from completion.devices.host import default_threads
from completion.home import home
from completion.models.download import download_model
from completion.prompt.formats import FORMATS

_SPARE = ["issue_start", "issue_comment", "issue_closed", "jupyter_start", "jupyter_text"]
_BUDGETS = ["--prefix-tokens", "768", "--suffix-tokens", "256", "--repo-tokens", "0"]
_SOURCE = (Path(os.__file__).parent / "argparse.py").read_text(encoding="utf-8")


def with_fim_markers(tokenizer_json: str) -> str:
    for old, new in zip(_SPARE, FORMATS["qwen2.5-coder"].markers, strict=True):
        tokenizer_json = tokenizer_json.replace(f'"<{old}>"', f'"{new}"')
    return tokenizer_json


def timing_model() -> Path:
    original, folder = download_model("HuggingFaceTB/SmolLM2-135M"), home() / "SmolLM2-135M-FIM"
    if not (folder / "tokenizer.json").exists():
        shutil.copytree(
            original, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("tokenizer.json")
        )
        renamed = with_fim_markers((original / "tokenizer.json").read_text(encoding="utf-8"))
        (folder / "tokenizer.json").write_text(renamed, encoding="utf-8")
    return folder


def throughput(client: httpx2.Client, n_tokens: int) -> tuple[float, float]:
    """Tokens a second for a cold prompt of about this length, and for decoding after it."""
    prefill, decode = [], []
    for run in range(3):
        text = f"{run} {n_tokens}\n" + _SOURCE[10_000 * (run + 1) :][: 6 * n_tokens]
        tokens = client.post("/tokenize", json={"content": text, "with_pieces": True}).json()[
            "tokens"
        ]
        prompt = "".join(str(token["piece"]) for token in tokens[:n_tokens])
        timings = client.post("/completion", json={"prompt": prompt, "n_predict": 20}).json()[
            "timings"
        ]
        prefill.append(timings["prompt_per_second"])
        decode.append(timings["predicted_per_second"])
    return median(prefill), median(decode)


def typing(client: httpx2.Client, n_keys: int) -> tuple[list[float], list[int]]:
    """For each key that called the model: the wait for one token, and the tokens computed."""
    waits, costs = [], []
    for prefix, suffix in list(keystrokes(_SOURCE, n_lines=12, seed=0))[:n_keys]:
        body = {"input_prefix": prefix[-8000:], "input_suffix": suffix[:3000], "n_predict": 1}
        started = time.perf_counter()
        timings = client.post("/infill", json=body).json()["timings"]
        if timings["prompt_n"]:
            waits.append(1000 * (time.perf_counter() - started))
            costs.append(timings["prompt_n"])
    return waits, costs


def main() -> None:
    flags = [*_BUDGETS, *sys.argv[1:]]
    flags += [] if "--model" in flags else ["--model", str(timing_model())]
    print(f"{system.processor_name()}, {default_threads()} threads")
    medians = []
    for anchor, n_keys in (("on", 400), ("off", 30)):
        with served([*flags, "--anchor", anchor]) as (client, _):
            if anchor == "on":
                about = client.get("/v1/health").json()["placement"]["completion"]
                print(f"{about['name']} on {about['device']} in {about['precision']}")
                for n_tokens in (128, 1024, 1500):
                    prefill, decode = throughput(client, n_tokens)
                    print(f"{n_tokens:4} tokens: prefill {prefill:.0f}/s, decoding {decode:.0f}/s")
            waits, costs = typing(client, n_keys)
        medians.append(median(waits))
        print(
            f"Keystroke to first token, anchor {anchor}: median {median(waits):.0f} ms, "
            f"p90 {quantiles(waits, n=10)[-1]:.0f} ms; median {median(costs):.0f} tokens, "
            f"{sum(cost <= 8 for cost in costs) / len(costs):.1%} of {len(costs)} keys at most 8"
        )
    print(f"The anchor is {medians[1] / medians[0]:.0f} times sooner.")


if __name__ == "__main__":
    main()
