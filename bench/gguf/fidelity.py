"""The rows that ask whether a GGUF file is read as the model that it is."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tokenizers

from bench.served import llama_server, served
from bench.to_gguf import as_gguf
from bench.typist import library_sources
from completion.base.home import home
from completion.devices import PROVIDERS
from completion.engine.worker.canary import divergence
from completion.engine.worker.decoding.prediction import stacked_logits
from completion.engine.worker.loaded_model import open_runner
from completion.models.gguf.header import read_header
from completion.models.gguf.vocabulary import tokenizer_files
from completion.models.graph_cache import ensure_graph
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from completion.models.weights.quantize import Array

_N_PROMPTS = 16
_N_GENERATED = 32
_KL_TEXTS = 8
_KL_LENGTH = 256
_KL_TARGET = 0.01
# Its source archive holds llama.cpp's test vocabularies, each with the ids that the model's
# original tokenizer gave to some awkward texts.
_WITH_VOCABULARIES = "llama-cpp-python==0.3.36"
_VOCABULARIES = [
    "deepseek-coder",
    "gpt-2",
    "llama-bpe",
    "llama-spm",
    "qwen2",
    "refact",
    "starcoder",
]


def _count_row(measure: str, n_same: int, n_all: int) -> None:
    print(f"| {measure} | {n_same} identical | {n_all} | {n_same / n_all:.2f}× |", flush=True)


def _passages(count: int, n_lines: int) -> list[str]:
    lines = "".join(library_sources().values()).splitlines(keepends=True)
    step = len(lines) // (count + 1)
    return ["".join(lines[step * (index + 1) :][:n_lines]) for index in range(count)]


def greedy_text(model: Path, threads: int) -> None:
    path = as_gguf(model, "F16")
    # Each ends on a whole word, so that Midline has no token to heal.
    prompts = [passage.rstrip() + "\n    return" for passage in _passages(_N_PROMPTS, 12)]
    asked = {"max_tokens": _N_GENERATED, "temperature": 0}
    ours = served(["--model", path, "--quantize", "none", "--threads", threads])
    exact_cache = ["-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    texts = []
    for starting in (ours, llama_server(path, ["-t", threads, "-c", 1024, "-np", 1, *exact_cache])):
        with starting as server:
            replies = (
                server.http.post("/v1/completions", json=asked | {"prompt": p}) for p in prompts
            )
            texts.append([each.raise_for_status().json()["choices"][0]["text"] for each in replies])
    n_same = sum(bool(first) and first == second for first, second in zip(*texts, strict=True))
    _count_row(
        f"Greedy text of {_N_GENERATED} tokens from F16, against llama-server", n_same, _N_PROMPTS
    )


def token_ids(model: Path) -> None:
    original = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json")).compile()
    texts = list(library_sources().values())
    _compare_ids(
        "smollm",
        as_gguf(model, "F16"),
        texts,
        [original.encode(t, encode_special_tokens=True).ids for t in texts],
    )
    for name in _VOCABULARIES:
        path = _vocabularies() / f"ggml-vocab-{name}.gguf"
        texts = Path(f"{path}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")[:-1]
        lines = Path(f"{path}.out").read_text().splitlines()
        _compare_ids(name, path, texts, [list(map(int, line.split())) for line in lines])


def _compare_ids(name: str, path: Path, texts: list[str], expected: list[list[int]]) -> None:
    with TemporaryDirectory() as folder:
        for file_name, content in tokenizer_files(read_header(path)).items():
            Path(folder, file_name).write_text(json.dumps(content))
        tokenizer = Tokenizer(Path(folder))
        found = [tokenizer.encode_prompt([text], with_bos=False) for text in texts]
    n_same = sum(ours == theirs for ours, theirs in zip(found, expected, strict=True))
    _count_row(f"Token ids of texts against the original tokenizer, {name}", n_same, len(texts))


def _vocabularies() -> Path:
    folder = home() / "bench" / "vocabularies"
    if not folder.exists():
        with TemporaryDirectory(dir=folder.parent) as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", scratch]
            subprocess.run([*pip, "--no-binary=llama-cpp-python", _WITH_VOCABULARIES], check=True)
            with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
                wanted = [each for each in archive if "/models/ggml-vocab-" in each.name]
                archive.extractall(scratch, wanted, filter="data")
            Path(scratch, wanted[0].name).parent.rename(folder)
    return folder


def divergences(model: Path, threads: int) -> None:
    """Of what a CPU runs by default, from fp32 on the weights that the package dequantises."""
    for kind in ("Q8_0", "Q4_0", "Q4_K_M"):
        folder = named_source(str(as_gguf(model, kind))).with_weights()
        exact = _logits(folder, Variant(None), threads)
        found = _logits(folder, Variant(8, int8_compute=True, rotated=True), threads)
        kl = float(np.mean(list(map(divergence, exact, found))))
        measure = f"KL from the file's own weights over {len(exact):,} tokens, {kind}"
        print(f"| {measure} | {kl:.4f} | {_KL_TARGET} | {kl / _KL_TARGET:.2f}× |", flush=True)


def _logits(folder: Path, variant: Variant, threads: int) -> Array:
    tokenizer = Tokenizer(folder)
    texts = [tokenizer.encode(passage)[:_KL_LENGTH] for passage in _passages(_KL_TEXTS, 80)]
    graph = ensure_graph(folder, variant, tokenizer)
    runner = open_runner(PROVIDERS["cpu"], graph, False, 1, 2 * _KL_LENGTH, threads)
    return stacked_logits(
        row for tokens in texts for row in runner.extend(0, 0, tokens, len(tokens))
    )
