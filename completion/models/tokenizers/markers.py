"""Which tokens of a `tokenizer.json` are markers, and keeping text from ever becoming one."""

import re

from completion.models.tokenizers.encoders import Spec

_LOOKS_LIKE_MARKER = re.compile(r"▁?(<\S+>|\[\S+\])")
# CodeLlama lists these among its ordinary words, with merges that lead to them.
_AMONG_THE_WORDS = ("▁<PRE>", "▁<SUF>", "▁<MID>", "▁<EOT>")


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
