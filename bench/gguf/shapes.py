"""Llamas of any shape with random blocks for weights, in the mixture of types that Q4_K_M has."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import gguf
import numpy as np

from bench.timing_models import tensor_shapes
from bench.to_gguf import add_vocabulary, name_map, new_writer
from completion.models.architectures.network import Config
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.weights.quantize import Array

LLAMA_8B = {
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500_000.0,
}
_DISTINCT_BLOCKS = 509
_CANDIDATES = 100 * _DISTINCT_BLOCKS
# The size of a trained weight. Much larger ones make a network chaotic, and it fails its canary.
_USUAL_SIZE = 0.02


def q4_k_m(name: str, n_layers: int) -> str:
    """llama-quantize gives more bits to the head, and to V and down in about half of the layers."""
    if name.endswith(("attn_v.weight", "ffn_down.weight")):
        layer = int(name.split(".")[1])
        edge = n_layers // 8
        is_near_end = layer < edge or layer >= 7 * n_layers // 8
        return "Q6_K" if is_near_end or (layer - edge) % 3 == 2 else "Q4_K"
    return "Q6_K" if name == "output.weight" else "Q4_K"


@cache
def random_blocks(kind: gguf.GGMLQuantizationType) -> Array:
    """Random bytes that stand for small weights. The package cannot quantise to most types."""
    chance = np.random.default_rng(0)
    raw = chance.integers(256, size=(_CANDIDATES, gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
    with np.errstate(all="ignore"):
        sizes = np.sqrt(np.square(gguf.dequantize(raw, kind)).mean(axis=1))
    usable = np.flatnonzero(np.isfinite(sizes) & (sizes > 0))
    nearest = np.argsort(np.abs(np.log(sizes[usable] / _USUAL_SIZE)))
    blocks: Array = raw[usable[nearest[:_DISTINCT_BLOCKS]]]
    return blocks


def write_shape(
    target: Path,
    config: Config,
    vocabulary: Path,
    kind_of: Callable[[str, int], str] = q4_k_m,
    hollow: bool = False,
    pre: str = "smollm",
) -> Path:
    """A `hollow` file has its full size but only a header, and takes no room on most disks."""
    writer = new_writer(target, config, config["hidden_size"] // config["num_attention_heads"])
    names = name_map(writer)
    if kind_of is q4_k_m:
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    # llama.cpp wants a token for every row, but never sees a hollow file.
    add_vocabulary(
        writer,
        vocabulary,
        len(Tokenizer(vocabulary).token_bytes) if hollow else config["vocab_size"],
        pre,
    )
    tensors = []
    for name, shape in tensor_shapes(config).items():
        own_name = str(names.get_name(name, (".weight", ".bias")))
        kind = gguf.GGMLQuantizationType[
            kind_of(own_name, config["num_hidden_layers"]) if len(shape) == 2 else "F32"
        ]
        byte_shape = gguf.quant_shape_to_byte_shape(shape, kind)
        n_bytes = int(np.prod(byte_shape))
        writer.add_tensor_info(own_name, byte_shape, np.dtype(np.uint8), n_bytes, kind)
        tensors.append((own_name, kind, n_bytes))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    chance = np.random.default_rng(0)
    with target.open("r+b") as file:
        end = target.stat().st_size
        for name, kind, n_bytes in tensors:
            file.seek(start := gguf.GGUFWriter.ggml_pad(end, writer.data_alignment))
            end = start + n_bytes
            if hollow:
                continue
            if name.endswith("norm.weight"):
                file.write(np.ones(n_bytes // 4, np.float32).data)
            else:
                blocks = random_blocks(kind)
                file.write(chance.choice(blocks, n_bytes // blocks.shape[1]).data)
        file.truncate(end)
    return target
