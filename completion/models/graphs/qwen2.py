"""Qwen2 and Qwen2.5: Llama with biases on the query, key and value."""

from dataclasses import replace

from completion.models.graphs import llama
from completion.models.graphs.network import Config, Network


def describe(config: Config) -> Network:
    if config.get("use_sliding_window"):
        raise ValueError("use_sliding_window is not supported")
    network = llama.describe(config | {"attention_bias": False, "mlp_bias": False})
    layers = tuple(replace(layer, qkv=replace(layer.qkv, bias=True)) for layer in network.layers)
    # Those biases are large enough to push attention scores past the range of fp16.
    return replace(network, layers=layers, overflows_fp16=True)
