"""A model's tokenizer. Text only ever becomes text tokens; markers have a type of their own."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from completion.base.text import well_formed
from completion.models.files import CorruptModel, read_json
from completion.models.tokenizers import encoders
from completion.models.tokenizers.encoders import markers_of, without_merges_into

# Longer texts are not remembered, which bounds the cache.
_CACHED_CHARS = 20_000


@dataclass(frozen=True, slots=True)
class Marker:
    """A control token, by its spelling."""

    spelling: str


Part = str | Marker


def merged(parts: Iterable[Part]) -> Iterator[Part]:
    """Joins neighbouring texts, which must be tokenised as one."""
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        if not is_text:
            yield from run
        elif text := "".join(map(str, run)):
            yield text


def spelt_out(parts: Iterable[Part]) -> str:
    return "".join(part if isinstance(part, str) else part.spelling for part in parts)


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._path = folder / "tokenizer.json"
        self.config = read_json(folder / "tokenizer_config.json", required=False)
        spec = read_json(self._path)
        try:
            self.markers = markers_of(spec)
            spec = without_merges_into(self.markers, spec)
            self._read_vocabulary(spec)
            fast = encoders.tiktoken_encoder(spec, self.markers, self.token_bytes, self._library)
            self._encode = fast or encoders.library_encoder(spec, self.markers)
            self.bos = self._find_bos(spec)
        except Exception as error:  # `tokenizers` raises the bare type.
            raise CorruptModel(self._path, f"not a BPE tokenizer: {error!r}") from error
        self.marker_ids = frozenset(self.markers.values())
        spellings = map(re.escape, sorted(self.markers, key=len, reverse=True))
        self.marker_pattern = re.compile(f"({'|'.join(spellings) or '(?!)'})")
        self._in_order = sorted(
            raw for token, raw in enumerate(self.token_bytes) if token not in self.marker_ids
        )
        self._leading_space = " " if encoders.adds_leading_space(spec) else ""
        self._encode_cached = lru_cache(maxsize=64)(lambda text: tuple(self._encode(text)))
        self.end_ids = self._find_end_ids(folder)

    def encode(self, text: str) -> list[int]:
        text = well_formed(text)
        return list(self._encode_cached(text)) if len(text) < _CACHED_CHARS else self._encode(text)

    def count(self, text: str) -> int:
        return len(self._encode(well_formed(text)))

    def encode_prompt(self, parts: Iterable[Part], with_bos: bool = True) -> list[int]:
        ids: list[int] = []
        for part in merged(parts):
            if isinstance(part, Marker):
                ids.append(self.markers[part.spelling])
            else:
                ids += self.encode(part if ids else self._leading_space + part)
        return ids if ids[:1] == self.bos or not with_bos else self.bos + ids

    def split_at_markers(self, text: str) -> list[Part]:
        """Turns the spellings of markers into `Marker`s. Never use it on users' text."""
        pieces = self.marker_pattern.split(text)
        return [Marker(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    def has_longer_token(self, start: bytes) -> bool:
        after = bisect_right(self._in_order, start)
        return any(raw.startswith(start) for raw in self._in_order[after : after + 1])

    def named_token(self, key: str) -> str:
        """The spelling of `bos_token` or the like; empty if the model has none."""
        token = self.config.get(key)
        return str((token.get("content") if isinstance(token, dict) else token) or "")

    def _library(self) -> encoders.Encoder:
        spec = without_merges_into(self.markers, read_json(self._path))
        return encoders.library_encoder(spec, self.markers)

    def _read_vocabulary(self, spec: dict[str, Any]) -> None:
        added = spec.get("added_tokens", [])
        byte_level = encoders.is_byte_level(spec)
        # Special tokens print as nothing. Other added ones, such as <think>, print as spelt.
        raw = {each["id"]: b"" if each["special"] else each["content"].encode() for each in added}
        for spelling, token in spec["model"]["vocab"].items():
            if token not in raw:
                raw[token] = encoders.spelling_bytes(spelling, byte_level)
        self.token_bytes: list[bytes] = [raw.get(token, b"") for token in range(max(raw) + 1)]

    def _find_bos(self, spec: dict[str, Any]) -> list[int]:
        spelling = self.named_token("bos_token") if self.config.get("add_bos_token") else ""
        for step in encoders.steps(spec.get("post_processor")):
            if step["type"] == "TemplateProcessing" and "SpecialToken" in step["single"][0]:
                spelling = step["single"][0]["SpecialToken"]["id"]
        return [self.markers[spelling]] if spelling in self.markers else []

    def _find_end_ids(self, folder: Path) -> frozenset[int]:
        ids: list[object] = [self.markers.get(self.named_token("eos_token"))]
        for name in ("config.json", "generation_config.json"):
            found = read_json(folder / name, required=False).get("eos_token_id")
            ids += found if isinstance(found, list) else [found]
        return frozenset(token for token in ids if isinstance(token, int))
