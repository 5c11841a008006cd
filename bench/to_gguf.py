"""A checkpoint as a GGUF file, laid out as by llama.cpp's converter, which its packages lack."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors.numpy import load_file

from bench.served import NO_LLAMA_SERVER
from completion.base.home import home
from completion.models.architectures import read_network
from completion.models.architectures.network import Config
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.weights.quantize import Array
from completion.prompt.formats import FORMATS

_RENAMED = {"mistral": "llama", "gpt_bigcode": "starcoder"}
_FIM_KEYS = ("pre", "suf", "mid", "rep", "sep")


def as_gguf(folder: Path, kind: str = "Q8_0") -> Path:
    """Kept for the next run. Mixtures such as Q4_K_M are made by llama-quantize."""
    target = home() / "bench" / f"{folder.name}-{kind}.gguf"
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists():
        return target
    if kind in ("F16", "Q8_0"):
        return write_gguf(folder, target, kind)
    partial = target.with_suffix(".partial")
    llama_tool("llama-quantize", as_gguf(folder, "F16"), partial, kind)
    return partial.replace(target)


def llama_tool(name: str, *arguments: object) -> str:
    """Runs one of the programs that lie beside llama-server."""
    if not (server := shutil.which("llama-server")):
        raise SystemExit(NO_LLAMA_SERVER)
    command = [str(Path(server).resolve().with_stem(name)), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout.decode(errors="replace")


def write_gguf(
    folder: Path,
    target: Path,
    kind: str = "Q8_0",
    changes: Mapping[str, Any] | None = None,
    pre: str = "smollm",
) -> Path:
    """Its matrices are of the type `kind`. `changes` replace metadata, and None drops a key."""
    config = json.loads((folder / "config.json").read_text())
    head_size = read_network(folder).heads.size
    writer = new_writer(target.with_suffix(".partial"), config, head_size)
    names = name_map(writer)
    writer.add_file_type(getattr(gguf.LlamaFileType, f"MOSTLY_{kind}", 0))
    add_vocabulary(writer, folder, config["vocab_size"], pre)
    for key, value in (changes or {}).items():
        writer.kv_data[0].pop(key, None)
        if type(value) is int:
            writer.add_uint32(key, value)
        elif value is not None:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    if (config.get("rope_scaling") or {}).get("rope_type") == "llama3":
        writer.add_tensor("rope_freqs.weight", _rope_divisors(config, head_size))
    for name, stored in load_file(folder / "model.safetensors").items():
        tensor = stored.astype(np.float32)
        if writer.arch == "llama" and (".q_proj." in name or ".k_proj." in name):
            tensor = _neighbours_paired(tensor, head_size)
        type_ = gguf.GGMLQuantizationType[kind if tensor.ndim == 2 else "F32"]
        own_name = names.get_name(name, (".weight", ".bias"))
        assert own_name, name
        writer.add_tensor(own_name, gguf.quantize(tensor, type_), raw_dtype=type_)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target.with_suffix(".partial").replace(target)


def new_writer(path: Path, config: Config, head_size: int) -> gguf.GGUFWriter:
    kind: str = config["model_type"]
    writer = gguf.GGUFWriter(path, _RENAMED.get(kind, kind))
    if writer.arch == "starcoder":
        writer.add_context_length(config["n_positions"])
        writer.add_embedding_length(config["n_embd"])
        writer.add_block_count(config["n_layer"])
        writer.add_feed_forward_length(4 * config["n_embd"])
        writer.add_head_count(config["n_head"])
        writer.add_head_count_kv(1)
        writer.add_layer_norm_eps(1e-5)
        return writer
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    if writer.arch == "starcoder2":
        writer.add_layer_norm_eps(1e-5)
    else:
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config.get("sliding_window") and writer.arch != "qwen2":
        writer.add_sliding_window(config["sliding_window"])
    if (scaling := config.get("rope_scaling") or {}).get("type") == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(scaling["factor"])
    return writer


def name_map(writer: gguf.GGUFWriter) -> gguf.TensorNameMap:
    architecture = next(each for each, text in gguf.MODEL_ARCH_NAMES.items() if text == writer.arch)
    n_layers = writer.kv_data[0][f"{writer.arch}.block_count"].value
    return gguf.get_tensor_name_map(architecture, n_layers)


def _rope_divisors(config: Config, head_size: int) -> Array:
    rope = config["rope_scaling"]
    wavelengths = 2 * np.pi * config["rope_theta"] ** (np.arange(0, head_size, 2) / head_size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.array(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def _neighbours_paired(tensor: Array, head_size: int) -> Array:
    """llama.cpp rotates neighbouring pairs, where the checkpoint pairs a head's halves."""
    halves = tensor.reshape(-1, 2, head_size // 2, *tensor.shape[1:])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def add_vocabulary(writer: Any, folder: Path, n_rows: int, pre: str = "smollm") -> None:
    """A byte-level one."""
    tokenizer = Tokenizer(folder)
    model = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]
    spellings = {token: text for text, token in (model["vocab"] | tokenizer.markers).items()}
    kinds = dict.fromkeys(spellings, gguf.TokenType.NORMAL)
    kinds |= dict.fromkeys(tokenizer.marker_ids, gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre)
    writer.add_token_list([spellings.get(token, f"[PAD{token}]") for token in range(n_rows)])
    writer.add_token_types([kinds.get(token, gguf.TokenType.UNUSED) for token in range(n_rows)])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in model["merges"]])
    writer.add_eos_token_id(tokenizer.markers[tokenizer.config["eos_token"]])
    writer.add_add_bos_token(False)
    if template := tokenizer.config.get("chat_template"):
        writer.add_chat_template(template)
    for key, marker in zip(_FIM_KEYS, FORMATS["qwen2.5-coder"].markers, strict=True):
        if marker in tokenizer.markers:
            writer.add_uint32(f"tokenizer.ggml.fim_{key}_token_id", tokenizer.markers[marker])
