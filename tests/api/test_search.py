"""Questions about a repository, through the server. Its model records what it is sent."""

import json

import pytest

from tests.indexers.project import commit_all, git, write
from tests.support.lsp import over_socket, position
from tests.support.running import midline, wait_for

FILES = {
    "README.md": "# Shop\nIt sells hats.\n",
    "AGENTS.md": "Use tabs.\n",
    "CLAUDE.md": "Use tabs, again.\n",
    "api/AGENTS.md": "Return early.\n",
    "api/retry.py": "import time\n\n\ndef retry_upload(file):\n    time.sleep(1)\n",
    "api/main.py": "print('unrelated')\n",
    "my ui/retry.ts": "export class Uploader {\n  retry() {}\n}\n",
    "private/retry.py": "def retry_upload_secretly(): ...\n",
    ".midlineignore": "private/\n",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    write(root := tmp_path_factory.mktemp("my shop"), FILES)
    return root


def ask(server, root, *questions, opened="new.py"):
    """The context that the client is told of, and the messages that the model gets."""
    turns = [
        {"role": role, "content": content}
        for question in questions
        for role, content in (("user", question), ("assistant", "ok"))
    ]
    document = {"text": FILES.get(opened, ""), "uri": (root / opened).as_uri()}
    body = {"messages": turns[:-1], "document": document, "folders": [str(root)]}
    context = server.http.post("/v1/assist/chat", json=body).json()["context"]
    return context, [each["content"] for each in server.upstream.requests[-1][1]["messages"]]


def paths(context):
    return [source["path"] for source in context["sources"]]


def test_an_answer_is_shown_the_code_and_lists_its_lines(scripted, shop):
    context, (_, prompt) = ask(scripted, shop, "Where are uploads retried?", opened="api/main.py")
    assert "From api/retry.py:4-5\n```\ndef retry_upload(file):\n    time.sleep(1)\n```" in prompt
    assert "secretly" not in prompt
    found = {"path": "my ui/retry.ts", "line": 1, "endLine": 2}
    assert found | {"uri": (shop / "my ui/retry.ts").as_uri()} in context["sources"]
    assert paths(context)[-1] == "api/main.py"


def test_a_folder_narrows_the_search_and_a_follow_up_keeps_the_subject(scripted, shop):
    for questions in (["@api/ Where are uploads retried?"], ["Uploads in @api?", "Is it slow?"]):
        assert paths(ask(scripted, shop, *questions)[0]) == ["api/retry.py"]
    assert paths(ask(scripted, shop, 'Retries in @"my ui"')[0]) == ["my ui/retry.ts"]
    assert "@private is no file" in ask(scripted, shop, "@private retry")[0]["notes"][-1]


def test_a_selection_leads_unless_the_question_asks_where_something_else_is(scripted, shop):
    body = {
        "document": {"text": FILES["api/main.py"], "uri": (shop / "api/main.py").as_uri()},
        "range": {"start": position(0, 0), "end": position(0, 5)},
        "folders": [str(shop)],
    }
    for question, leads in (("Where do we upload?", False), ("Where does this upload?", True)):
        asked = body | {"messages": [{"role": "user", "content": question}]}
        context = scripted.http.post("/v1/assist/chat", json=asked).json()["context"]
        assert (paths(context)[0] == "api/main.py") == leads


def test_a_broad_question_gets_the_readme_and_a_map(scripted, shop):
    context, (_, prompt) = ask(scripted, shop, "Give me an overview")
    assert "It sells hats." in prompt and "api/: main.py, retry.py, 1 more" in prompt
    assert "private" not in prompt
    assert paths(context) == ["README.md"]


def test_chat_and_edit_follow_the_projects_instructions_and_say_so(scripted, shop):
    context, (system, _) = ask(scripted, shop, "Hello", opened="api/main.py")
    assert "Use tabs." in system and "Return early." in system and "again" not in system
    assert sorted(context["notes"]) == ["Followed AGENTS.md.", "Followed api/AGENTS.md."]
    body = {
        "document": {"text": "a = 1\n", "uri": (shop / "new.py").as_uri()},
        "range": {"start": position(0, 0), "end": position(0, 1)},
        "instruction": "Tidy.",
    }
    edit = scripted.http.post("/v1/assist/edit", json=body).json()
    assert edit["context"]["notes"] == ["Followed AGENTS.md."]
    assert "Use tabs." in scripted.upstream.requests[-1][1]["messages"][0]["content"]


def test_long_instructions_and_many_hits_share_the_room(scripted, tmp_path):
    write(tmp_path, {".github/copilot-instructions.md": "Be kind to the reader.\n" * 3000})
    write(
        tmp_path,
        {f"w{n}.py": f"def widget{n}():\n" + "    spin(1234567)\n" * 25 for n in range(60)},
    )
    context, messages = ask(scripted, tmp_path, "Where do widgets spin?")
    assert " of the 3000 lines of .github/copilot-instructions.md." in context["notes"][0]
    # An upstream's tokens are taken to be three characters long.
    system, prompt = (len(each) / 3 for each in messages)
    assert system < 768 and 2800 < system + prompt <= 3072


def test_the_route_and_the_command_give_the_same(scripted, shop):
    body = {"question": "@api uploading", "folders": [str(shop)]}
    found = scripted.http.post("/v1/search", json=body).json()
    (result,) = found["results"]
    assert (result["line"], result["endLine"], result["name"]) == (4, 5, "retry_upload")
    assert result["text"] == "def retry_upload(file):\n    time.sleep(1)"
    shared = midline("search", "@api", "uploading", "--json", cwd=shop / "api")
    assert json.loads(shared.stdout) == found and "Using the server" in shared.stderr
    private = midline("search", "@api uploading", "--private", cwd=shop / "api")
    assert private.stdout.startswith("retry.py:4  retry_upload\n    def retry_upload(file):\n")
    nothing = midline("search", "zeppelins", cwd=shop)
    assert nothing.returncode == 1 and "Nothing was found" in nothing.stderr


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"question": " "}, "is empty"),
        ({"question": "a", "limit": 0}, "limit"),
        ({"question": "a", "rootUri": "/no/such"}, "No one indexed repository"),
    ],
)
def test_a_bad_search_is_explained(scripted, body, said):
    reply = scripted.http.post("/v1/search", json=body)
    assert reply.status_code == 400 and said in reply.text


def test_an_editor_gets_choices_after_an_at_sign_and_merges_a_block(scripted, shop):
    def choices(typed):
        found = editor.request("midline/mentions", {"typed": typed})["result"]["items"]
        return [each["mention"] for each in found]

    with over_socket(scripted) as editor:
        editor.initialize(rootUri=shop.as_uri())
        wait_for(lambda: choices("retry"))
        files = {"@api/retry.py", '@"my ui/retry.ts"'}
        assert set(choices("RETRY")) == {*files, "@retry_upload", "@Uploader.retry"}
        assert choices("ap")[0] == "@api/"
        assert choices("uploader.r") == ["@Uploader.retry"]
        assert choices("priv") == choices("%") == []

        editor.open(uri := (shop / "api/retry.py").as_uri(), FILES["api/retry.py"])
        asked = {"textDocument": {"uri": uri}, "code": "def retry_upload(file):\n    pass"}
        assert editor.request("midline/merge", asked)["result"] == {
            "textDocument": {"uri": uri, "version": 1},
            "range": {"start": position(4, 0), "end": position(4, 17)},
            "newText": "    pass",
        }


def test_a_commit_message_follows_the_log_but_does_not_copy_it(scripted, tmp_path):
    write(tmp_path, {"a.py": ""})
    commit_all(tmp_path)
    for subject in ("fix(api): retry uploads", "feat: sell hats"):
        git(tmp_path, "commit", "--allow-empty", "-m", subject)
    write(tmp_path, {"a.py": "size = 1\n"})
    git(tmp_path, "add", "a.py")
    scripted.upstream.script = ["feat: Add a size."]
    assert midline("commit-message", cwd=tmp_path).stdout == "feat: add a size\n"
    assert "- feat: sell hats\n- fix(api): retry" in str(scripted.upstream.requests).replace(
        "\\n", "\n"
    )

    scripted.upstream.requests.clear()
    scripted.upstream.script = ["Sell hats"]
    midline("commit-message", cwd=tmp_path)
    assert ["hats" in str(body) for _, body, _ in scripted.upstream.requests] == [True, False]
