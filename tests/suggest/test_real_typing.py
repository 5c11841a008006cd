"""A typist who does not wait. The model is scripted, and writes only when a test lets it."""

import asyncio
import math
import random
from contextlib import closing
from dataclasses import replace

import pytest

from completion.base.settings import Settings
from completion.engine.model import Model, Piece
from completion.engine.protocol import Sampling, Usage
from completion.models.tokenizers.tokenizer import spelt_out
from completion.prompt.budget import make_budget
from completion.prompt.formats import PREFIX_ONLY
from completion.suggest.precedents import guess_line
from completion.suggest.prompter import Prompter
from completion.suggest.request import SuggestRequest
from completion.suggest.suggester import Suggester
from completion.suggest.typing_pace import TypingPace
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Repositories
from tests.support.running import eventually

ABOVE = "import os\n\n"
TOKENS = ["total", " =", " com", "pute", "(", "first", ",", " sec", "ond", ")", "\n"]
LINE = "".join(TOKENS).rstrip()


class Scripted(Model):
    """Goes on with TOKENS from wherever the prompt's last line has got to in them."""

    name, state, context_size = "scripted", "ready", 4096

    def __init__(self):
        self.chances = {}
        self.allowed, self.warmed = asyncio.Semaphore(0), asyncio.Event()
        self.asked, self.warming, self.n_running = [], [], 0

    def allow(self, n_tokens=99):
        for _ in range(n_tokens):
            self.allowed.release()

    async def _generate(self, generation):
        prompt = spelt_out(generation.prompt)
        if not generation.max_tokens:
            self.warming.append(prompt)
            await self.warmed.wait()
            yield Piece("", Usage(), finish="length")
            return
        self.asked.append(prompt)
        typed = prompt.rpartition("\n")[2]
        self.n_running += 1
        try:
            for token in TOKENS if "".join(TOKENS).startswith(typed) else ["x", "ray", "\n"]:
                new, typed = token[len(typed) :], typed[len(token) :]
                if new:
                    await self.allowed.acquire()
                    yield Piece(new, Usage(), math.log(self.chances.get(token, 0.99)))
            yield Piece("", Usage(), 0.0, "stop")
        finally:
            self.n_running -= 1

    async def load(self): ...
    async def close(self): ...
    def describe(self): ...
    def problems(self): ...


class Desk:
    def __init__(self, folder):
        self.model, self.workspace, self.n_growths = Scripted(), Workspace(), 0
        budget = make_budget(Settings(), 4096, 150, fills=False)
        self.suggester = Suggester(
            Prompter(self.model, PREFIX_ONLY, budget, chance=0.01),
            Visibility(Repositories(folder)),
        )
        self.above, self.grows, self.sampling = ABOVE, True, Sampling()

    def request(self, typed, closers="", **changes):
        request = SuggestRequest(self.above + typed, f"{closers}\n", True, "a.py", **changes)
        request = replace(request, sampling=self.sampling)
        grew = self._grew if self.grows else None
        return replace(request, workspace=self.workspace, on_growth=grew, can_replace=True)

    def key(self, *given, **changes):
        return asyncio.create_task(self.suggester.suggest(self.request(*given, **changes)))

    async def hang_up_on(self, typed):
        """As an editor does when the next key comes first."""
        waiting = self.key(typed)
        await eventually(lambda: self.model.n_running)
        await asyncio.sleep(0.01)
        waiting.cancel()
        await asyncio.wait([waiting])

    def _grew(self):
        self.n_growths += 1

    def close(self):
        self.workspace.close()


@pytest.fixture
async def desk(tmp_path):
    with closing(Desk(tmp_path)) as made:
        yield made


async def test_the_whole_words_so_far_come_first_and_the_rest_with_no_new_key(desk):
    desk.model.allow(3)
    first = await desk.key("")
    assert (first.text, first.is_partial, desk.n_growths) == ("total =", True, 0)
    desk.model.allow()
    await eventually(lambda: desk.n_growths and not desk.model.n_running)
    grown = await desk.key("")
    assert (grown.text, grown.is_partial, grown.id) == (LINE, False, first.id)
    assert (len(desk.model.asked), desk.n_growths) == (1, 1)


@pytest.mark.parametrize(("grows", "temperature"), [(True, 0), (False, 0), (False, 0.01)])
async def test_agreeing_keys_join_the_generation_though_each_hangs_up(desk, grows, temperature):
    desk.grows, desk.sampling = grows, Sampling(temperature)
    for typed in ("", "t", "to"):
        await desk.hang_up_on(typed)
    desk.model.allow(3)
    assert (await desk.key("tot")).text == "al ="
    assert len(desk.model.asked) == 1


async def test_a_disagreeing_key_ends_the_generation_and_starts_its_own(desk):
    desk.model.allow(2)
    assert (await desk.key("")).text == "total ="
    asking = desk.key("x")
    await eventually(lambda: len(desk.model.asked) == 2)
    assert desk.model.n_running == 1
    desk.model.allow()
    assert (await asking).text == "ray"


async def test_a_generation_that_nobody_comes_back_for_ends(desk):
    await desk.hang_up_on("")
    await eventually(lambda: not desk.model.n_running, 20)


@pytest.mark.parametrize("manual", [True, False], ids=["by hand", "a program that waits"])
async def test_whoever_waits_gets_the_whole_suggestion(desk, manual):
    desk.grows = manual
    desk.model.allow(3)
    asking = desk.key("", manual=manual)
    assert not (await asyncio.wait([asking], timeout=0.4))[0]
    desk.model.allow()
    assert (await asking).text == LINE


async def test_only_the_likely_words_of_an_unlikely_line_are_shown(desk):
    desk.model.chances = {"first": 0.2}
    desk.model.allow()
    assert (await desk.key("")).text == "total = compute("
    assert (await desk.key("total = compute(first", ")")).text == ", second"


@pytest.mark.parametrize("seed", range(8))
async def test_ghost_text_that_is_typed_along_never_shrinks_or_flips(desk, seed):
    chance, at, ghost = random.Random(seed), 0, ""
    # The file's own precedent competes with the model for the same line.
    desk.above += chance.choice(["", "total = compute(other)\n", f"{LINE}\nx = 1\n"])
    while at < len(LINE) - 1:
        desk.model.allow(chance.randrange(3))
        asking = desk.key(LINE[:at], ")" if "(" in LINE[:at] else "")
        if (await asyncio.wait([asking], timeout=0.15))[0]:
            assert asking.result().text.startswith(ghost.rstrip(")")), (LINE[:at], ghost)
            ghost = asking.result().text
        asking.cancel()
        step = chance.choice([1, 1, 4])
        ghost = ghost[step:] if ghost.startswith(LINE[at : at + step]) else ""
        at += step


async def test_a_precedent_stands_in_for_a_slow_model_which_then_goes_on_from_it(desk):
    desk.above += "total = compute(a)\nx = 1\ntotal = compute(b)\ny = 2\ntotal = compute(c)\n"
    made = await desk.key("total =")
    assert (made.text, made.from_precedent) == (" compute(", True)
    await eventually(lambda: desk.model.asked[-1].endswith("\ntotal = compute("))
    desk.model.allow()
    await eventually(lambda: not desk.model.n_running)
    assert (await desk.key("total =")).text == " compute(first, second)"


async def test_a_precedent_goes_through_clean_up(desk):
    desk.above += "result = fetch(url, timeout)\nx = 1\n" * 2
    made = await desk.key("result = fetch(", ")")
    assert (made.text, made.replaces) == ("url, timeout", 0)


async def test_a_short_prompt_answers_until_the_whole_one_has_been_computed(desk):
    desk.above = "".join(f"value_{number} = {number}\n" for number in range(300))
    desk.model.allow(999)
    await desk.key("")
    await eventually(lambda: desk.model.warming)
    await desk.key("x")
    assert len(desk.model.asked[-1]) < 0.6 * len(desk.model.warming[0])
    desk.model.warmed.set()
    await eventually(lambda: not desk.suggester.session(desk.workspace).busy)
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
        pace.asked(request)
    assert not pace.is_hurried(requests[-1])


@pytest.mark.parametrize(
    ("prefix", "other", "guess"),
    [
        ("shipping_weight = 1\nprint(shipping_w", "", "eight"),
        ("x = client.", "client.send(a)\nclient.send(b)\nclient.send(c)\n", "send("),
        ("\tif err != nil {\n\t\t", "if err != nil {\n  return err\n}\n" * 3, "return err\n"),
        ("unique_name = ", "", ""),
        ("rate = 1\nate", "", ""),
    ],
)
def test_precedents(prefix, other, guess):
    text = "".join(word.text for word in guess_line(prefix, "\n", [other]))
    assert text.startswith(guess) and bool(text) == bool(guess)
