"""Next edits over LSP and HTTP, and from a model whose output is scripted."""

import json
import re

import pytest

from tests.indexers.project import commit_all, git, write
from tests.support.lsp import over_socket, position
from tests.support.running import midline, serving, wait_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.slow

TEXT = "def price():\r\n    total = 1\r\n    return '😀', total\r\n"
NO_MODELS = "--model", "none", "--chat-model", "none"


def span(line, start, end):
    return {"start": position(line, start), "end": position(line, end)}


def asking(uri, version=2):
    return {"textDocument": {"uri": uri, "version": version}, "position": position(1, 10)}


@pytest.fixture(scope="module")
def server():
    with serving(*NO_MODELS) as running:
        yield running


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 17), ("utf-8", 19), ("utf-32", 16)])
def test_each_kind_of_client_gets_the_same_edit(server, encoding, column):
    uri = "file:///nowhere/a.py"
    with over_socket(server) as client:
        commands = client.initialize(encoding)["result"]["capabilities"]["executeCommandProvider"]
        client.notify("textDocument/didFocus", {})
        client.open(uri, TEXT)
        inline = "textDocument/copilotInlineEdit"
        assert client.request(inline, asking(uri, 1))["result"] == {"edits": []}
        client.edit(uri, (1, 4), (1, 9), "amount")
        assert client.request(inline, asking(uri, 1))["result"] == {"edits": []}

        edit = client.request("midline/nextEdit", asking(uri))["result"]["edit"]
        assert edit["textDocument"] == {"uri": uri, "version": 2}
        assert (edit["range"], edit["newText"]) == (span(2, column, column + 5), "amount")

        (whole,) = client.request(inline, asking(uri))["result"]["edits"]
        assert whole["range"] == {"start": position(2, 0), "end": position(3, 0)}
        assert whole["text"] == "    return '😀', amount\r\n"
        assert whole["command"]["command"] in commands["commands"]

        place = {
            "textDocument": {"uri": uri},
            "range": span(1, 9, 9),
            "context": {"diagnostics": []},
        }
        (action,) = client.request("textDocument/codeAction", place)["result"]
        assert action["title"] == "Next edit (line 3): total → amount"
        assert action["edit"]["changes"][uri] == [{"range": edit["range"], "newText": "amount"}]

        dismissal = {"command": "midline.editDismissed", "arguments": [edit["id"]]}
        client.request("workspace/executeCommand", dismissal)
        assert client.request("midline/nextEdit", asking(uri))["result"] == {"edit": None}
        assert "workspace/applyEdit" not in [each.get("method") for each in client.heard]
    assert "didFocus" not in server.log


def test_an_edit_in_a_closed_file_is_counted_when_it_is_made(tmp_path):
    write(tmp_path, {"a.py": "def get_rate(): ...\n", "my shop/b.py": "from a import get_rate\n"})
    own, other = (tmp_path / "a.py").as_uri(), (tmp_path / "my shop" / "b.py").as_uri()
    with serving(*NO_MODELS, "--repo", tmp_path) as server, over_socket(server) as client:
        wait_for(lambda: server.health()["indexes"][0]["finished"])
        client.initialize()
        client.open(own, "def get_rate(): ...\n")
        client.edit(own, (0, 4), (0, 12), "rate_for")
        assert (
            client.request("textDocument/copilotInlineEdit", asking(own))["result"]["edits"] == []
        )
        edit = client.request("midline/nextEdit", asking(own))["result"]["edit"]
        assert edit["textDocument"] == {"uri": other, "version": None}
        assert (edit["remaining"], edit["mayBeMore"]) == (1, False)
        assert edit["oldLines"] == ["from a import get_rate"]
        client.open(other, "from a import get_rate\n")
        client.edit(other, (0, 14), (0, 22), "rate_for")
        assert client.request("midline/nextEdit", asking(other))["result"] == {"edit": None}
        counts = re.findall(
            r'next_edits_total{kind="rename",outcome="(\w+)"} (\d)',
            server.http.get("/metrics").text,
        )
        assert dict(counts) == {"offered": "1", "accepted": "1"}
        assert server.http.get("/dashboard.json").json()["edits"]["rename"]["accepted"] == 1


def request_for(before, after, **fields):
    document = {"text": after, "uri": "shop/a.py"}
    history = [{"before": before, "after": after}]
    return {"document": document, "position": position(1, 10), "history": history} | fields


def test_http_takes_the_history(server):
    body = request_for(TEXT, TEXT.replace("total", "amount", 1))
    edit = server.http.post("/v1/next-edit", json=body).json()["edit"]
    assert (edit["uri"], edit["range"], edit["newText"]) == ("shop/a.py", span(2, 17, 22), "amount")
    assert server.http.post("/v1/next-edit", json=body | {"dismissed": [edit]}).json() == {
        "edit": None
    }
    refused = server.http.post("/v1/next-edit", json=body | {"history": [{}]})
    assert (refused.status_code, "before" in refused.text) == (400, True)


BEFORE = 'token = "ghp_' + "a1" * 16 + '"\n' + "\n" * 12 + "def area(r):\n    return 1\n"
AFTER = BEFORE.replace("area(r)", "area(r: float)")
WINDOW = "\n" * 10 + "def area(r: float):\n    return 3.14 * r\n"
ANSWERS = {
    "sweep": (
        WINDOW,
        "<|file_sep|>a.py.diff\noriginal:\ndef area(r):\nupdated:\ndef area(r: float):\n"
        "<|file_sep|>original/a.py\n",
    ),
    "zeta": (
        f"```a.py\n<|editable_region_start|>\n{WINDOW}",
        'User edited "a.py":\n```diff\n@@ -1 +1 @@\n-def area(r):\n+def area(r: float):\n```',
    ),
    "zeta2": (
        WINDOW.replace("* r", "* r<|user_cursor|>"),
        "def area(r<|user_cursor|>: float):\n    return 1\n=======\n<[fim-middle]>",
    ),
    "zeta2.1": (
        f"<|marker_1|>{WINDOW}",
        "def area(r<|user_cursor|>: float):\n    return 1\n<|marker_2|>\n<[fim-middle]>",
    ),
}


@pytest.mark.parametrize("format", ANSWERS)
def test_a_model_is_asked_in_its_format_and_held_to_the_same_checks(format):
    answer, in_prompt = ANSWERS[format]
    body = request_for(BEFORE, AFTER, position=position(13, 10))
    with (
        fake_upstream() as model,
        serving(*NO_MODELS, "--edit-model", model.url, "--edit-format", format) as server,
    ):

        def edit_for(*script):
            model.script = script
            return server.http.post("/v1/next-edit", json=body).json()["edit"]

        edit = edit_for(answer)
        assert (edit["range"], edit["newText"], edit["kind"]) == (
            span(14, 11, 12),
            "3.14 * r",
            "model",
        )
        prompt = model.requests[-1][1]["prompt"]
        assert in_prompt in prompt and "ghp_" not in prompt
        assert edit_for(answer.replace("3.14 * r", "1")) is None
        assert edit_for(answer.replace("3.14 * r", "(3.14 *")) is None
        assert edit_for(answer.replace("r: float", "r").replace("3.14 * r", "1")) is None
        assert edit_for({"choices": [{"text": answer, "finish_reason": "length"}]}) is None
        model.failure = (500, b"{}")
        assert edit_for(answer) is None


def test_a_local_model_is_planned_and_one_of_no_known_format_is_a_problem(tiny):
    flags = *NO_MODELS, "--edit-model", tiny, "--device", "cpu"
    assert [
        each["role"] for each in json.loads(midline("plan", *flags, "--json").stdout)["models"]
    ] == ["edit"]
    with serving(*flags) as server:
        assert "--edit-format" in server.health()["problems"][0]


def test_a_local_model_runs_behind_completion_with_drafts(smol):
    with serving(*NO_MODELS, "--edit-model", smol, "--edit-format", "zeta") as server:
        body = request_for(BEFORE, AFTER, position=position(13, 10))
        # It was never taught the format, and so has nothing to offer.
        assert server.http.post("/v1/next-edit", json=body).json() == {"edit": None}
        work = r'tokens_total{role="edit",work="chat"} [1-9]'
        wait_for(lambda: re.search(work, server.http.get("/metrics").text))


def test_eval_replays_a_history(tmp_path):
    calls = "".join(f"\n\ndef use_{n}():\n    return get_rate({n})\n" for n in range(4))
    write(tmp_path, {"my tax.py": "def get_rate(zone): ...\n" + calls + "\n\nLIMIT = 1\n"})
    commit_all(tmp_path)
    text = (tmp_path / "my tax.py").read_text()
    write(tmp_path, {"my tax.py": text.replace("get_rate", "rate_for").replace("= 1", "= 2")})
    git(tmp_path, "commit", "-qam", "rename")
    figures = json.loads(midline("eval", tmp_path, "--edits", "--json").stdout)
    assert (figures["later_hunks"], figures["precision"], figures["recall"]) == (5, 1, 0.8)
    assert git(tmp_path, "status", "--short") == ""
    assert "needs a git repository" in midline("eval", tmp_path.parent, "--edits").stderr
