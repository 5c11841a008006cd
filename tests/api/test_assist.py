import json

import pytest

from tests.indexers.project import write
from tests.support.lsp import over_socket, position
from tests.support.running import wait_for
from tests.support.servers import BREAK_OFF, HANG

URI = "file:///project/a.py"
TEXT = "def face():\r\n\tx = '🙂'\r\n\treturn x\r\n"


def span(start, end):
    return {"start": position(*start), "end": position(*end)}


def asking(question="Why?", uri=URI, **more):
    return {
        "messages": [{"role": "user", "content": question}],
        "textDocument": {"uri": uri},
    } | more


def editing(uri=URI, **more):
    target = {"textDocument": {"uri": uri}, "range": span((1, 3), (1, 5))}
    return target | {"instruction": "Guard it."} | more


def prompt_of(server):
    return "\n".join(each["content"] for each in server.upstream.requests[-1][1]["messages"])


def partials(client):
    return [m["params"]["value"] for m in client.heard if m["params"].get("token") == "t"]


@pytest.fixture
def editor(scripted):
    with over_socket(scripted) as client:
        client.initialize()
        client.open(URI, TEXT)
        yield client


def test_chat_streams_and_sees_the_file_and_the_selection(scripted, editor):
    scripted.upstream.script = ["Be", "cause."]
    params = asking(range=span((1, 5), (1, 9)), partialResultToken="t")
    result = editor.request("midline/chat", params)["result"]
    assert (result["text"], result["finishReason"]) == ("Because.", "stop")
    assert result["context"]["files"] == ["a.py"]
    assert partials(editor) == [{"context": result["context"]}, {"text": "Be"}, {"text": "cause."}]
    assert "def face():\n" in prompt_of(scripted)
    assert prompt_of(scripted).endswith("Selected in a.py:\n```python\n'🙂'\n```\n\nWhy?")


def test_chat_finds_definitions_that_the_code_or_the_question_names(scripted, tmp_path):
    (tmp_path / "rates.py").write_text("def tariff_for(weight):\n    return weight\n")
    (tmp_path / "routes.py").write_text("def shortest_route(depot):\n    return depot\n")
    with over_socket(scripted) as client:
        client.initialize()
        event = {"added": [{"uri": tmp_path.as_uri(), "name": "shop"}], "removed": []}
        client.notify("workspace/didChangeWorkspaceFolders", {"event": event})
        wait_for(
            lambda: any(
                index["root"] == str(tmp_path) and index["finished"]
                for index in client.request("midline/status")["result"]["indexes"]
            )
        )
        uri = (tmp_path / "shop.py").as_uri()
        client.open(uri, "from rates import tariff_for\nprice = tariff_for(2)\n")
        params = asking("Could shortest_route help here?", uri, range=span((1, 0), (2, 0)))
        context = client.request("midline/chat", params)["result"]["context"]
        assert sorted(context["files"]) == ["rates.py", "routes.py", "shop.py"]
        assert "def tariff_for(weight)" in prompt_of(scripted)
        client.request("midline/chat", asking("What is shortest_route for?", textDocument=None))
        assert "def shortest_route(depot)" in prompt_of(scripted)


def test_secrets_never_reach_a_prompt(scripted, editor):
    editor.open(secret := "file:///project/.env", "def face(): hunter2\nx = hunter2\n")
    result = editor.request("midline/chat", asking(uri=secret, range=span((0, 0), (2, 0))))
    assert result["result"]["context"]["files"] == []
    assert "holds secrets" in result["result"]["context"]["notes"][0]
    assert "holds secrets" in editor.request("midline/edit", editing(secret))["error"]["message"]
    editor.edit(URI, (3, 0), (3, 0), 'password = "hunter2hunter2"')
    editor.request("midline/chat", asking("What is face?"))
    editor.edit(URI, (3, 99), (3, 99), "\r\n")
    editor.request("midline/edit", editing(range=span((4, 0), (4, 0))))
    assert len(scripted.upstream.requests) == 3
    assert "hunter2" not in str(scripted.upstream.requests)


@pytest.mark.slow
def test_too_much_is_trimmed_visibly_to_fit_the_real_model(real):
    turns = [
        {"role": role, "content": f"Turn {number} is about nothing much at all."}
        for number in range(200)
        for role in ("user", "assistant")
    ][:-1]
    document = {"text": "total += 1\n" * 5000, "uri": URI}
    body = {"messages": turns, "document": document, "range": span((10, 0), (4000, 0))}
    context = real.http.post("/v1/assist/chat", json=body | {"maxTokens": 2}).json()["context"]
    assert 300 < context["droppedMessages"] < 398
    assert context["droppedMessages"] % 2 == 0
    assert "lines of the selection fit" in (notes := " ".join(context["notes"]))
    assert f"oldest {context['droppedMessages']} messages" in notes
    for path, more in (
        ("edit", {"instruction": "Shorten."}),
        ("chat", {"messages": [{"role": "user", "content": "why " * 2000}]}),
    ):
        refused = real.http.post(f"/v1/assist/{path}", json=body | more)
        assert refused.status_code == 400
        assert "--context-size" in refused.text


def test_an_edit_follows_line_endings_and_indentation(scripted, editor):
    scripted.upstream.script = ["Sure:\n```python\nif y:\n", "    x = 1\n```\nDone."]
    result = editor.request("midline/edit", editing())["result"]
    assert result["newText"] == "\tif y:\r\n\t\tx = 1"
    assert result["range"] == span((1, 0), (1, 9))
    assert result["textDocument"] == {"uri": URI, "version": 1}

    body = editing(document={"text": TEXT, "positionEncoding": "utf-8"})
    twin = scripted.http.post("/v1/assist/edit", json=body).json()
    assert (twin["newText"], twin["range"]) == (result["newText"], span((1, 0), (1, 11)))
    *lines, done = scripted.http.post("/v1/assist/edit", json=body | {"stream": True}).text.split(
        "\n\n"
    )[:-1]
    events = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert [next(iter(event)) for event in events] == ["context", "text", "text", "result"]
    assert (events[-1]["result"], done) == (twin, "data: [DONE]")


@pytest.mark.parametrize("script", [["```\nx = ", BREAK_OFF], ["```\n```"]])
def test_half_an_answer_is_no_edit(scripted, editor, script):
    scripted.upstream.script = script
    assert editor.request("midline/edit", editing())["error"]["code"] == -32803
    scripted.upstream.script = ["ok"]
    assert editor.request("midline/edit", editing())["result"]["newText"] == "\tok"


def test_an_edit_is_refused_once_the_document_changes(scripted, editor):
    scripted.upstream.script = [HANG]
    request = editor.start("midline/edit", editing())
    wait_for(lambda: scripted.upstream.requests)
    editor.edit(URI, (0, 0), (0, 0), "#")
    assert editor.reply(request)["error"]["code"] == -32801
    assert scripted.upstream.hung_up.wait(20)
    stale = editing(textDocument={"uri": URI, "version": 1})
    assert editor.request("midline/edit", stale)["error"]["code"] == -32801


@pytest.mark.parametrize("method", ["chat", "edit"])
def test_cancelling_or_hanging_up_stops_the_model(scripted, editor, method):
    scripted.upstream.script, params = ["a", HANG], asking() | editing()
    request = editor.start(f"midline/{method}", params)
    wait_for(lambda: scripted.upstream.requests)
    editor.notify("$/cancelRequest", {"id": request})
    assert editor.reply(request)["error"]["code"] == -32800
    assert scripted.upstream.hung_up.wait(20)

    scripted.upstream.hung_up.clear()
    body = params | {"document": {"text": TEXT}, "stream": True}
    with scripted.http.stream("POST", f"/v1/assist/{method}", json=body) as response:
        next(line for line in response.iter_lines() if '"text"' in line)
    assert scripted.upstream.hung_up.wait(20)


@pytest.mark.parametrize(
    ("method", "params", "said"),
    [
        ("chat", None, "Expected `object`"),
        ("chat", {"messages": []}, "$.messages"),
        ("chat", asking(" "), "not empty"),
        ("chat", asking(uri="file:///closed.py"), "is not open"),
        ("edit", editing(range=span((-1, 0), (0, 0))), "$.range.start.line"),
        ("edit", editing(instruction=""), "Say what should change"),
    ],
)
def test_bad_params_are_explained(scripted, editor, method, params, said):
    assert said in editor.request(f"midline/{method}", params)["error"]["message"]
    assert scripted.upstream.requests == []


def actions(client, where, **context):
    params = {
        "textDocument": {"uri": URI},
        "range": where,
        "context": {"diagnostics": []} | context,
    }
    found = client.request("textDocument/codeAction", params)["result"]
    return {action["command"]["command"]: action["command"] for action in found}


def test_code_actions_work_in_a_plain_client(scripted, editor):
    cursor, line = span((1, 1), (1, 1)), span((1, 0), (2, 0))
    assert actions(editor, cursor) == {}
    assert list(actions(editor, line, only=["refactor"])) == ["midline.document"]
    editor.request("workspace/executeCommand", actions(editor, line)["midline.explain"])
    editor.wait(
        lambda m: m["method"] == "window/showMessage" and m["params"]["message"][:2] == "ok"
    )

    (fix,) = actions(
        editor, cursor, diagnostics=[{"range": cursor, "message": "x is odd"}]
    ).values()
    editor.start("workspace/executeCommand", fix)
    edit = editor.wait(lambda m: m.get("method") == "workspace/applyEdit")["params"]["edit"]
    assert edit == {"changes": {URI: [{"range": span((1, 0), (1, 9)), "newText": "\tok"}]}}
    assert "- x is odd" in prompt_of(scripted)
    editor.edit(URI, (0, 0), (0, 0), "#")
    assert editor.request("workspace/executeCommand", fix)["error"]["code"] == -32801


def test_a_capable_client_gets_a_versioned_edit_to_confirm(scripted):
    able = {"workspaceEdit": {"documentChanges": True, "changeAnnotationSupport": {}}}
    with over_socket(scripted) as client:
        client.initialize(capabilities={"workspace": able})
        client.open(URI, TEXT)
        client.start(
            "workspace/executeCommand", actions(client, span((1, 0), (2, 0)))["midline.document"]
        )
        edit = client.wait(lambda m: m.get("method") == "workspace/applyEdit")["params"]["edit"]
    (change,) = edit["documentChanges"]
    assert change["textDocument"]["version"] == 1
    assert edit["changeAnnotations"][change["edits"][0]["annotationId"]]["needsConfirmation"]


def test_an_edit_with_no_code_is_the_requests_fault_and_not_an_outage(scripted):
    scripted.upstream.script = ["```\n```"]
    body = {"document": {"text": TEXT}, "range": span((1, 0), (1, 1)), "instruction": "Guard it."}
    reply = scripted.http.post("/v1/assist/edit", json=body)
    assert (reply.status_code, "Retry-After" in reply.headers) == (400, False)
    assert "wrote no code" in reply.text


def test_a_follow_up_knows_the_selection_and_a_question_that_was_stopped(scripted, editor):
    first = editor.request("midline/chat", asking(range=span((1, 5), (1, 9))))["result"]
    turns = [
        {"role": "user", "content": "Why?", "selection": first["context"]["selection"]},
        {"role": "assistant", "content": "Because."},
        {"role": "user", "content": "Stopped one."},
        {"role": "user", "content": "Go on."},
    ]
    for selected in (None, span((1, 5), (1, 9))):
        editor.request("midline/chat", asking(messages=turns, range=selected))
        assert prompt_of(scripted).count("Selected in a.py:\n```python\n'🙂'") == 1
        assert prompt_of(scripted).endswith("Stopped one.\n\nGo on.")


def test_explain_with_no_selection_is_about_the_enclosing_definition(scripted, editor):
    editor.open(URI, "import os\r\n" + TEXT + "face()\r\n")
    params = asking("Explain what the selected code does.", range=span((2, 2), (2, 2)))
    selection = editor.request("midline/chat", params)["result"]["context"]["selection"]
    assert selection.endswith("```python\ndef face():\n\tx = '🙂'\n\treturn x\n```")


def test_mentions_add_files_and_definitions_that_a_model_may_see(scripted, tmp_path):
    files = {
        "docs/my notes.md": "Ship on Fridays.\n",
        "src/cart.ts": "export class Cart {\n  total() {\n    return 41\n  }\n  other() {}\n}\n",
        "private.py": "hush = 1\n",
        ".env": "A=hush\n",
        ".midlineignore": "private.py\n",
    }
    write(tmp_path, files)
    question = 'See @"my notes.md", @Cart.total. Not me@example.com, @private.py, @.env or @hush'
    body = {
        "messages": [{"role": "user", "content": question}],
        "document": {"text": "", "uri": (tmp_path / "new.py").as_uri()},
        "folders": [str(tmp_path)],
    }
    context = scripted.http.post("/v1/assist/chat", json=body).json()["context"]
    assert "Ship on Fridays." in prompt_of(scripted)
    assert "```\n  total() {\n    return 41\n  }\n```" in prompt_of(scripted)
    assert prompt_of(scripted).count("hush") == 1
    assert [note.split()[0] for note in context["notes"]] == ["@private.py", "@.env", "@hush"]
