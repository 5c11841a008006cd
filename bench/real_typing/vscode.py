"""Keys saved in real VS Code with default settings, against the same script over bare LSP."""

import argparse
import asyncio
import json
import os
import zipfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from playwright.async_api import Page

from bench.real_typing.lsp_editor import lsp_editor
from bench.real_typing.report import Result, print_report
from bench.real_typing.script import HELD_OUT, Script, make_script
from bench.real_typing.typist import Editor, Typist
from bench.served import Served, move_to_own_home, served
from bench.vscode import WATCH_GHOST_TEXT, window_with_midline
from completion.base.home import home
from completion.models.sources.source import named_source

_SETTLING_SECONDS = 10
_HELPER = {
    "name": "helper",
    "publisher": "bench",
    "version": "1.0.0",
    "engines": {"vscode": "^1.91.0"},
    "main": "main.js",
    "extensionKind": ["workspace"],
    "activationEvents": ["onStartupFinished"],
}


class VsCodeEditor(Editor):
    """It presses real keys, and knows only the ghost text that is drawn."""

    def __init__(self, page: Page, helper: httpx2.AsyncClient) -> None:
        super().__init__()
        # Keys after which VS Code had indented or closed brackets otherwise than the script.
        self.n_corrected = 0
        self._page = page
        self._helper = helper
        self._file = Path()
        self._prefix = ""

    async def jump(self, file: Path, prefix: str, suffix: str) -> None:
        self._file = file
        self._prefix = prefix
        await self._page.keyboard.press("Escape")
        await self._arrange(prefix, suffix, is_key=False)

    async def change(self, prefix: str, suffix: str) -> None:
        keyboard = self._page.keyboard
        typed = prefix[len(self._prefix) :]
        if len(prefix) < len(self._prefix):
            await keyboard.press("Backspace")
        elif len(typed) > 1 and typed == self.ghost:
            await keyboard.press("Tab")
        elif typed.startswith("\n") and typed.isspace():
            # Enter would take the list's entry.
            if await self._page.locator(".suggest-widget.visible").count():
                await keyboard.press("Escape")
            await keyboard.press("Enter")
        elif len(typed) == 1:
            await keyboard.type(typed)
        else:
            # A part of the ghost text. VS Code's words are not the script's.
            await keyboard.insert_text(typed)
        self._prefix = prefix
        # Checking takes CPU from the model, and a letter cannot go wrong.
        if not (len(typed) == 1 and typed.isalnum()):
            self.n_corrected += await self._arrange(prefix, suffix, is_key=True)

    async def answered(self) -> None:
        raise NotImplementedError("VS Code does not show whether an answer is whole.")

    async def _arrange(self, prefix: str, suffix: str, is_key: bool) -> bool:
        body = {"file": str(self._file), "prefix": prefix, "suffix": suffix, "isKey": is_key}
        return bool((await self._helper.post("/", json=body)).json())


@asynccontextmanager
async def vscode_editor(roots: list[Path], folder: Path) -> AsyncIterator[VsCodeEditor]:
    """Its extension finds the running server as it does for any user."""
    with zipfile.ZipFile(helper := folder / "helper.vsix", "w") as archive:
        archive.writestr("extension/package.json", json.dumps(_HELPER))
        archive.write(Path(__file__).with_name("vscode_helper.js"), "extension/main.js")
    workspace = folder / "bench.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(root)} for root in roots]}))
    os.environ["BENCH_PORT_FILE"] = str(port_file := folder / "port")
    (first := folder / "first.txt").touch()
    async with window_with_midline(folder, first, workspace, [helper]) as page:
        async with asyncio.timeout(60):
            while not (port_file.exists() and (port := port_file.read_text())):  # noqa: ASYNC110 (another process)
                await asyncio.sleep(0.1)
        url = f"http://127.0.0.1:{port}"
        async with httpx2.AsyncClient(base_url=url, timeout=60, trust_env=False) as client:
            editor = VsCodeEditor(page, client)
            await page.expose_function("onGhostText", lambda text: editor.show(text))
            await page.evaluate(WATCH_GHOST_TEXT)
            await page.locator(".editor-instance .view-lines").first.click()
            yield editor


async def type_script(script: Script, server: Served, editor: Editor, seed: int) -> Result:
    await server.indexed(len(script.roots))
    # An editor that has just opened is still busy.
    await asyncio.sleep(_SETTLING_SECONDS)
    result = Result()
    typist = Typist(editor, waits=False, seed=seed)
    before = server.cpu_seconds()
    for number in range(len(script.visits)):
        result.tallies.append(await typist.visit(script, number))
    result.cpu_seconds = server.cpu_seconds() - before
    return result


async def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.real_typing.vscode", description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--visits", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    flags = ["--model", named_source(options.model).with_weights()]
    results = {}
    with TemporaryDirectory() as name:
        (editor_folder := Path(name, "editor")).mkdir()
        script = make_script(HELD_OUT, options.visits, options.seed, Path(name))
        move_to_own_home()
        # Neither arm may gain from what the gate has learnt in the other.
        learnt = home() / "outcomes.json"
        learnt.unlink(missing_ok=True)
        with served(flags) as server:
            async with vscode_editor(script.roots, editor_folder) as vscode:
                results["VS Code"] = await type_script(script, server, vscode, options.seed)
        learnt.unlink(missing_ok=True)
        with served(flags) as server:
            async with lsp_editor(server.url, script.roots, grows=True) as bare:
                results["Bare LSP"] = await type_script(script, server, bare, options.seed)
    print(f"{options.model}, {options.visits} visits. Retractions are not counted.")
    print(f"VS Code's text was corrected to the script's after {vscode.n_corrected} keys.\n")
    print_report(results)


if __name__ == "__main__":
    asyncio.run(main())
