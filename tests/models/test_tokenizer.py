import json
import sys

import pytest
import tokenizers
from hypothesis import example, given, settings
from hypothesis import strategies as st

from completion.models.tokenizers.tokenizer import Marker, Tokenizer
from completion.prompt.formats import format_for_vocabulary
from tests.support.checkpoints import added_token, learn_merges, uses_tiktoken

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
_REST = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}


def _splits(*patterns):
    steps = [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
        for pattern in patterns
    ]
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [*steps, _BYTES]}}


# Each family's pipeline, over SmolLM2's real vocabulary; and whether tiktoken can match it.
PIPELINES = {
    "smollm2": ({}, True),
    "gpt2": ({"pre_tokenizer": _BYTES | {"use_regex": True}}, True),
    "qwen": (_splits(_WORDS + r"\p{N}" + _REST) | {"normalizer": {"type": "NFC"}}, True),
    "llama3": (_splits(_WORDS + r"\p{N}{1,3}" + _REST), True),
    "deepseek": (_splits(r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", r"[一-龥]+", r"\p{N}"), False),
}
AWKWARD = st.lists(
    st.sampled_from(
        [*" \t\r\n\x0c\x04\xa0\u2028\u0301é²Ⅷ٣漢🙂1a'_(", "'ll", "'S", "   ", "<|endoftext|>"]
    )
    | st.text(max_size=4),
    max_size=20,
).map("".join)


@pytest.fixture(scope="module", params=PIPELINES)
def pair(request, smol, tmp_path_factory):
    changes, suits_tiktoken = PIPELINES[request.param]
    spec = json.loads((smol / "tokenizer.json").read_bytes()) | changes
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "tokenizer.json").write_text(json.dumps(spec))
    ours, theirs = Tokenizer(folder), tokenizers.Tokenizer.from_str(json.dumps(spec)).compile()
    assert uses_tiktoken(ours) == suits_tiktoken
    return ours, lambda text: theirs.encode(text, encode_special_tokens=True).ids


def test_real_source_gets_the_same_ids(pair, real_sources):
    ours, theirs = pair
    for source in real_sources:
        assert ours.encode(source) == theirs(source)


@settings(max_examples=400)
@given(text=AWKWARD)
@example(text="x =   1\n\n  2")
@example(text=" " * 150_000)
def test_any_unicode_gets_the_same_ids(pair, text):
    ours, theirs = pair
    assert ours.encode(text) == theirs(text)


def test_marker_spellings_stay_text(tiny):
    tokenizer, text = Tokenizer(tiny), "a <|fim_suffix|><|endoftext|> b"
    ids = tokenizer.encode_prompt([Marker("<|fim_prefix|>"), text])
    assert [token for token in ids if token in tokenizer.marker_ids] == ids[:1]
    assert b"".join(tokenizer.token_bytes[token] for token in ids).decode() == text


def test_half_an_emoji_is_no_error(tiny):
    tokenizer = Tokenizer(tiny)
    assert tokenizer.encode("a\ud83d") == tokenizer.encode("a\ufffd")


@pytest.mark.parametrize("style", ["normalizer", "metaspace"])
def test_sentencepiece_starts_with_bos_and_a_space_only_once(tmp_path, style):
    merges = learn_merges(["▁return", "▁value", "▁▁▁"], 10)
    letters = sorted(set("▁returnvalue"))
    spellings = [
        "<s>",
        "▁<SUF>",
        *(f"<0x{b:02X}>" for b in range(256)),
        *letters,
        *map("".join, merges),
    ]
    replace = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    prepend = {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, replace]}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    vocabulary = {spelling: token for token, spelling in enumerate(spellings)}
    spec = {
        "version": "1.0",
        "added_tokens": [added_token("<s>", 0), added_token("▁<SUF>", 1)],
        "normalizer": prepend if style == "normalizer" else None,
        "pre_tokenizer": metaspace if style == "metaspace" else None,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges, "byte_fallback": True},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    (tmp_path / "tokenizer_config.json").write_text('{"add_bos_token": true, "bos_token": "<s>"}')
    ours, text = Tokenizer(tmp_path), "return value\n    🙂"
    theirs = tokenizers.Tokenizer.from_str(json.dumps(spec)).compile()
    assert ours.encode_prompt([text]) == [0, *theirs.encode(text).ids]
    ids = ours.encode_prompt([Marker("▁<SUF>"), text])
    assert b"".join(ours.token_bytes[token] for token in ids).decode() == text


def test_markers_that_codellama_lists_as_words_are_markers_and_never_text(tmp_path):
    markers = ["▁<PRE>", "▁<SUF>", "▁<MID>", "▁<EOT>"]
    merges = [[each[:n], each[n]] for each in markers for n in range(1, len(each))]
    merges = [list(merge) for merge in dict.fromkeys(map(tuple, merges))]
    spellings = [*sorted(set("".join(markers))), *map("".join, merges)]
    vocabulary = {spelling: token for token, spelling in enumerate(spellings)}
    spec = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    text = " <PRE> <SUF> <MID> <EOT>"
    theirs = tokenizers.Tokenizer.from_str(json.dumps(spec)).compile()
    assert theirs.encode(text).ids == [vocabulary[marker] for marker in markers]
    ours = Tokenizer(tmp_path)
    assert format_for_vocabulary(ours.markers, len(vocabulary)).name == "codellama"
    assert ours.marker_ids.isdisjoint(ids := ours.encode(text))
    assert b"".join(ours.token_bytes[token] for token in ids).decode() == text


def test_without_tiktoken_the_ids_are_the_same(smol, real_sources, monkeypatch):
    expected = Tokenizer(smol).encode(real_sources[0])
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    without = Tokenizer(smol)
    assert not uses_tiktoken(without)
    assert without.encode(real_sources[0]) == expected
