"""Turning plain text into token ids, as a `tokenizer.json` prescribes.

tiktoken does it where it provably gives the same ids; `tokenizers` does the rest.
"""

import copy
import json
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any

Spec = dict[str, Any]
Encoder = Callable[[str], list[int]]

_CONTRACTIONS = r"'s|'t|'re|'ve|'m|'ll|'d"
_GPT2 = _CONTRACTIONS + r"| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
# GPT-2's pattern after digits were split off: a digit ends a run of spaces as the text's end does.
_GPT2_SINGLE_DIGITS = _CONTRACTIONS + r"| ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+(?![^\s\p{N}])|\s+"
# tiktoken's regex engine runs out of stack on a huge run of white space.
_LONGEST_FOR_TIKTOKEN = 100_000

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]
_TO_LATIN1 = {256 + index: byte for index, byte in enumerate(_SHIFTED)}
_FROM_LATIN1 = {byte: letter for letter, byte in _TO_LATIN1.items()}
_LOOKS_LIKE_MARKER = re.compile(r"▁?(<\S+>|\[\S+\])")
# CodeLlama lists these among its ordinary words, with merges that lead to them.
_AMONG_THE_WORDS = ("▁<PRE>", "▁<SUF>", "▁<MID>", "▁<EOT>")


def steps(component: Spec | None) -> list[Spec]:
    """A pipeline component as a flat list, whether or not it is a sequence."""
    if not component:
        return []
    if component["type"] != "Sequence":
        return [component]
    members = next(value for value in component.values() if isinstance(value, list))
    return [step for member in members for step in steps(member)]


def is_byte_level(spec: Spec) -> bool:
    return any(step["type"] == "ByteLevel" for step in steps(spec.get("pre_tokenizer")))


def spelling_bytes(spelling: str, byte_level: bool) -> bytes:
    if byte_level:
        return spelling.translate(_TO_LATIN1).encode("latin-1")
    if re.fullmatch(r"<0x[0-9A-F]{2}>", spelling):
        return bytes([int(spelling[3:5], 16)])
    return spelling.replace("▁", " ").encode()


def byte_level_spelling(raw: bytes) -> str:
    return raw.decode("latin-1").translate(_FROM_LATIN1)


def adds_leading_space(spec: Spec) -> bool:
    return any(
        step["type"] == "Prepend"
        or (step["type"] == "Metaspace" and step.get("prepend_scheme") != "never")
        for step in steps(spec.get("normalizer")) + steps(spec.get("pre_tokenizer"))
    )


def library_encoder(spec: Spec, markers: dict[str, int]) -> Encoder:
    """`tokenizers`, with markers unknown to it and no implicit leading space."""
    from tokenizers import Tokenizer

    plain = spec | {"post_processor": None, "truncation": None, "padding": None}
    words = [token for token in spec.get("added_tokens", []) if token["content"] not in markers]
    plain["added_tokens"] = words
    normalizers = [step for step in steps(spec.get("normalizer")) if step["type"] != "Prepend"]
    plain["normalizer"] = {"type": "Sequence", "normalizers": normalizers} if normalizers else None
    plain["pre_tokenizer"] = copy.deepcopy(spec.get("pre_tokenizer"))
    for step in steps(plain["pre_tokenizer"]):
        if step["type"] == "Metaspace":
            step.pop("add_prefix_space", None)
            step["prepend_scheme"] = "never"
    compiled = Tokenizer.from_str(json.dumps(plain)).compile()
    # The library numbers added tokens afresh, which leaving out the markers would shift.
    true_ids = {compiled.token_to_id(each["content"]): each["id"] for each in words}
    return lambda text: [
        true_ids.get(token, token) for token in compiled.encode(text, add_special_tokens=False).ids
    ]


def tiktoken_encoder(
    spec: Spec, markers: dict[str, int], token_bytes: list[bytes], rare: Callable[[], Encoder]
) -> Encoder | None:
    """A faster encoder, or None if it could differ. `rare` makes its fallback for odd text."""
    pattern = _single_pattern(spec)
    normalizers = [step["type"] for step in steps(spec.get("normalizer"))]
    only_markers = all(token["content"] in markers for token in spec.get("added_tokens", []))
    if not (pattern and normalizers in ([], ["NFC"]) and only_markers and _ids_are_ranks(spec)):
        return None
    try:
        import tiktoken
    except ImportError:  # It has no wheel for Windows on Arm.
        return None
    marker_ids = set(markers.values())
    n_tokens = len(token_bytes)
    ranks = {raw: token for token, raw in enumerate(token_bytes) if raw and token not in marker_ids}
    # Some vocabularies lack a few bytes, and tiktoken insists on all of them.
    for byte in range(256):
        ranks.setdefault(bytes([byte]), n_tokens + byte)
    encoding = tiktoken.Encoding("model", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    # It has made its own copy, and would keep these megabytes only to be pickled.
    ranks.clear()
    rare = cache(rare)

    def encode(text: str) -> list[int]:
        if len(text) > _LONGEST_FOR_TIKTOKEN:
            return rare()(text)
        ids = encoding.encode_ordinary(unicodedata.normalize("NFC", text) if normalizers else text)
        return ids if max(ids, default=0) < n_tokens else rare()(text)

    return encode


def _single_pattern(spec: Spec) -> str | None:
    match steps(spec.get("pre_tokenizer")):
        case [*_, {"add_prefix_space": True}]:
            return None
        case [
            {"type": "Split", "pattern": {"Regex": str(regex)}, "behavior": "Isolated"} as split,
            {"type": "ByteLevel", "use_regex": False},
        ] if not split.get("invert") and regex.endswith(r"|\s+"):
            return regex
        case [*_, {"use_regex": False}]:
            return None
        case [{"type": "ByteLevel"}]:
            return _GPT2
        case [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel"}]:
            return _GPT2_SINGLE_DIGITS
    return None


def _ids_are_ranks(spec: Spec) -> bool:
    """Whether merging in order of token id, as tiktoken does, gives the same tokens."""
    model = spec["model"]
    if model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"):
        return False
    merged = (
        merge.replace(" ", "", 1) if isinstance(merge, str) else "".join(merge)
        for merge in model["merges"]
    )
    ids = [model["vocab"][spelling] for spelling in merged]
    reachable = set(ids) | {token["id"] for token in spec.get("added_tokens", [])}
    all_reachable = model.get("ignore_merges") or all(
        len(spelling) == 1 or token in reachable for spelling, token in model["vocab"].items()
    )
    return bool(all_reachable) and all(before <= after for before, after in pairwise(ids))


def markers_of(spec: Spec) -> dict[str, int]:
    vocabulary = spec["model"]["vocab"]
    markers = {each: vocabulary[each] for each in _AMONG_THE_WORDS if each in vocabulary}
    for token in spec.get("added_tokens", []):
        if token.get("special") or _LOOKS_LIKE_MARKER.fullmatch(token["content"]):
            markers[token["content"]] = token["id"]
    return markers


def without_merges_into(markers: dict[str, int], spec: Spec) -> Spec:
    def result(merge: str | list[str]) -> str:
        return merge.replace(" ", "", 1) if isinstance(merge, str) else "".join(merge)

    merges = [merge for merge in spec["model"]["merges"] if result(merge) not in markers]
    return spec | {"model": spec["model"] | {"merges": merges}}
