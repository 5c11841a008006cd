"""Tokens that say the same about a line count as one, in Qwen's real vocabulary."""

import math

import numpy as np
import pytest

from bench.qwen_vocabulary import real_vocabulary
from completion.base.roles import Role
from completion.engine.protocol import Generate, Priority
from completion.engine.worker.decoding.drafting import DraftStatistics
from completion.engine.worker.decoding.healing import Vocabulary
from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.decoding.sequence import Sequence
from tests.support.qwen import N_WORDS

STOPS = ["<|endoftext|>", "<|fim_pad|>", "<|file_sep|>"]


@pytest.fixture(scope="module")
def vocabulary():
    assert len(real_vocabulary()) == N_WORDS
    markers = set(range(N_WORDS, N_WORDS + len(STOPS)))
    return Vocabulary([*real_vocabulary(), *(each.encode() for each in STOPS)], markers)


def chances(vocabulary, steps, healed=None):
    """What the worker reports for each token, given the model's probabilities at each step."""
    ids = {raw: token for token, raw in enumerate(vocabulary.token_bytes)}
    request = Generate(
        role=Role.COMPLETION,
        user="u",
        priority=Priority.COMPLETION,
        tokens=[ids[b"x"], *([ids[healed.encode()]] if healed else [])],
        n_healed=int(bool(healed)),
        max_tokens=9,
        stop_ids=[ids[each.encode()] for each in STOPS],
    )
    sequence = Sequence(1, request, vocabulary, DraftStatistics())
    reported = []
    for step in steps:
        logits = np.full(len(vocabulary.token_bytes), -50.0)
        for text, probability in step.items():
            logits[ids[text.encode()]] = math.log(probability)
        best = np.argsort(-logits)[:16]
        shares = np.exp(logits[best]) / np.exp(logits).sum()
        whole = logits if sequence.needs_all_logits else None
        if token := sequence.accept(Prediction(best, shares, whole)):
            reported.append(math.exp(token.logprob))
    if sequence.finish == "stop":
        reported.append(math.exp(sequence.stop_logprob))
    return reported


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([{")\n": 0.4, ")\n\n": 0.3, ")": 0.15, ")\r\n": 0.05, ").": 0.1}], [0.9]),
        ([{STOPS[0]: 0.3, STOPS[1]: 0.25, STOPS[2]: 0.2, "\n": 0.15, " +": 0.1}], [0.9]),
        ([{"\n": 0.5, STOPS[0]: 0.4, " +": 0.1}], [0.9]),
        ([{")": 0.4, ")\n": 0.3, ")\n\n": 0.3}, {STOPS[0]: 1}], [1, 1]),
        ([{"(": 0.6, "[": 0.4}, {"a": 0.7, "b": 0.3}], [0.6, 0.7]),
    ],
    ids=["one line's end", "stops", "a newline or a stop", "a bare closer", "no line's end"],
)
def test_spellings_of_one_line_are_summed(vocabulary, steps, expected):
    assert chances(vocabulary, steps) == pytest.approx(expected)


def test_text_that_only_one_spelling_leads_to_pays_for_that_choice(vocabulary):
    goes_on = [{")": 0.4, ")\n": 0.3, ")\n\n": 0.3}, {" +": 1}]
    assert chances(vocabulary, goes_on) == pytest.approx([1, 0.4])
    next_line = [{"\n": 0.6, STOPS[0]: 0.4}, {"return": 0.5, "pass": 0.3, "raise": 0.2}]
    assert chances(vocabulary, next_line) == pytest.approx([1, 0.3])


def test_healing_sums_them_too(vocabulary):
    step = {"()\n": 0.2, "()": 0.1, "()\n\n": 0.1, "(self": 0.1, "[": 0.5}
    assert chances(vocabulary, [step], healed="(") == pytest.approx([0.8])
