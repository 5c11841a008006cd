"""The gate, alternatives and sharing."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from completion.prompt.formats import FORMATS
from completion.store.confidence import fitted_threshold, save_threshold
from completion.suggest.request import Delivery, SuggestRequest, Trigger
from completion.suggest.showing.reading import UNSURE
from completion.workspace.workspace import Workspace
from tests.support.running import eventually, service_for
from tests.support.scripted import Desk
from tests.support.servers import HANG, fake_upstream


async def gated(folder, chances, delivery=Delivery.WHOLE, trigger=Trigger.TYPING, confidence=0.1):
    """Returns the suggestion in an empty function, and how many tokens the model wrote."""
    desk = Desk(folder, list(chances), FORMATS["qwen2.5-coder"], confidence=confidence)
    with closing(desk):
        desk.above, desk.model.chances = "def area(r):\n    ", chances
        desk.model.allow()
        request = desk.request("", delivery=delivery, trigger=trigger)
        *sent, made = [event async for event in desk.suggester.stream(request)]
    assert "".join(sent) == (made.text if delivery is Delivery.STREAMED else "")
    return made, desk.model.n_written


async def test_an_unlikely_first_line_is_held_back_and_decoding_stops(tmp_path):
    made, n_written = await gated(tmp_path, {"y": 0.3, " =": 0.3, " 1": 0.9, "\n": 0.9})
    assert (made.text, made.empty_reason, n_written) == ("", UNSURE, 2)


@pytest.mark.parametrize("delivery", [Delivery.WHOLE, Delivery.STREAMED])
async def test_an_unlikely_tail_is_cut_at_a_line(tmp_path, delivery):
    chances = {"s = r * r": 0.5, "\n": 0.8, "    s *= 3\n": 0.2, "    ret": 0.2, "urn": 0.2}
    made, _ = await gated(tmp_path, chances, delivery)
    assert (made.text, made.confidence) == ("s = r * r\n    s *= 3", pytest.approx(0.4))


async def test_a_line_that_has_begun_to_stream_is_finished(tmp_path):
    chances = {"total": 0.5, " = r": 0.5, " * 2": 0.01, "\n": 0.5}
    assert (await gated(tmp_path, chances, Delivery.STREAMED))[0].text == "total = r * 2"


@pytest.mark.parametrize(("confidence", "text"), [(None, "y = 1"), (0.17, ""), (0.05, "y = 1")])
async def test_a_client_that_cannot_ask_by_hand_is_gated_only_as_the_user_says(
    tmp_path, confidence, text
):
    chances = {"y": 0.3, " =": 0.3, " 1": 0.9}
    made, _ = await gated(tmp_path, chances, trigger=Trigger.UNKNOWN, confidence=confidence)
    assert made.text == text


def test_a_fitted_threshold_is_for_its_model_alone(home):
    save_threshold("one", 0.25)
    save_threshold("other", 0.5)
    assert [fitted_threshold(name) for name in ("one", "other", "new")] == [0.25, 0.5, None]


async def test_asking_by_hand_always_tries_and_offers_distinct_alternatives(smol):
    request = SuggestRequest("import os\nimport sys\nimport ", "\n", whole=True, language="python")
    async with service_for(smol, confidence=0.99) as service:
        suggester = service.suggester
        assert (await suggester.suggest(request)).empty_reason == UNSURE
        assert service.monitor.empty_reasons == {UNSURE: 1}
        by_hand = replace(request, trigger=Trigger.MANUAL)
        first = await suggester.suggest(by_hand)
        offered = await suggester.alternatives(by_hand, first)
    assert offered[0] == first
    assert 2 <= len({each.text for each in offered}) == len(offered) <= 3


async def test_identical_requests_share_a_generation_until_the_last_has_gone():
    request = SuggestRequest("a = ", "\n")
    with fake_upstream() as upstream:
        async with service_for(upstream.url) as service:
            suggest = service.suggester.suggest
            made = await asyncio.gather(
                *map(suggest, [request, request, replace(request, workspace=Workspace("bo"))])
            )
            assert ([each.text for each in made], len(upstream.requests)) == (["ok"] * 3, 2)

            upstream.script = [HANG]
            request = replace(request, prefix="b = ")
            first, second = (asyncio.create_task(suggest(request)) for _ in range(2))
            await eventually(lambda: len(upstream.requests) == 3)
            first.cancel()
            await asyncio.sleep(0.2)
            assert not upstream.hung_up.is_set()
            second.cancel()
            await eventually(upstream.hung_up.is_set, 20)
