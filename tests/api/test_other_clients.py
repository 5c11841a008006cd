"""Clients with no ghost text, clients that ask why, and options that cannot be honoured."""

import json

import pytest

from tests.support.lsp import over_socket, place, position

URI = "file:///project/a.py"


def test_a_client_with_no_inline_completion_gets_a_list_entry(scripted):
    scripted.upstream.script = ["al(1)"]
    with over_socket(scripted) as client:
        greeting = client.initialize(capabilities={"textDocument": {"completion": {}}})
        assert "completionProvider" in greeting["result"]["capabilities"]
        client.open(URI, "é😀 = f(tot)\n")
        (item,) = client.request("textDocument/completion", place(URI, 0, 11, 1))["result"]["items"]
        assert item["label"] == item["filterText"] == item["textEdit"]["newText"] == "total(1)"
        assert item["textEdit"]["range"] == {"start": position(0, 8), "end": position(0, 11)}
    with over_socket(scripted) as client:
        able = {"textDocument": {"completion": {}, "inlineCompletion": {}}}
        assert (
            "completionProvider"
            not in client.initialize(capabilities=able)["result"]["capabilities"]
        )


def test_an_editor_can_ask_why_nothing_was_suggested(scripted):
    def why():
        return client.request("midline/whyEmpty", {})["result"]["reason"]

    with over_socket(scripted) as client:
        client.initialize()
        assert "not asked" in why()
        client.open("file:///project/.env", "A=")
        client.suggest("file:///project/.env", 0, 2)
        assert why() == "The file holds secrets."
        scripted.upstream.script = ["<think>hm"]
        client.open(URI, "why = ")
        client.suggest(URI, 0, 6)
        assert why() == "The model thought, and wrote no code."


def test_alternatives_count_as_one_request_and_an_upstreams_silence_as_unknown(scripted):
    def samples():
        return scripted.http.get("/dashboard.json").json()["samples"]

    before = samples()
    with over_socket(scripted) as client:
        client.initialize()
        client.open(URI, "once = ")
        client.suggest(URI, 0, 7, trigger=1)
    assert len(scripted.upstream.requests) == 3
    assert [each["cached_tokens"] for each in samples() if each not in before] == [None]


@pytest.mark.parametrize(
    ("route", "option", "status"),
    [
        ("/api/generate", {"format": "json"}, 400),
        ("/api/generate", {"format": "", "context": [], "options": {"mirostat": 0}}, 200),
        ("/api/chat", {"options": {"mirostat": 2}}, 400),
        ("/api/chat", {"messages": [{"role": "user", "images": ["AA=="]}]}, 400),
        ("/v1/chat/completions", {"response_format": {"type": "json_object"}}, 400),
        ("/v1/chat/completions", {"response_format": {"type": "text"}}, 200),
        ("/v1/completions", {"echo": True}, 400),
        ("/completion", {"grammar": 'root ::= "a"'}, 400),
    ],
)
def test_an_option_that_would_change_the_answer_is_not_ignored(scripted, route, option, status):
    body = {"prompt": "a", "messages": [{"role": "user", "content": "a"}], "stream": False}
    reply = scripted.http.post(route, json=body | option)
    assert (reply.status_code, "Leave out" in reply.text) == (status, status == 400)


@pytest.mark.parametrize("route", ["/v1/completions", "/v1/chat/completions", "/completion"])
def test_sampling_options_reach_an_upstream(scripted, route):
    options = {"top_k": 7, "min_p": 0.25, "ignore_eos": True}
    body = {"prompt": "a", "messages": [{"role": "user", "content": "a"}]}
    assert scripted.http.post(route, json=body | options).status_code == 200
    assert options.items() <= scripted.upstream.requests[-1][1].items()


def test_ignore_eos_writes_past_the_models_own_end(real):
    plain = real.chat("Hello", temperature=0, max_tokens=200).json()
    assert plain["choices"][0]["finish_reason"] == "stop"
    limit = plain["usage"]["completion_tokens"] + 8
    forced = real.chat("Hello", temperature=0, max_tokens=limit, ignore_eos=True).json()
    assert forced["usage"]["completion_tokens"] == limit


@pytest.mark.slow
def test_llama_vims_warm_up_of_chat_writes_nothing(real):
    messages = [{"role": "user", "content": "Make this shorter, please: a = a + 1"}]
    warmed = real.http.post("/v1/chat/completions", json={"messages": messages, "n_predict": 0})
    assert warmed.json()["usage"]["completion_tokens"] == 0
    answer = real.http.post("/v1/chat/completions", json={"messages": messages, "n_predict": 2})
    usage = answer.json()["usage"]
    assert usage["completion_tokens"] == 2
    assert usage["prompt_tokens_details"]["cached_tokens"] == usage["prompt_tokens"] - 1


def test_no_limit_and_null_options_mean_the_servers_own(scripted):
    options = {"num_predict": None, "presence_penalty": None, "stop": None}
    body = {"messages": [{"role": "user", "content": "Hi"}], "stream": False, "options": options}
    assert scripted.http.post("/api/chat", json=body).json()["message"]["content"] == "ok"
    assert scripted.chat(max_tokens=-1).is_success and scripted.complete(max_tokens=-1).is_success
    assert all(body["max_tokens"] > 8 for _, body, _ in scripted.upstream.requests)
    assert "at least 1, or -1" in scripted.complete(max_tokens=0).json()["error"]["message"]
    version = scripted.http.get("/api/version").json()["version"]
    assert tuple(map(int, version.split("."))) >= (0, 6, 4)


def test_a_java_client_that_offers_http_2_is_answered(scripted):
    """Java's own HTTP client, which JetBrains' plugins may use, sends these over plain HTTP."""
    upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    names = [each["id"] for each in scripted.http.get("/v1/models", headers=upgrade).json()["data"]]
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    body = json.dumps({"model": names[-1], "messages": messages, "stream": True, "tools": []})
    reply = scripted.http.post(
        "/v1/chat/completions", content=iter([body.encode()]), headers=upgrade
    )
    assert '"content":"ok"' in reply.text and reply.text.endswith("data: [DONE]\n\n")


def test_a_plain_completion_is_counted(scripted):
    before = scripted.http.get("/dashboard.json").json()["samples"][-1:]
    scripted.complete()
    (last,) = scripted.http.get("/dashboard.json").json()["samples"][-1:]
    assert [last] != before and last["first_token_ms"] is not None
