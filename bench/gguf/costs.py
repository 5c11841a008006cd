"""The rows that ask what a GGUF file costs in memory and time."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.gguf.shapes import LLAMA_8B, write_shape
from bench.served import planned
from bench.speed.report import row

_MB = 1e6
_PEAK_TARGET = 2000
_N_LISTED = 20
_CONVERT = """
import os, resource, sys
# A new program inherits the peak of the process that started it, and a fork does not.
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
from completion.models.graph_cache import ensure_graph
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
folder, steps = named_source(sys.argv[1]).with_weights(), []
variant = Variant(int(sys.argv[2]), int8_compute=True, rotated=sys.argv[3] == "rotated")
ensure_graph(folder, variant, Tokenizer(folder), lambda *step: steps.append(step))
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit, len(steps))
"""


def planned_weights(model: Path) -> None:
    with TemporaryDirectory() as folder:
        path = write_shape(Path(folder, "8B.gguf"), LLAMA_8B, model, hollow=True)
        for memory in ("24GiB", "6GiB"):
            flags = ["--model", "none", "--chat-model", path, "--device", "cuda", "--vram", memory]
            (placed,) = planned(flags)["models"]
            how = f"{placed['precision']}, {placed['context_size']} tokens"
            measure = (
                f"Planned weights of Llama-3.1-8B Q4_K_M in {memory} ({how}), against the file"
            )
            row(measure, (placed["weights_bytes"] / _MB, path.stat().st_size / _MB), "MB")


def conversion_peak(model: Path, n_layers: int) -> None:
    """Matrices are converted one at a time, so more layers add time and not memory."""
    with TemporaryDirectory() as folder:
        config = LLAMA_8B | {"num_hidden_layers": n_layers}
        path = write_shape(Path(folder, "8B.gguf"), config, model)
        for bits, how in ((8, "as stored"), (8, "rotated"), (4, "to int4")):
            command = [sys.executable, "-c", _CONVERT, str(path), str(bits), how]
            output = subprocess.check_output(command, env=os.environ | {"MIDLINE_HOME": folder})
            peak, n_steps = map(int, output.split())
            measure = f"Peak memory converting {n_layers} layers of an 8B Q4_K_M {how}"
            row(f"{measure}, in {n_steps} steps of progress", (peak / _MB, _PEAK_TARGET), "MB")


def listing_time(model: Path, n_runs: int) -> None:
    """Each model has 32 layers and a vocabulary of the size of Qwen's."""
    with TemporaryDirectory() as folder:
        large = _large_vocabulary(model, Path(folder, "vocabulary"))
        for index in range(_N_LISTED):
            path = Path(folder, "full", "models", "TabbyML", f"Model-{index}", "ggml", "model.gguf")
            path.parent.mkdir(parents=True)
            if index == 0:
                first = write_shape(path, LLAMA_8B | {"vocab_size": 152064}, large, hollow=True)
            else:
                path.hardlink_to(first)

        def seconds(store: str, n_expected: int) -> float:
            command = [sys.executable, "-m", "completion", "models", "--device", "cpu"]
            moved = {"TABBY_ROOT": str(Path(folder, store))}
            started = time.perf_counter()
            listed = subprocess.check_output(command, env=os.environ | moved, text=True)
            assert listed.count(folder) == n_expected
            return time.perf_counter() - started

        runs = [(seconds("full", _N_LISTED), seconds("empty", 0)) for _ in range(n_runs)]
    full, empty = (1000 * median(each) for each in zip(*runs, strict=True))
    row(f"`midline models` with {_N_LISTED} models, against none", (full, empty), "ms")


def _large_vocabulary(model: Path, folder: Path) -> Path:
    """The model's own, and its merges twice more with a sign at the end."""
    spec = json.loads((model / "tokenizer.json").read_bytes())
    vocabulary = spec["model"]["vocab"]
    for word in list(vocabulary):
        for sign in "¤¦":
            if word + sign not in vocabulary:
                vocabulary[word + sign] = len(vocabulary)
                spec["model"]["merges"].append(f"{word} {sign}")
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    (folder / "tokenizer_config.json").write_bytes((model / "tokenizer_config.json").read_bytes())
    return folder
