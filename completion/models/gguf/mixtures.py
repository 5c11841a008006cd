"""Qwen3's mixtures of experts and Mellum 2 as GGUF, which stacks all experts in one tensor."""

import re
from dataclasses import replace

from completion.models.architectures.network import Config
from completion.models.gguf.architectures import by_usual_name, common_config
from completion.models.gguf.header import DamagedGguf, Header
from completion.models.weights.tensors import Tensor

_LAYER_TENSOR_NAME = re.compile(r"model\.layers\.(\d+)\.(.+)")
_EXPERT = re.compile(r"\.experts\.(\d+)\.(gate|up|down)_proj\.weight")
# The gguf package may not know Mellum, and then has only Llama's names for it.
_NAMES = {
    "mlp.gate.weight": "ffn_gate_inp.weight",
    "self_attn.q_norm.weight": "attn_q_norm.weight",
    "self_attn.k_norm.weight": "attn_k_norm.weight",
}


def layer_and_part(name: str) -> tuple[str, str]:
    """The layer's prefix in the file, and the rest of the name. Both empty outside the layers."""
    found = _LAYER_TENSOR_NAME.fullmatch(name)
    return (f"blk.{found[1]}", found[2]) if found else ("", "")


def tensor(header: Header, name: str) -> Tensor:
    layer, part = layer_and_part(name)
    if expert := _EXPERT.search(part):
        return _expert(header, layer, expert[2], int(expert[1]))
    if part in _NAMES:
        return header.tensor(f"{layer}.{_NAMES[part]}")
    return by_usual_name(header, name)


def _expert(header: Header, layer: str, kind: str, number: int) -> Tensor:
    # The converter can be asked to leave gate and up in one tensor.
    both = None if kind == "down" else header.tensors.get(f"{layer}.ffn_gate_up_exps.weight")
    stack = both or header.tensor(f"{layer}.ffn_{kind}_exps.weight")
    if len(stack.shape) != 3 or stack.shape[0] != header.setting("expert_count"):
        raise DamagedGguf(header.path, f"the experts of {layer} disagree with its header")
    if both:
        _, height, width = both.shape
        halves = replace(both.part(number), shape=(2, height // 2, width))
        return halves.part(("gate", "up").index(kind))
    return stack.part(number)


def layers_config(header: Header) -> Config:
    """`common_config`, for a file that may have no dense MLP, and layers that only draft."""
    optional = {f"{header.architecture}.feed_forward_length": 0}
    config = common_config(replace(header, values=optional | header.values))
    config["num_hidden_layers"] -= header.setting("nextn_predict_layers", 0)
    if not 0 < config["num_hidden_layers"] <= header.setting("block_count"):
        raise DamagedGguf(header.path, "it states an impossible number of layers")
    return config


def which_layers_have(header: Header, config: Config, part: str) -> list[bool]:
    return [f"blk.{index}.{part}" in header.tensors for index in range(config["num_hidden_layers"])]


def experts_config(header: Header) -> Config:
    return {
        "num_experts": header.setting("expert_count"),
        "num_experts_per_tok": header.setting("expert_used_count"),
        "moe_intermediate_size": header.setting("expert_feed_forward_length"),
        "norm_topk_prob": True,
    }


def qwen3(header: Header) -> Config:
    return layers_config(header) | experts_config(header) | {"model_type": "qwen3_moe"}


def mellum(header: Header) -> Config:
    config = layers_config(header) | experts_config(header)
    window = header.setting("attention.sliding_window", 0)
    slides = header.setting("attention.sliding_window_pattern", 4) if window else 1
    n_layers = config["num_hidden_layers"]
    if isinstance(slides, int):
        slides = [(index + 1) % slides != 0 for index in range(n_layers)]
    theta = config.pop("rope_theta")
    full = (config.pop("rope_scaling") or {}) | {
        "rope_theta": theta,
        "attention_factor": header.setting("rope.scaling.yarn_attn_factor", 0),
        "beta_fast": header.setting("rope.scaling.yarn_beta_fast", 0),
        "beta_slow": header.setting("rope.scaling.yarn_beta_slow", 0),
    }
    sliding = {"rope_theta": header.setting("rope.freq_base_swa", theta)}
    are_sparse = which_layers_have(header, config, "ffn_gate_inp.weight")
    return config | {
        "sliding_window": window or None,
        "layer_types": [
            "sliding_attention" if each else "full_attention" for each in slides[:n_layers]
        ],
        "mlp_layer_types": ["sparse" if each else "dense" for each in are_sparse],
        "rope_parameters": {"full_attention": full, "sliding_attention": sliding},
    }
