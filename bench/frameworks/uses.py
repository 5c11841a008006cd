"""Cuts a task at each file's first use of a name that one other file defines."""

import posixpath
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bench.context.tasks import Task, cut_task, first_use_tasks
from bench.frameworks.ecosystems import ECOSYSTEMS, Ecosystem, Kind
from indexers import Context
from indexers.files.walk import WHOLE_ROOT, Walk

PLAIN = "function or class"
_COMMENT = re.compile(r"\s*(?:#|//|/?\*)")


@dataclass(frozen=True)
class Use:
    task: Task
    # None for a function or a class, whose target the task itself has.
    kind: Kind | None = None
    name: str = ""
    defined_in: str = ""

    @property
    def label(self) -> str:
        return self.kind.label if self.kind else PLAIN

    def is_served_by(self, context: Context) -> bool:
        if self.kind is None:
            return self.task.is_served_by(context)
        return any(
            found["name"] == self.name
            for snippet in context.snippets
            if snippet.path == self.defined_in
            for found in re.finditer(self.kind.defined[1], snippet.text, re.MULTILINE)
        )


def uses_in(root: Path, ecosystem: Ecosystem, n: int, seed: int) -> list[Use]:
    """Up to n of each kind, and 2n uses of ordinary functions and classes."""
    paths = [entry.path for entry in Walk(root).entries(WHOLE_ROOT) if not entry.skipped]
    texts = {path: (root / path).read_text("utf-8", "replace") for path in paths if _is_read(path)}
    uses = [Use(task) for task in first_use_tasks(root, 2 * n, seed)]
    for kind in ecosystem.kinds:
        found = list(_uses_of(kind, root, texts))
        uses += random.Random(seed).sample(found, min(n, len(found)))
    return [replace(use, task=_without_rest_of_block(use.task)) for use in uses]


def _is_read(path: str) -> bool:
    kinds = [kind for ecosystem in ECOSYSTEMS for kind in ecosystem.kinds]
    return any(re.search(paths, path) for kind in kinds for paths, _ in (kind.defined, kind.used))


def _uses_of(kind: Kind, root: Path, texts: dict[str, str]) -> Iterator[Use]:
    places = _places(kind, texts)
    for path, text in sorted(texts.items()):
        if not re.search(kind.used[0], path):
            continue
        seen = set()
        for found in re.finditer(kind.used[1], text, re.MULTILINE):
            name = _camel_case(found["name"]) if kind.section else found["name"]
            defining = places.get(name, set())
            if path.endswith(".tf"):
                folder = posixpath.dirname(path)
                defining = {each for each in defining if posixpath.dirname(each) == folder}
            at = found.start("at" if "at" in found.groupdict() else "name")
            is_comment = _COMMENT.match(text, text.rfind("\n", 0, at) + 1)
            if name not in seen and len(defining) == 1 and path not in defining and not is_comment:
                yield Use(cut_task(root, path, text, at, None), kind, name, min(defining))
            seen.add(name)


def _places(kind: Kind, texts: dict[str, str]) -> dict[str, set[str]]:
    """The files that define each name."""
    places = defaultdict(set)
    for path, text in texts.items():
        if re.search(kind.defined[0], path):
            sections = [each[0] for each in re.finditer(kind.section or r"(?s).+", text)]
            for found in re.finditer(kind.defined[1], "\n".join(sections), re.MULTILINE):
                places[found["name"]].add(path)
    return places


def _camel_case(attribute: str) -> str:
    return re.sub(r"-(\w)", lambda found: found[1].upper(), attribute)


def _without_rest_of_block(task: Task) -> Task:
    """Drops the lines below, as far as the first that is indented less than the cursor's."""
    above = task.text[: task.cursor]
    indent = _indent_of(above.rpartition("\n")[2])
    below = task.text[task.cursor :].split("\n")[1:]
    ends = (row for row, line in enumerate(below) if line.strip() and _indent_of(line) < indent)
    return replace(task, text="\n".join([above, *below[next(ends, len(below)) :]]))


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())
