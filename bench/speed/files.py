"""The GGUF files that both servers are timed on. They are kept for the next run."""

from collections.abc import Callable
from pathlib import Path

from bench.gguf.shapes import q4_k_m, write_shape
from bench.qwen_vocabulary import write_tokenizer
from bench.timing_models import QWEN_SHAPE
from completion.base.home import home
from completion.models.architectures.network import Config
from completion.models.gguf.header import read_header
from completion.models.tokenizers.tokenizer import Tokenizer

_LARGER = {
    "hidden_size": 1536,
    "intermediate_size": 8960,
    "num_hidden_layers": 28,
    "num_attention_heads": 12,
}


def _q8_0(name: str, n_layers: int) -> str:
    return "Q8_0"


def _tied_q4_k_m(name: str, n_layers: int) -> str:
    """An embedding that is also the head gets the head's bits."""
    return q4_k_m("output.weight" if name == "token_embd.weight" else name, n_layers)


SHAPES: dict[str, tuple[Config, Callable[[str, int], str]]] = {
    "0.5B-Q8_0": (QWEN_SHAPE, _q8_0),
    "1.5B-Q4_K_M": (QWEN_SHAPE | _LARGER, _tied_q4_k_m),
}


def default_model_shape(name: str) -> Path:
    """Random weights in a shape of Qwen2.5-Coder, with its real vocabulary."""
    target = home() / "bench" / f"Qwen2.5-Coder-shape-{name}.gguf"
    if target.exists():
        return target
    config, kind_of = SHAPES[name]
    vocabulary = write_tokenizer(target.parent / "qwen-vocabulary")
    partial = write_shape(target.with_suffix(".partial"), config, vocabulary, kind_of, pre="qwen2")
    _silence_all_but_ascii(partial, Tokenizer(vocabulary).token_bytes)
    return partial.replace(target)


def _silence_all_but_ascii(path: Path, token_bytes: list[bytes]) -> None:
    """llama-server fails a request whose answer is not valid UTF-8, so such tokens score zero."""
    head = read_header(path).tensor("token_embd.weight")
    row_bytes = head.n_bytes // head.shape[0]
    with path.open("r+b") as file:
        for token in range(head.shape[0]):
            if token >= len(token_bytes) or not token_bytes[token].isascii():
                file.seek(head.offset + token * row_bytes)
                file.write(bytes(row_bytes))
