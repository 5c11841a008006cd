"""Cuts seeded completion tasks from any folder.

    python -m bench.context.tasks FOLDER [--kind first-use|random-line] [--n 20] [--seed 0]

The folder is never changed. A task names its file, and every retriever must leave that file's copy
on disk alone, since it still holds the answer.
"""

import argparse
import json
import random
import re
from dataclasses import dataclass, replace
from pathlib import Path

from bench.context.corpora import HELD_OUT, roots_for
from bench.context.truth import (
    Target,
    code_only,
    first_uses,
    language_of_path,
    unique_definitions,
    without_imports,
)
from indexers import Context, Query
from indexers.files.walk import WHOLE_ROOT, Walk
from indexers.index.update import read_for_index

# About 768 tokens before the cursor and 256 after it.
PREFIX_CHARS = 2600
SUFFIX_CHARS = 900


@dataclass(frozen=True)
class Task:
    root: Path
    path: str
    language: str
    # The file with the rest of the cursor's line gone.
    text: str
    cursor: int
    answer: str
    target: Target | None = None

    def query(self, prefix_chars: int = PREFIX_CHARS, suffix_chars: int = SUFFIX_CHARS) -> Query:
        start = self.text.rfind("\n", 0, max(self.cursor - prefix_chars, 0)) + 1
        end = min(self.cursor + suffix_chars, len(self.text))
        location = str(self.root / self.path)
        return Query(self.text, self.cursor, location, window_start=start, window_end=end)

    def at_line_start(self) -> "Task":
        """The same task with the whole line gone but for its indentation."""
        typed = self.text[self.text.rfind("\n", 0, self.cursor) + 1 : self.cursor].lstrip()
        start = self.cursor - len(typed)
        text = self.text[:start] + self.text[self.cursor :]
        return replace(self, text=text, cursor=start, answer=typed + self.answer)

    def without_suffix(self) -> "Task":
        """The same task in a file that is being written from the top down."""
        return replace(self, text=self.text[: self.cursor])

    def is_served_by(self, context: Context) -> bool:
        """Whether the context shows the target's header, under the path of the target's file."""
        assert self.target is not None, "a random line has no target"
        patterns = [rf"^\s*{re.escape(header)}(?!\w)" for header in self.target.headers]
        return any(
            re.search(pattern, snippet.text, re.MULTILINE)
            for snippet in context.snippets
            if snippet.path == self.target.path
            for pattern in patterns
        )


def read_sources(root: Path) -> dict[str, str]:
    """The text of each source file that is not ignored, generated or secret, by relative path."""
    entries = [entry for entry in Walk(root).entries(WHOLE_ROOT) if language_of_path(entry.path)]
    texts = {entry.path: read_for_index(root, entry)[1] for entry in entries}
    return {path: text for path, text in texts.items() if text}


def first_use_tasks(root: Path, n: int, seed: int = 0) -> list[Task]:
    """Up to n cursors, each just before a file's first use of a definition from another file."""
    texts = read_sources(root)
    targets = unique_definitions(texts)
    uses = [
        (path, use)
        for path, text in texts.items()
        for use in first_uses(path, text, targets, root.name)
    ]
    chosen = random.Random(seed).sample(uses, min(n, len(uses)))
    return [cut_task(root, path, texts[path], use.offset, use.target) for path, use in chosen]


def random_line_tasks(root: Path, n: int, seed: int = 0, *, mid_line: bool = False) -> list[Task]:
    """Up to n lines of code, cut after the indentation or else before any one of their names."""
    texts = read_sources(root)
    lines = []
    for path, text in texts.items():
        code, _ = without_imports(text, code_only(text, language_of_path(path) or ""))
        for line in re.finditer(r"^.*[A-Za-z].*$", code, re.MULTILINE):
            written = text[line.start() : line.end()]
            if 10 <= len(written.strip()) <= 120:
                starts = [name.start() for name in re.finditer(r"\b[A-Za-z_]", line[0])]
                offsets = starts if mid_line and starts else [len(written) - len(written.lstrip())]
                lines.append((path, [line.start() + offset for offset in offsets]))
    generator = random.Random(seed)
    chosen = generator.sample(lines, min(n, len(lines)))
    return [cut_task(root, path, texts[path], generator.choice(at), None) for path, at in chosen]


def cut_task(root: Path, path: str, text: str, cursor: int, target: Target | None) -> Task:
    answer = text[cursor:].partition("\n")[0]
    remaining = text[:cursor] + text[cursor + len(answer) :]
    return Task(root, path, language_of_path(path) or "", remaining, cursor, answer, target)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print tasks, one JSON object a line.")
    parser.add_argument("folders", nargs="+", metavar="FOLDER", help="a folder or a corpus's name")
    parser.add_argument("--kind", choices=("first-use", "random-line"), default="first-use")
    parser.add_argument("--n", type=int, default=20, help="tasks for each folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cut = first_use_tasks if options.kind == "first-use" else random_line_tasks
    for root in roots_for(options.folders, HELD_OUT):
        for task in cut(root, max(options.n, 0), options.seed):
            *above, typed = task.text[: task.cursor].split("\n")
            place = f"{task.path}:{len(above) + 1}"
            defined_in = task.target.path if task.target else None
            print(
                json.dumps({"at": place, "typed": typed, "answer": task.answer, "in": defined_in})
            )


if __name__ == "__main__":
    main()
