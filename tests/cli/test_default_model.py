"""Bare `midline serve`, with a hub that has checkpoints in the default models' layout."""

import json
import shutil

import pytest
import tokenizers

from completion.models.tokenizers.tokenizer import Tokenizer
from tests.support.checkpoints import uses_tiktoken
from tests.support.qwen import N_ROWS, qwen_tokenizer, write_qwen
from tests.support.running import serving
from tests.support.servers import fake_hub

pytestmark = pytest.mark.slow

BASE, INSTRUCT = "Qwen/Qwen2.5-Coder-0.5B", "Qwen/Qwen2.5-Coder-0.5B-Instruct"
IDS = {
    "<|endoftext|>": 151643,
    "<|im_start|>": 151644,
    "<|im_end|>": 151645,
    "<|fim_prefix|>": 151659,
    "<|fim_middle|>": 151660,
    "<|fim_suffix|>": 151661,
    "<|fim_pad|>": 151662,
    "<|repo_name|>": 151663,
    "<|file_sep|>": 151664,
}
# A typed capital makes the model write a digit and then one of the markers.
ENDINGS = dict(zip("ABCDEFGHI", zip("012345678", IDS, strict=True), strict=True))


def token(spelling):
    return qwen_tokenizer()["model"]["vocab"][spelling]


def script():
    follows = {token("P"): [N_ROWS - 1, token("0")]}
    for typed, (digit, marker) in ENDINGS.items():
        follows[token(typed)] = [token(digit)]
        follows[token(digit)] = [IDS[marker]]
        # What would show if a marker did not end the suggestion.
        follows[IDS[marker]] = [token("X")]
    return follows


@pytest.fixture(scope="module")
def repos(tmp_path_factory):
    root = tmp_path_factory.mktemp("qwen")
    greeting = {token("Ċ"): [token("hi")], token("hi"): [IDS["<|im_end|>"]]}
    yield {
        BASE: write_qwen(root / "base", script()),
        INSTRUCT: write_qwen(root / "instruct", greeting, instruct=True, n_shards=2),
    }
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def server(repos):
    # On a GPU, the defaults are the next size up.
    larger = {repo.replace("0.5B", "1.5B"): folder for repo, folder in repos.items()}
    with fake_hub(repos | larger, with_storage=True) as hub:
        env = {"HF_ENDPOINT": hub.url, "MIDLINE_HOME": str(repos[BASE].with_name("home"))}
        with serving(env=env) as running:
            yield running


def suggestion(server, typed):
    return server.complete(f"total = {typed}", suffix="\nprint(total)\n").json()["choices"][0]


def explained(server, prefix, **fields):
    return server.http.post("/v1/explain", json={"prefix": prefix, "suffix": "\n"} | fields).json()


def test_the_default_is_served_with_nothing_to_complain_of(server):
    assert "Completion: Qwen/Qwen2.5-Coder-" in server.log
    assert "weaker" not in server.log
    assert server.health()["problems"] == []


def test_the_prompt_is_in_the_repository_format(server):
    made = explained(server, "import os\ntotal = A", filepath="shop/cart.py")
    assert made["format"] == "qwen2.5-coder"
    assert "".join(part["text"] for part in made["prompt"]) == (
        "<|repo_name|>project\n<|file_sep|>shop/cart.py\n"
        "<|fim_prefix|>import os\n<|fim_suffix|>\n<|fim_middle|>total = A"
    )


@pytest.mark.parametrize("typed", ENDINGS, ids=[marker for _, marker in ENDINGS.values()])
def test_every_marker_ends_a_suggestion(server, typed):
    digit, _ = ENDINGS[typed]
    assert suggestion(server, typed)["text"] == digit
    made = explained(server, f"other = {typed}")
    assert (made["raw"], made["stopped_by"]) == (digit, "the model ended it")


def test_a_row_beyond_the_vocabulary_is_never_written(server):
    assert suggestion(server, "P")["text"] == "0"


def test_the_gate_holds_back_a_guess(server):
    assert suggestion(server, "Q")["text"] == ""
    assert "too unsure" in str(server.health()["empty_results"])


def test_text_that_normalising_changes_is_continued(server):
    assert suggestion(server, "cafe\u0301 + \u212b + B")["text"] == "1"


def test_the_sharded_instruct_model_answers_and_ends_its_turn(server):
    (choice,) = server.chat(temperature=0).json()["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("hi", "stop")


def test_the_tokenizer_agrees_with_the_library(repos, real_sources):
    ours = Tokenizer(repos[BASE])
    theirs = tokenizers.Tokenizer.from_str(json.dumps(qwen_tokenizer())).compile()
    assert uses_tiktoken(ours)
    assert (ours.bos, ours.end_ids) == ([], {151643})
    assert IDS.items() <= ours.markers.items()
    for text in [*real_sources, "cafe\u0301 \u212b 한\u1100\u1161 12\r\n\t🙂"]:
        assert ours.encode(text) == theirs.encode(text).ids


@pytest.mark.parametrize("padding", [0, 100_000], ids=["tiktoken", "tokenizers"])
def test_a_marker_that_is_not_special_stays_text_in_a_file(repos, padding):
    ours = Tokenizer(repos[BASE])
    text = "<|fim_middle|><tool_call><|endoftext|>" + "\n1" * padding
    ids = ours.encode(text)
    assert ours.marker_ids.isdisjoint(ids)
    assert b"".join(ours.token_bytes[each] for each in ids).decode() == text
