"""The upstream back end against a real llama-server and a real Ollama."""

import asyncio
import os
import re
import subprocess
from contextlib import aclosing
from dataclasses import replace

import httpx2
import pytest

from bench.served import llama_server
from bench.to_gguf import write_gguf
from completion.base.errors import BadRequest, UpstreamFailed
from completion.chat.chat import ChatRequest
from completion.engine.model import Generation, Message
from completion.engine.protocol import Sampling
from completion.suggest.request import SuggestRequest, Trigger
from tests.support.running import (
    eventually,
    free_port,
    generate,
    installed,
    is_listening,
    service_for,
    wait_for,
)

pytestmark = pytest.mark.tools

KEY = {"Authorization": "Bearer sesame"}


@pytest.fixture(scope="module")
def weights(smol_chat, tmp_path_factory):
    return write_gguf(smol_chat, tmp_path_factory.mktemp("gguf") / "smol.gguf")


@pytest.fixture(scope="module")
def fim_weights(tiny_fim, tmp_path_factory):
    """Under a name that tells nothing, with Qwen's markers."""
    return write_gguf(tiny_fim, tmp_path_factory.mktemp("gguf") / "mine.gguf")


@pytest.fixture(scope="module")
def peer(weights):
    installed("llama-server")
    with llama_server(weights, ["-c", 4096, "-np", 1, "-t", 1, "--api-key", "sesame"]) as server:
        yield server


@pytest.fixture(scope="module")
def ollama(weights, fim_weights, tmp_path_factory):
    program, folder, port = installed("ollama"), tmp_path_factory.mktemp("ollama"), free_port()
    own = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    quietly = {"env": os.environ | own, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], **quietly) as server:
        try:
            wait_for(lambda: is_listening(port))
            for name, path in (("smol", weights), ("mine", fim_weights)):
                lines = f"FROM {path}", "PARAMETER num_ctx 1024", "PARAMETER num_thread 1"
                (folder / "Modelfile").write_text("\n".join(lines))
                subprocess.run([program, "create", name], cwd=folder, check=True, **quietly)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
async def service(peer):
    url, keys = f"{peer.url}/v1", {"upstream_key": "sesame", "chat_upstream_key": "sesame"}
    async with service_for(url, chat_model=url, model_format="prefix-only", **keys) as started:
        yield started


async def test_it_completes_chats_and_counts(service):
    assert service.problems() == []
    made = await service.suggester.suggest(
        SuggestRequest("import numpy as np\nimport pandas as", "\n")
    )
    assert made.text == " pd"
    _, last = await generate(service.suggester.model, "one, two, three,", 5)
    assert (last.finish, last.usage.prompt_tokens, last.usage.generated_tokens) == ("length", 6, 5)
    request = ChatRequest([Message("user", "What is the capital of France?")], max_tokens=16)
    assert "Paris" in "".join([piece.text async for piece in service.chat.stream(request)])


async def test_cancelling_frees_its_slot(service, peer):
    def slot():
        return peer.http.get("/slots", headers=KEY).json()[0]

    endless = service.suggester.model.generate(Generation(["1, 2, 3, 4, 5, 6, 7,"], 3000))
    async with aclosing(endless):
        await anext(endless)
        assert (await asyncio.to_thread(slot))["is_processing"]
    await eventually(lambda: not slot()["is_processing"])
    assert slot()["next_token"][0]["n_decoded"] < 1000


async def test_its_refusals_are_explained(service, peer):
    with pytest.raises(BadRequest, match="context"):
        await generate(service.suggester.model, "word " * 5000)
    async with service_for(f"{peer.url}/v1", upstream_key="wrong") as locked_out:
        with pytest.raises(UpstreamFailed, match="--upstream-key"):
            await generate(locked_out.suggester.model, "a")


@pytest.mark.parametrize(
    ("typed", "rest"), [("import pan", "das as pd"), ("import pandas as ", "pd"), ("", "import")]
)
async def test_a_grammar_heals_the_last_word_and_the_gate_has_its_chance(service, typed, rest):
    made = await service.suggester.suggest(
        SuggestRequest("import numpy as np\n" + typed, "\n", trigger=Trigger.UNKNOWN)
    )
    assert made.text.startswith(rest)
    assert made.confidence < 1
    assert made.confidence > 0.3 or not typed


def metric(server, name):
    return float(re.search(rf"^llamacpp:{name} (\S+)", server.http.get("/metrics").text, re.M)[1])


async def test_its_markers_are_asked_for_and_a_key_costs_it_a_few_tokens(fim_weights):
    above, below = "total = 0\n" * 20, "\nprint(total)" * 20
    installed("llama-server")
    with llama_server(fim_weights, ["-c", 1024, "-np", 1, "-t", 1, "--metrics"]) as server:
        computed = {}
        for anchor in (True, False):
            async with service_for(server.url, anchor=anchor, max_tokens=1) as service:
                suggester = service.suggester
                assert (suggester.builder.format.name, service.problems()) == ("qwen2.5-coder", [])
                assert suggester.model.context_size == 1024
                request = SuggestRequest(above, below, whole=True, trigger=Trigger.UNKNOWN)
                totals = []
                for typed in ("a = ", "a = b + c", "a = b + d"):
                    await suggester.suggest(replace(request, prefix=above + typed))
                    await eventually(lambda: not metric(server, "requests_processing"))
                    totals.append(metric(server, "prompt_tokens_total"))
                computed[anchor] = totals[-1] - totals[-2]
    assert computed[True] <= 3 < 80 < computed[False]


async def test_ollama_gets_the_prompt_raw_and_says_what_it_has(ollama):
    url = f"{ollama}#smol"
    async with service_for(url, chat_model=url) as service:
        request = SuggestRequest("import numpy as np\nimport pandas as", "\n")
        made = await service.suggester.suggest(request)
        assert made.text == " pd"
        assert 0.3 < made.confidence < 1
        assert "no fill-in-the-middle markers" in service.problems()[0]
        _, last = await generate(service.suggester.model, "one, two, three,", 5)
        assert (last.finish, last.usage.prompt_tokens) == ("length", 6)
        asked = ChatRequest([Message("user", "What is the capital of France?")], max_tokens=16)
        assert "Paris" in "".join([piece.text async for piece in service.chat.stream(asked)])
        with pytest.raises(BadRequest, match="Leave out `ignore_eos`"):
            await generate(service.suggester.model, "a", sampling=Sampling(ignore_eos=True))
    async with service_for(f"{ollama}#mine") as service:
        suggester = service.suggester
        assert (suggester.builder.format.name, suggester.model.context_size) == (
            "qwen2.5-coder",
            1024,
        )
    async with service_for(f"{ollama}#absent") as service:
        with pytest.raises(UpstreamFailed, match="not found"):
            await generate(service.suggester.model, "a")


async def test_tokens_that_a_speculating_server_did_not_score_are_not_certain(weights):
    guessing = "--spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 4"
    with llama_server(weights, f"-c 512 -np 1 -t 1 {guessing}".split()) as server:
        async with service_for(server.url) as service:
            generation = Generation(["red, green, blue; " * 4 + "red,"], 12)
            pieces = [each async for each in service.suggester.model.generate(generation)]
    assert "".join(each.text for each in pieces).startswith(" green, blue; red, green")
    assert all(each.logprob < 0 for each in pieces if each.text)


@pytest.fixture
def router(fim_weights, tmp_path):
    for name in ("another", "mine"):
        (tmp_path / f"{name}.gguf").symlink_to(fim_weights)
    port = free_port()
    flags = f"--models-dir {tmp_path} --port {port} --offline -c 256 -np 1 -t 1".split()
    quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    own_cache = os.environ | {"LLAMA_CACHE": str(tmp_path / "cache")}
    with subprocess.Popen([installed("llama-server"), *flags], env=own_cache, **quietly) as server:
        try:
            wait_for(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


async def test_a_router_is_asked_about_the_model_that_is_meant(router):
    # The second names none, and gets the one that is loaded by then.
    for url in (f"{router}#mine", router):
        async with service_for(url) as service:
            model = service.suggester.model
            assert (model.name, model.context_size, service.problems()) == ("mine", 256, [])
            assert service.suggester.builder.format.fills


async def test_ollama_loads_a_model_whose_only_request_was_cancelled(ollama):
    def loaded():
        listed = httpx2.get(f"{ollama}/api/ps", trust_env=False).json()["models"]
        return "smol:latest" in [each["name"] for each in listed]

    httpx2.post(f"{ollama}/api/generate", json={"model": "smol", "keep_alive": 0}, trust_env=False)
    wait_for(lambda: not loaded())
    async with service_for(f"{ollama}/v1#smol", model_format="prefix-only") as service:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(generate(service.suggester.model, "one, two,", 500), 0.1)
        await asyncio.sleep(1)
        await eventually(loaded, 60)
