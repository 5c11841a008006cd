"""Qwen's real tokenizer, rebuilt from the list of tokens in its makers' own package."""

import json
from base64 import b64decode
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from completion.models.tokenizers.encoders import byte_level_spelling
from completion.prompt.formats import FORMATS

PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_END = "<|endoftext|>"


@cache
def real_vocabulary() -> list[bytes]:
    """The bytes of Qwen's 151,643 ordinary tokens, by id."""
    path = distribution("dashscope").locate_file("dashscope/resources/qwen.tiktoken")
    return [b64decode(line.split()[0]) for line in Path(str(path)).read_bytes().splitlines()]


def write_tokenizer(folder: Path) -> Path:
    """Its markers follow the ordinary tokens, though not at Qwen's own ids."""
    ranks = {raw: token for token, raw in enumerate(real_vocabulary())}
    merges = [_last_merge(raw, ranks) for raw in ranks if len(raw) > 1]
    markers = [_END, *FORMATS["qwen2.5-coder"].markers]
    split = {"type": "Split", "pattern": {"Regex": PIECES}, "behavior": "Isolated", "invert": False}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}
    spec = {
        "added_tokens": [
            {"id": token, "content": spelling, "special": True}
            for token, spelling in enumerate(markers, len(ranks))
        ],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, byte_level]},
        "model": {
            "type": "BPE",
            "vocab": {byte_level_spelling(raw): token for raw, token in ranks.items()},
            "merges": [" ".join(map(byte_level_spelling, pair)) for pair in merges],
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": _END}))
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    return folder


def _last_merge(token: bytes, ranks: dict[bytes, int]) -> list[bytes]:
    """The two parts that byte-pair encoding joins last to make the token."""
    parts = [bytes([byte]) for byte in token]
    while len(parts) > 2:
        pair_ranks = [
            ranks.get(parts[at] + parts[at + 1], len(ranks)) for at in range(len(parts) - 1)
        ]
        first = pair_ranks.index(min(pair_ranks))
        parts[first : first + 2] = [parts[first] + parts[first + 1]]
    return parts
