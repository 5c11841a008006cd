"""A keystroke costs a few tokens, not a prompt. These tests count; they never time."""

from dataclasses import replace

import pytest

from bench.typist import keystrokes
from completion.models.tokenizers.tokenizer import spelt_out
from completion.suggest.request import SuggestRequest
from completion.workspace.workspace import Workspace
from tests.support.running import background_work_ends, service_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.slow

BUDGETS = {"prefix_tokens": 768, "suffix_tokens": 256, "max_tokens": 2}


async def prefill_costs(service, sources, window_lines=None, n_lines=8):
    costs, workspace = [], Workspace()
    for number, source in enumerate(sources):
        for prefix, suffix in keystrokes(source, n_lines, seed=number):
            if window_lines:
                prefix = "\n".join(prefix.split("\n")[-window_lines:])
                suffix = "\n".join(suffix.split("\n")[:window_lines])
            request = SuggestRequest(
                prefix, suffix, whole=not window_lines, location=f"{number}.py", workspace=workspace
            )
            made = await service.suggester.suggest(request)
            if not made.from_memory:
                assert window_lines or made.usage.prompt_tokens >= 950
                costs.append(made.usage.prefilled_tokens)
    return costs


@pytest.mark.parametrize("window_lines", [None, 20], ids=["whole document", "sliding window"])
async def test_nine_keystrokes_in_ten_prefill_at_most_eight_tokens(
    tiny_fim, real_sources, window_lines
):
    async with service_for(tiny_fim, **BUDGETS) as service:
        assert service.suggester.builder.format.name == "qwen2.5-coder"
        costs = await prefill_costs(service, real_sources[:3], window_lines)
    assert len(costs) > 400
    assert sum(cost <= 8 for cost in costs) / len(costs) >= 0.9


async def test_without_the_anchor_every_keystroke_pays_for_the_suffix(tiny_fim, real_sources):
    async with service_for(tiny_fim, anchor=False, **BUDGETS) as service:
        assert min(await prefill_costs(service, real_sources[:1], n_lines=1)) > 200


LIBRARY = """def tariff_for_parcel(weight_grams, postal_zone):
    return weight_grams * postal_zone
"""
CALLER = "import shipping\n\nweight_grams = 500\npostal_zone = 3\ntariff = shipping."


async def test_the_real_model_calls_a_function_that_only_another_file_defines(smol, tmp_path):
    (tmp_path / "shipping.py").write_text(LIBRARY)
    request = SuggestRequest(CALLER, "\n", whole=True, location=str(tmp_path / "shop.py"))
    async with service_for(smol, repo_tokens=0, confidence=0) as service:
        service.repositories.index(tmp_path)
        blind = await service.suggester.suggest(request)
    async with service_for(smol, confidence=0) as service:
        service.repositories.index(tmp_path)
        informed = await service.suggester.suggest(request)
        assert informed.text == "tariff_for_parcel(weight_grams, postal_zone)"
        assert blind.text
        assert "tariff_for_parcel" not in blind.text

        typed_along = replace(request, prefix=CALLER + "tari")
        rest = await service.suggester.suggest(typed_along)
        assert (rest.text, rest.from_memory) == (informed.text[4:], True)


@pytest.mark.parametrize("fast", [False, True], ids=["in the background", "at once"])
async def test_a_definition_found_missing_arrives(tiny_fim, tmp_path, fast):
    (tmp_path / "shipping.py").write_text(LIBRARY)
    async with service_for(tiny_fim, max_tokens=2) as service:
        service.repositories.index(tmp_path)
        service.suggester.model.prefill_speed = 50_000 if fast else 400
        workspace = Workspace()

        async def typed(text):
            request = SuggestRequest(
                f"x = 1\n{text}",
                "\n",
                whole=True,
                location=str(tmp_path / "a.py"),
                workspace=workspace,
            )
            made = await service.suggester.suggest(request)
            await background_work_ends()
            return "def tariff_for_parcel" in spelt_out(made.prompt), made.usage.prefilled_tokens

        assert not (await typed("y = "))[0]
        assert (await typed("y = tariff_for_parcel("))[0] == fast
        has_definition, n_prefilled = await typed("y = tariff_for_parcel(1")
        assert has_definition
        assert n_prefilled <= 8


async def test_a_secret_file_never_reaches_the_model():
    with fake_upstream() as upstream:
        async with service_for(upstream.url) as service:
            made = await service.suggester.suggest(SuggestRequest("KEY=", "", location="app/.env"))
            key = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEow0BAQEFAASC" * 4 + "\n"
            unnamed = await service.suggester.suggest(
                SuggestRequest(key * 2, "", location="notes.txt")
            )
    assert "secrets" in made.empty_reason
    assert "secrets" in unnamed.empty_reason
    assert upstream.requests == []
