"""The worker's pieces, in this process."""

import copy
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from completion.devices import PROVIDERS
from completion.engine.protocol import Sampling
from completion.engine.stop_strings import StopStrings
from completion.engine.worker.decoding.healing import Healer, Vocabulary
from completion.engine.worker.decoding.loops import LoopMeter
from completion.engine.worker.decoding.prediction import stacked_logits
from completion.engine.worker.decoding.sampling import Sampler
from completion.engine.worker.speed import SpeedWatch
from completion.models.variant import Variant
from tests.support.running import runner_for


@pytest.mark.parametrize(
    "captured", [False, True], ids=["plain", "with the buffers of a CUDA graph"]
)
def test_slots_decoded_together_equal_each_alone(tiny, captured):
    provider = copy.copy(PROVIDERS["cpu"])
    provider.captures_passes = captured
    runner = runner_for(tiny, Variant(None), n_slots=3, provider=provider)
    prompts = [list(range(5, 30)), [7, 8, 9], list(range(90, 50, -1))]
    alone = [
        stacked_logits(runner.extend(slot, 0, [*prompt, 1, 2], 2))
        for slot, prompt in enumerate(prompts)
    ]
    for slot, prompt in enumerate(prompts):
        runner.wipe(slot)
        runner.extend(slot, 0, prompt, 0)
    for step in (0, 1):
        lengths = [len(prompts[0]) + step, len(prompts[1]), len(prompts[2]) + step]
        last, first = stacked_logits(runner.decode({2: step + 1, 0: step + 1}, lengths))
        np.testing.assert_allclose([first, last], [alone[0][step], alone[2][step]], atol=1e-4)
    # The idle slot between them was in the batch, and is unharmed.
    np.testing.assert_allclose(stacked_logits(runner.extend(1, 3, [1, 2], 2)), alone[1], atol=1e-4)


@pytest.mark.parametrize("name", ["llama", "gpt_bigcode"])
def test_padded_passes_equal_exact_ones_up_to_the_end_of_the_cache(tiny_models, name):
    provider = copy.copy(PROVIDERS["cpu"])
    provider.captures_passes = True
    exact = runner_for(tiny_models[name], Variant(None))
    padded = runner_for(tiny_models[name], Variant(None), provider=provider)
    chance = random.Random(0)
    start = 0
    while room := exact.capacity - 1 - start:
        tokens = chance.choices(range(300), k=chance.randint(1, min(room, 18)))
        n_logits = chance.randint(0, min(len(tokens), exact.max_logits))
        expected, found = (each.extend(1, start, tokens, n_logits) for each in (exact, padded))
        np.testing.assert_allclose(stacked_logits(found), stacked_logits(expected), atol=2e-4)
        assert [each.best_tokens[0] for each in found] == [each.best_tokens[0] for each in expected]
        start += chance.randint(1, len(tokens))
    assert {length for _, length in padded._captured} == {1, 4, 8, 16}


def test_the_loop_meter_ignores_rows_that_only_look_alike():
    meter = LoopMeter()
    assert max(meter.add(token) for row in range(100) for token in (1, 2, 100 + row, 3)) < 8
    assert max(meter.add(token) for token in (7, 8, 9) * 20) == 57


def test_healing_backs_out_of_a_likely_token_that_leads_nowhere():
    vocabulary = Vocabulary([b"re", b"retry", b"t", b"sult"], set())
    healer = Healer(vocabulary, b"ret")
    assert healer.advance(np.log([0.7, 0.2, 0.05, 0.05]), Sampler(Sampling())) is None
    healed = healer.advance(np.log([0.01, 0.01, 0.01, 0.97]), Sampler(Sampling()))
    assert (healed.tokens, healed.new_bytes) == ([1], b"ry")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0.5, 0.3, 0.15, 0.05]),
        ({"top_k": 2}, [0.625, 0.375, 0, 0]),
        ({"top_p": 0.9}, [0.526, 0.316, 0.158, 0]),
        ({"top_p": 0}, [1, 0, 0, 0]),
        ({"temperature": 0.5}, [0.685, 0.247, 0.062, 0.007]),
    ],
)
def test_sampling_follows_the_distribution(options, expected):
    sampler = Sampler(Sampling(**{"temperature": 1.0, "seed": 0} | options))
    picks = Counter(sampler.pick(np.log([0.5, 0.3, 0.15, 0.05])) for _ in range(4000))
    assert [picks[token] / 4000 for token in range(4)] == pytest.approx(expected, abs=0.025)


@given(
    st.lists(st.text("abc", max_size=4)),
    st.lists(st.text("abc", min_size=1, max_size=4), max_size=3),
)
def test_stop_strings_do_not_depend_on_how_text_is_split(pieces, stops):
    def through(pieces):
        filter, text = StopStrings(stops), ""
        for piece in pieces:
            text += "" if filter.stopped else filter.feed(piece)
        return text + filter.held

    whole = "".join(pieces)
    assert through(pieces) == through([whole]) == through(whole)
    assert whole.startswith(through(pieces))
    assert not any(stop in through(pieces) for stop in stops)


def test_a_collapse_in_speed_is_told_from_a_long_prompt():
    watch = SpeedWatch(weights_bytes=10**8, token_bytes=10**5, has_vram=True)
    for seconds, depth, warned in [
        (0.01, 0, False),
        (0.08, 8000, False),
        (0.08, 0, True),
        (0.01, 0, False),
    ]:
        for _ in range(30):
            watch.record(seconds, depth)
        assert bool(watch.warning) == warned


def test_a_model_that_spilled_from_the_start_is_noticed():
    watch = SpeedWatch(weights_bytes=5 * 10**9, token_bytes=1, has_vram=True)
    for _ in range(30):
        watch.record(0.5, 100)
    assert "10 GB/s" in watch.warning


def test_min_p_rules_out_unlikely_tokens():
    sampler = Sampler(Sampling(temperature=2, min_p=0.3, seed=0))
    scores = np.log([0.05, 0.5, 0.2, 0.1, 0.149])
    assert {sampler.pick(scores) for _ in range(200)} == {1, 2}
