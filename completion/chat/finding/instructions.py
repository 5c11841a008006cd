"""What a project has written for coding assistants."""

import posixpath

from indexers.retrieval.search import Search

_IN_ANY_FOLDER = ("AGENTS.md", "CLAUDE.md")
_AT_THE_TOP = (
    *_IN_ANY_FOLDER,
    *(".github/copilot-instructions.md", "GEMINI.md", ".cursorrules", ".windsurfrules"),
    "CONVENTIONS.md",
)


def instructions_of(search: Search) -> dict[str, str]:
    """By path: the nearest file above the open one, then the repository's own.

    A project that has several in one folder says the same in each, so only the first counts.
    """
    nearer = []
    folder = search.own_path
    while folder := posixpath.dirname(folder).strip("/"):
        nearer += [f"{folder}/{name}" for name in _IN_ANY_FOLDER]
    found = {}
    for paths in (nearer, _AT_THE_TOP):
        for path in paths:
            if text := search.present_text(path).strip():
                found[path] = text
                break
    return found
