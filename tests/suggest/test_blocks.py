"""How much is shown: words while keys come, and a statement or a block on a pause."""

import asyncio
import random
import re
from contextlib import ExitStack, closing

import pytest

from completion.prompt.formats import FORMATS, PREFIX_ONLY
from completion.suggest.cleanup import Site, adds_syntax_error
from completion.suggest.request import Delivery, Trigger
from tests.support.scripted import Desk

FIM = FORMATS["qwen2.5-coder"]
HEADER = "def totals(orders):\n    "
BODY = """result = {}
    for order in orders:
        if order.is_open and order.customer is not None:
            result[order.customer] = result.get(order.customer, 0) + order.price

    try:
        report(
            result,
            title="Totals",
        )
    except OSError:
        log.warning("No report")
    return result"""
BRACED = """const seen = new Set();
  for (const item of items) {
    if (!seen.has(item.id)) {
      seen.add(item.id);
    }
  }
  return [...seen].map((id) => ({ id }));"""


def tokens_of(text):
    return re.findall(r"\n\s*| ?\w+| ?[^\w\s]", text)


@pytest.fixture
async def desk_for(tmp_path):
    with ExitStack() as stack:

        def make(text, above=HEADER, below="\n\n\ndef other():\n    pass\n", format=FIM, **policy):
            desk = stack.enter_context(closing(Desk(tmp_path, tokens_of(text), format, **policy)))
            desk.above, desk.below, desk.model.usual_chance = above, below, 0.96
            desk.model.allow()
            return desk

        yield make


@pytest.mark.parametrize("format", [FIM, PREFIX_ONLY], ids=lambda format: format.name)
@pytest.mark.parametrize(
    ("location", "above", "body", "below"),
    [
        ("a.py", HEADER, BODY, "\n"),
        ("a.py", 'def totals(orders):\n    """By customer."""\n    ', BODY, "\n\n\nx = 1\n"),
        ("a.ts", "function unique(items) {\n  ", BRACED, "\n}\n"),
    ],
    ids=["an empty body", "below a docstring", "between braces"],
)
async def test_a_pause_in_an_empty_body_shows_all_of_it(
    desk_for, format, location, above, body, below
):
    desk = desk_for(body, above, below, format)
    desk.location = location
    shown = [each.text for each in await desk.pause("")]
    assert shown[-1] == body
    assert "\n" not in shown[0]
    assert all(body.startswith(text) for text in shown)
    assert len(desk.model.asked) == 1


@pytest.mark.parametrize(
    ("above", "expected"),
    [
        ("def f(orders):\n    n = 0\n    ", "a = 1"),
        ("def f(orders):\n    n = 0\n    # Sum them up.\n    ", "a = 1\n    b = 2"),
        ("def f(orders):\n    ", "a = 1\n    b = 2"),
    ],
    ids=["amid code", "below a comment", "after an opening line"],
)
@pytest.mark.parametrize("delivery", [Delivery.FINAL, Delivery.WHOLE])
async def test_existing_code_is_pushed_down_only_where_a_block_is_expected(
    desk_for, above, expected, delivery
):
    desk = desk_for("a = 1\n    b = 2", above, "\n    return n\n")
    assert (await desk.key("", delivery=delivery)).text == expected
    assert (await desk.key("", trigger=Trigger.MANUAL)).text == "a = 1\n    b = 2"


async def test_a_block_ends_before_a_statement_with_a_doubtful_line(desk_for):
    desk = desk_for(BODY)
    desk.model.chances = {"Totals": 0.3}
    assert (await desk.pause(""))[-1].text == BODY[: BODY.index("\n\n    try")]


async def test_a_pause_finishes_the_statement_with_its_closers(desk_for):
    line = "names = sorted(map(str.lower, customers.keys()), key=len, reverse=True)"
    desk = desk_for(line, "import os\n\n")
    first, *_, last = await desk.pause("")
    assert (first.text, last.text, last.is_partial) == ("names = sorted", line, False)


async def test_a_doubtful_statement_does_not_spoil_its_likely_words(desk_for):
    desk = desk_for("customer_names = sorted_customers + other")
    desk.model.chances = {" other": 0.3}
    assert (await desk.pause(""))[-1].text == "customer_names = sorted_customers +"


async def test_accepting_a_statement_leaves_the_cursor_after_the_editors_closers(desk_for):
    made = await desk_for("f(a, b)", "").key("f(", ")", delivery=Delivery.FINAL)
    assert (made.text, made.replaces) == ("a, b)", 1)


@pytest.mark.parametrize("seed", range(20))
async def test_no_ghost_text_leaves_a_bracket_or_a_string_open(desk_for, seed):
    chance = random.Random(seed)
    desk = desk_for('rows = fetch(table["name"], [limit(1), 2]).items')
    desk.model.chances = {
        token: chance.choice([1, 1, 1, 1, 0.8, 0.4]) for token in desk.model.tokens
    }
    desk.model.chances["rows"] = 1
    text = (await desk.key("", delivery=Delivery.FINAL)).text
    assert text.startswith("rows")
    assert (text.count("("), text.count("["), text.count('"') % 2) == (
        text.count(")"),
        text.count("]"),
        0,
    )


@pytest.mark.parametrize("delivery", [Delivery.FINAL, Delivery.WHOLE])
@pytest.mark.parametrize(
    ("location", "above", "body", "below"),
    [("a.py", HEADER, BODY, "\n"), ("a.ts", "function unique(items) {\n  ", BRACED, "\n}\n")],
)
async def test_a_block_past_the_limit_is_cut_at_a_whole_statement(
    desk_for, delivery, location, above, body, below
):
    desk = desk_for(body, above, below)
    for limit in range(12, len(desk.model.tokens)):
        made = await desk.key("", delivery=delivery, max_tokens=limit, location=location)
        assert made.text and (body + "\n").startswith(made.text + "\n"), limit
        assert not adds_syntax_error(Site(above, below, location), made.text), limit


async def test_asking_by_hand_gets_more_than_a_pause_does(desk_for):
    lines = [f"value_{number} = compute({number}, other_{number})" for number in range(60)]
    desk = desk_for("\n    ".join(lines))
    paused = (await desk.key("", delivery=Delivery.FINAL)).text
    assert 25 < paused.count("\n") < 30 and paused.endswith(")")
    assert (await desk.key("", trigger=Trigger.MANUAL)).text == "\n    ".join(lines)


async def test_typing_along_a_block_keeps_all_of_it_though_the_editor_adds_closers(desk_for):
    desk = desk_for(BODY)
    await desk.pause("")
    assert (await desk.key("res")).text == BODY.removeprefix("res")
    made = await desk.key("result = {", "}")
    assert (made.text, made.replaces) == (BODY.removeprefix("result = {"), 1)
    assert len(desk.model.asked) == 1


async def test_a_block_goes_on_growing_after_a_corrected_typo(desk_for):
    desk = desk_for(BODY)
    desk.model.allowed = asyncio.Semaphore(60)
    await desk.key("")
    await asyncio.sleep(0.5)
    part = (await desk.key("")).text
    assert "\n" in part and part != BODY
    await desk.hang_up_on("#")
    desk.model.allow()
    shown = await desk.pause("")
    assert shown[0].text.startswith(part) and shown[-1].text == BODY


@pytest.mark.parametrize("delivery", [Delivery.FINAL, Delivery.WHOLE])
@pytest.mark.parametrize(("confidence", "is_shown"), [(None, True), (0.9, False)])
async def test_length_alone_does_not_sink_a_line(desk_for, delivery, confidence, is_shown):
    line = "row = [" + ", ".join(f"cell_{number}" for number in range(25)) + "]"
    made = await desk_for(line, confidence=confidence).key("", delivery=delivery)
    assert (made.text == line) == is_shown


async def test_asking_again_after_the_model_has_failed_tries_it_again(desk_for):
    desk = desk_for("total = price + tax")
    # The model raises at a token whose probability has no logarithm.
    desk.model.chances = {" price": -1}
    desk.model.allowed = asyncio.Semaphore(2)
    first = await desk.key("")
    desk.model.allow()
    await asyncio.wait([first.growth])
    assert first.text == "total ="
    desk.model.chances = {}
    assert (await desk.pause(""))[-1].text == "total = price + tax"
