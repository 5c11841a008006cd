import asyncio
import math
from dataclasses import replace

import pytest

from completion.base.errors import BadRequest, UpstreamFailed
from completion.chat.chat import ChatRequest
from completion.engine.model import Message
from completion.prompt.formats import FORMATS
from completion.suggest.request import SuggestRequest
from completion.suggest.showing.reading import UNSURE
from tests.support.running import eventually, generate, service_for
from tests.support.servers import BREAK_OFF, HANG, fake_upstream


@pytest.fixture
def upstream():
    with fake_upstream() as server:
        yield server


@pytest.mark.parametrize(
    ("format", "prompt"),
    [
        ("starcoder", "<fim_prefix>a = 1\nb = f(<fim_suffix>)\n<fim_middle>"),
        ("auto", "<|fim_prefix|>a = 1\nb = f(<|fim_suffix|>)\n<|fim_middle|>"),
        ("codellama", "<PRE> a = 1\nb = f( <SUF>)\n <MID>"),
    ],
)
async def test_it_gets_the_plain_template_cut_at_the_cursor(upstream, format, prompt):
    upstream.script = ["a", ", 2"]
    async with service_for(f"{upstream.url}/v1", model_format=format, upstream_key="k") as service:
        made = await service.suggester.suggest(
            SuggestRequest("a = 1\nb = f(", ")\n", location="a.py")
        )
    (path, body, authorization), *_ = upstream.requests
    assert (path, authorization, made.text) == ("/v1/completions", "Bearer k", "a, 2")
    assert (body["prompt"], body["model"]) == (prompt, "Qwen2.5-Coder-7B")


async def test_markers_in_a_file_do_not_reach_it_as_markers(upstream):
    async with service_for(upstream.url, model_format="starcoder") as service:
        await service.suggester.suggest(SuggestRequest("'<fim_middle>' ", "'<|endoftext|>'"))
    prompt = upstream.requests[0][1]["prompt"]
    assert (prompt.count("<fim_middle>"), prompt.count("<|endoftext|>")) == (1, 0)


async def test_chat_goes_as_messages_to_the_model_named(upstream):
    upstream.script = ["one\u2028", "two"]
    async with service_for(
        "none", chat_model=f"{upstream.url}/v1#big", upstream_key="k"
    ) as service:
        pieces = [
            piece async for piece in service.chat.stream(ChatRequest([Message("user", "Hi")]))
        ]
    path, body, authorization = upstream.requests[0]
    assert "".join(piece.text for piece in pieces) == "one\u2028two"
    assert (path, body["model"], authorization) == ("/v1/chat/completions", "big", None)
    assert body["messages"] == [{"role": "user", "content": "Hi"}]


@pytest.mark.parametrize(
    ("script", "failure", "error", "message"),
    [
        ([HANG], None, UpstreamFailed, "nothing for 0.5 seconds.*--upstream-timeout"),
        (["a", b'error: {"message": "no slot"}\n\n'], None, UpstreamFailed, "failed: no slot"),
        (["a", BREAK_OFF], None, UpstreamFailed, "broke off"),
        (
            [],
            (401, b'{"error": {"message": "bad key"}}'),
            UpstreamFailed,
            "bad key.*--upstream-key",
        ),
        ([], (404, b"no"), UpstreamFailed, "404.*Check the URL"),
        ([], (500, b"out of memory"), UpstreamFailed, "500: out of memory"),
        ([], (400, b'{"error": "too long"}'), BadRequest, "too long"),
        ([], (200, b"<html>"), UpstreamFailed, "not answer in OpenAI's format"),
    ],
)
async def test_failures_are_explained_and_forgiven(upstream, script, failure, error, message):
    async with service_for(upstream.url, upstream_timeout=0.5) as service:
        upstream.script, upstream.failure = script, failure
        heard = []
        service.listeners.append(lambda: heard.append(service.status()))
        with pytest.raises(error, match=message):
            await generate(service.suggester.model, "x")
        await eventually(lambda: error is BadRequest or "degraded" in heard)
        assert service.status() == ("ready" if error is BadRequest else "degraded")
        upstream.script, upstream.failure = ["fine"], None
        assert (await generate(service.suggester.model, "x"))[0] == "fine"
        await eventually(lambda: error is BadRequest or heard[-1] == "ready")


async def test_cancelling_closes_the_connection(upstream):
    upstream.script = ["a", HANG]
    async with service_for(upstream.url) as service:
        waiting = asyncio.create_task(generate(service.suggester.model, "x"))
        await eventually(lambda: upstream.requests)
        waiting.cancel()
        await eventually(upstream.hung_up.is_set, 20)


async def test_an_upstream_that_is_down_is_a_problem_without_its_password():
    with fake_upstream() as gone:
        url = gone.url.replace("//", "//me:hunter2@")
    async with service_for(url) as service:
        problem = service.problems()[0]
    assert "Cannot reach the upstream" in problem
    assert "hunter2" not in problem


async def test_it_speaks_as_vllm_documents(upstream):
    usage = {"prompt_tokens": 7, "completion_tokens": 2, "prompt_tokens_details": None}
    with fake_upstream("vllm") as vllm:
        async with service_for(vllm.url) as service, service_for(upstream.url) as other:
            model = service.suggester.model
            ending = {"choices": [{"text": "", "finish_reason": "length", "stop_reason": None}]}
            vllm.script = ["a", ending | {"usage": None}, {"choices": [], "usage": usage}]
            for user in "aab":
                text, last = await generate(model, "x", user=user)
            assert (text, last.finish, last.usage.prompt_tokens) == ("a", "length", 7)
            bodies = [body for _, body, _ in vllm.requests]
            assert bodies[0]["cache_salt"] == bodies[1]["cache_salt"] != bodies[2]["cache_salt"]
            assert (bodies[0]["skip_special_tokens"], "suffix" in bodies[0]) == (False, False)

            vllm.script = ["a", {"choices": [{"text": "", "finish_reason": "abort"}]}]
            with pytest.raises(UpstreamFailed, match="broke off"):
                await generate(model, "x")
            vllm.failure = 404, b'{"error": {"message": "No model m", "type": "NotFoundError"}}'
            with pytest.raises(UpstreamFailed, match=r"No model m.*#NAME"):
                await generate(model, "x")

            await generate(other.suggester.model, "x")
            assert "cache_salt" not in upstream.requests[0][1]


async def test_an_upstream_that_comes_up_late_gets_its_own_format(upstream, monkeypatch):
    handler = upstream.RequestHandlerClass
    monkeypatch.setattr(handler, "do_GET", lambda self: self.connection.close())
    async with service_for(upstream.url) as service:
        assert service.status() == "degraded"
        monkeypatch.undo()
        await service.suggester.suggest(SuggestRequest("a = ", "\nb"))
        assert service.status() == "ready"
        assert [note.split()[4] for note in service.engine.notes] == ["qwen2.5-coder"]
    assert upstream.requests[0][1]["prompt"] == "<|fim_prefix|>a = <|fim_suffix|>\nb<|fim_middle|>"


async def test_typing_along_asks_neither_the_upstream_nor_the_index(upstream, monkeypatch):
    upstream.script, queries = ["total + 1"], []
    async with service_for(upstream.url) as service:
        retrieve = service.repositories.retrieve
        monkeypatch.setattr(
            service.repositories, "retrieve", lambda *given: queries.append(1) or retrieve(*given)
        )
        request = SuggestRequest("total = 0\nx = ", "\n", whole=True, location="a.py")
        texts = [
            (await service.suggester.suggest(replace(request, prefix=request.prefix + typed))).text
            for typed in ("", "t", "to", "tx")
        ]
    assert texts[:3] == ["total + 1", "otal + 1", "tal + 1"]
    assert (len(upstream.requests), len(queries)) == (2, 1)


async def test_vllm_is_asked_for_its_markers_and_its_context():
    markers = FORMATS["seed-coder"].markers
    with fake_upstream("vllm", markers, id="default", max_model_len=1024) as vllm:
        async with service_for(vllm.url) as service:
            await service.suggester.suggest(SuggestRequest("a = 1\n" * 5000 + "b = ", "\nc"))
            assert (service.suggester.model.context_size, service.problems()) == (1024, [])
    prompt = vllm.requests[0][1]["prompt"]
    assert prompt.startswith("<[fim-suffix]>\nc<[fim-prefix]>")
    assert len(prompt) < 3 * 1024


async def test_a_name_that_tells_of_no_format_is_a_problem():
    with fake_upstream(id="default") as upstream:
        async with service_for(upstream.url) as service:
            (problem,) = service.problems()
            assert "--model-format" in problem
            assert service.status() == "ready"
        async with service_for(upstream.url, model_format="prefix-only") as service:
            assert service.problems() == []


@pytest.mark.parametrize(("chance", "text"), [(0.9, "total"), (0.01, "")])
async def test_its_log_probabilities_feed_the_gate(upstream, chance, text):
    choice = {"text": "total", "logprobs": {"token_logprobs": [math.log(chance)]}}
    upstream.script = [{"choices": [choice]}]
    async with service_for(upstream.url) as service:
        made = await service.suggester.suggest(SuggestRequest("a = ", "\n"))
    assert (made.text, made.confidence) == (text, pytest.approx(chance))
    assert made.empty_reason == (None if text else UNSURE)


async def test_one_that_refuses_log_probabilities_is_used_without(upstream):
    upstream.refuses_logprobs = True
    async with service_for(upstream.url) as service:
        assert (await generate(service.suggester.model, "x"))[0] == "ok"
        upstream.refuses_logprobs = False
        await generate(service.suggester.model, "x")
    assert ["logprobs" in body for _, body, _ in upstream.requests] == [False, False]
