"""Generated requests, sound and unsound: none may give a 500, a traceback or silence."""

import json
import random

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.lsp import INLINE, over_socket, place, position
from tests.support.running import serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tiny_fim):
    flags = "--model", tiny_fim, "--chat-model", tiny_fim, "--device", "cpu"
    with serving(*flags, "--threads", 1, "--context-size", 256, "--max-tokens", 4) as started:
        yield started


def test_schemathesis_finds_no_server_error(server):
    schema = schemathesis.openapi.from_dict(server.http.get("/schema/openapi.json").json())
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 15
    statuses = set()

    for operation in operations:
        modes = list(schemathesis.GenerationMode)[: 1 + bool(operation.body)]

        @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in modes]))
        @settings(max_examples=25, phases=[Phase.generate])
        def check(case):
            reply = case.call(base_url=server.url, timeout=120, proxies={"http": None})
            statuses.add(reply.status_code)
            assert reply.status_code < 500, reply.text
            assert b"hit a bug" not in reply.content

        check()
    assert {200, 400} <= statuses
    assert server.health()["problems"] == []


URIS = ["file:///a.py", "file:///c%3A/b%20c.ts", "untitled:1"]
ODD = [None, True, -1, 0, 2**31, 2**70, 1.5, "", "\ud800", "\0", "é🙂\r", [], [None], {}, {"a": 1}]


def sound_message(chance):
    """A method, its params, and whether it is a request."""
    uri, text = chance.choice(URIS), "".join(chance.choices([*"a(é🙂\r\n\t", "def f():\n"], k=9))
    line, column = chance.randrange(4), chance.randrange(12)
    document = {"textDocument": {"uri": uri, "version": 1}}
    span = {"range": {"start": position(line, column), "end": position(chance.randrange(4), 3)}}
    item = {"uri": uri, "languageId": "python", "version": 1, "text": text}
    asked = place(uri, line, column, chance.choice([1, 2]))
    chat = {"messages": [{"role": "user", "content": text}], "maxTokens": 3}
    command = chance.choice(["accepted", "explain", "fix", "document"])
    folders = {"added": [{"uri": "file:///no/such", "name": "a"}], "removed": []}
    notifications = {
        "textDocument/didOpen": {"textDocument": item},
        "textDocument/didChange": document | {"contentChanges": [span | {"text": text}]},
        "textDocument/didClose": document,
        "workspace/didChangeWorkspaceFolders": {"event": folders},
        "midline/cursor": asked,
        "$/cancelRequest": {"id": chance.randrange(200)},
        "$/setTrace": {"value": "off"},
        "window/workDoneProgress/cancel": {"token": "a"},
        "initialized": {},
    }
    requests = {
        INLINE: place(uri, line, column, selectedCompletionInfo=span | {"text": "a"}),
        "midline/streamInlineCompletion": asked | {"partialResultToken": 1},
        "midline/chat": document | span | chat,
        "midline/edit": document | span | {"instruction": text},
        "midline/status": {},
        "textDocument/codeAction": document | span | {"context": {"diagnostics": []}},
        "workspace/executeCommand": {
            "command": f"midline.{command}",
            "arguments": [document | span],
        },
    }
    method = chance.choice([*notifications, *requests, *["textDocument/didOpen"] * 3])
    return method, (notifications | requests)[method], method in requests


def spoilt(value, chance):
    """With one part, at any depth, dropped or replaced."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.15:
        return chance.choice(ODD)
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = spoilt(copy[key], chance)
    if chance.random() < 0.1:
        del copy[key]
    return copy


@pytest.mark.parametrize("seed", range(8))
def test_every_lsp_request_is_answered_once_whatever_surrounds_it(server, seed):
    chance, waiting = random.Random(seed), []
    with over_socket(server) as client:
        greeting = {
            "processId": None,
            "rootUri": "file:///no/such",
            "capabilities": {"general": {}},
        }
        replies = [client.request("initialize", spoilt(greeting, chance))]
        client.initialize(chance.choice(["utf-8", "utf-16", "utf-32"]))
        for _ in range(300):
            method, params, is_request = sound_message(chance)
            params = spoilt(params, chance) if chance.random() < 0.5 else params
            if is_request != (chance.random() < 0.05):
                waiting.append(client.start(method, params))
            else:
                client.notify(method, params)
            if chance.random() < 0.03:
                client.send_raw(
                    json.dumps(spoilt({"jsonrpc": "2.0", "id": "x", "result": 1}, chance))
                )
            if len(waiting) > 8:
                replies.append(client.reply(waiting.pop(0)))
        replies += map(client.reply, waiting)
        assert client.request("midline/status")["result"]["problems"] == []
    assert not [m for m in client.heard if "method" not in m and isinstance(m["id"], int)]
    assert "Traceback" not in server.log, server.log
    codes = {reply.get("error", {}).get("code") for reply in replies}
    assert {None, -32602} <= codes
    assert -32603 not in codes
