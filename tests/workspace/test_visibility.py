"""The table in docs/privacy.md: every way in, with every kind of text that must be held back.

The models are an upstream that records what it is sent.
"""

import json
import re
from pathlib import Path

import pytest

from tests.indexers.project import write
from tests.support.lsp import over_socket, position
from tests.support.running import bearer, serving, wait_for
from tests.support.secrets import KEY, KEY_LINES, TOKEN
from tests.support.servers import fake_upstream

PRIVATE = "def tariff(unreleased_formula):\n    return 1\n"
CALLER = "from rates import tariff\nprice = tariff("
# A file's name, its text, and what must go nowhere. The first shows that each way does lead there.
KINDS = {
    "ordinary": ("rates.py", PRIVATE, ["unreleased_formula"]),
    "ignored": ("private/rates.py", PRIVATE, ["unreleased_formula"]),
    "secret by name": (".aws/rates.py", PRIVATE, ["unreleased_formula"]),
    "in the trash": (".Trash/rates.py", PRIVATE, ["unreleased_formula"]),
    "a private key": ("rates.py", f'{PRIVATE}KEY = """{KEY}"""\n', KEY_LINES),
    "a key's lines alone": ("rates.py", PRIVATE + KEY.partition("\n")[2], KEY_LINES),
    "a credential": ("rates.py", f"def tariff(key='{TOKEN}'):\n    return 1\n", ["a1B2"]),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("my shop")
    write(root, {".midlineignore": "private/\n*.vault.py\n!open.vault.py\n"})
    write(root, {".gitignore": "scratch/\n", "private/a.py": ""})
    with fake_upstream() as upstream:
        models = [f"--{role}={upstream.url}" for role in ("model", "chat-model", "edit-model")]
        with serving(*models, "--edit-format", "sweep", "--repo", root) as server:
            server.root, server.upstream = root, upstream
            server.other_user = bearer("visibility")
            wait_for(lambda: server.health()["indexes"][0]["finished"])
            yield server


@pytest.fixture
def editor(server):
    server.upstream.requests.clear()
    server.upstream.script = ["ok"]
    server.upstream.failure = None
    with over_socket(server) as client:
        client.initialize()
        client.post = lambda route, **body: server.http.post(route, json=body)
        yield client


def sent(server):
    return json.dumps([body for _, body, _ in server.upstream.requests])


def question(text="Why?"):
    return [{"role": "user", "content": text}]


def lines(first, end):
    return {"start": position(first, 0), "end": position(end, 0)}


def project_of(file):
    return next(folder for folder in file.parents if (folder / ".midlineignore").exists())


def open_file(editor, file, text):
    editor.open(file.as_uri(), text)
    for line in range(text.count("\n") + 1):
        editor.suggest(file.as_uri(), line, 14)
    editor.suggest(file.as_uri(), 1, 99, trigger=1)
    editor.post("/v1/completions", segments={"prefix": text, "filepath": str(file)})
    editor.post("/v1/explain", prefix=text, filepath=str(file))


def other_open_files(editor, file, text):
    editor.open(file.as_uri(), text)
    editor.open(main := (project_of(file) / "main.py").as_uri(), CALLER)
    editor.suggest(main, 1, 99)


def client_snippets(editor, file, text):
    segments = {"prefix": CALLER, "filepath": str(project_of(file) / "main.py")}
    declarations = [{"filepath": str(file), "body": text}]
    editor.post("/v1/completions", segments=segments | {"declarations": declarations})
    extra = [{"filename": str(file), "text": text}]
    editor.post("/infill", input_prefix=CALLER, input_suffix="", input_extra=extra)


def editor_context(editor, file, text):
    editor.open(main := (project_of(file) / "main.py").as_uri(), CALLER)
    place = {"textDocument": {"uri": main}, "position": position(1, 99)}
    source = {"uri": file.as_uri(), "text": text}
    definitions = [source | {"name": "tariff", "line": 0}]
    editor.notify("midline/editorContext", place | {"definitions": definitions})
    editor.suggest(main, 1, 99)
    editor.notify("midline/editorContext", place | {"copied": source})
    editor.suggest(main, 1, 99, trigger=1)


def index(editor, file, text):
    root = project_of(file)
    write(file.parent, {file.name: text})
    editor.post("/v1/explain", prefix=CALLER, filepath=str(root / "main.py"), folders=[str(root)])


def libraries(editor, file, text):
    root = project_of(file)
    environment = root / "env" if file.parent == root else file.parent
    write(environment, {"pyvenv.cfg": "", f"Lib/site-packages/{file.name}": text})
    editor.post("/v1/explain", prefix=CALLER, filepath=str(root / "main.py"), folders=[str(root)])


def chat_about_a_file(editor, file, text):
    editor.open(uri := file.as_uri(), text)
    asked = {"messages": question(), "range": lines(0, 99)}
    editor.request("midline/chat", asked | {"textDocument": {"uri": uri}})
    editor.post("/v1/assist/chat", **asked, document={"text": text, "uri": uri})


def mentions(editor, file, text):
    root = project_of(file)
    write(file.parent, {file.name: text})
    document = {"text": "", "uri": (root / "main.py").as_uri()}
    messages = question("@rates.py @tariff")
    editor.post("/v1/assist/chat", messages=messages, document=document, folders=[str(root)])


def search(editor, file, text):
    root = project_of(file)
    write(file.parent, {file.name: text})
    document = {"text": "", "uri": (root / "main.py").as_uri()}
    for asked in ("Where is the tariff, or its key?", "Give me an overview"):
        editor.post(
            "/v1/assist/chat", messages=question(asked), document=document, folders=[str(root)]
        )
    # The route's answer goes to a client, so it is passed on to be searched with the rest.
    found = editor.post("/v1/search", question="tariff key", folders=[str(root)]).raise_for_status()
    assert "a1B2" not in found.text and not any(line in found.text for line in KEY_LINES)
    editor.post("/v1/chat/completions", messages=question(found.text))


def project_instructions(editor, file, text):
    write(file.parent, {"AGENTS.md": text})
    document = {"text": "", "uri": (file.parent / "main.py").as_uri()}
    folders = [str(project_of(file))]
    editor.post("/v1/assist/chat", messages=question(), document=document, folders=folders)
    editor.post("/v1/assist/edit", instruction="Tidy.", range=lines(0, 1), document=document)


def commit_subjects(editor, file, text):
    diff = "diff --git a/a b/a\n@@ -1 +0,0 @@\n-a\n"
    editor.post("/v1/assist/commit-message", diff=diff, recentSubjects=text.split("\n")[:100])


def inline_edit(editor, file, text):
    editor.open(uri := file.as_uri(), text)
    for span in (lines(0, 99), lines(1, 2)):
        asked = {"instruction": "Tidy.", "range": span}
        editor.request("midline/edit", asked | {"textDocument": {"uri": uri}})
        editor.post("/v1/assist/edit", **asked, document={"text": text, "uri": uri})


def commit_message(editor, file, text):
    root = project_of(file)
    path = file.relative_to(root).as_posix()
    removed = "".join(f"-{line}\n" for line in text.splitlines())
    diff = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n{removed}"
    editor.request("midline/commitMessage", {"diff": diff, "rootUri": root.as_uri()})
    editor.post("/v1/assist/commit-message", diff=diff, rootUri=root.as_uri())


def next_edit(editor, file, text):
    """All of the text is deleted, and then another file is edited."""
    editor.open(uri := file.as_uri(), f"{text}a = 1\n")
    editor.edit(uri, (0, 0), (text.count("\n"), 0), "")
    editor.open(main := (project_of(file) / "main.py").as_uri(), "b = 2\n")
    editor.edit(main, (0, 4), (0, 5), "3")
    for each in (uri, main):
        editor.request(
            "midline/nextEdit", {"textDocument": {"uri": each}, "position": position(0, 1)}
        )
    history = [{"before": text, "after": "", "uri": uri}]
    document = {"text": "b = 2\n", "uri": main}
    editor.post("/v1/next-edit", document=document, position=position(0, 1), history=history)


def plain_prompts(editor, file, text):
    editor.post("/v1/completions", prompt=text, stop=text.split())
    editor.post("/v1/completions", prompt=text, suffix="\n")
    editor.post("/completion", prompt=text)
    editor.post("/infill", input_prefix=text, input_suffix="")
    editor.post("/api/generate", model="any", prompt=text, raw=True, stream=False)


def chat_messages(editor, file, text):
    editor.post("/v1/chat/completions", messages=question(text))
    editor.post("/api/chat", model="any", messages=question(text), stream=False)
    editor.post("/api/generate", model="any", prompt=text, stream=False)
    editor.post("/v1/assist/chat", messages=question(text))
    editor.request("midline/chat", {"messages": question(text)})


WAYS = {
    "The open file": open_file,
    "Other open files": other_open_files,
    "A client's snippets": client_snippets,
    "An editor's definitions, and copied text": editor_context,
    "The index": index,
    "Installed libraries": libraries,
    "Chat about a file": chat_about_a_file,
    "`@` mentions": mentions,
    "A search for a question": search,
    "A project's instructions": project_instructions,
    "Inline edit": inline_edit,
    "A commit message's diff": commit_message,
    "Recent commits' subjects": commit_subjects,
    "Next edit's history": next_edit,
    "A prompt with no file name": plain_prompts,
    "Chat messages": chat_messages,
}
# Text that comes with no file's name can be judged only by its content.
CASES = [
    (way, kind)
    for way, ask in WAYS.items()
    for kind, (name, _, _) in KINDS.items()
    if ask not in (plain_prompts, chat_messages, commit_subjects) or name == "rates.py"
]


def test_the_manual_lists_the_same_ways():
    page = (Path(__file__).parents[2] / "docs/privacy.md").read_text(encoding="utf-8")
    table = page.partition("## What reaches a model")[2].partition("\n## ")[0]
    assert re.findall(r"^\| (.+?) \|", table, re.MULTILINE)[2:] == list(WAYS)


@pytest.mark.parametrize(("way", "kind"), CASES)
def test_what_reaches_an_upstream_a_log_and_another_user(server, editor, tmp_path, way, kind):
    name, text, signs = KINDS[kind]
    write(tmp_path, {".midlineignore": "private/\n"})
    WAYS[way](editor, tmp_path / name, text)
    leaked = [sign for sign in signs if sign in sent(server)]
    assert leaked == (signs if kind == "ordinary" else [])

    server.upstream.requests.clear()
    elsewhere = server.log + seen_by_another_user(server, tmp_path) + sent(server)
    assert [sign for sign in signs if sign in elsewhere] == []


def seen_by_another_user(server, folder):
    headers = server.other_user | {"X-Forwarded-For": "192.0.2.1"}
    asked = {"prefix": CALLER, "filepath": str(folder / "main.py"), "folders": [str(folder)]}
    replies = [server.http.post("/v1/explain", json=asked, headers=headers)]
    searched = {"question": "tariff", "folders": [str(folder)]}
    assert server.http.post("/v1/search", json=searched, headers=headers).status_code == 400
    for route in ("/v1/health", "/dashboard.json", "/metrics"):
        replies.append(server.http.get(route, headers=headers))
    return "".join(reply.raise_for_status().text for reply in replies)


def test_an_upstreams_error_that_quotes_a_request_reaches_only_its_sender(server, editor):
    server.upstream.failure = 500, json.dumps({"error": f"Cannot parse {PRIVATE}"}).encode()
    assert "unreleased_formula" in server.complete(PRIVATE).text
    health = server.http.get("/v1/health").text
    assert "quoted a request" in health
    assert "unreleased_formula" not in health + server.log


@pytest.mark.parametrize("name", ["private/deep/a.py", "src/a.vault.py"])
def test_the_user_is_told_that_a_file_is_ignored(server, editor, name):
    editor.open(uri := (server.root / name).as_uri(), PRIVATE)
    asked = {"textDocument": {"uri": uri}, "range": lines(0, 1), "instruction": "Tidy."}
    assert ".midlineignore" in editor.request("midline/edit", asked)["error"]["message"]
    for path in (server.root / name, f"{server.root.name}/{name}"):
        reply = editor.post("/v1/completions", segments={"prefix": PRIVATE, "filepath": str(path)})
        assert ".midlineignore" in reply.json()["choices"][0]["empty_reason"]


@pytest.mark.parametrize("name", ["scratch/a.py", "open.vault.py"])
def test_a_file_that_only_git_ignores_or_that_is_brought_back_is_served(server, editor, name):
    segments = {"prefix": PRIVATE, "filepath": str(server.root / name)}
    assert editor.post("/v1/completions", segments=segments).json()["choices"][0]["text"]


def test_code_comes_back_with_its_credential_in_place(server, editor):
    text = f"login('{TOKEN}')\n"
    server.upstream.script = ["sign_in('RED", "ACTED_", "1", "_')"]
    expected = f"sign_in('{TOKEN}')"
    asked = {"document": {"text": text}, "range": lines(0, 1)}
    assert (
        editor.post("/v1/assist/edit", **asked, instruction="Rename.").json()["newText"] == expected
    )
    assert editor.post("/v1/assist/chat", **asked, messages=question()).json()["text"] == expected
    assert (
        server.complete(text, suffix="\n", max_tokens=32).json()["choices"][0]["text"] == expected
    )
    events = re.findall(r"data: ({.*)", server.complete(text, stream=True).text)
    assert "".join(json.loads(each)["choices"][0]["text"] for each in events) == expected
    assert "a1B2" not in sent(server)


@pytest.mark.parametrize("mask", ["REDACTED", "REDACTED_7_"])
@pytest.mark.parametrize("text", ["a = 1\n", f"login('{TOKEN}')\n"], ids=["plain", "masked"])
def test_a_mask_that_stands_for_nothing_never_reaches_a_file(server, editor, text, mask):
    server.upstream.script = [f"sign_in('{mask}')"]
    editor.open(uri := (server.root / "new.py").as_uri(), text)
    for trigger in (1, 2):
        assert "RED" not in str(editor.suggest(uri, 1, 0, trigger=trigger))
    asked = {"textDocument": {"uri": uri}, "range": lines(0, 1), "instruction": "Rename."}
    assert "wrote a mask" in editor.request("midline/edit", asked)["error"]["message"]


def test_code_that_spells_the_mask_itself_is_completed(server, editor):
    server.upstream.script = ["REDACTED"]
    made = server.complete("REDACTED = 1\nhidden = ", suffix="\n").json()
    assert made["choices"][0]["text"] == "REDACTED"


def test_a_home_folder_is_not_indexed_but_the_project_around_the_open_file_is(home, tmp_path):
    user = tmp_path / "me"
    write(user, {".git/HEAD": "", "notes/rates.py": PRIVATE, ".bash_history": "tariff(hunter2)\n"})
    write(user / "shop", {"pyproject.toml": "", "rates.py": "def tariff(of_the_shop): ...\n"})

    def indexed():
        return [each["root"] for each in server.health()["indexes"] if each["finished"]]

    with (
        fake_upstream() as upstream,
        serving("--model", upstream.url, "--chat-model=none", env={"HOME": str(user)}) as server,
        over_socket(server) as editor,
    ):
        server.upstream = upstream
        editor.initialize(rootUri=user.as_uri())
        told = editor.wait(lambda message: message.get("method") == "window/showMessage")
        assert "project around each open file" in told["params"]["message"]
        for name in ("main.py", "shop/main.py"):
            editor.open((user / name).as_uri(), CALLER)
        assert wait_for(indexed) == [str(user / "shop")]
        for name in ("main.py", "shop/main.py"):
            editor.suggest((user / name).as_uri(), 1, 99)
            asked = {"prefix": CALLER, "filepath": str(user / name)}
            server.http.post("/v1/explain", json=asked | {"folders": [str(user), str(tmp_path)]})
        assert indexed() == [str(user / "shop")]
        assert set(re.findall("of_the_shop|unreleased|hunter2", sent(server))) == {"of_the_shop"}
