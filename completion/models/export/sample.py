"""A part of a model with random weights, to time a device without downloading the model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from completion.models.architectures.network import Attention, Network
from completion.models.export.build import write_graph
from completion.models.export.writer import WEIGHTS_FILE
from completion.models.layout import Layout

# Four layers outgrow most caches. Fewer do where layers are large.
_MAX_LAYERS = 4
_MIN_LAYERS = 2
_MAX_PARAMETERS = 250_000_000
_POSITIONS = 1024
_NOISE_SIZE = 1 << 16


def sample_of(network: Network) -> Network:
    """Its first layers that include attention, and the same share of its vocabulary."""
    n_layers = len(network.layers)
    affordable = _MAX_PARAMETERS * n_layers // network.n_parameters
    n_sampled = min(max(affordable, _MIN_LAYERS), _MAX_LAYERS)
    attends = [isinstance(layer.mixer, Attention) for layer in network.layers]
    start = max(0, attends.index(True) + 1 - n_sampled)
    layers = network.layers[start : start + n_sampled]
    # Quick kernels need whole tiles of rows.
    n_tokens = 128 * max(1, network.head.n_out * len(layers) // n_layers // 128)
    embedding = replace(network.embedding, n_out=n_tokens)
    return replace(
        network,
        layers=layers,
        embedding=embedding,
        head=embedding if network.tied else replace(network.head, n_out=n_tokens),
        max_positions=min(network.max_positions, _POSITIONS),
    )


def write_random_graph(folder: Path, layout: Layout) -> None:
    chance = np.random.default_rng(0)
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for stored in layout.tensors.values():
            # New for each tensor, as the runtime keeps equal ones once, and so in a cache.
            if stored.dtype.itemsize == 1:
                noise = chance.bytes(_NOISE_SIZE)
            else:
                noise = (0.02 * chance.standard_normal(_NOISE_SIZE)).astype(stored.dtype).tobytes()
            file.seek(stored.offset)
            for start in range(0, stored.n_bytes, len(noise)):
                file.write(noise[: stored.n_bytes - start])
    write_graph(folder, layout)
