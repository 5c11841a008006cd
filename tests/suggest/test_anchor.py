"""The anchor lies between two tokens of the model in use, with real vocabularies."""

import random
from types import SimpleNamespace

import pytest
import tiktoken

from bench.qwen_vocabulary import PIECES, real_vocabulary
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.prompt.budget import Budget
from completion.prompt.formats import FORMATS
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.request import SuggestRequest

BUDGET = Budget(prefix=100, suffix=20, repo=0, typed=128, answer=16, manual_answer=16)


def qwen():
    ranks = {raw: token for token, raw in enumerate(real_vocabulary())}
    return tiktoken.Encoding("qwen", pat_str=PIECES, mergeable_ranks=ranks, special_tokens={})


@pytest.mark.parametrize("family", ["SmolLM2", "Qwen"])
def test_the_anchor_splits_no_token(family, smol, real_sources):
    tokenizer = Tokenizer(smol) if family == "SmolLM2" else qwen()
    encode = tokenizer.encode
    model = SimpleNamespace(tokenizer=tokenizer, count=lambda text: len(encode(text)))
    builder = PromptBuilder(model, FORMATS["qwen2.5-coder"], BUDGET)
    text, chance = real_sources[0], random.Random(0)
    for _ in range(100):
        line_start = text.index("\n ", chance.randrange(5000, 50_000))
        cursor = text.index("\n", line_start + 1)
        window, typed = builder.window(SuggestRequest(text[:cursor], text[cursor:]), BUDGET, None)
        assert typed.startswith("\n") == (family == "SmolLM2")
        assert encode(window.head) + encode(typed) == encode(window.head + typed)


@pytest.mark.parametrize(("format", "typed"), [("starcoder2", "\n    b"), ("codellama", "    b")])
def test_an_upstreams_anchor_goes_by_its_family(format, typed):
    builder = PromptBuilder(SimpleNamespace(tokenizer=None, count=len), FORMATS[format], BUDGET)
    assert builder.window(SuggestRequest("if a:\n    b", "\n"), BUDGET, None)[1] == typed
