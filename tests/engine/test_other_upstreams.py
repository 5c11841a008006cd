"""Upstreams that are busy, behind a proxy or a router, or that have routes of their own."""

import asyncio
import json
import select
import threading
import time
from email.utils import formatdate

import pytest

from completion.base.errors import UpstreamFailed
from completion.engine.protocol import Sampling
from completion.suggest.request import SuggestRequest
from tests.support.running import eventually, generate, service_for
from tests.support.servers import _Handler, _running, fake_upstream


class _Routes(_Handler):
    """Answers each path with JSON, or with what a function of the handler and the body returns."""

    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(raw or "{}")
        self.server.requests.append((self.path, body))
        answer = self.server.routes.get(self.path.partition("?")[0])
        if callable(answer):
            answer = answer(self, body)
        self.reply(404 if answer is None else 200, json.dumps(answer).encode())

    do_POST = do_GET


def listing(name, owner, **more):
    return {"data": [{"id": name, "owned_by": owner, **more}]}


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_obeyed_and_the_server_is_not_forgotten(as_date, monkeypatch):
    with fake_upstream() as upstream:
        wait = formatdate(time.time() + 100, usegmt=True) if as_date else "100"
        upstream.failure = 429, b'{"error": "slow down"}', {"Retry-After": wait}
        async with service_for(upstream.url) as service:
            model, real_clock = service.suggester.model, time.monotonic
            for _ in range(3):
                with pytest.raises(UpstreamFailed, match="Midline waits"):
                    await generate(model, "a")
            upstream.failure = None
            monkeypatch.setattr(time, "monotonic", lambda: real_clock() + 90)
            with pytest.raises(UpstreamFailed):
                await model.check()
            assert (len(upstream.requests), model.describe()["server"]) == (1, "OpenAI's API")
            monkeypatch.setattr(time, "monotonic", lambda: real_clock() + 101)
            assert (await generate(model, "a"))[0] == "ok"
            assert model.problems() == []


async def test_a_429_without_a_time_is_waited_out_too():
    with fake_upstream() as upstream:
        upstream.failure = 429, b"busy"
        async with service_for(upstream.url) as service:
            for _ in range(20):
                with pytest.raises(UpstreamFailed):
                    await generate(service.suggester.model, "a")
        assert len(upstream.requests) < 5


async def test_mistral_gets_the_prefix_and_suffix_apart_and_only_its_own_fields():
    routes = {
        "/v1/models": listing("codestral-latest", "mistralai", max_context_length=2000),
        "/v1/fim/completions": {"choices": [{"message": {"content": "a, 2"}}]},
    }
    with _running(_Routes, routes=routes) as upstream:
        async with service_for(upstream.url) as service:
            sampling = Sampling(seed=7, top_k=3, top_p=0.9, presence_penalty=1)
            request = SuggestRequest("a = 1\nb = f(", ")\n", location="a.py", sampling=sampling)
            assert (await service.suggester.suggest(request)).text == "a, 2"
            assert (service.problems(), service.suggester.model.context_size) == ([], 2000)
    body = upstream.requests[-1][1]
    assert (body["prompt"], body["suffix"], body["random_seed"]) == ("a = 1\nb = f(", ")\n", 7)
    documented = "model prompt suffix temperature top_p max_tokens stream stop random_seed"
    assert set(body) <= set(documented.split())


async def test_llama_swap_is_looked_through():
    def tokenize(handler, body):
        return {"tokens": [1] if body["content"].startswith("<|fim") else [1, 2]}

    routes = {
        "/v1/models": listing("my coder", "llama-swap"),
        "/upstream/my%20coder/v1/models": listing("file.gguf", "llamacpp"),
        "/upstream/my%20coder/props": {"default_generation_settings": {"n_ctx": 1024}},
        "/upstream/my%20coder/tokenize": tokenize,
    }
    with _running(_Routes, routes=routes) as upstream:
        async with service_for(upstream.url) as service:
            about, builder = service.suggester.model.describe(), service.suggester.builder
    assert (about["name"], about["server"], about["context_size"]) == (
        "my coder",
        "llama-server",
        1024,
    )
    assert builder.is_anchored and builder.format.fills


async def test_hanging_up_on_ollama_does_not_end_its_load():
    loaded, release = threading.Event(), threading.Event()

    def answer_once_loaded(handler, body):
        while not release.wait(0.01):
            if select.select([handler.connection], [], [], 0)[0]:
                return None
        loaded.set()
        return {"response": "ok", "done": True}

    routes = {
        "/v1/models": listing("qwen2.5-coder", "library"),
        "/api/show": {"modelfile": ""},
        "/api/generate": answer_once_loaded,
    }
    with _running(_Routes, routes=routes) as upstream:

        def asked(prompt):
            bodies = [body for path, body in upstream.requests if path == "/api/generate"]
            return [body for body in bodies if body.get("prompt") == prompt]

        async with service_for(upstream.url) as service:
            for key in "abc":
                typing = asyncio.create_task(generate(service.suggester.model, key))
                await eventually(lambda key=key: asked(key))
                typing.cancel()
                await eventually(lambda: asked(None))
            await asyncio.sleep(0.1)
            release.set()
            await eventually(loaded.is_set)
        assert asked(None) == [{"model": "qwen2.5-coder"}]


@pytest.mark.parametrize(
    ("name", "fills"),
    [
        ("Qwen/Qwen3-4B", False),
        ("qwen3:1.7b", False),
        ("Qwen3-30B-A3B-Instruct-2507-Q4_K_M", False),
        ("Qwen3-Coder-30B-A3B-Instruct", True),
        ("Qwen3-4B-Base", True),
        ("Qwen3.5-2B-Base", True),
    ],
)
async def test_qwen3s_chat_models_are_not_taken_to_fill_in_the_middle(name, fills):
    markers = [
        f"<|{each}|>"
        for each in ("fim_prefix", "fim_suffix", "fim_middle", "repo_name", "file_sep")
    ]
    with fake_upstream("vllm", markers, id=name) as upstream:
        async with service_for(upstream.url) as service:
            assert service.suggester.builder.format.fills == fills
            assert ("not trained" in str(service.problems())) != fills


async def test_no_format_is_blamed_before_or_after_the_upstream_is_known(monkeypatch):
    monkeypatch.setattr("completion.service.service._CHECK_SECONDS", 0)
    routes = {"/v1/models": lambda handler, body: handler.reply(503)}
    with _running(_Routes, routes=routes) as upstream:
        async with service_for(upstream.url) as service:
            assert ["503" in each for each in service.problems()] == [True]
            routes["/v1/models"] = listing("Qwen2.5-Coder-7B", "someone")
            await service.check_models(within=60)
            assert (service.problems(), service.suggester.builder.format.fills) == ([], True)
