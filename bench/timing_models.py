"""Models whose timings are those of a FIM model, and whose text means nothing."""

import shutil
from pathlib import Path

from completion.base.home import home
from completion.models.architectures import ARCHITECTURES
from completion.models.architectures.network import EXPERT_ROLES, Config, Matrix, Network
from completion.models.sources.download import download_model
from completion.prompt.formats import FORMATS, Format

SMOL = "HuggingFaceTB/SmolLM2-135M"
_SPARE = ["issue_start", "issue_comment", "issue_closed", "jupyter_start", "jupyter_text"]
QWEN_SHAPE = {
    "model_type": "qwen2",
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 24,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "vocab_size": 151936,
    "max_position_embeddings": 32768,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e6,
    "tie_word_embeddings": True,
}


def with_fim_markers(tokenizer_json: str, format: Format = FORMATS["qwen2.5-coder"]) -> str:
    for old, new in zip(_SPARE, format.markers, strict=False):
        tokenizer_json = tokenizer_json.replace(f'"<{old}>"', f'"{new}"')
    return tokenizer_json


def smol_fim() -> Path:
    """SmolLM2-135M, with spare tokens renamed to Qwen's markers."""
    original = download_model(SMOL)
    folder = home() / "bench" / "SmolLM2-135M-FIM"
    if not (folder / "tokenizer.json").exists():
        ignored = shutil.ignore_patterns("tokenizer.json")
        shutil.copytree(original, folder, dirs_exist_ok=True, ignore=ignored)
        renamed = with_fim_markers((original / "tokenizer.json").read_text(encoding="utf-8"))
        (folder / "tokenizer.json").write_text(renamed, encoding="utf-8")
    return folder


def tensor_shapes(config: Config) -> dict[str, tuple[int, ...]]:
    network = ARCHITECTURES[config["model_type"]](config)
    shapes: dict[str, tuple[int, ...]] = {}
    for matrix in network.matrices():
        for module, rows in zip(matrix.modules, _rows_of(matrix, network), strict=True):
            is_bare = module.endswith((".experts.gate_up_proj", ".experts.down_proj"))
            shapes[module if is_bare else f"{module}.weight"] = *rows, matrix.n_in
            if matrix.bias:
                shapes[f"{module}.bias"] = rows[:1]
    for norm in network.norms():
        for part in ("weight", "bias") if norm.centred else ("weight",):
            shapes[f"{norm.name}.{part}"] = (norm.size,)
    return shapes | {vector.name: (vector.size,) for vector in network.vectors()}


def _rows_of(matrix: Matrix, network: Network) -> list[tuple[int, ...]]:
    """Each module's shape, less its last dimension."""
    n_modules = len(matrix.modules)
    if matrix.role == "convolution":
        return [(matrix.n_out, 1)]
    if matrix.role in EXPERT_ROLES and n_modules == 1:
        count = network.mixtures()[0].count
        return [(count, matrix.n_out // count)]
    if matrix.role == "qkv" and n_modules == 3:
        width = network.heads.widths[1]
        return [(matrix.n_out - 2 * width,), (width,), (width,)]
    if matrix.role == "qkv" and n_modules == 2:
        width = network.recurrences()[0].value_width
        return [(matrix.n_out - width,), (width,)]
    return [(matrix.n_out // n_modules,)] * n_modules
