"""Rewinding a recurrent state, which only snapshots can do."""

import copy
import random
from collections import Counter

import numpy as np
import pytest

from completion.devices import PROVIDERS
from completion.devices.provider import SNAPSHOTS_PER_SLOT
from completion.engine.protocol import Priority, Token
from completion.engine.worker.decoding.prediction import stacked_logits
from completion.engine.worker.runners.snapshots import Snapshots
from completion.models.variant import Variant
from tests.support.running import runner_for
from tests.support.scheduling import finish, request, written

PROMPT = random.Random(0).choices(range(300), k=700)


@pytest.mark.parametrize("captured", [False, True], ids=["plain", "as for a CUDA graph"])
def test_slots_decoded_together_equal_each_alone(more_models, captured):
    provider = copy.copy(PROVIDERS["cpu"])
    provider.captures_passes = captured
    runner = runner_for(more_models["qwen3_5"], Variant(None), n_slots=4, provider=provider)
    prompts = {1: PROMPT[:25], 2: PROMPT[30:33], 3: PROMPT[40:80]}
    alone = {
        slot: stacked_logits(runner.extend(slot, 0, [*each, 1, 2, 3], 3))
        for slot, each in prompts.items()
    }
    for slot, prompt in prompts.items():
        runner.extend(slot, 0, prompt, 0)
    for step in (0, 1):
        rows = stacked_logits(
            runner.decode({3: step + 1, 1: step + 1}, [0, 25 + step, 3, 40 + step])
        )
        np.testing.assert_allclose(rows, [alone[3][step], alone[1][step]], atol=2e-4)
    (last,) = runner.decode({3: 3}, [0, 27, 3, 42])
    np.testing.assert_allclose(last.logits, alone[3][2], atol=2e-4)
    # The idle slot between them was in the batch, and is unharmed.
    np.testing.assert_allclose(
        stacked_logits(runner.extend(2, 3, [1, 2, 3], 3)), alone[2], atol=2e-4
    )


def test_a_pass_from_where_there_is_no_snapshot_is_refused(more_models):
    runner = runner_for(more_models["qwen3_5"], Variant(None))
    runner.extend(0, 0, PROMPT[:9], 0)
    with pytest.raises(ValueError, match="no snapshot after 5 tokens"):
        runner.extend(0, 5, [1], 1)


def test_a_rewind_costs_in_proportion_to_how_far_it_goes():
    snapshots = Snapshots(range(SNAPSHOTS_PER_SLOT))
    snapshots.goal = 2000
    length = 0
    while length < 2040:
        length += snapshots.most_at_once(length, 12) if length < 2000 else 1
        snapshots.held[length] = snapshots.spare()
    assert len(set(snapshots.held.values())) == SNAPSHOTS_PER_SLOT
    for back in range(1, 2000):
        assert 2000 - snapshots.latest(2000 - back) <= 6 * back + 12


@pytest.fixture
def hybrid(scheduler_with, more_models):
    return scheduler_with(1, more_models["granite4h"], kept_bytes=1 << 20)


def cost_of(scheduler, tokens, **changes):
    scheduler.sent.clear()
    scheduler.add(*request(1, tokens, **changes))
    return finish(scheduler)[1].usage.prefilled_tokens


def test_a_key_costs_a_few_tokens_even_after_a_long_suggestion(hybrid):
    assert cost_of(hybrid, PROMPT[:600], max_tokens=30) == 600
    typed = [cost_of(hybrid, PROMPT[:end], max_tokens=12) for end in range(601, 640)]
    assert max(typed) <= 8
    deleted = [cost_of(hybrid, PROMPT[:end], max_tokens=12) for end in range(638, 630, -1)]
    assert max(deleted) <= 24


def test_the_first_key_after_warming_costs_a_few_tokens_with_healing(hybrid):
    cost_of(hybrid, PROMPT, max_tokens=0, priority=Priority.WARMING)
    assert cost_of(hybrid, PROMPT, n_healed=2) <= 4


def test_going_back_to_a_kept_prompt_costs_a_few_tokens(hybrid):
    for start in (0, 200, 400):
        cost_of(hybrid, PROMPT[start : start + 200])
    assert cost_of(hybrid, PROMPT[:200]) <= 4


def test_kept_prompts_count_their_snapshots(scheduler_with, more_models):
    scheduler = scheduler_with(1, more_models["granite4h"], kept_bytes=2000)
    assert scheduler.models["completion"].runner.state_bytes > 2000
    for start in (0, 200, 400):
        cost_of(scheduler, PROMPT[start : start + 200])
    assert cost_of(scheduler, PROMPT[:200]) == 200


def edited(chance, tokens, answer):
    match chance.choice(["type", "type", "accept", "delete", "change"]):
        case "type":
            return tokens + chance.choices(range(300), k=chance.randint(1, 2))
        case "accept":
            return tokens + answer[: chance.randint(1, 6)]
        case "delete":
            return tokens[: max(8, len(tokens) - chance.randint(1, 20))]
    at = chance.randrange(len(tokens))
    return [*tokens[:at], chance.randrange(300), *tokens[at:]]


def spy_on(runner, chance, seen, monkeypatch):
    """Counts what the runner does, and breaks some passes after they have written everything."""
    run = runner.run

    def run_or_break(session, binding, inputs, whole):
        logits = run(session, binding, inputs, whole)
        seen["batch"] += len(inputs["tokens"]) > 1
        seen["draft"] += len(inputs["tokens"]) < len(logits)
        if chance.random() < 0.08:
            seen["broken"] += 1
            runner.uncaptured.terminate = True
            raise RuntimeError("terminated")
        return logits

    monkeypatch.setattr(runner, "run", run_or_break)
    for name in ("copy", "restore"):
        method = getattr(runner, name)
        monkeypatch.setattr(runner, name, lambda *a, m=method, n=name: seen.update([n]) or m(*a))


def said(scheduler, number):
    return [each for n, each in scheduler.sent if n == number and isinstance(each, Token)]


@pytest.mark.parametrize(("name", "seed"), [("qwen3_5", 1), ("granite4h-experts", 2)])
def test_warm_output_equals_cold_output(scheduler_with, more_models, monkeypatch, name, seed):
    chance = random.Random(seed)
    warm = scheduler_with(3, more_models[name], kept_bytes=1 << 20)
    cold = scheduler_with(1, more_models[name], kept_bytes=0)
    spy_on(warm.models["completion"].runner, chance, seen := Counter(), monkeypatch)
    places = [(user, place) for user in "ab" for place in range(3)]
    texts = {each: chance.choices(range(300), k=chance.randint(40, 150)) for each in places}
    answers = {each: [] for each in places}
    for _ in range(30):
        warm.sent.clear()
        cold.sent.clear()
        asked = dict(enumerate(chance.sample(places, chance.randint(1, 3)), 1))
        for number, place in asked.items():
            tokens = texts[place] = edited(chance, texts[place], answers[place])
            fields = {"max_tokens": chance.randint(1, 10), "n_healed": chance.randint(0, 2)}
            cold.add(*request(number, list(tokens), user=str(chance.random()), **fields))
            finish(cold)
            answers[place] = written(cold, number)
            # Guesses that are right for a while, and then wrong.
            guess = [*answers[place][: chance.randint(0, 5)], 7, 8]
            fields |= {"drafts": True, "hints": tokens[-4:] + guess}
            fields["first_draft"] = chance.choice([[], guess])
            warm.add(*request(number, list(tokens), user=place[0], **fields))
        if chance.random() < 0.4:
            other = edited(chance, texts[place], [])
            warm.add(*request(9, other, user=place[0], priority=Priority.WARMING, max_tokens=0))
        warm.step()
        if chance.random() < 0.2:
            warm.cancel(1)
            del asked[1]
        finish(warm)
        for number in asked:
            assert written(warm, number) == written(cold, number)
            scores = [[token.logprob for token in said(each, number)] for each in (warm, cold)]
            np.testing.assert_allclose(*scores, atol=5e-4)
    assert min(seen[each] for each in ("batch", "draft", "broken", "copy", "restore")) > 0, seen
