"""Whose turn it is on the device."""

import pytest

from completion.devices import PROVIDERS
from completion.engine.protocol import Priority, Sampling
from completion.engine.worker.decoding.loops import HOPELESS
from completion.engine.worker.decoding.sampling import Sampler
from tests.support.scheduling import finish, request, written


def test_a_cancelled_request_keeps_the_chunks_it_finished(scheduler):
    prompt = [number % 200 for number in range(600)]
    scheduler.add(*request(1, prompt))
    scheduler.step()
    scheduler.step()
    scheduler.cancel(1)
    assert scheduler.idle
    scheduler.add(*request(2, [*prompt, 5]))
    assert finish(scheduler)[2].usage.cached_tokens == 2 * PROVIDERS["cpu"].chunk


def test_a_request_cancelled_in_the_queue_never_starts(scheduler):
    scheduler.add(*request(1, [1, 2]))
    scheduler.add(*request(2, [3, 4]))
    scheduler.step()
    scheduler.cancel(2)
    assert finish(scheduler)[2].usage.prefilled_tokens == 0
    assert scheduler.n_model_calls == 3


@pytest.mark.parametrize("chat_length", [2, 500], ids=["between steps", "between chunks"])
def test_chat_takes_no_step_while_a_completion_waits(scheduler, chat_length):
    scheduler.add(*request(1, [9] * chat_length, "chat"))
    scheduler.step()
    scheduler.sent.clear()
    scheduler.add(*request(2, [1, 2]))
    assert list(finish(scheduler)) == [2, 1]
    assert [number for number, _ in scheduler.sent if number][:4] == [2] * 4


def test_a_stop_token_ends_the_text_unsent(scheduler):
    scheduler.add(*request(1, [1, 2]))
    finish(scheduler)
    tokens = written(scheduler, 1)
    scheduler.add(*request(2, [1, 2], stop_ids=[tokens[2]]))
    done = finish(scheduler)[2]
    assert (done.reason, done.usage.generated_tokens) == ("stop", tokens.index(tokens[2]))
    assert done.logprob < 0


def test_an_endless_loop_on_a_healthy_device_is_cut_off(scheduler, monkeypatch):
    monkeypatch.setattr(Sampler, "pick", lambda self, scores: 65)
    scheduler.add(*request(1, [1, 2], max_tokens=900, sampling=Sampling(temperature=1)))
    done = finish(scheduler)[1]
    assert (done.reason, done.usage.generated_tokens) == ("repetition", HOPELESS + 1)


def test_every_users_first_request_comes_before_anyones_second(scheduler):
    for number, user in enumerate("aaab"):
        scheduler.add(*request(number, [number, 2], user=user))
    assert list(finish(scheduler)) == [0, 3, 1, 2]


def test_a_keystroke_does_not_wait_for_anothers_long_prompt(scheduler_with):
    scheduler = scheduler_with(2)
    scheduler.add(*request(1, [number % 200 for number in range(1000)], user="a"))
    scheduler.step()
    scheduler.add(*request(2, [1, 2], user="b"))
    assert list(finish(scheduler)) == [2, 1]


def test_a_team_that_never_pauses_does_not_starve_chat(scheduler_with):
    scheduler = scheduler_with(2)
    scheduler.add(*request(0, [1, 2], "chat"))
    for number in range(1, 80):
        scheduler.add(*request(number, [number, 2], user=str(number)))
    assert 5 < list(finish(scheduler)).index(0) < 50


def test_a_keystroke_cuts_a_pass_of_chat_short_and_loses_nothing(scheduler, monkeypatch):
    prompt, runner = list(range(5, 100)), scheduler.models["chat"].runner
    scheduler.add(*request(1, prompt, "chat", user="undisturbed"))
    finish(scheduler)
    n_calls, extend = scheduler.n_model_calls, runner.extend

    def extend_as_a_key_arrives(*arguments):
        monkeypatch.undo()
        scheduler.interrupter.arrived(Priority.COMPLETION)
        return extend(*arguments)

    scheduler.add(*request(2, prompt, "chat"))
    scheduler.step()
    monkeypatch.setattr(runner, "extend", extend_as_a_key_arrives)
    finish(scheduler)
    assert written(scheduler, 2) == written(scheduler, 1)
    assert scheduler.n_model_calls == 2 * n_calls + 1


@pytest.mark.parametrize(("n_steps", "n_kept"), [(0, 3), (1, 3), (2, 4)])
def test_a_cancel_cuts_short_an_answers_pass_but_not_a_prompts(
    scheduler, monkeypatch, n_steps, n_kept
):
    model = scheduler.models["completion"]
    scheduler.add(*request(1, [1, 2, 3], max_tokens=9))
    for _ in range(n_steps):
        scheduler.step()
    run = model.runner.run
    monkeypatch.setattr(
        model.runner, "run", lambda *given: scheduler.interrupter.cancelled(1) or run(*given)
    )
    scheduler.step()
    assert max(model.cache.lengths()) == n_kept


def test_a_team_that_never_pauses_does_not_starve_a_new_prompt(scheduler_with):
    scheduler = scheduler_with(4)
    scheduler.add(*request(0, list(range(200)), user="new"))
    for number in range(1, 80):
        scheduler.add(*request(number, [number, 2], user=str(number), max_tokens=1))
    assert list(finish(scheduler)).index(0) < 20


def test_new_requests_do_not_overtake_one_that_has_had_a_turn(scheduler_with):
    scheduler = scheduler_with(4)
    scheduler.add(*request(0, list(range(200)) * 2, user="patient", max_tokens=1))
    for number in range(1, 30):
        scheduler.step()
        scheduler.cancel(number - 1 or -1)
        scheduler.add(*request(number, [number] * 200, user="restless"))
    assert written(scheduler, 0)


def test_a_kept_prompt_gives_the_same_text_as_computing_it(scheduler):
    prompts = [[(start * number) % 199 for number in range(1, 200)] for start in (3, 5, 7, 11)]
    for number, prompt in enumerate([*prompts, *prompts], 1):
        scheduler.add(*request(number, prompt, max_tokens=8))
        done = finish(scheduler)[number]
        assert done.usage.prefilled_tokens == (199 if number <= 4 else 1)
    assert [written(scheduler, n) for n in range(1, 5)] == [
        written(scheduler, n) for n in range(5, 9)
    ]
    assert len({tuple(written(scheduler, n)) for n in range(1, 5)}) > 1


def test_several_typists_keys_share_passes_and_get_what_each_would_alone(scheduler_with):
    texts, n_calls = [], []
    for is_together in (False, True):
        scheduler = scheduler_with(4)
        for number in range(1, 5):
            scheduler.add(*request(number, [number] * 20, user=str(number), max_tokens=0))
            finish(scheduler)
        before = scheduler.n_model_calls
        for number in range(1, 5):
            key = [number] * 20 + [7, 8, 9][: 1 + number % 3]
            scheduler.add(*request(10 + number, key, user=str(number), max_tokens=1))
            if not is_together:
                finish(scheduler)
        finish(scheduler)
        texts.append([written(scheduler, 10 + number) for number in range(1, 5)])
        n_calls.append(scheduler.n_model_calls - before)
    assert (texts[0], n_calls) == (texts[1], [4, 3])


def test_a_right_guess_is_written_in_the_first_pass_and_a_wrong_one_changes_nothing(scheduler):
    scheduler.add(*request(1, [1, 2], user="plain"))
    finish(scheduler)
    truth = written(scheduler, 1)
    for number, guess, n_passes in ((2, truth[:2], 1), (3, [truth[0] + 1, 0], 3)):
        before = scheduler.n_model_calls
        scheduler.add(*request(number, [1, 2], user=str(number), first_draft=guess))
        finish(scheduler)
        assert (written(scheduler, number), scheduler.n_model_calls - before) == (truth, n_passes)
