"""The worker's pieces, in this process."""

import copy
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from completion.devices import PROVIDERS
from completion.engine.priority import Priority
from completion.engine.stop_strings import StopStrings
from completion.engine.worker.healing import Healer, Vocabulary
from completion.engine.worker.hosted import Hosted
from completion.engine.worker.loops import HOPELESS, LoopMeter
from completion.engine.worker.sampling import Sampler
from completion.engine.worker.scheduler import Scheduler
from completion.engine.worker.speed import SpeedWatch
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.support.running import runner_for


@pytest.mark.parametrize(
    "captured", [False, True], ids=["plain", "with the buffers of a CUDA graph"]
)
def test_slots_decoded_together_equal_each_alone(tiny, captured):
    provider = copy.copy(PROVIDERS["cpu"])
    provider.captures_decoding = captured
    runner = runner_for(tiny, Variant(None), n_slots=3, provider=provider)
    prompts = [list(range(5, 30)), [7, 8, 9], list(range(90, 50, -1))]
    alone = [runner.extend(slot, 0, [*prompt, 1, 2], 2) for slot, prompt in enumerate(prompts)]
    for slot, prompt in enumerate(prompts):
        runner.wipe(slot)
        runner.extend(slot, 0, prompt, 0)
    for step in (0, 1):
        lengths = [len(prompts[0]) + step, len(prompts[1]), len(prompts[2]) + step]
        last, first = runner.decode({2: step + 1, 0: step + 1}, lengths)
        np.testing.assert_allclose([first, last], [alone[0][step], alone[2][step]], atol=1e-4)
    # The idle slot between them was in the batch, and is unharmed.
    np.testing.assert_allclose(runner.extend(1, 3, [1, 2], 2), alone[1], atol=1e-4)


@pytest.fixture
def scheduler(tiny):
    tokenizer, sent = Tokenizer(tiny), []
    spec = {"graph": ensure_graph(tiny, Variant(None), tokenizer), "plain": False, "threads": 1}
    spec |= {"n_slots": 2, "parallelism": 1, "context_size": 1024, "markers": []}
    spec |= {"vocabulary": [raw.decode("latin-1") for raw in tokenizer.token_bytes]}
    spec |= {"weights_bytes": 1, "token_bytes": 1, "has_vram": False}
    made = Scheduler(sent.append)
    made.sent, made.models = (
        sent,
        {name: Hosted(PROVIDERS["cpu"], spec) for name in ("code", "chat")},
    )
    return made


def request(number, tokens, model="code", **changes):
    priority = Priority.CHAT if model == "chat" else Priority.COMPLETION
    fixed = {"user": "u", "n_healed": 0, "max_tokens": 3, "stop_ids": [], "sampling": {}}
    fixed |= {"drafts": False, "hints": []}
    return {"id": number, "model": model, "tokens": tokens, "priority": priority, **fixed} | changes


def finish(scheduler):
    while not scheduler.idle:
        scheduler.step()
    return {message["id"]: message for message in scheduler.sent if message["event"] == "done"}


def test_a_cancelled_request_keeps_the_chunks_it_finished(scheduler):
    prompt = [number % 200 for number in range(600)]
    scheduler.add(request(1, prompt))
    scheduler.step()
    scheduler.step()
    scheduler.cancel(1)
    assert scheduler.idle
    scheduler.add(request(2, [*prompt, 5]))
    assert finish(scheduler)[2]["usage"]["cached_tokens"] == 2 * PROVIDERS["cpu"].chunk


def test_a_request_cancelled_in_the_queue_never_starts(scheduler):
    scheduler.add(request(1, [1, 2]))
    scheduler.add(request(2, [3, 4]))
    scheduler.step()
    scheduler.cancel(2)
    assert finish(scheduler)[2]["usage"]["prefilled_tokens"] == 0
    assert scheduler.n_model_calls == 3


@pytest.mark.parametrize("chat_length", [2, 500], ids=["between steps", "between chunks"])
def test_chat_takes_no_step_while_a_completion_waits(scheduler, chat_length):
    scheduler.add(request(1, [9] * chat_length, "chat"))
    scheduler.step()
    scheduler.sent.clear()
    scheduler.add(request(2, [1, 2]))
    assert list(finish(scheduler)) == [2, 1]
    assert [message.get("id") for message in scheduler.sent[:4]] == [2] * 4


def test_a_stop_token_ends_the_text_unsent(scheduler):
    scheduler.add(request(1, [1, 2]))
    finish(scheduler)
    tokens = [message["token"] for message in scheduler.sent[:3]]
    scheduler.add(request(2, [1, 2], stop_ids=[tokens[2]]))
    done = finish(scheduler)[2]
    assert (done["reason"], done["usage"]["generated_tokens"]) == ("stop", tokens.index(tokens[2]))


def test_an_endless_loop_on_a_healthy_device_is_cut_off(scheduler, monkeypatch):
    monkeypatch.setattr(Sampler, "pick", lambda self, scores: 65)
    scheduler.add(request(1, [1, 2], max_tokens=900))
    done = finish(scheduler)[1]
    assert (done["reason"], done["usage"]["generated_tokens"]) == ("repetition", HOPELESS + 1)


def test_the_loop_meter_ignores_rows_that_only_look_alike():
    meter = LoopMeter()
    assert max(meter.add(token) for row in range(100) for token in (1, 2, 100 + row, 3)) < 8
    assert max(meter.add(token) for token in (7, 8, 9) * 20) == 57


def test_healing_backs_out_of_a_likely_token_that_leads_nowhere():
    vocabulary = Vocabulary([b"re", b"retry", b"t", b"sult"], set())
    healer = Healer(vocabulary, b"ret")
    assert healer.advance(np.log([0.7, 0.2, 0.05, 0.05]), Sampler()) is None
    healed = healer.advance(np.log([0.01, 0.01, 0.01, 0.97]), Sampler())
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
    sampler = Sampler(**{"temperature": 1.0, "seed": 0} | options)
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
