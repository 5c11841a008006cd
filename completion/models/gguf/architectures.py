"""For each GGUF architecture, the `config.json` and the tensors of the model that it was made from.

To add one, write its config function and add a line to `ARCHITECTURES` in `model.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import gguf
import numpy as np

from completion.models.architectures.network import Config
from completion.models.gguf.header import Header, Unusable
from completion.models.weights.tensors import Tensor

_LARGEST_HEAD = 1024


def by_usual_name(header: Header, name: str) -> Tensor:
    """The tensor that llama.cpp's converter makes of the one that a checkpoint calls `name`."""
    names = _names(header.architecture, header.setting("block_count"))
    return header.tensor(names.get_name(name, (".weight", ".bias")) or name)


@cache
def _names(architecture: str, n_layers: int) -> gguf.TensorNameMap:
    known = {name: each for each, name in gguf.MODEL_ARCH_NAMES.items()}
    # An architecture that is newer than the package has Llama's names, or a `tensor` of its own.
    return gguf.get_tensor_name_map(known.get(architecture, gguf.MODEL_ARCH.LLAMA), n_layers)


@dataclass(frozen=True, slots=True)
class Architecture:
    config: Callable[[Header], Config]
    tensor: Callable[[Header, str], Tensor] = by_usual_name


def head_size(header: Header) -> int:
    usual = header.setting("embedding_length") // header.setting("attention.head_count")
    size = int(header.setting("attention.key_length", usual))
    if size > _LARGEST_HEAD:
        raise ValueError(f"a head of size {size} is impossible")
    return size


def common_config(header: Header) -> Config:
    """The keys that Llama's config shares with most others."""
    n_heads = header.setting("attention.head_count")
    return {
        "model_type": header.architecture,
        "hidden_size": header.setting("embedding_length"),
        "intermediate_size": header.setting("feed_forward_length"),
        "num_hidden_layers": header.setting("block_count"),
        "num_attention_heads": n_heads,
        "num_key_value_heads": header.setting("attention.head_count_kv", n_heads),
        "head_dim": head_size(header),
        "vocab_size": header.tensor("token_embd.weight").shape[0],
        "max_position_embeddings": header.setting("context_length"),
        "rms_norm_eps": header.setting("attention.layer_norm_rms_epsilon", 1e-5),
        "rope_theta": header.setting("rope.freq_base", 10_000.0),
        "rope_scaling": _rope_scaling(header),
        "tie_word_embeddings": "output.weight" not in header.tensors,
    }


def _rope_scaling(header: Header) -> Config | None:
    kind = header.setting("rope.scaling.type", "linear")
    factor = header.setting("rope.scaling.factor", header.setting("rope.scale_linear", 0))
    if kind == "none" or factor in (0, 1):
        return None
    trained = header.setting("rope.scaling.original_context_length", 0)
    return {"rope_type": kind, "factor": factor, "original_max_position_embeddings": trained}


def llama(header: Header) -> Config:
    """The config of a Llama file. Mistral's files say `llama` too."""
    if header.setting("expert_count", 0):
        raise Unusable(header.path, "Llama with a mixture of experts is not supported")
    if header.setting("rope.dimension_count", head_size(header)) != head_size(header):
        raise Unusable(header.path, "rotating only a part of each head is not supported")
    window = header.setting("attention.sliding_window", 0)
    return common_config(header) | {
        "model_type": "mistral" if window else "llama",
        "sliding_window": window or None,
        "attention_bias": "blk.0.attn_q.bias" in header.tensors,
        "mlp_bias": "blk.0.ffn_up.bias" in header.tensors,
    }


def unpermuted(header: Header, name: str) -> Tensor:
    """llama.cpp rotates neighbouring rows of a head, where a checkpoint pairs its halves."""
    tensor = by_usual_name(header, name)
    if ".q_proj." not in name and ".k_proj." not in name:
        return tensor
    return replace(tensor, row_order=_halves_apart(tensor.shape[0], head_size(header)))


@cache
def _halves_apart(n_rows: int, size: int) -> tuple[int, ...]:
    if n_rows > _LARGEST_HEAD**2:
        raise ValueError(f"attention with {n_rows} rows is impossible")
    return tuple(np.arange(n_rows).reshape(-1, size // 2, 2).swapaxes(1, 2).ravel().tolist())


def starcoder(header: Header) -> Config:
    return {
        "model_type": "gpt_bigcode",
        "n_embd": header.setting("embedding_length"),
        "n_inner": header.setting("feed_forward_length"),
        "n_layer": header.setting("block_count"),
        "n_head": header.setting("attention.head_count"),
        "multi_query": header.setting("attention.head_count_kv", 1) == 1,
        "n_positions": header.tensor("position_embd.weight").shape[0],
        "vocab_size": header.tensor("token_embd.weight").shape[0],
        "layer_norm_epsilon": header.setting("attention.layer_norm_epsilon", 1e-5),
        "tie_word_embeddings": "output.weight" not in header.tensors,
    }


def starcoder2(header: Header) -> Config:
    return common_config(header) | {
        "norm_epsilon": header.setting("attention.layer_norm_epsilon", 1e-5),
        "use_bias": "blk.0.attn_q.bias" in header.tensors,
        # The converter drops the window that every published size was trained with.
        "sliding_window": header.setting("attention.sliding_window", 4096),
    }


def gemma_tensor(header: Header, name: str) -> Tensor:
    found = by_usual_name(header, name)
    return less_one(found) if name.endswith("norm.weight") else found


def less_one(norm: Tensor) -> Tensor:
    """Subtracts the 1 that llama.cpp's converter adds to a norm's weights."""
    return replace(norm, restore=lambda values: values - 1)
