"""A typist who does not wait. The model is scripted, and writes only when a test lets it."""

import asyncio
import random
from contextlib import closing

import pytest

from completion.engine.protocol import Sampling
from completion.suggest.request import Delivery, SuggestRequest, Trigger
from completion.suggest.showing.pace import TypingPace
from completion.suggest.text.precedents import guess_line
from completion.workspace.document import Document
from tests.support.running import background_work_ends, eventually
from tests.support.scripted import Desk

TOKENS = ["total", " =", " com", "pute", "(", "first", ",", " sec", "ond", ")", "\n"]
LINE = "".join(TOKENS).rstrip()


@pytest.fixture
async def desk(tmp_path):
    with closing(Desk(tmp_path, TOKENS)) as made:
        yield made


async def test_the_whole_words_so_far_come_first_and_the_rest_with_no_new_key(desk):
    desk.model.allow(3)
    first = await desk.key("")
    assert (first.text, first.is_partial, first.growth.done()) == ("total =", True, False)
    desk.model.allow()
    await eventually(lambda: first.growth.done() and not desk.model.n_running)
    grown = await desk.key("")
    assert (grown.text, grown.is_partial, grown.id) == (LINE, False, first.id)
    assert (len(desk.model.asked), grown.growth) == (1, None)


@pytest.mark.parametrize(
    ("delivery", "temperature"),
    [(Delivery.GROWING, 0), (Delivery.WHOLE, 0), (Delivery.WHOLE, 0.01)],
)
async def test_agreeing_keys_join_the_generation_though_each_hangs_up(desk, delivery, temperature):
    desk.delivery, desk.sampling = delivery, Sampling(temperature)
    for typed in ("", "t", "to"):
        await desk.hang_up_on(typed)
    desk.model.allow(3)
    made = await desk.key("tot")
    assert (made.text, made.from_memory) == ("al =", True)
    assert len(desk.model.asked) == 1


async def test_a_disagreeing_key_ends_the_generation_and_starts_its_own(desk):
    desk.model.allow(2)
    assert (await desk.key("")).text == "total ="
    asking = desk.key("x")
    await eventually(lambda: len(desk.model.asked) == 2)
    assert desk.model.n_running == 1
    desk.model.allow()
    made = await asking
    assert (made.text, made.from_memory) == ("ray", False)


async def test_a_generation_that_nobody_comes_back_for_ends(desk):
    await desk.hang_up_on("")
    await eventually(lambda: not desk.model.n_running, 20)


@pytest.mark.parametrize(
    "changes",
    [{"trigger": Trigger.MANUAL}, {"delivery": Delivery.WHOLE}],
    ids=["by hand", "a program that waits"],
)
async def test_whoever_waits_gets_the_whole_suggestion(desk, changes):
    desk.model.allow(3)
    asking = desk.key("t", **changes)
    assert not (await asyncio.wait([asking], timeout=0.4))[0]
    desk.model.allow()
    assert (await asking).text == LINE[1:]


@pytest.mark.parametrize("other", ["import sys\nt", "import os\n\nto", "import os\n\nt"])
async def test_an_http_editors_hurry_does_not_cut_other_programs_answers(desk, other):
    desk.delivery = Delivery.WHOLE
    await desk.hang_up_on("t")
    desk.model.allow(3)
    assert (await desk.key("to")).is_partial
    asking = desk.key("", prefix=other)
    assert not (await asyncio.wait([asking], timeout=0.4))[0]
    desk.model.allow()
    assert (await asking).text.endswith("tal = compute(first, second)")


async def test_an_lsp_editor_stays_hurried_from_one_place_to_the_next(desk):
    desk.delivery = Delivery.WHOLE
    desk.workspace.open("a.py", Document("", "python", 1, "utf-16"))
    await desk.hang_up_on("t")
    await desk.hang_up_on("to")
    asking = desk.key("", prefix="import sys\nt")
    await eventually(lambda: len(desk.model.asked) == 2)
    desk.model.allow(3)
    assert (await asking).text == "otal ="


async def test_only_the_likely_words_of_an_unlikely_line_are_shown(desk):
    desk.model.chances = {"first": 0.2}
    desk.model.allow()
    assert (await desk.pause(""))[-1].text == "total = compute"
    assert (await desk.key("total = compute(first", ")")).text == ", second)"


@pytest.mark.parametrize("seed", range(8))
async def test_ghost_text_that_is_typed_along_never_shrinks_or_flips(desk, seed):
    chance, at, ghost, n_typed_along = random.Random(seed), 0, "", 0
    # The file's own precedent competes with the model for the same line.
    desk.above += chance.choice(["", "total = compute(other)\n", f"{LINE}\nx = 1\n"])
    while at < len(LINE) - 1:
        desk.model.allow(chance.randrange(3))
        asking = desk.key(LINE[:at], ")" if "(" in LINE[:at] else "")
        while not (await asyncio.wait([asking], timeout=0.1))[0]:
            desk.model.allow(1)
        assert asking.result().text.startswith(ghost), (LINE[:at], ghost)
        n_typed_along += bool(ghost)
        ghost = asking.result().text
        step = chance.choice([1, 1, 4])
        ghost = ghost[step:] if ghost.startswith(LINE[at : at + step]) else ""
        at += step
    assert n_typed_along >= 3


async def test_a_precedent_stands_in_for_a_slow_model_which_then_goes_on_from_it(desk):
    desk.above += "total = compute(a)\nx = 1\ntotal = compute(b)\ny = 2\ntotal = compute(c)\n"
    made = await desk.key("total =")
    assert (made.text, made.from_precedent) == (" compute", True)
    await eventually(lambda: desk.model.asked[-1].endswith("\ntotal = compute"))
    desk.model.allow()
    await eventually(lambda: not desk.model.n_running)
    assert (await desk.key("total =")).text == " compute(first, second)"


async def test_a_precedent_goes_through_clean_up(desk):
    desk.above += "result = fetch(url, timeout)\nx = 1\n" * 2
    made = await desk.key("result = fetch(", ")")
    assert (made.text, made.replaces) == ("url, timeout)", 1)


async def test_a_short_prompt_answers_until_the_whole_one_has_been_computed(desk):
    desk.above = "".join(f"value_{number} = {number}\n" for number in range(300))
    desk.model.allow(999)
    await desk.key("")
    await eventually(lambda: desk.model.warming)
    await desk.key("x")
    assert len(desk.model.asked[-1]) < 0.6 * len(desk.model.warming[0])
    desk.model.warmed.set()
    await background_work_ends()
    assert desk.model.warming[-1].endswith("\nx")
    await desk.key("y")
    assert desk.model.asked[-1] == f"{desk.model.warming[0]}y"


def test_the_deadline_follows_the_typists_pace():
    deadlines = []
    for gap in (0.1, 0.4):
        pace = TypingPace()
        for number in range(20):
            pace.asked(SuggestRequest("x" * number, ""), now=number * gap)
        deadlines.append(pace.deadline / gap)
    assert deadlines[0] == pytest.approx(deadlines[1])
    assert deadlines[0] < 1


def test_a_program_that_gives_up_on_one_request_is_not_taken_for_a_typist():
    pace, requests = TypingPace(), [SuggestRequest(text, "") for text in ("a = 1", "def f(")]
    for request in requests:
        pace.asked(request, now=0)
    assert not pace.is_hurried(requests[-1], now=0)


@pytest.mark.parametrize(
    ("prefix", "other", "guess"),
    [
        ("shipping_weight = 1\nprint(shipping_w", "", "eight"),
        ("x = client.", "client.send(a)\nclient.send(b)\nclient.send(c)\n", "send("),
        ("\tif err != nil {\n\t\t", "if err != nil {\n  return err\n}\n" * 3, ""),
        ("unique_name = ", "", ""),
        ("rate = 1\nate", "", ""),
    ],
)
def test_precedents(prefix, other, guess):
    text = "".join(word.text for word in guess_line(prefix, "\n", [other]))
    assert text.startswith(guess) and bool(text) == bool(guess)


@pytest.mark.parametrize("operator", ["=>", "->", "===", "!=", "&&", "::", "<=", "+=", "??"])
def test_a_precedent_never_ends_in_half_an_operator(operator):
    words = guess_line("const next = first", "\n", [f"const next = first {operator} b\n" * 3])
    assert words[0].text == f" {operator}"
