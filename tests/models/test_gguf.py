"""GGUF files: what is read from them, and what is refused."""

import json
import struct
import tracemalloc
from pathlib import Path

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.served import llama_server
from bench.to_gguf import llama_tool, write_gguf
from completion.base.errors import MidlineError
from completion.chat.chat import ChatRequest
from completion.engine.model import Message
from completion.models.architectures import read_network
from completion.models.gguf.header import Strings, parse_header, read_header
from completion.models.gguf.model import model_of, open_model
from completion.models.graph_cache import ensure_graph
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Marker, Tokenizer
from completion.models.variant import Variant
from completion.suggest.request import SuggestRequest
from tests.support.checkpoints import CONFIGS, PROBE_TOKENS, write_checkpoint
from tests.support.gguf_files import folder_of, some_logits
from tests.support.running import installed, service_for

RECORDED = np.load(Path(__file__).with_name("transformers_logits.npz"))
KINDS = [
    "llama",
    "llama-tied-linear",
    "llama3",
    "qwen2",
    "qwen3",
    "mistral",
    "starcoder2",
    "gpt_bigcode",
]


@pytest.fixture(scope="module")
def whole(tiny, tmp_path_factory):
    return write_gguf(tiny, tmp_path_factory.mktemp("my models") / "tiny model.gguf", pre="gpt-2")


@pytest.mark.parametrize("name", KINDS)
def test_logits_match_transformers(tiny_models, tmp_path, name):
    folder = folder_of(write_gguf(tiny_models[name], tmp_path / "a.gguf", "F32"))
    np.testing.assert_allclose(some_logits(folder, Variant(None))[3::4], RECORDED[name], atol=3e-4)


@pytest.mark.parametrize(
    "name", ["llama-tied-linear", "llama3", "qwen2", "qwen3", "starcoder2", "gpt_bigcode"]
)
def test_llama_cpp_reads_the_same_model_from_the_file(tiny_models, tmp_path, name):
    """Which a mistake that our writer and reader shared would not pass."""
    installed("llama-server")
    # llama.cpp has no window for StarCoder2.
    unwindowed = {"starcoder2.attention.sliding_window": None}
    path = write_gguf(tiny_models[name], tmp_path / "a.gguf", "F32", unwindowed)
    ours = some_logits(folder_of(path), Variant(None))[-1]
    ours -= np.logaddexp.reduce(ours)
    ascii_only = [[token, False] for token in range(94, len(ours))]
    asked = {"prompt": PROBE_TOKENS, "n_predict": 1, "n_probs": 8, "logit_bias": ascii_only}
    with llama_server(path, ["-c", 256, "-np", 1, "-t", 1, "--no-warmup"]) as server:
        reply = server.http.post("/completion", json=asked).raise_for_status().json()
    theirs = reply["completion_probabilities"][0]["top_logprobs"]
    expected = [each["logprob"] for each in theirs]
    np.testing.assert_allclose(ours[[each["id"] for each in theirs]], expected, atol=0.03)


async def test_one_file_completes_and_chats_as_its_checkpoint_does(tiny, tmp_path):
    path = write_gguf(tiny, tmp_path / "my model.gguf", "F32", pre="gpt-2")

    async def answers(model):
        async with service_for(
            model, chat_model=str(model), quantize="none", confidence=0
        ) as service:
            made = await service.suggester.suggest(SuggestRequest("def total(", ")\n"))
            asked = ChatRequest([Message("user", "hi")], max_tokens=8, sampling={"temperature": 0})
            return made.text, "".join([piece.text async for piece in service.chat.stream(asked)])

    assert await answers(path) == await answers(tiny) != ("", "")


def test_a_split_file_is_the_same_model(whole, tmp_path):
    installed("llama-server")
    llama_tool(
        "llama-gguf-split",
        "--no-tensor-first-split",
        "--split-max-tensors",
        8,
        whole,
        tmp_path / "a b",
    )
    first, second, *_ = sorted(tmp_path.glob("*.gguf"))
    expected = some_logits(folder_of(whole), Variant(8))
    assert np.array_equal(some_logits(folder_of(first), Variant(8)), expected)
    assert named_source(str(tmp_path)) == named_source(str(first))
    with pytest.raises(MidlineError, match=f"later part.*Name the first, {first.name}"):
        open_model(second)
    second.unlink()
    with pytest.raises(MidlineError, match="in part 2 of 4, there is no such file"):
        open_model(first)


def test_the_header_is_what_the_package_reads(whole):
    ours, theirs = read_header(whole), gguf.GGUFReader(whole)
    for key, value in ours.values.items():
        plain = [raw.decode() for raw in value] if isinstance(value, Strings) else value
        assert np.array_equal(plain, theirs.fields[key].contents()), key
    assert [(n, t.offset, t.n_bytes) for n, t in ours.tensors.items()] == [
        (each.name, each.data_offset, each.n_bytes) for each in theirs.tensors
    ]


@settings(max_examples=60)
@given(
    st.lists(st.binary(max_size=12) | st.sampled_from([b"\0" * 9, b"x" * 256]), min_size=1),
    st.integers(1, 300),
)
def test_any_strings_are_stepped_over(some, times):
    strings = [b"first", *some * times]
    raw = b"".join(struct.pack("<Q", len(each)) + each for each in [*strings, b"last"])
    assert Strings(raw, len(strings) + 1).at(len(strings)) == b"last"


def test_a_plan_reads_no_weights_and_no_vocabulary(whole, tmp_path, home):
    start = min(each.offset for each in read_header(whole).tensors.values())
    (path := tmp_path / "a.gguf").write_bytes(
        whole.read_bytes()[:start].ljust(whole.stat().st_size, b"\xff")
    )
    folder = named_source(str(path)).with_config()
    assert len(read_network(folder).layers) == 2
    assert [each.name for each in folder.iterdir()] == ["config.json"]
    for variant in (Variant(None), Variant(8)):
        with pytest.raises(MidlineError, match=r"a\.gguf is damaged.*NaN"):
            ensure_graph(folder_of(path), variant, Tokenizer(folder))


def test_a_file_that_is_replaced_is_read_again(tiny_models, tmp_path):
    kinds = []
    for name in ("llama", "qwen2"):
        folder = folder_of(write_gguf(tiny_models[name], tmp_path / "a.gguf"))
        kinds.append(json.loads((folder / "config.json").read_text())["model_type"])
    assert kinds == ["llama", "qwen2"]


def _retyped(data, type_id):
    at = data.index(b"token_embd.weight") + len("token_embd.weight") + 4 + 16
    return data[:at] + struct.pack("<I", type_id) + data[at + 4 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data[:900], "cut short, inside its header.*again"),
        (lambda data: data[:-50_000], "cut short, by 49 KiB"),
        (lambda data: b"<html>down</html>", "does not begin as a GGUF"),
        (lambda data: b"version https://git-lfs", "git lfs pull"),
        (lambda data: b"tjgg" + data[4:], "from before GGUF"),
        (lambda data: b"GGUF\1\0\0\0" + data[8:], "version 1"),
        (lambda data: b"GGUF\0\0\0\3" + data[8:], "big-endian"),
        (lambda data: data[:8] + b"\xff" * 8 + data[16:], "impossible count"),
        (lambda data: data[:24] + b"\xff" * 8 + data[32:], "impossible length"),
        (lambda data: _retyped(data, 999), "unknown type 999"),
        (
            lambda data: _retyped(data, gguf.GGMLQuantizationType.Q8_1),
            "type Q8_1 are not supported",
        ),
        (
            lambda data: data.replace(b"blk.1.ffn_up", b"blk.1.ffn_xx"),
            "lacks the tensor blk.1.ffn_up",
        ),
    ],
)
def test_a_damaged_file_is_explained(whole, tmp_path, home, damage, message):
    (path := tmp_path / "a.gguf").write_bytes(damage(whole.read_bytes()))
    with pytest.raises(MidlineError, match=message):
        named_source(str(path)).with_config()
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"general.architecture": "bert"}, "'bert' is not supported.*llama-server"),
        ({"general.type": "adapter"}, "not a language model"),
        ({"llama.expert_count": 8}, "mixture of experts"),
        ({"llama.rope.dimension_count": 8}, "only a part of each head"),
        ({"llama.rope.scaling.type": "longrope", "llama.rope.scaling.factor": 2.0}, "'longrope'"),
        ({"llama.block_count": 10**9}, "impossible number of layers"),
        ({"llama.expert_count": 10**7}, "impossible number of experts"),
        ({"llama.feed_forward_length": 128}, "disagrees with its header"),
        ({"llama.context_length": None}, "lacks the key llama.context_length"),
        ({"tokenizer.ggml.pre": "new"}, r"pre: new\) is not supported"),
        ({"tokenizer.ggml.model": "t5"}, "tokenizer 't5'"),
        ({"tokenizer.ggml.merges": None}, "no merges"),
        ({"tokenizer.ggml.token_type": [1]}, "does not fit its vocabulary"),
    ],
)
def test_an_unsupported_file_is_explained(tiny, tmp_path, changes, message):
    with pytest.raises(MidlineError, match=message):
        open_model(write_gguf(tiny, tmp_path / "a.gguf", changes=changes))


def test_any_damage_to_a_header_is_refused_in_little_memory(whole):
    data = whole.read_bytes()
    vocabulary = range(data.index(b"tokenizer.ggml.tokens") + 60, data.index(b"eos_token_id") - 60)
    end = min(each.offset for each in read_header(whole).tensors.values())
    places = [at for at in range(end) if at not in vocabulary]
    chance, n_refused = np.random.default_rng(0), 0
    tracemalloc.start()
    try:
        for at in [*places[:700:3], *chance.choice(places, 60)]:
            damaged = bytearray(data[:end])
            damaged[at] = chance.choice([0, 1, 9, 127, 255])
            try:
                model_of(parse_header(bytes(damaged), whole, len(data)))
            except MidlineError:
                n_refused += 1
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert n_refused > 100
    assert peak < 20e6


def test_a_real_vocabulary_gives_the_same_ids(smol_chat, real_sources, tmp_path):
    config = CONFIGS["qwen2"] | {"vocab_size": 49152 + 64}
    spec = json.loads((smol_chat / "tokenizer.json").read_bytes())
    original = write_checkpoint(tmp_path / "model", config, tokenizer=spec)
    ours = Tokenizer(folder_of(write_gguf(original, tmp_path / "a.gguf", "F16")))
    theirs = Tokenizer(original)
    assert (ours.token_bytes, ours.markers) == (theirs.token_bytes, theirs.markers)
    assert ours.end_ids == {0, 2}
    for text in [*real_sources, "x =   12345 <|im_end|> 漢🙂"]:
        assert ours.encode(text) == theirs.encode(text)


def test_a_file_from_2023_has_its_splitting_and_markers_inferred(tiny, tmp_path):
    """It has no `pre` and no types, and its tokens are bytes."""
    original = Tokenizer(tiny)
    markers = {
        token: name.replace("|fim_prefix|", "fim_prefix")
        for name, token in original.markers.items()
    }
    tokens = [
        markers.get(token, "").encode() or raw for token, raw in enumerate(original.token_bytes)
    ]
    changes = {f"tokenizer.ggml.{key}": None for key in ("pre", "token_type", "fim_pre_token_id")}
    path = write_gguf(
        tiny, tmp_path / "a.gguf", changes=changes | {"tokenizer.ggml.tokens": tokens}
    )
    ours, text = Tokenizer(folder_of(path)), "def é(self):\n    return <fim_prefix>"
    assert ours.encode(text) == original.encode(text)
    assert ours.markers == {name: token for token, name in markers.items()}


def test_sentencepiece_gives_the_ids_that_llama_cpp_does(tiny, tmp_path):
    installed("llama-server")
    pieces = [
        *"▁aelnrtuv<>PRE",
        "re",
        "ur",
        "urn",
        "ret",
        "tu",
        "et",
        "▁re",
        "▁ret",
        "▁return",
        "al",
    ]
    pieces += ["va", "val", "ue", "▁▁", "▁▁▁▁", "▁<", "PR", "PRE", "▁<PRE", "▁<PRE>"]
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
    tokens += [f"[PAD{token}]" for token in range(len(tokens), 320)]
    vocabulary = {
        "model": "llama",
        "bos_token_id": 1,
        "tokens": tokens,
        "scores": np.random.default_rng(0).permutation(320).astype(float).tolist(),
        "token_type": [2, 3, 3] + [6] * 256 + [1] * 61,
        **dict.fromkeys(("pre", "merges", "add_bos_token")),
    }
    changes = {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
    path = write_gguf(tiny, tmp_path / "a.gguf", changes=changes)
    ours, text = Tokenizer(folder_of(path)), "return value\n      retur turret 🙂 eturn"
    theirs = json.loads(llama_tool("llama-tokenize", "-m", path, "--ids", "--no-bos", "-p", text))
    assert ours.encode_prompt([text], with_bos=False) == theirs
    assert ours.bos == [1]
    # CodeLlama's files have its markers as ordinary tokens.
    ids = ours.encode_prompt([Marker("▁<PRE>"), "a <PRE>"])
    assert ids.count(tokens.index("▁<PRE>")) == 1
