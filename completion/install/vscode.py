"""VS Code and its relatives."""

import json
import os
import shlex
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from shutil import copytree, ignore_patterns
from tempfile import TemporaryDirectory
from typing import Any

from completion.base import system
from completion.base.background import Progress
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home
from completion.install.npm import fetch_packages
from completion.install.sources import midline_program, output_of, sources_of

_EXTENSION = "midline.midline"
_COMMANDS = ("code", "code-insiders", "code-oss", "codium", "cursor", "windsurf", "code-server")
_MANIFEST = """<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
<Metadata><Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/>
<DisplayName>{displayName}</DisplayName></Metadata>
<Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
<Assets><Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json"/></Assets>
</PackageManifest>
"""


def install(named: list[str], progress: Progress) -> Iterator[str]:
    editors = _editors(named)
    program = midline_program()
    with explaining_disk_errors("build the extension"):
        home().mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, from which programs may not be allowed to run.
        with TemporaryDirectory(dir=home(), ignore_cleanup_errors=True) as folder:
            vsix = build_vsix(Path(folder), program, progress)
            for editor in editors:
                # By its name alone, as some launchers split a path at its spaces.
                output_of(editor, "--install-extension", vsix.name, "--force", folder=vsix.parent)
                yield f"Installed the extension {_EXTENSION} with {editor}."
    yield f"It runs {program}. No setting was changed."
    yield "Next: reload any open window, and type in a source file. Tab accepts a suggestion."


def remove(named: list[str]) -> Iterator[str]:
    for editor in _editors(named):
        if _EXTENSION in output_of(editor, "--list-extensions").lower().split():
            output_of(editor, "--uninstall-extension", _EXTENSION)
            yield f"Removed the extension {_EXTENSION} with {editor}."
        else:
            yield f"{editor} does not have the extension."


def _editors(named: list[str]) -> list[str]:
    """Those named, or else all that are here."""
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, system.editor_folders())])
    found = {name: shutil.which(name, path=path) for name in named or _COMMANDS}
    # Distributions link several names to one program.
    programs = {Path(each).resolve(): str(Path(each).absolute()) for each in found.values() if each}
    missing = [name for name in named if not found[name]]
    if missing or not programs:
        raise MidlineError(
            f"Cannot find {', '.join(missing or _COMMANDS)}. Give the editor's command with "
            "--editor, or put it on the path."
        )
    return list(programs.values())


def build_vsix(folder: Path, program: str, progress: Progress) -> Path:
    """In an empty folder. `program` becomes the default of `midline.path`."""
    root = folder / "extension"
    copytree(sources_of("vscode"), root, ignore=ignore_patterns("node_modules", "dist", "*.vsix"))
    manifest = _json_in(root / "package.json")
    locked = _json_in(root / "package-lock.json")["packages"]
    bundler = f"node_modules/@esbuild/{system.node_platform()}"
    if bundler not in locked:
        raise MidlineError(f"The extension cannot be built on {system.node_platform()}.")
    needed = {path: about for path, about in locked.items() if path and not about.get("dev")}
    fetch_packages(needed | {bundler: locked[bundler]}, root, progress)
    esbuild = next(each for each in (root / bundler).rglob("esbuild*") if each.is_file())
    for command in manifest["scripts"]["build"].split("&&"):
        output_of(esbuild, *shlex.split(command)[1:], folder=root)
    manifest["contributes"]["configuration"]["properties"]["midline.path"]["default"] = program
    vsix = folder / "midline.vsix"
    with zipfile.ZipFile(vsix, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("extension.vsixmanifest", _MANIFEST.format(**manifest))
        archive.writestr("extension/package.json", json.dumps(manifest, indent=2))
        for path in [root / "README.md", *root.glob("dist/*.js"), *root.glob("media/*")]:
            archive.write(path, path.relative_to(folder).as_posix())
    return vsix


def _json_in(path: Path) -> Any:
    return json.loads(path.read_bytes())
