"""VS Code, as code-server in Chromium."""

import os
import shlex
from contextlib import contextmanager

from playwright.sync_api import expect

from bench.vscode import READ_GHOST_TEXT, WATCH_GHOST_TEXT, CodeServer
from tests.editors.tools import program
from tests.support.running import midline, wait_for

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


def set_up(folder, *flags):
    """As users do, for an editor that keeps all its state in `folder`."""
    editor = CodeServer(program("code-server"), folder, folder / "extensions")
    words = shlex.join(editor.command)
    (launcher := folder / "code").write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    launcher.chmod(0o755)
    environment = editor.environment(os.environ)
    done = midline("install", "vscode", "--editor", launcher, *flags, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install_extension(folder):
    """Returns the folder that it is installed in."""
    set_up(folder)
    return folder / "extensions"


@contextmanager
def running(browser, extensions, folder, source, environment, settings=(), trusted=True):
    editor = CodeServer(program("code-server"), folder, extensions)
    with (
        editor.running(source, environment, dict(settings), trusted) as url,
        browser.new_context(viewport={"width": 1100, "height": 640}) as context,
    ):
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.goto(url)
        try:
            yield Window(page, source)
        finally:
            page.screenshot(path=folder / "last.png")


class Window:
    def __init__(self, page, source):
        self.page, self._source, self.keyboard = page, source, page.keyboard
        self.status = page.locator('[id="midline.midline.status"]')
        self.lines = page.locator(".editor-instance .view-lines").first
        self.ghost = page.locator(".ghost-text-decoration, .ghost-text-decoration-preview")
        self.list = page.locator(".suggest-widget.visible")
        self.toasts = page.locator(".notifications-toasts")
        self.chat = page.frame_locator("iframe.webview").frame_locator("#active-frame")

    def run(self, title):
        self.keyboard.press("F1")
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.choose(title)

    def choose(self, label):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first.click()

    def answer(self, prompt, text):
        expect(self.page.locator(".quick-input-message")).to_contain_text(prompt)
        self.page.locator(".quick-input-box input").fill(text)
        self.keyboard.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.keyboard.press(key)

    def go_to(self, end):
        self.lines.click()
        self.press(f"Control+{end}")

    def select_first_lines(self, n_lines):
        self.go_to("Home")
        self.press(*["Shift+ArrowDown"] * n_lines)

    def ghost_text(self):
        return "".join(self.ghost.all_text_contents()).replace("\xa0", " ")

    def whole_ghost_text(self):
        """With the lines below the cursor's."""
        return self.page.evaluate(READ_GHOST_TEXT)

    def watch_ghost_text(self):
        """A list that gets each state of the ghost text from now on."""
        states = []
        self.page.expose_function("onGhostText", lambda text: states.append(text))
        self.page.evaluate(WATCH_GHOST_TEXT)
        return states

    def wait_for_ghost(self, start):
        wait_for(lambda: self.ghost_text().startswith(start))

    def wait_for_decorations(self, *texts):
        """The texts that an extension has drawn after ranges in view."""
        script = """spans => spans.map(each => getComputedStyle(each, '::after').content)
            .filter(text => text.startsWith('"') && text.length > 2)
            .map(text => text.slice(1, -1))"""
        spans = self.lines.locator("span[class*=TextEditorDecorationType]")
        wait_for(lambda: sorted(spans.evaluate_all(script)) == sorted(texts))

    def wait_for_closed_call(self):
        wait_for(lambda: ")" in self.ghost_text())

    def type_until(self, condition):
        def after_a_key():
            self.press("x", "Backspace")
            self.page.wait_for_timeout(300)  # Slower than the debounce.
            return condition()

        wait_for(after_a_key)

    def reload(self):
        self.run("Developer: Reload Window")
        self.page.wait_for_event("load")

    def ask(self, question):
        self.chat.get_by_label("Question").fill(question)
        self.chat.get_by_role("button", name="Send").click()

    def save(self):
        """The file's new text."""
        before = self._source.read_bytes()
        expect(self.page.locator(".tab.active.dirty")).to_be_visible()
        self.page.locator(".tab.active").click()
        self.press("Control+s")
        wait_for(lambda: self._source.read_bytes() not in (before, b""))
        expect(self.page.locator(".tab.dirty")).to_have_count(0)
        return self._source.read_bytes().decode()
