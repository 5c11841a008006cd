"""What `.midlineignore` names, and a project's closed files, stay on the client's machine."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests.editors import vscode
from tests.editors.test_neovim import neovim
from tests.indexers.project import write
from tests.support.browser import chromium
from tests.support.lsp import bridge, position
from tests.support.running import serving, wait_for
from tests.support.servers import fake_upstream

RULES = {".midlineignore": "private/\r\n*.vault.py\r\n", "src/.midlineignore": "!open.vault.py\n"}
LISTED = ["private/deep/é a.py", "src/a.vault.py"]
UNLISTED = "src/open.vault.py"


@contextmanager
def overheard_server():
    """The URL of a real server, and every message that it has been sent."""
    heard = []

    def copy(source, target, notes):
        with suppress(ConnectionClosed):
            for frame in source:
                notes.append(frame)
                target.send(frame)

    def relay(client):
        with connect(server.url.replace("http", "ws") + "/lsp", proxy=None) as real:
            threading.Thread(target=copy, args=[real, client, []], daemon=True).start()
            copy(client, real, heard)

    with (
        fake_upstream() as model,
        serving("--model", model.url, "--chat-model", model.url) as server,
        serve(relay, "127.0.0.1", 0) as front,
    ):
        threading.Thread(target=front.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{front.socket.getsockname()[1]}", heard


def staged_project(root):
    write(root, RULES | dict.fromkeys(LISTED, "unreleased = 1\n") | {UNLISTED: "public = 1\n"})
    (root / "link.py").symlink_to(root / LISTED[0])
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=root, check=True)


def test_the_bridge_keeps_them(tmp_path):
    staged_project(tmp_path)
    with overheard_server() as (url, heard), bridge("--server", url) as (_, editor):
        editor.initialize(rootUri=tmp_path.as_uri())
        for name in [*LISTED, "link.py"]:
            editor.open(uri := (tmp_path / name).as_uri(), "unreleased = 1\n")
            editor.edit(uri, (1, 0), (1, 0), "unreleased + ")
            assert editor.suggest(uri, 1, 99) == []
            whole = {"uri": uri, "source": "unreleased", "position": position(0, 0)}
            assert editor.request("getCompletions", {"doc": whole})["result"] == {"completions": []}
            assert ".midlineignore" in editor.request("midline/whyEmpty")["result"]["reason"]
            span = {"start": position(0, 0), "end": position(0, 1)}
            asked = {"textDocument": {"uri": uri}, "range": span, "instruction": "Fix unreleased."}
            assert ".midlineignore" in editor.request("midline/edit", asked)["error"]["message"]

        command = ["git", "-c", "core.quotePath=false", "diff", "--cached"]
        diff = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
        asked = {"diff": diff, "rootUri": tmp_path.as_uri()}
        assert editor.request("midline/commitMessage", asked)["result"]["text"] == "ok"
        assert "+public = 1" in str(heard)

        editor.open(uri := (tmp_path / UNLISTED).as_uri(), "public = ")
        assert editor.suggest(uri, 0, 99)
        listed = {"uri": (tmp_path / LISTED[0]).as_uri(), "text": "unreleased = 1"}
        places = [
            each | {"name": "a", "line": 0} for each in (listed, {"uri": uri, "text": "kept"})
        ]
        place = {"textDocument": {"uri": uri}, "position": position(0, 0)}
        editor.notify("midline/editorContext", place | {"definitions": places, "copied": listed})
        wait_for(lambda: "kept" in str(heard))
        write(tmp_path, {"src/.midlineignore": ""})
        editor.edit(uri, (0, 9), (0, 9), "unreleased")
        editor.request("midline/status")
        assert any("didClose" in each and UNLISTED in each for each in heard)
        write(tmp_path, RULES)
        editor.open(uri, "public = ")
        assert editor.suggest(uri, 0, 99)
    assert "unreleased" not in str(heard)


@pytest.mark.tools
def test_the_vscode_extension_keeps_them(extensions, tmp_path, source):
    staged_project(source.parent)

    def open_and_type(name, text):
        window.press("Control+p")
        window.page.locator(".quick-input-box input").fill(name)
        window.choose(Path(name).name)
        expect(window.page.locator(".tab.active")).to_contain_text(Path(name).name)
        window.go_to("End")
        window.keyboard.type(text)

    with chromium() as browser, overheard_server() as (url, heard):
        settings = {"midline.server": url, "git.enabled": True}
        with vscode.running(
            browser, extensions, tmp_path, source, dict(os.environ), settings
        ) as window:
            expect(window.status).to_contain_text("upstream")
            for name in [*LISTED, "link.py"]:
                open_and_type(name, "unreleased + ")
            window.press("Control+a", "Control+c", "End")
            window.run("Trigger Inline Suggestion")
            window.run("Midline: Why Was Nothing Suggested?")
            expect(window.toasts).to_contain_text("listed in .midlineignore")
            open_and_type(UNLISTED, "public + ")
            window.wait_for_ghost("ok")
            wait_for(lambda: any("editorContext" in each and UNLISTED in each for each in heard))
            write(source.parent, {"src/.midlineignore": ""})
            window.keyboard.type("1")
            wait_for(lambda: any("didClose" in each and UNLISTED in each for each in heard))
            write(source.parent, RULES)
            window.run("Midline: Write Commit Message")
            wait_for(lambda: "+public = 1" in str(heard))
    assert "unreleased" not in str(heard)


@pytest.mark.tools
def test_neovim_names_a_closed_file_and_quotes_only_a_library(source, tmp_path):
    closed, library = source.with_name("keys.py"), source.parent / "vendor" / "kinds.py"
    write(
        source.parent, {"keys.py": "crane = 'unreleased'\n", "vendor/kinds.py": "class Crane: ..."}
    )
    source.write_text("print(crane) ")
    seen = tmp_path / "seen"
    files = {"SOURCE": source, "CLOSED": closed, "LIBRARY": library, "SEEN": seen}
    with overheard_server() as (url, heard), ThreadPoolExecutor() as pool:
        environment = os.environ | {"MIDLINE_SERVER": url, "PYTHON": sys.executable}
        environment |= {name: str(path) for name, path in files.items()}
        running = pool.submit(neovim, tmp_path, environment, "luafile neovim_closed_files.lua")
        wait_for(lambda: "class Crane" in str(heard) or running.done())
        seen.touch()
    assert "PASS" in running.result().stdout, running.result().stderr
    assert "keys.py" in str(heard) and "unreleased" not in str(heard)


@pytest.mark.tools
def test_vscode_names_a_closed_file_and_does_not_quote_it(extensions, tmp_path, source):
    write(source.parent, {"keys.ts": "export const crane = 'unreleased';\n"})
    source = source.with_name("main.ts")
    source.write_text("import { crane } from './keys';\nconst wrong: number = 'a';\n")
    with chromium() as browser, overheard_server() as (url, heard):
        settings = {"midline.server": url}
        with vscode.running(
            browser, extensions, tmp_path, source, dict(os.environ), settings
        ) as window:
            expect(window.status).to_contain_text("upstream")
            expect(window.page.locator(".squiggly-error").first).to_be_visible()
            window.go_to("End")
            window.keyboard.type("const size = crane.length + ")
            wait_for(lambda: any("editorContext" in each and "keys.ts" in each for each in heard))
    assert "unreleased" not in str(heard)
