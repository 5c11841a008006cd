"""Slot choice and turn-taking, with no model."""

from completion.base.roles import Role
from completion.engine.protocol import Priority
from completion.engine.worker.cache.prompt_cache import PromptCache, Slot
from completion.engine.worker.decoding.drafting import DraftStatistics
from completion.engine.worker.decoding.healing import Vocabulary
from completion.engine.worker.decoding.sequence import Sequence
from completion.engine.worker.scheduling.policy import CHAT_PATIENCE, PROMPT_PATIENCE, TurnOrder
from tests.support.scheduling import request


class Copies(list):
    def resumable(self, slot, length):
        return length

    rewind = resumable

    def expect(self, slot, length):
        pass

    def copy(self, source, target, length):
        self.append((source, target, length))
        return length

    def save(self, slot, length):
        return f"{length} rows"

    def restore(self, slot, rows, length):
        self.append((rows, slot, length))


def fill(cache, prompt, user="u", warming=False):
    """The slot that the prompt went to, and how much of it was there."""
    slot = cache.take(prompt, user, cache.slots, warming)
    n_cached = len(slot.tokens)
    slot.tokens = list(prompt)
    return slot.index, n_cached


def test_a_freshly_warmed_slot_outlasts_an_older_one():
    cache = PromptCache(Copies(), 2)
    fill(cache, [1] * 50)
    warmed, _ = fill(cache, [2] * 50, warming=True)
    fill(cache, [3] * 50, user="other")
    assert fill(cache, [2] * 51) == (warmed, 50)


def test_warming_never_takes_the_slot_that_the_keys_go_to():
    cache = PromptCache(Copies(), 2)
    typing, _ = fill(cache, [1] * 50)
    for number in (2, 3, 4):
        assert fill(cache, [number] * 50, warming=True)[0] != typing
    assert fill(cache, [1] * 51) == (typing, 50)


def test_a_changed_prompt_is_warmed_from_a_copy_of_the_shared_part():
    cache = PromptCache(copies := Copies(), 2)
    fill(cache, [1] * 50)
    assert fill(cache, [1] * 40 + [2] * 20, warming=True) == (1, 40)
    assert copies == [(0, 1, 40)]


def test_another_users_cache_is_never_used():
    cache = PromptCache(copies := Copies(), 2)
    fill(cache, [1] * 50)
    assert (fill(cache, [1] * 50, user="other")[1], copies) == (0, [])


def test_a_prompt_that_lost_its_slot_comes_back_by_a_copy_and_only_to_its_user():
    cache = PromptCache(copies := Copies(), 2, kept_tokens=1000)
    for number in range(6):
        fill(cache, [number] * 100)
    assert fill(cache, [0] * 100, user="other")[1] == 0
    slot, n_cached = fill(cache, [0] * 90 + [9])
    assert (n_cached, copies) == (90, [("100 rows", slot, 90)])


def test_kept_prompts_stay_within_their_budget_and_the_least_recent_go_first():
    cache = PromptCache(Copies(), 1, kept_tokens=350)
    for number in (0, 1, 2, 0, 3, 4):
        fill(cache, [number] * 100)
        assert cache.kept.n_tokens <= 350
    n_kept = [cache.kept.longest_prefix([number] * 100, "u")[1] for number in range(4)]
    assert n_kept == [100, 0, 100, 100]


def test_rewinding_keeps_what_agrees_and_leaves_one_token_to_compute():
    cache, slot = PromptCache(Copies(), 1), Slot(0, [1, 2, 3, 4])
    assert (cache.rewind(slot, [1, 2, 3]), slot.tokens) == (1, [1, 2])
    assert (cache.rewind(slot, [1, 9, 9]), slot.tokens) == (2, [1])


def running(number, **changes):
    made = Sequence(*request(number, [0], **changes), Vocabulary([b"a"], set()), DraftStatistics())
    made.slot = Slot(number)
    return made


def test_chat_waits_for_one_typist_for_ever_and_for_a_team_only_so_long():
    chat, one, other = running(0, role=Role.CHAT), running(1), running(2, user="other")
    warming = running(3, priority=Priority.WARMING)
    policy = TurnOrder()
    assert all(policy.next_group([warming, chat, one]) == [one] for _ in range(99))
    turns = [policy.next_group([chat, one, other]) for _ in range(CHAT_PATIENCE)]
    assert turns == [[one, other]] * (CHAT_PATIENCE - 1) + [[chat]]


def test_keystrokes_go_before_a_long_prompt_but_not_always():
    key, prompt, policy = running(0), running(1), TurnOrder()
    turns = [policy.next_prefill({prompt: 900, key: 2}, 32) for _ in range(PROMPT_PATIENCE)]
    assert turns == [key] * (PROMPT_PATIENCE - 1) + [prompt]
