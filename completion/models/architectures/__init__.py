"""One file per family of architectures, found from the `model_type` in a model's config."""

from dataclasses import replace
from pathlib import Path

from completion.base.errors import MidlineError
from completion.models.architectures import (
    gemma,
    gpt_bigcode,
    granite,
    llama,
    mellum,
    qwen,
    qwen3_5,
    starcoder2,
)
from completion.models.architectures.network import Config, Network
from completion.models.files import read_json

ARCHITECTURES = {
    "gemma": gemma.describe,
    "gpt_bigcode": gpt_bigcode.describe,
    "granite": granite.describe_granite,
    "granitemoehybrid": granite.describe_granite_hybrid,
    "llama": llama.describe,
    "mellum": mellum.describe,
    "mistral": llama.describe_mistral,
    "qwen2": qwen.describe_qwen2,
    "qwen3": qwen.describe_qwen3,
    "qwen3_5": qwen3_5.describe,
    "qwen3_5_moe": qwen3_5.describe,
    "qwen3_5_moe_text": qwen3_5.describe,
    "qwen3_5_text": qwen3_5.describe,
    "qwen3_moe": qwen.describe_qwen3_moe,
    "starcoder2": starcoder2.describe,
}
INSTEAD = (
    "Pick a model from `midline models`, or serve this one with llama-server or vLLM "
    "and name that server: --model http://HOST:PORT/v1."
)


def read_network(folder: Path) -> Network:
    path = folder / "config.json"
    config = read_json(path)
    kind = str(config.get("model_type"))
    if kind not in ARCHITECTURES:
        raise MidlineError(
            f"The architecture {kind!r} in {path} is not supported; Midline runs "
            f"{', '.join(ARCHITECTURES)}. {INSTEAD}"
        )
    if config.get("quantization_config"):
        raise MidlineError(
            f"{folder} is already quantised (GPTQ, AWQ or the like). "
            "Name the original 16-bit model, and Midline quantises it with --quantize."
        )
    try:
        return network_of(config)
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise MidlineError(f"Cannot use {path}: {error}. {INSTEAD}") from error


def network_of(config: Config) -> Network:
    network = ARCHITECTURES[config["model_type"]](config)
    if network.heads.size % 16 or network.heads.n_query % network.heads.n_kv:
        raise ValueError("head size must be a multiple of 16, and heads of key/value heads")
    if not network.attentions():
        raise ValueError("at least one layer must have attention")
    # Only a config that was made from a quantised GGUF file has these.
    stored_types = frozenset(config.get("stored_types", {}).items())
    return replace(network, stored_as=config.get("stored_as", ""), stored_types=stored_types)
