"""Granite and Qwen3.5 as GGUF."""

import math
from dataclasses import replace

import numpy as np

from completion.models.architectures.network import Config
from completion.models.gguf import mixtures
from completion.models.gguf.architectures import less_one, unpermuted
from completion.models.gguf.header import Header
from completion.models.weights.quantize import Array
from completion.models.weights.tensors import Tensor

# By the name within a `mamba` or a `linear_attn`.
_RECURRENT_NAMES = {
    "in_proj.weight": "ssm_in.weight",
    "in_proj_qkv.weight": "attn_qkv.weight",
    "in_proj_z.weight": "attn_gate.weight",
    "in_proj_b.weight": "ssm_beta.weight",
    "in_proj_a.weight": "ssm_alpha.weight",
    "conv1d.weight": "ssm_conv1d.weight",
    "out_proj.weight": "ssm_out.weight",
}
_RECURRENT_VECTORS = {
    "conv1d.bias": "ssm_conv1d.bias",
    "dt_bias": "ssm_dt.bias",
    "A_log": "ssm_a",
    "D": "ssm_d",
    "norm.weight": "ssm_norm.weight",
}


def granite(header: Header) -> Config:
    """The config of a Granite file, with or without Mamba layers."""
    config = mixtures.layers_config(header)
    are_recurrent = mixtures.which_layers_have(header, config, "ssm_a")
    n_experts = header.setting("expert_count", 0)
    shared = header.tensor(f"blk.0.ffn_up{'_shexp' if n_experts else ''}.weight")
    has_rotary = header.setting("rope.scaling.finetuned", True)
    config |= {
        "model_type": "granitemoehybrid",
        "unstacked_mlps": True,
        # Listed for each layer, with none for Mamba's.
        "num_key_value_heads": int(np.max(config["num_key_value_heads"])),
        "layer_types": ["mamba" if each else "attention" for each in are_recurrent],
        "position_embedding_type": "rope" if has_rotary else "nope",
        "attention_bias": any(mixtures.which_layers_have(header, config, "attn_q.bias")),
        "mlp_bias": "blk.0.ffn_up.bias" in header.tensors,
        "shared_intermediate_size": shared.shape[0],
        "num_local_experts": n_experts,
        "num_experts_per_tok": header.setting("expert_used_count", 0),
        "embedding_multiplier": header.setting("embedding_scale", 1),
        "residual_multiplier": header.setting("residual_scale", 1),
        "attention_multiplier": header.setting("attention.scale", config["head_dim"] ** -0.5),
        "logits_scaling": header.setting("logit_scale", 1),
    }
    if not any(are_recurrent):
        return config
    return config | {
        "mamba_expand": header.setting("ssm.inner_size") // config["hidden_size"],
        "mamba_n_heads": header.setting("ssm.time_step_rank"),
        "mamba_n_groups": header.setting("ssm.group_count"),
        "mamba_d_state": header.setting("ssm.state_size"),
        "mamba_d_conv": header.setting("ssm.conv_kernel"),
        "mamba_conv_bias": any(mixtures.which_layers_have(header, config, "ssm_conv1d.bias")),
    }


def granite_tensor(header: Header, name: str) -> Tensor:
    layer, part = mixtures.layer_and_part(name)
    module, _, rest = part.partition(".")
    if module == "mamba":
        return _recurrent(header, layer, rest)
    if module == "shared_mlp":
        suffix = "_shexp" if header.setting("expert_count", 0) else ""
        return header.tensor(f"{layer}.ffn_{rest.replace('_proj', suffix)}")
    if module == "self_attn":
        return unpermuted(header, name)
    return mixtures.tensor(header, name)


def qwen35(header: Header) -> Config:
    config = mixtures.layers_config(header)
    are_recurrent = mixtures.which_layers_have(header, config, "ssm_a")
    n_heads = header.setting("ssm.time_step_rank")
    return config | {
        "model_type": "qwen3_5_text",
        "layer_types": ["linear_attention" if each else "full_attention" for each in are_recurrent],
        "partial_rotary_factor": header.setting("rope.dimension_count") / config["head_dim"],
        "linear_conv_kernel_dim": header.setting("ssm.conv_kernel"),
        "linear_key_head_dim": header.setting("ssm.state_size"),
        "linear_num_key_heads": header.setting("ssm.group_count"),
        "linear_num_value_heads": n_heads,
        "linear_value_head_dim": header.setting("ssm.inner_size") // n_heads,
        # Putting them back in order would mean moving the columns of a quantised matrix.
        "linear_heads_take_turns": True,
    }


def qwen35_with_experts(header: Header) -> Config:
    own = {
        "model_type": "qwen3_5_moe_text",
        "unstacked_mlps": True,
        "shared_expert_intermediate_size": header.tensor("blk.0.ffn_up_shexp.weight").shape[0],
    }
    return qwen35(header) | mixtures.experts_config(header) | own


def qwen35_tensor(header: Header, name: str) -> Tensor:
    layer, part = mixtures.layer_and_part(name)
    if part.startswith("linear_attn."):
        return _recurrent(header, layer, part.removeprefix("linear_attn."))
    if part == "post_attention_layernorm.weight":
        return less_one(header.tensor(f"{layer}.post_attention_norm.weight"))
    if part == "mlp.shared_expert_gate.weight":
        row = header.tensor(f"{layer}.ffn_gate_inp_shexp.weight")
        return replace(row, shape=(1, math.prod(row.shape)))
    found = mixtures.tensor(header, name)
    return less_one(found) if name.endswith("norm.weight") else found


def _recurrent(header: Header, layer: str, name: str) -> Tensor:
    if name in _RECURRENT_NAMES:
        return header.tensor(f"{layer}.{_RECURRENT_NAMES[name]}")
    # Some of these are stored as one row, or as one column.
    found = header.tensor(f"{layer}.{_RECURRENT_VECTORS[name]}")
    restore = _log_decay if name == "A_log" else None
    return replace(found, shape=(math.prod(found.shape),), restore=restore)


def _log_decay(values: Array) -> Array:
    """The converter stores -exp(A_log). What is no such value is refused later, as NaN."""
    with np.errstate(all="ignore"):
        result: Array = np.log(-values)
    return result
