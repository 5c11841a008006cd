"""The gate follows how often the model turns out to be right."""

import json
import math
import random
from dataclasses import replace

import pytest

from completion.base.errors import MidlineError
from completion.engine.model import Piece
from completion.engine.protocol import Usage
from completion.store.confidence import save_outcomes, stored_outcomes
from completion.suggest.request import SuggestRequest
from completion.suggest.showing.calibration import Calibration
from completion.suggest.showing.outcomes import Outcomes
from tests.support.running import service_for
from tests.support.servers import fake_upstream

ABOVE = "import os\n"
# As first released. It must always open.
OUTCOMES_1 = {"version": 1, "models": {"m": [[0, 0]] * 10 + [[280, 720]] + [[0, 0]] * 9}}


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (["a = f(x)\n"], [True, True, True, True]),
        (["a = f(x) + 1\n"], [True, True, True, False]),
        (["a = g", "a = g(x)\n    "], [False]),
        (["a = g", "a = ", "a = f(y)\n"], [True, False]),
        (["a = f(x", "elsewhere\nentirely\nb = "], [True, True]),
        (["b = f(x)\n"], []),
        (["a = f(x)"], []),
    ],
    ids=["right", "longer", "wrong", "a typo", "left early", "rewritten", "not left yet"],
)
def test_a_guess_is_judged_by_the_line_as_it_was_left(later, expected):
    tracker, request = Outcomes(), SuggestRequest(ABOVE + "a = ", "\n")
    outcomes = tracker.judge(request)
    chances = {"f(": 0.5, "x": 0.6, ")": 0.7, "\nb": 0.8, " = 2": 0.9}
    tracker.guessed(request, [Piece(text, Usage(), math.log(p)) for text, p in chances.items()])
    for typed in later:
        outcomes += tracker.judge(replace(request, prefix=ABOVE + typed))
    assert [was_right for _, was_right in outcomes] == expected
    assert [p for p, _ in outcomes] == pytest.approx(list(chances.values())[: len(expected)])


@pytest.mark.parametrize("sharpness", [0.5, 1, 2], ids=["flattened", "true", "sharpened"])
def test_calibration_recovers_the_true_chances(sharpness):
    def claim(chance):
        odds = (chance / (1 - chance)) ** sharpness
        return odds / (1 + odds)

    draw, calibration = random.Random(0), Calibration()
    assert calibration.chance(0.3) == pytest.approx(0.3)
    chances = [draw.uniform(0.02, 0.999) for _ in range(5000)]
    calibration.add([(claim(chance), draw.random() < chance) for chance in chances])
    for chance in (0.2, 0.5, 0.8, 0.96):
        assert calibration.chance(claim(chance)) == pytest.approx(chance, abs=0.04)


def test_near_certain_tokens_that_were_right_stay_near_certain():
    draw, calibration = random.Random(0), Calibration()
    claims = [draw.uniform(0.05, 0.95) for _ in range(3000)]
    calibration.add([(claim, draw.random() < claim**2.5) for claim in claims])
    assert calibration.chance(0.96) < 0.94
    calibration.add([(0.99, True)] * 3000)
    assert calibration.chance(0.96) == 0.96


def test_version_1_opens_a_newer_one_is_left_alone_and_a_damaged_one_is_learnt_again(home):
    path = home / "outcomes.json"
    path.write_text(json.dumps(OUTCOMES_1))
    assert Calibration(stored_outcomes("m")).chance(0.525) == pytest.approx(0.28, abs=0.03)
    save_outcomes("other", Calibration().counts.tolist())
    assert json.loads(path.read_text())["models"]["m"] == OUTCOMES_1["models"]["m"]
    path.write_text('{"version": 1, "models": {"m": [1]}}')
    assert stored_outcomes("m") == []
    path.write_text('{"version": 2}')
    with pytest.raises(MidlineError, match="newer Midline"):
        stored_outcomes("m")


@pytest.mark.parametrize("keep_events", [86400, 0])
async def test_a_boastful_model_is_soon_held_back_and_no_code_is_stored(home, keep_events):
    choice = {"text": "wrong", "logprobs": {"token_logprobs": [math.log(0.22)]}}
    with fake_upstream() as upstream:
        upstream.script = [{"choices": [choice]}]
        async with service_for(upstream.url, keep_events=keep_events) as service:
            request, shown = SuggestRequest(ABOVE, "\n", whole=True, location="a.py"), []
            while len(shown) < 400 and all(shown):
                request = replace(request, prefix=f"{request.prefix}secret{len(shown)} = ")
                shown.append((await service.suggester.suggest(request)).text)
                request = replace(request, prefix=request.prefix + "1\n")
        assert 5 < len(shown) < 400
        async with service_for(upstream.url) as service:
            assert bool((await service.suggester.suggest(request)).text) == (not keep_events)
    assert not any(b"secret" in path.read_bytes() for path in home.glob("*.json"))
