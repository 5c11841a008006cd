"""Neovim. The plugin goes in its `site` folder, which every plugin manager leaves in use."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from completion.base.background import Progress
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, write_whole
from completion.install.sources import midline_program, output_of, sources_of

_LOADER_NAME = "plugin/midline.lua"
_HELP_NAME = "doc/midline.txt"
_SIGNATURE = "-- Written by `midline install neovim`."
# The loader lists the files that were written with it. No others are changed or removed.
_LISTED = "-- Installed: "
_LOADER = f"""{_SIGNATURE} Your own call of setup() comes first.
vim.schedule(function()
  if not require('midline').is_set_up then
    require('midline').setup()
  end
end)
"""


def install(named: list[str], progress: Progress) -> Iterator[str]:
    program = midline_program()
    for editor in _editors(named):
        if _ask(editor, "vim.fn.has('nvim-0.12')") != "1":
            raise MidlineError(f"Midline needs Neovim 0.12 or later, and {editor} is older.")
        site = _site(editor)
        with explaining_disk_errors(f"write to {site}"):
            files = _plugin_files(program)
            ours = _installed_in(site)
            for name in files:
                if name not in ours and os.path.lexists(site / name):
                    raise MidlineError(
                        f"{site / name} was not written by Midline, so nothing was changed. "
                        "Move it away, and run this again."
                    )
            _delete(site, [name for name in ours if name not in files])
            for name, text in files.items():
                write_whole(site / name, text)
            _index_help(site, files[_HELP_NAME])
        yield f"Wrote the plugin in {site}."
    yield f"It runs {program}. Your configuration was not changed."
    yield "Next: start Neovim, and type in a source file. Tab accepts; see :help midline."


def remove(named: list[str]) -> Iterator[str]:
    for editor in _editors(named):
        site = _site(editor)
        with explaining_disk_errors(f"remove files from {site}"):
            if ours := _installed_in(site):
                _index_help(site, "")
                _delete(site, ours)
        yield f"Removed the plugin from {site}." if ours else f"Midline wrote nothing in {site}."


def _editors(named: list[str]) -> list[str]:
    if missing := [name for name in named or ["nvim"] if not shutil.which(name)]:
        raise MidlineError(f"Cannot find {missing[0]}. Give Neovim's command with --editor.")
    return [shutil.which(name) or name for name in named or ["nvim"]]


def _ask(editor: str, expression: str) -> str:
    script = f"lua io.stdout:write(tostring({expression}))"
    return output_of(editor, "--clean", "--headless", "-c", script, "-c", "quit").strip()


def _site(editor: str) -> Path:
    return Path(_ask(editor, "vim.fn.stdpath('data')"), "site")


def _plugin_files(program: str) -> dict[str, str]:
    """Their text by name. The loader leads, so that an interrupted install is still recognised."""
    source = sources_of("neovim")
    files = {
        path.relative_to(source).as_posix(): path.read_text(encoding="utf-8")
        for path in [source / _HELP_NAME, *sorted(source.glob("lua/midline/**/*.lua"))]
    }
    files["lua/midline/program.lua"] = f"return [==[{program}]==]\n"
    return {_LOADER_NAME: _LOADER + "".join(f"{_LISTED}{name}\n" for name in files)} | files


def _installed_in(site: Path) -> list[str]:
    """The names of the files that an earlier install wrote, the loader last."""
    loader = site / _LOADER_NAME
    text = loader.read_text(encoding="utf-8", errors="replace") if loader.is_file() else ""
    if not text.startswith(_SIGNATURE):
        return []
    # The loader of Midline 0.1.0 has no list.
    names = re.findall(f"{_LISTED}(.+)", text) or list(_plugin_files(""))[1:]
    # A link is the user's own doing, and may lead into a clone.
    is_linked = (site / "lua/midline").is_symlink()
    return [
        name
        for name in [*names, _LOADER_NAME]
        if not (site / name).is_symlink() and not (is_linked and name.startswith("lua/"))
    ]


def _delete(site: Path, names: list[str]) -> None:
    for name in names:
        (site / name).unlink(missing_ok=True)
    with suppress(OSError):  # Unless it is empty.
        (site / "lua/midline").rmdir()


def _index_help(site: Path, help_text: str) -> None:
    """Replaces Midline's lines of `doc/tags`. `:helptags` would write over everybody's."""
    index = (site / "doc/tags").resolve()
    lines = index.read_bytes().splitlines() if index.exists() else []
    lines = [line for line in lines if b"\tmidline.txt\t" not in line]
    for tag in re.findall(r"(?<!\S)\*([^\s*|]+)\*(?!\S)", help_text):
        lines.append(f"{tag}\tmidline.txt\t/*{tag}*".encode())
    if lines:
        index.write_bytes(b"\n".join(sorted(lines)) + b"\n")
    else:
        index.unlink(missing_ok=True)
