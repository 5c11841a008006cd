"""Copilot's clients, by the messages that their source sends and how it applies the answers."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.lsp import INLINE, over_socket, place, position
from tests.support.running import midline

pytestmark = pytest.mark.slow

URI = "file:///copilot/a.py"
PLUGIN = {"editorInfo": {"name": "e"}, "editorPluginInfo": {"name": "copilot"}}
BEFORE, AFTER = "print('😀', f(", "))"
WIDTH = len(BEFORE) + 1


def start(client, name, text=BEFORE + AFTER + "\n"):
    client.initialize("utf-8", clientInfo={"name": name}, initializationOptions=PLUGIN)
    client.open(URI, text)


def test_copilot_lua_is_signed_in_and_keeps_the_rest_of_the_line(scripted):
    scripted.upstream.script = ["len(x)"]
    with over_socket(scripted) as client:
        start(client, "Neovim")
        status = client.request("checkStatus", {"_": True})["result"]
        assert status["status"] == "OK" and status["user"]
        doc = {"uri": URI, "version": 3, "tabSize": 4, "position": position(0, WIDTH)}
        (made,) = client.request("getCompletions", {"doc": doc, "_": True})["result"]["completions"]
        assert (made["displayText"], made["text"]) == ("len(x)", f"{BEFORE}len(x){AFTER}")
        assert made["range"] == {"start": position(0, 0), "end": position(0, WIDTH)}
        for method in ("notifyShown", "notifyAccepted"):
            assert client.request(method, {"uuid": made["uuid"]})["result"] == "OK"
        assert client.request("getCompletions", {"doc": 1})["error"]["code"] == -32602


def test_sublime_gets_whole_lines_for_the_text_that_it_sends(scripted):
    scripted.upstream.script = ["1"]
    with over_socket(scripted) as client:
        start(client, "Sublime Text LSP", text="stale")
        assert client.request("getVersion", {})["result"]["version"]
        assert client.request("setEditorInfo", PLUGIN)["result"] == "OK"
        doc = {"uri": URI, "source": f"a = 1\n{BEFORE}{AFTER}", "position": position(1, WIDTH)}
        asked = [
            client.start(name, {"doc": doc}) for name in ("getCompletions", "getCompletionsCycling")
        ]
        ignored, used = map(client.reply, asked)
    assert "error" not in ignored
    (made,) = used["result"]["completions"]
    assert (made["text"], made["position"]) == (f"{BEFORE}1{AFTER}", position(1, WIDTH))
    # It asks this way at every key, so no alternatives are sampled.
    assert {body["temperature"] for _, body, _ in scripted.upstream.requests} == {0}


def test_copilot_el_gets_an_item_for_the_whole_line(scripted):
    scripted.upstream.script = ["a"]
    with over_socket(scripted) as client:
        start(client, "unnamed", text="x = 1\r\nf()\r\n")
        (item,) = client.suggest(URI, 1, 2)
    assert item["insertText"] == "f(a)"
    assert item["range"] == {"start": position(1, 0), "end": position(1, 3)}


def test_only_a_request_by_hand_is_answered_with_an_error(scripted):
    scripted.upstream.failure = (500, b"broken")
    with over_socket(scripted) as client:
        client.initialize()
        client.open(URI, "a = ")
        assert client.suggest(URI, 0, 4) == []
        assert "broken" in client.request("midline/whyEmpty")["result"]["reason"]
        assert "broken" in client.request(INLINE, place(URI, 0, 4, trigger=1))["error"]["message"]


def test_a_program_with_no_arguments_of_its_own_is_the_language_server():
    program = shutil.which("midline-lsp", path=Path(sys.executable).parent)
    assert "Speak LSP" in midline("--stdio", "--help", command=[program]).stdout
