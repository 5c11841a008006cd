"""The graphs that the check runs, with the CPU's answers and the plan's figures."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from bench.gpu import CONTEXT_SIZE, GRAPHS, LONG_TEXT, MANIFEST, N_SLOTS, ROOT
from bench.timing_models import tensor_shapes
from completion.base.errors import MidlineError
from completion.base.home import home
from completion.devices import PROVIDERS
from completion.devices.footprint import RUNTIME_BYTES, footprint
from completion.devices.report import Report
from completion.models.architectures import read_network
from completion.models.export.reference import Reference
from completion.models.export.weights import WeightsFile
from completion.models.export.writer import WEIGHTS_FILE
from completion.models.graph_cache import ensure_graph
from completion.models.layout import Layout
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Tokenizer

# Small, but with the head size and tile counts at which GPUs take their usual kernels.
_CONFIG = {
    "model_type": "llama",
    "hidden_size": 256,
    "intermediate_size": 512,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 1024,
    "max_position_embeddings": CONTEXT_SIZE,
    "attention_bias": True,
}


def pack(folder: Path, device: str, all_bits: list[int | None], model: str | None) -> None:
    """The graphs, and the source that runs them."""
    if folder.exists():
        raise MidlineError(f"{folder} exists already. Give --pack a new folder.")
    try:
        write_graphs(folder / GRAPHS, device, all_bits, model)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for package in ("completion", "bench/gpu"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "bench" / "__init__.py", folder / "bench")


def write_graphs(folder: Path, device: str, all_bits: list[int | None], model: str | None) -> None:
    checkpoint = named_source(model).with_weights() if model else _seeded_checkpoint()
    network = read_network(checkpoint)
    tokenizer = Tokenizer(checkpoint)
    provider = PROVIDERS[device]
    any_card = Report(device, halves=["fp16", "bf16"])
    variants = [each for bits in all_bits for each in provider.variants(any_card, network, bits)]
    if not variants:
        raise MidlineError(f"{device} has no kernels for that. Use another --quantize.")
    # By the class, as a software adapter here has shorter chunks than a card elsewhere.
    length = provider.chunk + 24
    tokens = tokenizer.encode(Path(__file__).read_text(encoding="utf-8"))[:length]
    graphs = []
    for variant in dict.fromkeys(variants):
        graph = shutil.copytree(ensure_graph(checkpoint, variant, tokenizer), folder / variant.key)
        with (graph / WEIGHTS_FILE).open("rb") as file:
            reference = Reference(WeightsFile(file, Layout(network, variant)), lambda *_: None)
            logits = reference.logits(np.array([tokens]))[0, -1]
        np.savez(graph / LONG_TEXT, tokens=tokens, logits=logits)
        # The runtime that will run it is not known here.
        planned = {
            name: RUNTIME_BYTES[device]
            + footprint(network, variant, device, CONTEXT_SIZE, N_SLOTS, runtime).total
            for name, runtime in (("sliced", ""), ("whole", "1.26"))
        }
        graphs.append(
            {
                "folder": variant.key,
                "label": variant.label,
                "bits": variant.bits,
                "floats": variant.floats,
                "plain": variant.attention == "plain",
                "planned_bytes": planned,
            }
        )
    manifest = {"device": device, "model": checkpoint.name, "graphs": graphs}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def _seeded_checkpoint() -> Path:
    folder = home() / "bench" / "small-seeded"
    folder.mkdir(parents=True, exist_ok=True)
    chance = np.random.RandomState(0)
    tensors = {}
    for name, shape in tensor_shapes(_CONFIG).items():
        noise = chance.standard_normal(shape).astype(np.float32)
        if len(shape) == 2:
            # Large enough for predictions to depend sharply on every weight.
            tensors[name] = noise * 2 / shape[1] ** 0.5
        else:
            tensors[name] = noise / 5 + (1 if name.endswith("weight") else 0)
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(_CONFIG))
    (folder / "tokenizer.json").write_text(json.dumps(_byte_tokenizer()))
    return folder


def _byte_tokenizer() -> dict[str, Any]:
    """A token for each byte, in the alphabet of byte-level BPE."""
    alphabet = [*range(33, 127), *range(161, 173), *range(174, 324)]
    vocabulary = {chr(code): token for token, code in enumerate(alphabet)}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
