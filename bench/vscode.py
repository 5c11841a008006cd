"""VS Code, as code-server in Chromium, for the benchmarks and the tests."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil
from playwright.async_api import Page, async_playwright, expect

from completion.base.background import no_progress
from completion.install.sources import midline_program
from completion.install.vscode import build_vsix

# None of these changes how text is typed or suggested.
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.enableExperiments": False,
    "chat.disableAIFeatures": True,
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "editor.minimap.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
    "terminal.integrated.gpuAcceleration": "off",
}
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    # No name resolves, so nothing leaves this machine.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# A function for the page: the ghost text as drawn, with any closers that stand between its parts.
READ_GHOST_TEXT = r"""() => {
    const editor = document.querySelector(".editor-instance");
    const select = (names) => [...(editor?.querySelectorAll(names) ?? [])];
    const parts = select(".ghost-text-decoration, .ghost-text-decoration-preview");
    const range = document.createRange();
    if (parts.length) {
        range.setStartBefore(parts[0]);
        range.setEndAfter(parts.at(-1));
    }
    const below = select(".suggest-preview-text .view-line").map((line) => line.textContent);
    return [range.toString(), ...below].join("\n").replaceAll("\xa0", " ");
}"""
# Calls `onGhostText` whenever that changes.
WATCH_GHOST_TEXT = f"""() => {{
    const read = {READ_GHOST_TEXT};
    let last = read();
    new MutationObserver(() => {{
        const text = read();
        if (text !== last) {{
            onGhostText(last = text);
        }}
    }}).observe(document.body, {{ childList: true, subtree: true }});
}}"""


class CodeServer:
    """One that keeps all of its state in `folder`."""

    def __init__(self, program: Path, folder: Path, extensions: Path) -> None:
        self._program = program
        self._folder = folder
        self.command = [
            *(str(program), "--config", str(folder / "config.yaml")),
            *("--user-data-dir", str(folder / "data"), "--extensions-dir", str(extensions)),
        ]

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        # It runs on whichever Node comes first, and needs its own.
        path = f"{self._program.parent}{os.pathsep}{base['PATH']}"
        return {**base, "PATH": path, "HOME": str(self._folder), "EXTENSIONS_GALLERY": "{}"}

    def install(self, vsix: Path) -> None:
        command = [*self.command, "--install-extension", str(vsix)]
        subprocess.run(command, env=self.environment(os.environ), check=True, capture_output=True)

    @contextmanager
    def running(
        self,
        file: Path,
        environment: Mapping[str, str],
        settings: Mapping[str, object],
        trusted: bool = True,
        workspace: Path | None = None,
    ) -> Iterator[str]:
        """The URL that opens a file, in its folder or else in a `.code-workspace`."""
        for scope, values in (("User", SETTINGS), ("Machine", settings)):
            (self._folder / "data" / scope).mkdir(parents=True, exist_ok=True)
            (self._folder / "data" / scope / "settings.json").write_text(json.dumps(values))
        flags = "--bind-addr 127.0.0.1:0 --auth none --disable-telemetry --disable-update-check"
        flags += " --disable-proxy" + " --disable-workspace-trust" * trusted
        with (log := self._folder / "code-server.log").open("wb") as output:
            process = subprocess.Popen(
                [*self.command, *flags.split()],
                env=self.environment(environment),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            while not (found := re.search(r"listening on http://([\d.:]+)/", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.05)
            payload = [["openFile", f"vscode-remote://{found[1]}{urlsplit(file.as_uri()).path}"]]
            opened = {"workspace": workspace} if workspace else {"folder": file.parent}
            yield f"http://{found[1]}/?" + urlencode({**opened, "payload": json.dumps(payload)})
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.kill()
            process.wait()


@asynccontextmanager
async def window_with_midline(
    folder: Path, file: Path, workspace: Path | None = None, more_extensions: Sequence[Path] = ()
) -> AsyncIterator[Page]:
    """Once the extension has found the server that is running in this `MIDLINE_HOME`."""
    editor = CodeServer(_program("code-server"), folder, folder / "extensions")
    for vsix in (build_vsix(folder, midline_program(), no_progress), *more_extensions):
        editor.install(vsix)
    with editor.running(file, os.environ, settings={}, workspace=workspace) as url:
        async with async_playwright() as playwright:
            chromium = _program("chromium")
            browser = await playwright.chromium.launch(
                executable_path=chromium, args=CHROMIUM_FLAGS
            )
            page = await browser.new_page(viewport={"width": 1040, "height": 540})
            await page.goto(url)
            status = page.locator('[id="midline.midline.status"]')
            await expect(status).to_have_text(re.compile(r"Midline: CPU\s*$"), timeout=180_000)
            yield page


def _program(name: str) -> Path:
    installed = Path(os.environ.get("EDITOR_TOOLS", ""), name, "bin")
    if not (found := shutil.which(name, path=installed) or shutil.which(name)):
        raise SystemExit(f"Cannot find {name}. Run `source .ci/editors` first.")
    return Path(found)
