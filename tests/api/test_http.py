import json
import socket
from urllib.parse import urlsplit

import openai
import pytest

from tests.support.running import serving, wait_for
from tests.support.servers import BREAK_OFF, HANG

FIBONACCI = "def fibonacci(n):\n    if n < 2:\n        return n\n    return fibo"


@pytest.fixture
def client(real):
    with openai.OpenAI(base_url=f"{real.url}/v1", api_key="unused", max_retries=0) as made:
        yield made


def events(response):
    lines = [line.removeprefix("data: ") for line in response.text.split("\n\n") if line]
    assert lines.pop() == "[DONE]"
    return [json.loads(line) for line in lines]


def test_the_openai_client_completes_whole_and_streamed(client):
    ask = {"model": "", "prompt": FIBONACCI, "suffix": "\n"}
    chunks = list(
        client.completions.create(**ask, stream=True, stream_options={"include_usage": True})
    )
    whole = client.completions.create(**ask)
    assert whole.choices[0].text.startswith("nacci(n")
    assert "".join(chunk.choices[0].text for chunk in chunks[:-1]) == whole.choices[0].text
    assert len(chunks) > 4
    assert chunks[-1].usage.prompt_tokens == whole.usage.prompt_tokens > 10


def test_the_openai_client_chats_whole_and_streamed(client):
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "What is the capital of France?"}]}
    ]
    whole = client.chat.completions.create(model="", messages=messages, max_tokens=60)
    assert "Paris" in whole.choices[0].message.content
    chunks = list(
        client.chat.completions.create(model="", messages=messages, max_tokens=12, stream=True)
    )
    assert "Paris" in "".join(chunk.choices[0].delta.content for chunk in chunks)
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[-1].choices[0].finish_reason in ("stop", "length")


def test_the_openai_client_lists_models_and_reads_errors(client):
    assert [model.role for model in client.models.list()] == ["completion", "chat"]
    with pytest.raises(openai.BadRequestError, match="context holds 1024"):
        client.completions.create(model="", prompt="word " * 2000)


def test_tabbys_segments_get_a_suggestion_whatever_their_size(real):
    segments = {"prefix": "# padding\r\n" * 100_000 + FIBONACCI, "suffix": None, "clipboard": "x"}
    reply = real.http.post("/v1/completions", json={"language": "python", "segments": segments})
    assert reply.status_code == 200
    assert reply.json()["choices"][0]["text"].startswith("nacci(n")


def test_health_says_where_each_model_runs(real):
    health = real.health()
    assert (health["status"], health["device"]) == ("ready", "cpu")
    (problem,) = health["problems"]
    assert "does not see the suffix" in problem
    for about in health["placement"].values():
        assert (about["precision"], list(about["nodes"])) == (
            "rotated int8",
            ["CPUExecutionProvider"],
        )
    assert real.worker_pid("chat") == real.worker_pid("completion")
    assert "nodes on CPUExecutionProvider" in real.log
    mapped = getattr(real.tree()[0], "memory_maps", list)()  # macOS does not tell.
    assert not any("onnxruntime" in area.path for area in mapped)


def test_the_schema_describes_the_routes(scripted):
    schema = scripted.http.get("/schema/openapi.json").json()
    assert {"/v1/health", "/v1/models", "/v1/completions", "/v1/chat/completions"} <= set(
        schema["paths"]
    )
    assert "segments" in schema["components"]["schemas"]["CompletionRequest"]["properties"]


def test_a_bare_prompt_passes_byte_for_byte_with_no_clean_up(scripted):
    scripted.upstream.script = ["```\n", "a)))\n\n\n"]
    assert scripted.complete("a\r\n\t🙂 ").json()["choices"][0]["text"] == "```\na)))\n\n\n"
    assert scripted.upstream.requests[0][1]["prompt"] == "a\r\n\t🙂 "


def test_another_familys_template_is_served_in_this_models(scripted):
    scripted.complete("<|fim_prefix|>a = <|fim_suffix|>\nb<|fim_middle|>")
    assert (
        scripted.upstream.requests[0][1]["prompt"] == "<fim_prefix>a = <fim_suffix>\nb<fim_middle>"
    )


def test_markers_in_a_file_sent_with_a_suffix_stay_text(scripted):
    scripted.complete("a = '<|fim_prefix|>b<|fim_suffix|>c<|fim_middle|>' + ", suffix="\nd")
    assert scripted.upstream.requests[0][1]["prompt"].startswith(
        "<fim_prefix>a = '< |fim_prefix|>b"
    )


def test_continues_other_files_become_context(scripted):
    files = "<|repo_name|>shop\n<|file_sep|>b.py\nRATE = 3\n<|file_sep|>a.py\n"
    scripted.complete(files + "<|system_separator_istruction_repository_level|>a = ", suffix="\n")
    expected = "<fim_prefix># b.py\nRATE = 3\n\n# a.py\na = <fim_suffix>\n<fim_middle>"
    assert scripted.upstream.requests[0][1]["prompt"] == expected


def test_half_an_emoji_and_nulls_are_accepted(scripted):
    body = b'{"prompt": "a\\ud83d", "temperature": null, "stop": null}'
    assert scripted.http.post("/v1/completions", content=body).status_code == 200


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("completions", b"{not json", "not valid JSON"),
        ("completions", b"", "no body"),
        ("completions", b"\xff\xfe\xfd", "not valid JSON"),
        ("completions", b"[" * 100_000, "nested too deeply"),
        ("completions", b"[]", "must be a JSON object"),
        ("completions", b"{}", "either `prompt`"),
        ("completions", b'{"prompt": 7}', "prompt: Expected `str"),
        ("completions", b'{"prompt": "a", "max_tokens": -2}', "max_tokens: Expected `int` >="),
        ("completions", b'{"prompt": "a", "temperature": NaN}', "not valid JSON"),
        ("completions", b'{"prompt": "a", "stream": []}', "stream: Expected `bool"),
        ("completions", b'{"segments": {"suffix": ""}}', "missing required field `prefix`"),
        ("chat/completions", b'{"messages": []}', "messages: Expected `array` of length >= 1"),
        ("chat/completions", b'{"messages": [{"role": "cat"}]}', "role"),
        (
            "chat/completions",
            b'{"messages": [{"role": "user", "content": [{"type": "x"}]}]}',
            "only text",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_name_their_fault(scripted, route, body, message):
    reply = scripted.http.post(f"/v1/{route}", content=body)
    assert reply.status_code == 400
    assert message in reply.json()["error"]["message"]


def raw_request(server, head, body=b""):
    connection = socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=30)
    connection.sendall(
        b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n%s" % (head, body)
    )
    return connection


def test_an_oversized_body_is_refused_before_it_is_sent(scripted):
    with raw_request(scripted, b"Content-Length: 999999999") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("stream", [False, True])
def test_a_disconnect_stops_the_work(scripted, stream):
    scripted.upstream.script = ["a", HANG]
    body = json.dumps({"prompt": "x", "stream": stream}).encode()
    with raw_request(scripted, b"Content-Length: %d" % len(body), body):
        wait_for(lambda: scripted.upstream.requests)
    assert scripted.upstream.hung_up.wait(20)


def test_a_failure_is_a_status_before_the_stream_and_an_event_within_it(scripted):
    scripted.upstream.script = ["a", BREAK_OFF]
    assert "broke off" in events(scripted.complete(stream=True))[-1]["error"]["message"]
    scripted.upstream.failure = 500, b"no"
    assert scripted.complete(stream=True).status_code == 502


@pytest.mark.parametrize("headers", [{"Origin": "https://example.test"}, {"Host": "example.test"}])
def test_web_pages_are_refused(scripted, headers):
    assert scripted.http.get("/v1/health", headers=headers).status_code == 403


def test_a_model_that_is_off_says_how_to_turn_it_on(tiny):
    with serving("--model", tiny, "--chat-model", "none", "--device", "cpu") as server:
        reply = server.chat()
    assert reply.status_code == 501
    assert "--chat-model" in reply.json()["error"]["message"]
