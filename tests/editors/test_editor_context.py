"""What only the editor knows reaches the prompt."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.editors import vscode
from tests.editors.test_neovim import neovim
from tests.indexers.project import write
from tests.support.browser import chromium
from tests.support.running import serving, wait_for
from tests.support.servers import fake_upstream

pytestmark = pytest.mark.tools


def has_prompt_with(model, *texts):
    prompts = [body.get("prompt", "") for _, body, _ in model.requests]
    return any(all(text in prompt for text in texts) for prompt in prompts)


def test_neovim_sends_types_diagnostics_and_yanked_text(source, tmp_path):
    library = tmp_path / "stubs" / "kinds.pyi"
    write(library.parent, {library.name: "\nclass Crane:\n    def lift(self, tonnes): ...\n"})
    write(source.parent, {"other.py": "zebra_crossing = open_the(gate)\n"})
    source.write_text("crane = fetch()\n'🙂'; crane.", encoding="utf-8")
    seen = tmp_path / "seen"
    with fake_upstream() as model, serving("--model", model.url, "--chat-model", "none") as server:
        environment = os.environ | {"MIDLINE_SERVER": server.url, "SOURCE": str(source)}
        environment |= {"PYTHON": sys.executable, "SEEN": str(seen), "LIBRARY": str(library)}
        environment |= {"OTHER": str(source.with_name("other.py"))}
        wanted = "def lift(self, tonnes)", "# Problem: the quay is closed", "open_the(gate)"
        with ThreadPoolExecutor() as pool:
            running = pool.submit(
                neovim, tmp_path, environment, "luafile neovim_editor_context.lua"
            )
            wait_for(lambda: has_prompt_with(model, *wanted) or running.done())
            seen.touch()
    assert "PASS" in running.result().stdout, running.result().stderr


def test_vscode_sends_what_its_typescript_server_knows_and_cut_text(extensions, tmp_path, source):
    # Midline infers no generics, and the names that follow the dot are nowhere in the project.
    text = "const zebraCrossing = Number('gate');\nconst wrong: string = 1;\n"
    source = source.with_name("main.ts")
    source.write_text(text + "const [stamp] = [1].map((each) => new Date(each));\n")
    with (
        chromium() as browser,
        fake_upstream() as model,
        serving("--model", model.url, "--chat-model", "none") as server,
    ):
        settings = {"midline.server": server.url}
        with vscode.running(
            browser, extensions, tmp_path, source, dict(os.environ), settings
        ) as window:
            expect(window.status).to_contain_text("upstream")
            expect(window.page.locator(".squiggly-error").first).to_be_visible()
            window.go_to("Home")
            window.press("Shift+End", "Control+x")
            window.go_to("End")
            window.keyboard.type("stamp.")
            wanted = "getTime(): number", "// Problem: Type 'number' is not", "zebraCrossing"

            def is_in_prompt():
                window.page.wait_for_timeout(1000)
                window.run("Trigger Inline Suggestion")
                return has_prompt_with(model, *wanted)

            wait_for(is_in_prompt)
            window.press("Escape", "Escape", "Enter", "Control+v")
            expect(window.lines).to_contain_text("zebraCrossing")
