"""Tasks: a cursor, with the rest of its line taken away."""

import gzip
import json
import random
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from completion.base.errors import MidlineError
from completion.suggest.request import SuggestRequest
from completion.workspace.workspace import Workspace
from indexers.files.walk import WHOLE_ROOT, Walk
from indexers.index.update import read_for_index
from indexers.languages import is_source_file

_SHORTEST = 8
_LONGEST = 120
_MAX_FILES = 2000
_COMMENT = re.compile(r"\s*(#|//|/?\*|\"\"\"|''')")


@dataclass(frozen=True, slots=True)
class Task:
    prefix: str
    suffix: str
    answer: str
    location: str | None = None
    language: str | None = None

    def request(self, workspace: Workspace) -> SuggestRequest:
        """What an editor would send with its cursor in the gap."""
        return SuggestRequest(
            self.prefix,
            self.suffix,
            whole=True,
            location=self.location,
            language=self.language,
            workspace=workspace,
        )


def tasks_from(path: Path, n_tasks: int | None, seed: int, cut: str) -> list[Task]:
    if path.is_dir():
        return _from_folder(path.resolve(), n_tasks or 200, random.Random(seed), cut)
    tasks = _from_humaneval(path)
    # In the file's order, where neighbours share a prompt and so the cache.
    chosen = random.Random(seed).sample(range(len(tasks)), min(n_tasks or len(tasks), len(tasks)))
    return [tasks[index] for index in sorted(chosen)]


def _from_folder(root: Path, n_tasks: int, chance: random.Random, cut: str) -> list[Task]:
    entries = sorted(
        entry for entry in Walk(root).entries(WHOLE_ROOT) if is_source_file(entry.path)
    )
    places = []
    for entry in chance.sample(entries, min(len(entries), _MAX_FILES)):
        text = read_for_index(root, entry)[1] or ""
        for line in re.finditer(r"^.+$", text, re.MULTILINE):
            if _SHORTEST <= len(line[0].strip()) <= _LONGEST and not _COMMENT.match(line[0]):
                places.append((entry.path, text, line.start(), line.end()))
    chance.shuffle(places)
    tasks: list[Task] = []
    for path, text, start, end in places:
        if len(tasks) < n_tasks and (columns := _columns(text[start:end], cut)):
            cursor = start + chance.choice(columns)
            tasks.append(Task(text[:cursor], text[end:], text[cursor:end], str(root / path)))
    if not tasks:
        raise MidlineError(f"{root} has no source files in a language that Midline parses.")
    return tasks


def _columns(line: str, cut: str) -> list[int]:
    indent = len(line) - len(line.lstrip())
    if cut == "mid-word":
        return [found.start() for found in re.finditer(r"(?<=[A-Za-z])[a-z]", line)]
    return [indent] if cut == "line" else list(range(indent, len(line.rstrip())))


def _from_humaneval(path: Path) -> list[Task]:
    try:
        raw = path.read_bytes()
        text = (gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw).decode("utf-8-sig")
        rows = [json.loads(line) for line in text.split("\n") if line.strip()]
        tasks = [
            _infilling(row["prompt"], row["canonical_solution"], row["suffix"]) for row in rows
        ]
    except FileNotFoundError:
        raise MidlineError(f"There is no {path}. Name a repository or a task file.") from None
    except (
        OSError,
        EOFError,
        zlib.error,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
    ) as error:
        raise MidlineError(
            f"{path} is not a HumanEval-Infilling file ({error!r}): that has a JSON object a "
            "line, with prompt, suffix and canonical_solution. For your own code, name its folder."
        ) from error
    if not tasks:
        raise MidlineError(f"{path} has no tasks.")
    return tasks


def _infilling(prompt: str, solution: str, suffix: str) -> Task:
    """In an editor the line's own ending is already there, after the cursor."""
    if not isinstance(prompt, str):
        raise TypeError("prompt is not text")
    answer = solution.removesuffix("\n")
    return Task(prompt, solution[len(answer) :] + suffix, answer, language="python")
