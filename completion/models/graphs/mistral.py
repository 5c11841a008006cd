"""Mistral: Llama with an optional sliding window."""

from dataclasses import replace

from completion.models.graphs import llama
from completion.models.graphs.network import Config, Network, size_of


def describe(config: Config) -> Network:
    windowed = config.get("sliding_window", 4096) is not None
    window = size_of(config, "sliding_window", 4096) if windowed else None
    return replace(llama.describe(config), window=window)
