"""What each choice of kernel, chunk size and threads is worth on this CPU."""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bench.timing_models import qwen_shape, smol_fim
from bench.typist import library_sources
from completion.devices import PROVIDERS
from completion.devices.cpu import UNTILED_ATTENTION
from completion.devices.host import default_threads
from completion.engine.worker.canary import divergence
from completion.engine.worker.loaded_model import open_runner
from completion.engine.worker.runners.runner import Runner
from completion.models.architectures import read_network
from completion.models.architectures.network import Matrix
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from completion.models.weights.quantize import quantize

_DEPTH = 1024
_PREFILLED = 256
_SCORED = 512
Work = Callable[[], object]


@dataclass(frozen=True)
class Blocks(Variant):
    size: int = 32

    @property
    def key(self) -> str:
        return f"int8-blocks-of-{self.size}"

    def block_of(self, matrix: Matrix) -> int:
        return max(
            each for each in (32, 64, self.size) if each <= self.size and not matrix.n_in % each
        )


def milliseconds(rivals: dict[str, Work], n_runs: int) -> str:
    times = defaultdict(list)
    for _ in range(n_runs):
        for name, work in rivals.items():
            started = time.perf_counter()
            work()
            times[name].append(1000 * (time.perf_counter() - started))
    return "; ".join(f"{name}: {median(each):.1f} ms" for name, each in times.items())


def prefill(runner: Runner, tokens: list[int], chunk: int) -> None:
    for start in range(_DEPTH - _PREFILLED, _DEPTH, chunk):
        runner.extend(0, start, tokens[start : start + chunk], 0)


def projections(matrix: Matrix, n_layers: int, fused: bool, n_rows: int) -> Work:
    """Every layer's gate and up projections alone, with random weights."""
    chance = np.random.default_rng(0)
    nodes = []
    weights = []
    n_out = 2 * matrix.n_out if fused else matrix.n_out
    n_nodes = n_layers if fused else 2 * n_layers
    for name in map(str, range(n_nodes)):
        rows = chance.standard_normal((n_out, matrix.n_in), np.float32)
        codes, scales = quantize(rows, 8, 64, np.dtype(np.float32))
        weights += [numpy_helper.from_array(codes.reshape(n_out, -1, 64), f"w{name}")]
        weights += [numpy_helper.from_array(scales, f"s{name}")]
        sizes = {"K": matrix.n_in, "N": n_out, "bits": 8, "block_size": 64, "accuracy_level": 4}
        inputs = ["x", f"w{name}", f"s{name}"]
        nodes += [helper.make_node("MatMulNBits", inputs, [name], domain="com.microsoft")]
        nodes[-1].attribute.extend(helper.make_attribute(*each) for each in sizes.items())
        if fused:
            nodes += [helper.make_node("Split", [name], [f"a{name}", f"b{name}"], axis=1)]
    ends = [out for node in nodes if (node.op_type == "Split") == fused for out in node.output]
    x, *outputs = (helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in ["x", *ends])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "projections", [x], outputs, weights)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    session = PROVIDERS["cpu"].open_session(
        model.SerializeToString(), default_threads(), Path(), {}
    )
    return partial(session.run, None, {"x": np.ones((n_rows, matrix.n_in), np.float32)})


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.kernels", description=__doc__)
    parser.add_argument("--qwen-shape", action="store_true", help="random weights in that shape")
    folder = qwen_shape() if (is_random := parser.parse_args().qwen_shape) else smol_fim()
    tokenizer = Tokenizer(folder)
    threads = default_threads()
    tokens = tokenizer.encode(library_sources()["tarfile.py"])[3000:]

    def runner(variant: Variant, n_threads: int = threads) -> Runner:
        graph = ensure_graph(folder, variant, tokenizer)
        made = open_runner(PROVIDERS["cpu"], graph, False, 1, 4 * _DEPTH, n_threads)
        # Untouched pages would all be one page of zeros, which is quick to read.
        made.wipe(0)
        return made

    blocks = {f"blocks of {n}": runner(Blocks(8, int8_compute=True, size=n)) for n in (32, 64, 128)}
    if not is_random:
        exact = runner(Variant(None)).extend(0, 0, tokens[:_SCORED], _SCORED)
        for name, each in blocks.items():
            found = each.extend(0, 0, tokens[:_SCORED], _SCORED)
            print(f"KL from fp32, {name}: {np.mean(list(map(divergence, exact, found))):.4f}")
    usual = Variant(8, int8_compute=True)
    by_threads = {f"{n} thread(s)": runner(usual, n) for n in sorted({1, threads, 2 * threads})}
    attention = {}
    for name, value in (("tiled attention", "0"), ("untiled", "1")):
        os.environ[UNTILED_ATTENTION] = value
        attention[name] = runner(usual)
    for group in (blocks, attention, by_threads):
        steps: dict[str, Work] = {n: partial(r.extend, 0, _DEPTH, [1], 1) for n, r in group.items()}
        print("Decoding a token.", milliseconds(steps, 30))
        fills: dict[str, Work] = {n: partial(prefill, r, tokens, r.chunk) for n, r in group.items()}
        print(f"Prefilling {_PREFILLED}.", milliseconds(fills, 3))
    own = by_threads[f"{threads} thread(s)"]
    fills = {f"chunks of {n}": partial(prefill, own, tokens, n) for n in (32, 64, 128, 256)}
    print(f"Prefilling {_PREFILLED}.", milliseconds(fills, 3))
    layers = read_network(folder).layers
    mlp = layers[0].mlp
    assert mlp
    for n_rows in (1, 128):
        forms = {"apart": False, "fused": True}
        work = {n: projections(mlp.up, len(layers), f, n_rows) for n, f in forms.items()}
        print(f"Gate and up, {n_rows} row(s).", milliseconds(work, 15))


if __name__ == "__main__":
    main()
