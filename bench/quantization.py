"""How far each precision's predictions are from fp32's, on code that calibration never saw.

"plain-int4" is the usual scheme, for comparison: every matrix rounded to nearest in blocks of 32.
"""

import argparse

import numpy as np

from bench.context.corpora import HELD_OUT, fetch
from bench.context.tasks import read_sources
from completion.devices import PROVIDERS
from completion.devices.host import default_threads
from completion.engine.worker.canary import divergence
from completion.engine.worker.decoding.prediction import stacked_logits
from completion.engine.worker.loaded_model import open_runner
from completion.models.architectures import read_network
from completion.models.architectures.network import Matrix, Network
from completion.models.graph_cache import ensure_graph
from completion.models.layout import Layout
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from completion.models.weights.quantize import Array

_LENGTH = 256


class PlainInt4(Variant):
    @property
    def key(self) -> str:
        return "plain-int4"

    @property
    def calibrated(self) -> bool:
        return False

    def bits_of(self, matrix: Matrix, network: Network) -> int | None:
        return 4


_PRECISIONS = {
    "rotated": Variant(8, int8_compute=True, rotated=True),
    "int8": Variant(8, int8_compute=True),
    "int4": Variant(4, int8_compute=True),
    "plain-int4": PlainInt4(4, int8_compute=True),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.quantization", description=__doc__)
    parser.add_argument("model", nargs="?", default="SmolLM2-135M")
    parser.add_argument("--precisions", nargs="+", choices=_PRECISIONS, default=_PRECISIONS)
    options = parser.parse_args()
    folder = named_source(options.model).with_weights()
    tokenizer = Tokenizer(folder)
    network = read_network(folder)
    sources = [max(read_sources(fetch(corpus)).values(), key=len) for corpus in HELD_OUT]
    texts = [tokenizer.encode(source[len(source) // 2 :])[:_LENGTH] for source in sources]

    def logits(variant: Variant) -> Array:
        graph = ensure_graph(folder, variant, tokenizer)
        runner = open_runner(PROVIDERS["cpu"], graph, False, 1, 2 * _LENGTH, default_threads())
        return stacked_logits(
            row for tokens in texts for row in runner.extend(0, 0, tokens, len(tokens))
        )

    exact = logits(Variant(None))
    print(f"{len(exact)} tokens from {len(texts)} packages")
    for name in options.precisions:
        variant = _PRECISIONS[name]
        found = logits(variant)
        layout = Layout(network, variant)
        bits = (
            8
            * sum(map(layout.matrix_bytes, layout.network.matrices()))
            / layout.network.n_parameters
        )
        kl = np.mean(list(map(divergence, exact, found)))
        print(
            f"{name:10} {bits:.2f} bits a weight, KL {kl:.4f}, "
            f"same top token {np.mean(exact.argmax(1) == found.argmax(1)):.1%}"
        )


if __name__ == "__main__":
    main()
