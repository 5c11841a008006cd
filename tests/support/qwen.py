"""A small checkpoint laid out as Qwen2.5-Coder is: its files, tensors, vocabulary size and ids."""

import json
from functools import cache
from itertools import islice, product
from string import ascii_lowercase

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from bench.qwen_vocabulary import PIECES
from tests.support.checkpoints import CHAT_TEMPLATE, added_token, tiny_tokenizer

N_WORDS = 151_643
N_ROWS = 151_936
_SPECIAL = """endoftext im_start im_end object_ref_start object_ref_end box_start box_end quad_start
quad_end vision_start vision_end vision_pad image_pad video_pad"""
# The markers that completion depends on are not flagged as special.
_PLAIN = "fim_prefix fim_middle fim_suffix fim_pad repo_name file_sep"
_ADDED = [
    *((f"<|{name}|>", True) for name in _SPECIAL.split()),
    ("<tool_call>", False),
    ("</tool_call>", False),
    *((f"<|{name}|>", False) for name in _PLAIN.split()),
]
_HIDDEN = 224
_INNER = 64
_KV = 32
_LAYERS = 2
_CONFIG = {
    "architectures": ["Qwen2ForCausalLM"],
    "model_type": "qwen2",
    "bos_token_id": 151643,
    "hidden_act": "silu",
    "hidden_size": _HIDDEN,
    "intermediate_size": _INNER,
    "max_position_embeddings": 32768,
    "max_window_layers": _LAYERS,
    "num_attention_heads": 14,
    "num_hidden_layers": _LAYERS,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1000000.0,
    "sliding_window": 32768,
    "tie_word_embeddings": True,
    "torch_dtype": "bfloat16",
    "use_sliding_window": False,
    "vocab_size": N_ROWS,
}


@cache
def qwen_tokenizer():
    """The real pipeline, with every short run of small letters for a vocabulary."""
    alphabet = list(tiny_tokenizer()["model"]["vocab"])[:256]
    runs = ("".join(run) for n in (2, 3, 4) for run in product(ascii_lowercase, repeat=n))
    words = list(islice(runs, N_WORDS - 256))
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    byte_level["use_regex"] = False
    split = {"type": "Split", "pattern": {"Regex": PIECES}, "behavior": "Isolated"}
    # Every way of joining a word is a merge, as in a vocabulary converted from tiktoken's.
    merges = [f"{word[:cut]} {word[cut:]}" for word in words for cut in range(1, len(word))]
    return {
        "version": "1.0",
        "added_tokens": [
            added_token(spelling, N_WORDS + index, special)
            for index, (spelling, special) in enumerate(_ADDED)
        ],
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [split | {"invert": False}, byte_level],
        },
        "post_processor": byte_level,
        "decoder": byte_level,
        "model": {
            "type": "BPE",
            "continuing_subword_prefix": "",
            "end_of_word_suffix": "",
            "vocab": {spelling: token for token, spelling in enumerate(alphabet + words)},
            "merges": merges,
        },
    }


def _tensors(script):
    """Random, but for one MLP that turns each scripted token into those that should follow it."""
    random = np.random.default_rng(0)

    def noise(*shape):
        return random.standard_normal(shape, np.float32) * 0.01

    embedding = noise(N_ROWS, _HIDDEN)
    tensors = {"model.embed_tokens.weight": embedding, "model.norm.weight": np.full(_HIDDEN, 3.0)}
    for layer in (f"model.layers.{index}" for index in range(_LAYERS)):
        for name, height in (("q", _HIDDEN), ("k", _KV), ("v", _KV)):
            tensors[f"{layer}.self_attn.{name}_proj.weight"] = noise(height, _HIDDEN)
            tensors[f"{layer}.self_attn.{name}_proj.bias"] = noise(height)
        tensors[f"{layer}.self_attn.o_proj.weight"] = noise(_HIDDEN, _HIDDEN) / 10
        tensors[f"{layer}.mlp.gate_proj.weight"] = noise(_INNER, _HIDDEN)
        tensors[f"{layer}.mlp.up_proj.weight"] = noise(_INNER, _HIDDEN)
        tensors[f"{layer}.mlp.down_proj.weight"] = noise(_HIDDEN, _INNER) / 10
        tensors[f"{layer}.input_layernorm.weight"] = np.ones(_HIDDEN)
        tensors[f"{layer}.post_attention_layernorm.weight"] = np.ones(_HIDDEN)

    # Each scripted token gets a dimension of its own, which is also its unit in the MLP.
    tokens = sorted({*script, *(each for following in script.values() for each in following)})
    embedding[:, : len(tokens)] = 0
    embedding[tokens] = np.eye(len(tokens), _HIDDEN)
    gate, up, down = (
        tensors[f"model.layers.0.mlp.{name}_proj.weight"] for name in ("gate", "up", "down")
    )
    for token, following in script.items():
        unit = tokens.index(token)
        gate[unit] = up[unit] = np.eye(_HIDDEN)[unit]
        for rank, each in enumerate(following):
            down[tokens.index(each), unit] = 0.7**rank
    return {name: tensor.astype(ml_dtypes.bfloat16) for name, tensor in tensors.items()}


def write_qwen(folder, script, instruct=False, n_shards=1):
    """`script` maps a token's id to the ids that follow it, the likeliest first."""
    folder.mkdir(parents=True)
    end = "<|im_end|>" if instruct else "<|endoftext|>"
    files = {
        "config.json": _CONFIG | {"eos_token_id": 151645 if instruct else 151643},
        "generation_config.json": {"eos_token_id": [151645, 151643] if instruct else 151643},
        "tokenizer.json": qwen_tokenizer(),
        "tokenizer_config.json": {
            "add_bos_token": False,
            "bos_token": None,
            "eos_token": end,
            "chat_template": CHAT_TEMPLATE,
        },
    }
    tensors = list(_tensors(script).items())
    if n_shards == 1:
        save_file(dict(tensors), folder / "model.safetensors", {"format": "pt"})
    else:
        weight_map = {}
        for shard in range(n_shards):
            name = f"model-{shard + 1:05}-of-{n_shards:05}.safetensors"
            save_file(part := dict(tensors[shard::n_shards]), folder / name, {"format": "pt"})
            weight_map |= dict.fromkeys(part, name)
        files["model.safetensors.index.json"] = {"metadata": {}, "weight_map": weight_map}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder
