import json
import re

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types
from websockets.exceptions import ConnectionClosed, InvalidStatus

from completion.api.lsp.protocol import Server
from completion.workspace.document import Document
from completion.workspace.workspace import Workspace
from tests.support.lsp import INLINE, bridge, over_socket, place, position
from tests.support.running import bearer, is_gone, wait_for
from tests.support.servers import HANG

URI = "file:///project/a.py"
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def width(text, encoding):
    codec, unit = CODECS[encoding]
    return len(text.encode(codec)) // unit


@pytest.fixture
def editor(scripted):
    with over_socket(scripted) as client:
        client.initialize()
        client.open(URI, "a = ")
        yield client


def test_the_real_model_suggests_and_streams(real):
    text = "def fibonacci(n):\r\n    if n < 2:\r\n        return n\r\n    return fib\r\n"
    with over_socket(real) as client:
        capabilities = client.initialize()["result"]["capabilities"]
        assert "inlineCompletionProvider" in capabilities
        assert capabilities["textDocumentSync"]["change"] == 2
        client.open(URI, text)
        params = place(URI, 3, 14) | {"partialResultToken": "t"}
        (item,) = client.request("midline/streamInlineCompletion", params)["result"]["items"]
        streamed = [
            m["params"]["value"]["text"] for m in client.heard if m["params"].get("token") == "t"
        ]
        assert item["insertText"].startswith("onacci(n")
        assert "".join(streamed) == item["insertText"]
        assert len(streamed) > 3
        assert client.suggest(URI, 3, 14) == [item]


@pytest.mark.parametrize("encoding", CODECS)
def test_positions_follow_the_negotiated_encoding(scripted, encoding):
    with over_socket(scripted) as client:
        assert client.initialize(encoding)["result"]["capabilities"]["positionEncoding"] == encoding
        client.open(URI, "# \x0c\u2028\r\nx = '🙂é' + + 1\r\n")
        column = width("x = '🙂é' + ", encoding)
        client.edit(URI, (1, column), (1, column), "漢 + ")
        cursor = position(1, column + width("漢 + ", encoding))
        (item,) = client.suggest(URI, **cursor)
    assert item["range"] == {"start": cursor, "end": cursor}
    prompt = scripted.upstream.requests[0][1]["prompt"]
    assert prompt == "<fim_prefix># \x0c\u2028\nx = '🙂é' + 漢 + <fim_suffix>+ 1\n<fim_middle>"


TEXTS = st.text("ab\r\n\x0c\x85\u2028é🙂", max_size=12)


@given(
    TEXTS,
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), TEXTS)),
    st.sampled_from(list(CODECS)),
)
def test_any_edits_keep_the_text_equal_to_the_editors(text, edits, encoding):
    def where(offset):
        lines = re.split(r"\r\n|\r|\n", text[:offset])
        return types.Position(len(lines) - 1, width(lines[-1], encoding))

    document = Document(text, "python", 1, encoding)
    for *ends, inserted in edits:
        inside = (min(end, len(text)) for end in ends)
        start, end = sorted(at - (text[:at][-1:] + text[at : at + 1] == "\r\n") for at in inside)
        document.commit(document.prepare([(types.Range(where(start), where(end)), inserted)]))
        text = text[:start] + inserted + text[end:]
        assert document.text == text
        assert document.offset(types.Position(999, 0)) == len(text)


def test_a_suggestion_goes_on_from_the_highlighted_entry(scripted, editor):
    scripted.upstream.script = ["(1)"]
    editor.edit(URI, (0, 4), (0, 4), "ro")
    selected = {"range": {"start": position(0, 4), "end": position(0, 6)}, "text": "round"}
    (item,) = editor.suggest(URI, 0, 6, selectedCompletionInfo=selected)
    assert (item["insertText"], item["range"]) == ("round(1)", selected["range"])
    assert "a = round<fim_suffix>" in scripted.upstream.requests[0][1]["prompt"]


def test_a_manual_trigger_offers_alternatives(real):
    with over_socket(real) as client:
        client.initialize()
        client.open(URI, "import os\nimport sys\nimport \n")
        texts = [item["insertText"] for item in client.suggest(URI, 2, 7, trigger=1)]
    assert 2 <= len(set(texts)) == len(texts) <= 3


def test_half_an_emoji_in_a_document_is_no_error(editor):
    editor.edit(URI, (0, 0), (0, 0), "# \ud83d\n")
    assert editor.suggest(URI, 1, 4)[0]["insertText"] == "ok"


def test_positions_past_the_end_are_clamped(editor):
    for line, character in ((0, 99), (7, 3)):
        assert editor.suggest(URI, line, character)[0]["range"]["start"] == position(0, 4)


@pytest.mark.parametrize("by", ["cancel", "edit", "newer request", "disconnect"])
def test_work_stops_when_it_is_no_longer_wanted(scripted, editor, by):
    scripted.upstream.script = [HANG]
    request = editor.start(INLINE, place(URI, 0, 4))
    wait_for(lambda: scripted.upstream.requests)
    if by == "cancel":
        editor.notify("$/cancelRequest", {"id": request})
    elif by == "edit":
        editor.edit(URI, (0, 4), (0, 4), "1")
    elif by == "newer request":
        editor.start(INLINE, place(URI, 0, 3))
        # Or it could arrive during the next test, which would take it for its own.
        wait_for(lambda: len(scripted.upstream.requests) > 1)
    else:
        editor.send_raw.__self__.close()
    assert scripted.upstream.hung_up.wait(20)
    assert by == "disconnect" or editor.reply(request)["error"]["code"] == -32800


def test_exit_ends_one_client_and_each_has_its_own_text(scripted, editor):
    with over_socket(scripted) as other:
        other.initialize()
        other.open(URI, "b = ")
        assert other.request("shutdown")["result"] is None
        assert other.request(INLINE, place(URI, 0, 4))["error"]["code"] == -32600
        other.notify("exit")
        with pytest.raises(ConnectionClosed):
            other.wait(lambda message: False)
    assert editor.suggest(URI, 0, 4)
    assert "a = " in scripted.upstream.requests[0][1]["prompt"]


def test_a_file_that_was_never_opened_is_not_read(scripted, editor, tmp_path):
    (tmp_path / "private.py").write_text("x = ")
    editor.edit((tmp_path / "private.py").as_uri(), (0, 0), (0, 0), "y")
    assert editor.suggest((tmp_path / "private.py").as_uri(), 0, 4) == []
    assert scripted.upstream.requests == []


def test_malformed_messages_get_errors_and_the_session_lives(scripted, editor):
    for frame, code in (("{", -32700), ("[]", -32600), ('{"jsonrpc": "2.0", "id": {}}', -32600)):
        editor.send_raw(frame)
        assert editor.reply(None)["error"]["code"] == code
    for params in (None, [], {"textDocument": 1}, place(URI, -1, 0), place(URI, "x", 0)):
        assert editor.request(INLINE, params)["error"]["code"] == -32602
    assert editor.request("textDocument/hover", {})["error"]["code"] == -32601
    editor.notify("textDocument/didChange", {"nonsense": True})
    editor.notify("$/cancelRequest")
    scripted.upstream.failure = 500, b"no"
    asked_for = place(URI, 0, 4) | {"context": {"triggerKind": 1}}
    assert set(editor.request(INLINE, asked_for)["error"]) == {"code", "message"}
    scripted.upstream.failure = None
    assert editor.suggest(URI, 0, 4, trigger=0)


async def test_a_bug_sends_no_traceback_and_notifications_leave_nothing_behind():
    sent = []
    server = Server(sent.append, Workspace())
    server.feature("test/fail")(lambda params: 1 / 0)

    async def receive(method, params, **more):
        await server.protocol.receive(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | more)
        )

    await receive("test/fail", {}, id=0)
    await receive("initialize", {"capabilities": {}}, id=1)
    for _ in range(100):
        await receive("$/setTrace", {"value": "off"})
    await receive("test/fail", {}, id=2)
    assert json.loads(sent[0])["error"]["code"] == -32002
    assert json.loads(sent[-1])["error"]["code"] == -32603
    assert b".py" not in sent[-1]
    assert server.protocol._request_futures == {}


def test_web_pages_cannot_open_the_socket(scripted):
    with pytest.raises(InvalidStatus), over_socket(scripted, origin="https://example.test"):
        pass


@pytest.mark.parametrize("proxied", [False, True])
def test_only_a_local_editors_workspace_gives_context(scripted, tmp_path, proxied):
    (tmp_path / "rates.py").write_text("def tariff_for(weight):\n    return weight\n")
    headers = bearer("proxied editor") | {"X-Forwarded-For": "127.0.0.9"} if proxied else {}
    with over_socket(scripted, additional_headers=headers) as client:
        client.initialize(workspaceFolders=[{"uri": tmp_path.as_uri(), "name": "shop"}])
        client.open(uri := (tmp_path / "shop.py").as_uri(), "import rates\nrates.")
        client.request("workspace/nothing")

        def indexes():
            return [each for each in scripted.health()["indexes"] if each["root"] == str(tmp_path)]

        wait_for(lambda: proxied or (indexes() and indexes()[0]["finished"]))
        client.suggest(uri, 1, 6)
        assert bool(indexes()) != proxied
    assert ("def tariff_for(weight)" in scripted.upstream.requests[0][1]["prompt"]) != proxied


def test_the_bridge_reaches_a_named_server_and_exits_as_lsp_says(scripted):
    with bridge("--server", scripted.url, ALL_PROXY="http://127.0.0.1:1") as (process, client):
        client.initialize()
        client.open(URI, "é = ")
        assert client.suggest(URI, 0, 4)[0]["insertText"] == "ok"
        client.request("shutdown")
        client.notify("exit")
        assert process.wait(30) == 0


def test_two_editors_share_one_started_server_which_leaves_after_them(home, tiny):
    settings = {"MIDLINE_MODEL": str(tiny), "MIDLINE_CHAT_MODEL": "none", "MIDLINE_EXIT_AFTER": "3"}
    with bridge(**settings) as (one, first), bridge(**settings) as (two, second):
        assert first.initialize()["result"]["serverInfo"]["name"] == "midline"
        second.initialize()
        first.wait(lambda message: message["params"].get("value") == {"kind": "end"})
        record = json.loads((home / "server.json").read_text())
        started = [
            child.pid for each in (one, two) for child in psutil.Process(each.pid).children()
        ]
        assert started == [record["pid"]]
        assert record["port"] != 8080
    wait_for(lambda: is_gone(record["pid"]))
    assert not (home / "server.json").exists()


def test_the_editor_is_told_why_there_is_no_server(home):
    with bridge(MIDLINE_DEVICE="abacus") as (process, client):
        assert "MIDLINE_DEVICE must be" in client.initialize()["error"]["message"]
        assert process.wait(30) == 1
