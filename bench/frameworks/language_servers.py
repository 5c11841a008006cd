"""Asks a real language server about each task, through Midline's plugin in Neovim."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from bench.context.tasks import Task
from indexers.context import Hint

_PLUGIN = Path(__file__).parents[2] / "editors" / "neovim"
# By ecosystem: the command, which must be on the path, and the files that it understands.
SERVERS = {
    "Django": (["pyright-langserver", "--stdio"], (".py",)),
    "Laravel": (["intelephense", "--stdio"], (".php",)),
    "C++": (["clangd", "--background-index=false"], (".c", ".cc", ".cpp", ".h")),
}
_SETTINGS = {"intelephense": {"telemetry": {"enabled": False}}}
# For a server to read the project, before the first question.
_START_MS = 15_000


def hints_for(tasks: list[Task], ecosystem: str) -> list[list[Hint]]:
    command, endings = SERVERS[ecosystem]
    asked = [task for task in tasks if task.path.endswith(endings)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        job = {
            "command": command,
            "root": str(tasks[0].root),
            "settings": _SETTINGS,
            "start_ms": _START_MS,
            "tasks": [_described(task) for task in asked],
            "answer": str(folder / "answer.json"),
        }
        (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
        # Without this, clangd finds no header under `include`.
        variables = {"JOB": str(folder / "job.json"), "CPATH": str(tasks[0].root / "include")}
        variables["CPATH"] += os.pathsep + str(tasks[0].root)
        variables |= {f"XDG_{kind}_HOME": name for kind in ("STATE", "DATA", "CONFIG", "CACHE")}
        flags = "--headless", "--clean", "-n", "--cmd", f"set runtimepath^={_PLUGIN}"
        script = Path(__file__).with_name("hints.lua")
        subprocess.run(["nvim", *flags, "-l", script], env=os.environ | variables, check=True)
        answers = json.loads((folder / "answer.json").read_text(encoding="utf-8"))
    by_task = dict(zip(asked, answers, strict=True))
    return [
        [
            Hint(each["name"], each["uri"], each["line"], each["text"], each["isType"])
            for each in by_task.get(task, ())
        ]
        for task in tasks
    ]


def _described(task: Task) -> dict[str, object]:
    *above, typed = task.text[: task.cursor].split("\n")
    place = {"row": len(above), "column": len(typed.encode())}
    return {"path": str(task.root / task.path), "text": task.text, **place}
