"""Other servers' clients, unmodified, and the replies that their source depends on."""

import json
import os
import shutil
import subprocess

import ollama
import pytest

from tests.support.lsp import over_stdio, position
from tests.support.running import midline, need, wait_for

pytestmark = pytest.mark.slow

HEAD = "def fibonacci(n):\n    if n < 2:\n        return n\n"


def test_tabby_agent_connects_and_completes(real, tmp_path):
    need(agent := shutil.which("tabby-agent"), "tabby-agent from npm on the PATH")
    (config := tmp_path / ".tabby-client" / "agent").mkdir(parents=True)
    no_tracking = "[anonymousUsageTracking]\ndisable = true\n"
    endpoint = f'[server]\nendpoint = "{real.url}"\ntoken = "x"\n'
    (config / "config.toml").write_text(no_tracking + endpoint)
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": os.environ | {"HOME": str(tmp_path)},
    }
    with subprocess.Popen([agent, "--lsp", "--stdio"], **pipes) as process:
        try:
            editor, uri = over_stdio(process), (tmp_path / "a.py").as_uri()
            editor.initialize(clientInfo={"name": "test"})
            editor.open(uri, HEAD + "    return fib\n")
            where = {"textDocument": {"uri": uri}, "position": position(3, 14)}
            found = wait_for(
                lambda: (editor.request("textDocument/completion", where)["result"] or {}).get(
                    "items"
                )
            )
        finally:
            process.kill()
    assert "onacci(n" in found[0]["textEdit"]["newText"]


def test_tabbys_small_routes(scripted):
    health = scripted.health()
    assert health["model"] and health["chat_model"] and "webserver" not in health
    assert health["version"]["git_describe"].startswith("v0.26.0")
    assert scripted.http.get("/v1beta/server_setting").json() == {
        "disable_client_side_telemetry": True
    }
    for kind, status in (("select", 200), ("other", 400)):
        event = {"type": kind, "completion_id": "x", "choice_index": 0}
        assert scripted.http.post("/v1/events?select_kind=line", json=event).status_code == status


def test_tabbys_inline_edit_gets_its_tags_even_from_a_small_model(real):
    ask = (
        "Rename a to b in `a = 1`. Enclose your reply in <GENERATEDCODE></GENERATEDCODE> XML tags."
    )
    body = {"model": "", "messages": [{"role": "user", "content": ask}], "max_tokens": 12}
    answer = real.http.post("/v1beta/chat/completions", json=body).json()
    assert answer["choices"][0]["message"]["content"].startswith("<GENERATEDCODE>")


@pytest.mark.parametrize("device", ["vulkan", "metal"])
def test_tabbys_flags_are_understood(tiny, device):
    done = midline(
        "plan",
        "--json",
        "--model",
        tiny,
        "--chat-model",
        "none",
        "--device",
        device,
        "--vram",
        "8GiB",
    )
    assert json.loads(done.stdout)["models"][0]["device"] == "webgpu"
    assert "--port must be" in midline("serve", "--no-webserver", "--port", "x").stderr


def test_infill_answers_as_llama_vim_reads_it(real):
    extra = [{"filename": "b.py", "text": "def other(): ...\n", "time": [1, 2]}]
    body = {
        "input_prefix": HEAD,
        "input_suffix": "\n",
        "input_extra": extra,
        "samplers": ["infill"],
    }
    warm_up = real.http.post("/infill", json=body | {"input_prefix": "", "n_predict": 0}).json()
    assert (warm_up["content"], warm_up["timings"]["predicted_n"]) == ("", 0)
    assert warm_up["timings"]["prompt_n"] > 5

    reply = real.http.post("/infill", json=body | {"prompt": "    return fibona", "top_k": 40})
    assert '"content":"cci(n' in reply.text
    assert reply.json()["generation_settings"] == {"n_ctx": 1024}
    assert reply.json()["timings"]["predicted_per_second"] > 0

    fields = {"response_fields": ["content", "timings/prompt_n", "no/such"], "n_predict": 2}
    next_key = real.http.post(
        "/infill", json=body | fields | {"prompt": "    return fibonac"}
    ).json()
    assert set(next_key) == {"content", "timings/prompt_n"}
    assert 0 < next_key["timings/prompt_n"] <= 8


def test_completion_streams_as_continue_reads_it(scripted):
    scripted.upstream.script = ["f(", "1)"]
    body = {
        "prompt": "<｜fim▁begin｜>a = <｜fim▁hole｜>\n<｜fim▁end｜>",
        "stream": True,
        "n_predict": 4096,
    }
    lines = scripted.http.post("/completion", json=body).text.split("\n\n")[:-1]
    events = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert ("".join(event["content"] for event in events), events[-1]["stop"]) == ("f(1)", True)
    assert scripted.upstream.requests[0][1]["max_tokens"] == 256


def test_llama_servers_small_routes(real, scripted):
    assert real.http.get("/health").json() == {"status": "ok"}
    assert real.http.get("/props").json()["default_generation_settings"]["n_ctx"] == 1024
    body = {"content": "hi<|im_end|>", "with_pieces": True}
    pieces = [token["piece"] for token in real.http.post("/tokenize", json=body).json()["tokens"]]
    assert pieces == ["hi", "<|im_end|>"]
    assert (
        len(real.http.post("/tokenize", json=body | {"parse_special": False}).json()["tokens"]) > 2
    )
    templated = real.http.post(
        "/apply-template", json={"messages": [{"role": "user", "content": "hi"}]}
    )
    assert templated.json()["prompt"].endswith("user\nhi<|im_end|>\n<|im_start|>assistant\n")
    assert scripted.http.post("/tokenize", json=body).status_code == 501


def test_the_ollama_client_completes_and_chats(real):
    client = ollama.Client(real.url, trust_env=False)
    coder, talker = (model.model for model in client.list().models)
    assert ".Suffix" in client.show(coder).template
    ask = {"model": coder, "prompt": HEAD + "    return fibon", "suffix": "\n"}
    whole = client.generate(**ask)
    assert whole.response.startswith("acci(n")
    assert "".join(part.response for part in client.generate(**ask, stream=True)) == whole.response
    assert (
        client.generate(coder, "import numpy as", raw=True, options={"num_predict": 1}).response
        == " np"
    )
    question = [{"role": "user", "content": "What is the capital of France?"}]
    assert "Paris" in client.chat(talker, question, options={"num_predict": 12}).message.content
    with pytest.raises(ollama.ResponseError, match="context holds"):
        client.generate(coder, "word " * 2000)
