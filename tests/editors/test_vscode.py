import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect
from websockets.sync.server import serve

from tests.editors import vscode
from tests.editors.tools import HEAD, LINE, NEXT_EDIT_FILES, assert_completed
from tests.indexers.project import write
from tests.support.browser import chromium
from tests.support.running import serving, wait_for
from tests.support.servers import HANG, fake_upstream

pytestmark = pytest.mark.tools

# By path, since VS Code takes its PATH from a login shell.
MIDLINE = str(Path(sys.executable).with_name("midline"))
READY = re.compile(r"Midline: CPU\s*$")


@pytest.fixture
def editor(extensions, tmp_path, source):
    with chromium() as browser:
        yield partial(vscode.running, browser, extensions, tmp_path, source)


def test_suggestions_chat_and_edits_with_the_real_model(editor, local_server, source):
    with editor(local_server.environment) as window:
        expect(window.status).to_have_text(READY)
        window.go_to("End")
        window.keyboard.type("fib")
        window.wait_for_ghost("onacci(")
        window.press("Control+ArrowRight")
        window.wait_for_ghost("(")
        window.wait_for_closed_call()
        window.press("Tab")
        window.save()
        assert_completed(source)

        killed = local_server.pid
        local_server.kill()
        expect(window.status).to_contain_text("offline")
        window.go_to("End")
        window.press("Enter")
        window.type_until(lambda: "offline" not in window.status.inner_text())
        expect(window.status).to_have_text(READY)
        assert local_server.pid != killed
        window.keyboard.type("ninth = fib")
        window.wait_for_ghost("onacci(")
        window.wait_for_closed_call()
        window.press("Tab")
        assert "\r\nninth = fibonacci(" in (before := window.save())

        window.select_first_lines(4)
        window.run("Midline: Edit Selection")
        window.answer("What should change?", "Add a docstring.")
        expect(window.page.locator(".monaco-diff-editor .line-insert").first).to_be_visible()
        window.page.get_by_role("button", name="Accept Edit").click()
        after = window.save()
        assert after.startswith("def fibonacci(n")
        assert '"""' in after
        assert after.endswith(before[before.index("\r\n\r\n\r\n" + LINE) :])
        assert "\n" not in after.replace("\r\n", "")

        window.run("Midline: Open Chat")
        window.ask("What is the name of the function in this file?")
        expect(window.chat.locator(".answer")).to_contain_text(re.compile("fibonacci", re.I))
        expect(window.chat.locator(".source").first).to_contain_text("fibonacci.py:")


def test_a_remote_server_with_a_scripted_model(editor, source):
    with fake_upstream() as model:
        flags = "--model", model.url, "--chat-model", model.url, "--model-format", "starcoder"
        with (
            serving(*flags) as server,
            editor(dict(os.environ), {"midline.server": server.url}) as window,
        ):
            expect(window.status).to_contain_text("upstream")
            _chat_keeps_html_as_text_inserts_and_stops(window, model)
            _a_stale_edit_is_refused(window, model, source)
            _ghost_text_grows_with_no_key(window, model)

            server.process.terminate()
            server.process.wait()
            expect(window.status).to_contain_text("offline")
            with serving(*flags, "--port", server.url.rpartition(":")[2]):
                model.script = ["restarted"]
                expect(window.status).to_contain_text("upstream")
                window.go_to("End")
                window.keyboard.type(" + ")
                window.wait_for_ghost("restarted")
                window.run("Midline: Toggle Suggestions for This Language")
                expect(window.status).to_contain_text("off for python")


def _chat_keeps_html_as_text_inserts_and_stops(window, model):
    model.script = ["**Use** <b>this</b> ![x](x.png)\n", "```python\nlen('$1')\n```"]
    window.go_to("End")
    window.run("Midline: Open Chat")
    window.ask("<i>How?</i>")
    window.chat.get_by_role("button", name="Insert").click()
    expect(window.chat.locator(".answer strong")).to_have_text("Use")
    expect(window.chat.locator(".answer")).to_contain_text("<b>this</b>")
    expect(window.chat.locator("b, i, img")).to_have_count(0)
    assert window.save() == HEAD + LINE + "len('$1')"

    model.script = ["It adds\n```\nhalf(", HANG]
    window.select_first_lines(4)
    window.run("Quick Fix...")
    window.page.locator(".action-widget").get_by_text("Explain with Midline").click(force=True)
    expect(window.chat.locator(".answer").last).to_contain_text("half(")
    window.chat.get_by_role("button", name="Stop").click()
    expect(window.chat.locator(".note").last).to_have_text("Stopped.")
    expect(window.chat.locator(".answer").last.get_by_role("button")).to_have_count(0)
    assert model.hung_up.wait(60)


def _ghost_text_grows_with_no_key(window, model):
    steps = [threading.Event(), threading.Event(), threading.Event()]
    model.script = ["alpha ", steps[0], "+ beta ", steps[1], "+ gamma ", steps[2], "+ delta"]
    window.page.locator(".tab", has_not_text="proposed").click()
    window.go_to("End")
    window.keyboard.insert_text(" + ")
    window.type_until(lambda: window.ghost.count())
    for step, text in zip(steps[:2], ("alpha", "alpha + beta"), strict=True):
        wait_for(lambda text=text: window.ghost_text() == text)
        step.set()
    wait_for(lambda: window.ghost_text() == "alpha + beta + gamma")
    # The rest comes between an accepted word and the request that follows it.
    window.press("Control+ArrowRight")
    steps[2].set()
    wait_for(lambda: window.ghost_text() == " + beta + gamma + delta")
    window.press("Tab")
    assert window.save().endswith(" + alpha + beta + gamma + delta")


def _a_stale_edit_is_refused(window, model, source):
    model.script = ["```\ndef renamed(n):\n```"]
    window.select_first_lines(1)
    window.run("Midline: Edit Selection")
    window.answer("What should change?", "Rename it.")
    expect(window.page.locator(".monaco-diff-editor")).to_contain_text("renamed")
    window.page.locator(".tab", has_not_text="proposed").click()
    expect(window.page.locator(".monaco-diff-editor")).to_be_hidden()
    window.go_to("End")
    window.keyboard.type(" * 2")
    window.save()
    window.page.locator(".tab", has_text="proposed").click()
    window.page.get_by_role("button", name="Accept Edit").click()
    expect(window.toasts).to_contain_text("The file changed")
    expect(window.lines).not_to_contain_text("renamed")


@contextmanager
def refusing_server():
    heard = []

    def refuse(connection, request):
        heard.append(request.headers.get("Authorization"))
        return connection.respond(401, "")

    with serve(print, "127.0.0.1", 0, process_request=refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.socket.getsockname()[1]}", heard


def test_what_stands_in_the_way_is_explained(editor, local_server, tmp_path):
    def configure(name, value):
        settings = tmp_path / "data" / "Machine" / "settings.json"
        settings.write_text(json.dumps({name: value}))

    def expect_problem(text):
        expect(window.status).to_have_attribute("aria-label", re.compile(text))

    environment = local_server.environment | {"MIDLINE_DEVICE": "abacus"}
    with editor(environment, {"midline.path": "no-such-midline"}, trusted=False) as window:
        expect(window.status).to_contain_text("untrusted workspace")
        window.status.click()
        window.choose("Manage trust")
        window.page.get_by_role("button", name=re.compile(r"^Trust\b")).first.click()
        expect_problem("Cannot find no-such-midline.*midline install vscode")
        window.run("View: Close All Editors")

        configure("midline.path", MIDLINE)
        expect_problem("MIDLINE_DEVICE must be")
        window.status.click()
        window.choose("Run doctor")
        expect(window.page.locator(".xterm-rows")).to_contain_text("MIDLINE_DEVICE must be")

        with refusing_server() as (url, heard):
            configure("midline.server", url)
            expect_problem("needs a token.*Set Server Token")
            window.status.click()
            window.choose("Set server token")
            window.answer("The token", "sesame")
            wait_for(lambda: "Bearer sesame" in heard)
            assert heard[0] is None
            expect_problem("refused the token")
            expect(window.status).to_contain_text("wrong token")


def test_tab_goes_to_the_next_edit_and_makes_it(editor, source):
    write(source.parent, NEXT_EDIT_FILES)
    with (
        serving("--model", "none", "--chat-model", "none", "--repo", source.parent) as server,
        editor(dict(os.environ), {"midline.server": server.url}) as window,
    ):
        expect(window.status).to_have_text(re.compile(r"Midline: none\s*$"))
        window.go_to("Home")
        window.press(*["ArrowRight"] * 4, "Control+Shift+ArrowRight")
        # The word begins another in the file, so the suggest list opens, and Tab is the list's.
        window.keyboard.type("rate")
        expect(window.page.locator(".suggest-widget.visible")).to_be_visible()
        window.wait_for_decorations("rate", "(6 left)")
        window.press("Escape")
        window.wait_for_decorations("rate", "Tab: go here (6 left)")
        window.keyboard.type("_for")
        window.wait_for_decorations("rate_for", "Tab: go here (6 left)")
        window.page.screenshot(path=source.parent.with_name("next-edit.png"))
        window.press("Tab")
        window.wait_for_decorations("rate_for", "Tab: accept (6 left)")
        window.press("Tab")
        window.wait_for_decorations("Tab: go to line 66 ↓ (5 left)")
        window.press("Tab")
        window.wait_for_decorations("rate_for", "Tab: accept (5 left)")
        window.press("Tab")
        elsewhere = "go to my shop/cart.py, line 1 (4 left)"
        window.wait_for_decorations(f"Tab: {elsewhere}")
        assert "get_rate" not in window.save()
        window.press("Control+z")
        assert window.save().count("get_rate") == 1
        window.wait_for_decorations(f"Tab: {elsewhere}")
        window.go_to("End")
        window.keyboard.type("if a:\n")
        window.wait_for_decorations(f"Next edit: {elsewhere}")
        window.press("Tab")
        window.keyboard.type("pass")
        window.wait_for_decorations(f"Tab: {elsewhere}")
        assert window.save().endswith("if a:\n        pass")
        window.press("Tab")
        expect(window.page.locator(".tab.active")).to_contain_text("cart.py")
        window.wait_for_decorations("rate_for", "Tab: accept (4 left)")
        window.press("Escape")
        window.wait_for_decorations("rate_for", "Tab: go here (3 left)")
        window.press("Escape")
        window.wait_for_decorations()
        wait_for(
            lambda: server.http.get("/dashboard.json").json()["edits"]["rename"].get("dismissed")
        )


def test_chat_edits_and_commit_messages_with_a_scripted_model(editor, source):
    source.write_text(text := "def f(x):\n    one(x)\n    two(x)\n    print()\n")
    for command in (["init", "-q"], ["add", source.name]):
        subprocess.run(["git", *command], cwd=source.parent, check=True)

    def sent():
        return "\n".join(each["content"] for each in model.requests[-1][1]["messages"])

    with (
        fake_upstream() as model,
        serving("--model", model.url, "--chat-model", model.url) as server,
        editor(dict(os.environ), {"midline.server": server.url, "git.enabled": True}) as window,
    ):
        expect(window.status).to_contain_text("upstream")
        window.run("Midline: Why Was Nothing Suggested?")
        expect(window.toasts).to_contain_text("has not asked")

        model.script = ["```python\n    if x:\n        new(x)\n```"]
        window.go_to("Home")
        window.press("ArrowDown", "Shift+ArrowDown", "Shift+ArrowDown")
        window.run("Midline: Open Chat")
        window.ask("Guard it.")
        window.chat.get_by_role("button", name="Insert").click()
        assert window.save() == text.replace("one(x)\n    two", "if x:\n        new")

        model.script = [HANG]
        window.ask("A stopped question.")
        wait_for(lambda: "messages" in model.requests[-1][1] and "A stopped" in sent())
        window.chat.get_by_role("button", name="Stop").click()
        expect(window.chat.locator(".note").last).to_have_text("Stopped.")
        window.reload()
        expect(window.chat.locator(".question")).to_have_text(["Guard it.", "A stopped question."])
        model.script = ["Yes."]
        window.ask("Sure?")
        expect(window.chat.locator(".answer").last).to_have_text("Yes.")
        assert re.search(r"Selected in .*two\(x\).*A stopped question", sent(), re.DOTALL)

        model.script = ["sumUp(3, 4));"]
        window.go_to("End")
        window.keyboard.type("info(")
        window.wait_for_ghost("sumUp")
        model.script = [""]
        for rest in ("(3, 4);", "3, 4);", ", 4);", "4);", ");"):
            window.press("Control+ArrowRight")
            wait_for(lambda rest=rest: window.ghost_text() == rest)
        window.press("Control+ArrowRight")
        expect(window.page.get_by_text("Ln 5, Col 17")).to_be_visible()
        window.wait_for_ghost(");")
        window.press("Control+ArrowRight")
        wait_for(lambda: not window.ghost_text())
        assert window.save().endswith("\ninfo(sumUp(3, 4));")

        window.press("Control+Shift+ArrowUp")
        window.run("Midline: Edit Selection")
        expect(window.toasts).to_contain_text("There are 2 selections")

        model.script = ["Add f"]
        window.run("Midline: Write Commit Message")
        box = window.page.locator(".scm-editor .view-lines")
        expect(box).to_have_text(re.compile(r"Add\sf"))
        model.script = ["Add g"]
        window.run("Midline: Write Commit Message")
        expect(box).to_have_text(re.compile(r"^Add\sg$"))

        model.script = ["Half", HANG]
        window.run("Midline: Open Chat")
        window.ask("More?")
        expect(window.chat.locator(".answer").last).to_have_text("Half")
        server.process.kill()
        expect(window.chat.locator(".error")).to_contain_text("went away before it had finished")


def test_questions_about_the_repository(editor, source):
    source.write_text(text := "def f(x):\n    one(x)\n\n    two(x)\n")
    write(
        source.parent, {"my shop/rates.py": "ZONES = 3\n\n\ndef tariff_for(zone):\n    return 7\n"}
    )
    with (
        fake_upstream() as model,
        serving("--model=none", "--chat-model", model.url, "--repo", source.parent) as server,
        editor(dict(os.environ), {"midline.server": server.url}) as window,
    ):
        chat = window.chat
        expect(window.status).to_have_text(re.compile(r"Midline: upstream\s*$"))
        window.go_to("Home")
        window.press("ArrowDown", "ArrowDown")
        window.run("Midline: Open Chat")
        model.script = ["```python\nif x:\n    new(x)\n```"]
        window.ask("Where are tariffs set?")
        expect(chat.locator(".hljs-keyword")).to_have_text("if")
        chat.get_by_role("button", name="Insert").click()
        text = text.replace("\n\n", "\n    if x:\n        new(x)\n")
        assert window.save() == text

        model.script = ["```python\ndef f(x):\n    # ... existing code ...\n    two(x + 1)\n```"]
        chat.get_by_role("button", name="Regenerate").click()
        expect(chat.locator(".answer")).to_contain_text("existing code")
        assert (len(model.requests[-1][1]["messages"]), model.requests[-1][1]["temperature"]) == (
            2,
            0.7,
        )
        chat.get_by_role("button", name="Apply").click()
        window.page.get_by_role("button", name="Accept Edit").click()
        assert window.save() == text.replace("two(x)", "two(x + 1)")

        chat.get_by_role("link", name="my shop/rates.py:").click()
        expect(window.page.locator(".tab.active")).to_contain_text("rates.py")
        expect(window.page.get_by_text("Ln 4, Col 1")).to_be_visible()

        window.run("Midline: New Chat")
        expect(chat.locator(".question")).to_have_count(0)
        chat.get_by_label("Question").press_sequentially("See @rat")
        expect(chat.get_by_role("option")).to_have_count(1)
        chat.get_by_label("Question").press("Enter")
        expect(chat.get_by_label("Question")).to_have_value('See @"my shop/rates.py" ')
        window.run("Midline: Past Chats")
        window.choose("Where are tariffs set?")
        expect(chat.locator(".answer")).to_contain_text("existing code")


def test_installing_can_be_repeated_and_undone(extensions):
    home = extensions.parent
    assert "Installed" in vscode.set_up(home)
    assert "Removed" in vscode.set_up(home, "--remove")
    assert "does not have" in vscode.set_up(home, "--remove")
