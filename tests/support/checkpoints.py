"""Tiny seeded checkpoints of every architecture, and tokenizers to go with them."""

import json
import re
import zlib
from collections import Counter
from itertools import pairwise

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from bench.timing_models import tensor_shapes
from completion.models.architectures import ARCHITECTURES

QWEN_MARKERS = [
    "<|fim_prefix|>",
    "<|fim_suffix|>",
    "<|fim_middle|>",
    "<|repo_name|>",
    "<|file_sep|>",
]
MARKERS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *QWEN_MARKERS]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content | trim }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
N_TOKENS = 320

_LLAMA = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": N_TOKENS,
    "max_position_embeddings": 4096,
    "rms_norm_eps": 1e-5,
    "rope_theta": 50_000.0,
    "tie_word_embeddings": False,
}
_BANDS = {"low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
CONFIGS = {
    "llama": _LLAMA,
    "llama-tied-linear": _LLAMA
    | {"tie_word_embeddings": True, "rope_scaling": {"type": "linear", "factor": 4.0}},
    "llama3": _LLAMA | {"rope_scaling": {"rope_type": "llama3", "factor": 8.0, **_BANDS}},
    "qwen2": _LLAMA | {"model_type": "qwen2", "tie_word_embeddings": True, "sliding_window": 4},
    "qwen3": _LLAMA | {"model_type": "qwen3", "head_dim": 32},
    "mistral": _LLAMA | {"model_type": "mistral", "sliding_window": 12},
    "starcoder2": {
        k: v for k, v in _LLAMA.items() if k not in ("tie_word_embeddings", "rms_norm_eps")
    }
    | {"model_type": "starcoder2", "sliding_window": 12},
    "gpt_bigcode": {
        "model_type": "gpt_bigcode",
        "n_embd": 64,
        "n_layer": 2,
        "n_head": 4,
        "n_positions": 4096,
        "vocab_size": N_TOKENS,
    },
}
_EXPERTS = {"num_experts": 8, "num_experts_per_tok": 3, "moe_intermediate_size": 128}
_GRANITE = _LLAMA | {
    "model_type": "granite",
    "tie_word_embeddings": True,
    "embedding_multiplier": 3,
    "residual_multiplier": 0.6,
    "attention_multiplier": 0.15,
    "logits_scaling": 2,
}
_GRANITE_4 = _GRANITE | {
    "model_type": "granitemoehybrid",
    "shared_intermediate_size": 128,
    "num_local_experts": 0,
    "num_experts_per_tok": 0,
    "mamba_n_heads": 8,
    "mamba_d_head": 16,
    "mamba_d_state": 32,
    "mamba_chunk_size": 8,
}
_GRANITE_4H = _GRANITE_4 | {
    "num_hidden_layers": 3,
    "layer_types": ["mamba", "attention", "mamba"],
    "position_embedding_type": "nope",
}
_QWEN35_TEXT = {key: _LLAMA[key] for key in _LLAMA if key not in ("rope_theta", "model_type")} | {
    "num_hidden_layers": 3,
    "layer_types": ["linear_attention", "linear_attention", "full_attention"],
    "head_dim": 64,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "rope_parameters": {
        "rope_type": "default",
        "rope_theta": 10_000.0,
        "partial_rotary_factor": 0.25,
        "mrope_interleaved": True,
        "mrope_section": [3, 3, 2],
    },
}
_YARN = {"rope_type": "yarn", "factor": 16.0, "original_max_position_embeddings": 256}
# These are kept apart from CONFIGS, which tests cross with every variant and runtime.
DENSE_CONFIGS = {
    "gemma": {key: _LLAMA[key] for key in _LLAMA if key != "tie_word_embeddings"}
    | {"model_type": "gemma", "head_dim": 32, "hidden_act": "gelu", "num_key_value_heads": 1},
    "granite": _GRANITE,
    "granite4": _GRANITE_4 | {"layer_types": ["attention"] * 2, "position_embedding_type": "rope"},
}
EXPERT_CONFIGS = {
    "qwen3_moe": _LLAMA
    | _EXPERTS
    | {"model_type": "qwen3_moe", "norm_topk_prob": True, "head_dim": 32},
    "mellum": {key: _LLAMA[key] for key in _LLAMA if key != "rope_theta"}
    | _EXPERTS
    | {
        "model_type": "mellum",
        "head_dim": 32,
        "num_hidden_layers": 3,
        "sliding_window": 12,
        "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
        "mlp_layer_types": ["dense", "sparse", "sparse"],
        "rope_parameters": {
            "full_attention": _YARN | {"rope_theta": 50_000.0},
            "sliding_attention": {"rope_type": "default", "rope_theta": 1000.0},
        },
    },
}
HYBRID_CONFIGS = {
    "granite4h": _GRANITE_4H,
    "granite4h-experts": _GRANITE_4H
    | {"intermediate_size": 64, "num_local_experts": 8, "num_experts_per_tok": 3},
    "qwen3_5": {
        "model_type": "qwen3_5",
        "tie_word_embeddings": True,
        "text_config": _QWEN35_TEXT | {"model_type": "qwen3_5_text", "tie_word_embeddings": True},
    },
    "qwen3_5-experts": {
        "model_type": "qwen3_5_moe",
        "text_config": _QWEN35_TEXT
        | _EXPERTS
        | {"model_type": "qwen3_5_moe_text", "shared_expert_intermediate_size": 64},
    },
}
MORE_CONFIGS = DENSE_CONFIGS | EXPERT_CONFIGS | HYBRID_CONFIGS
PROBE_TOKENS = np.random.RandomState(7).randint(0, N_TOKENS, 32).tolist()


def _seeded(name, shape, seed):
    # RandomState's stream is frozen, so recorded logits stay valid across numpy releases.
    noise = np.random.RandomState(zlib.crc32(name.encode()) ^ seed).standard_normal(shape)
    if name.endswith("A_log"):
        # Slow enough to forget that a wrong state still shows many tokens later.
        return (noise - 3).astype(ml_dtypes.bfloat16)
    if re.search(r"experts\.(\d+\.)?down_proj|moe\.output_linear", name):
        # Rounding can tip a router to another expert, which in a real model changes little.
        noise /= 4
    if len(shape) > 1:
        return (noise * 2 / shape[-1] ** 0.5).astype(ml_dtypes.bfloat16)
    return (noise * 0.2 + name.endswith("weight")).astype(ml_dtypes.bfloat16)


def write_checkpoint(folder, config, seed=0, n_shards=1, tokenizer=None):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer or tiny_tokenizer()))
    settings = {"eos_token": "<|endoftext|>", "chat_template": CHAT_TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    shapes, weight_map = list(tensor_shapes(config).items()), {}
    network = ARCHITECTURES[config["model_type"]](config)
    less_one = {f"{norm.name}.weight" for norm in network.norms() if norm.offset}
    for shard in range(n_shards):
        name = "model.safetensors" if n_shards == 1 else f"model-{shard}-of-{n_shards}.safetensors"
        tensors = {key: _seeded(key, shape, seed) for key, shape in shapes[shard::n_shards]}
        tensors |= {key: tensors[key] - ml_dtypes.bfloat16(1) for key in less_one & set(tensors)}
        save_file(tensors, folder / name, {"format": "pt"})
        weight_map |= dict.fromkeys(tensors, name)
    if n_shards > 1:
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    return folder


def added_token(content, token, special=True):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token, "content": content, "special": special, **flags}


def learn_merges(words, n_merges):
    words, merges = [list(word) for word in words], []
    for _ in range(n_merges):
        (pair, _), *_ = Counter(pair for word in words for pair in pairwise(word)).most_common(1)
        merges.append(list(pair))
        for word in words:
            for at in range(len(word) - 1):
                if tuple(word[at : at + 2]) == pair:
                    word[at : at + 2] = ["".join(pair)]
    return merges


def tiny_tokenizer():
    """Byte-level BPE with a few merges and Qwen's markers. It leaves some embedding rows unused."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    alphabet = [chr(code) for code in [*printable, *range(256, 256 + 68)]]
    words = "Ġreturn Ġresult Ġself Ġvalue Ġtotal Ġparcel Ġprint Ġfor Ġin def ĠĠĠ ĊĠĠĠ import class"
    merges = learn_merges(words.split(), 44)
    spellings = alphabet + ["".join(pair) for pair in merges]
    byte_level = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": True,
    }
    return {
        "version": "1.0",
        "added_tokens": [added_token(m, len(spellings) + i) for i, m in enumerate(MARKERS)],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": None,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "vocab": {s: i for i, s in enumerate(spellings)},
            "merges": merges,
        },
    }


def uses_tiktoken(tokenizer):
    return tokenizer._encode.__qualname__.startswith("tiktoken_encoder.")
