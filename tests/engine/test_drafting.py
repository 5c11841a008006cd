"""Drafts save passes, and never change the text."""

import random

import pytest

from completion.engine.protocol import Ping, Sampling
from completion.engine.worker.decoding.drafting import DraftStatistics, continuation
from tests.support.running import generate, service_for
from tests.support.scheduling import finish, request, written


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(temperature=0.8, seed=1)])
def test_right_wrong_and_half_right_drafts_give_the_same_tokens(scheduler, sampling):
    chance, n_passes = random.Random(0), [0, 0]
    for number in range(0, 60, 2):
        prompt = chance.choices(range(200), k=chance.randint(2, 150))
        common = {"max_tokens": chance.randint(1, 40), "sampling": sampling, "role": "chat"}
        hints = []
        for drafts in (False, True):
            before, user = scheduler.n_model_calls, str(number + drafts)
            scheduler.add(
                *request(number + drafts, prompt, user=user, drafts=drafts, hints=hints, **common)
            )
            finish(scheduler)
            n_passes[drafts] += scheduler.n_model_calls - before
            truth = prompt[-8:] + written(scheduler, number)
            hints = [chance.randrange(200) if chance.random() < 0.1 else each for each in truth]
        assert written(scheduler, number + 1) == written(scheduler, number)
    assert n_passes[True] < 0.8 * n_passes[False]


@pytest.mark.slow
async def test_the_real_models_greedy_text_is_the_same_in_fewer_passes(smol, real_sources):
    code = real_sources[3][2000:2500]
    texts, n_passes = [], []
    for drafts in (False, True):
        async with service_for(smol, quantize="none", drafts=drafts, context_size=512) as service:
            model = service.suggester.model
            texts.append((await generate(model, f"{code}\n\n{code[:70]}", 40, heal=True))[0])
            n_passes.append((await model.supervisor.ask(Ping())).n_model_calls)
    assert texts[0] == texts[1]
    assert n_passes[1] < 0.8 * n_passes[0]


def test_the_longest_match_wins_wherever_it_is():
    assert continuation([1, 2, 3, 9, 2], [], []) == ([3, 9, 2], 1)
    assert continuation([1, 2, 3, 9, 2], [9, 2, 7], []) == ([7], 2)
    assert continuation([3, 9, 2], [9, 2, 7], [3, 9, 2, 8, 8]) == ([8, 8], 3)
    assert continuation([1, 2], [3, 2], []) == ([], 0)


def test_the_length_follows_what_drafts_cost_and_how_often_they_hold():
    def length_after(cost_a_token, hold):
        draft_statistics = DraftStatistics()
        for _ in range(200):
            draft_statistics.timed(0, 1.0)
            length = draft_statistics.best_length(3, 15)
            draft_statistics.timed(length, 1 + length * cost_a_token)
            for n_matched in range(1, 9):
                draft_statistics.saw(n_matched, hold)
        return draft_statistics.best_length(3, 15)

    assert length_after(0.01, True) >= 8
    assert length_after(1.2, True) == length_after(0.2, False) == 0
