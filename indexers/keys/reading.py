"""Reads the keys that a file defines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from indexers.keys.kinds import KINDS, KeyKind, Source
from indexers.syntax.indentation import margin

_MAX_KEYS = 5000
_MAX_LINE_CHARS = 400
_MAX_SHOWN_CHARS = 100


class Key(NamedTuple):
    path: str
    line: int
    # With those of the keys that hold it, joined by dots.
    name: str
    # Its line, and that line as far as it takes to show the name.
    text: str
    brief: str
    parent: "Key | None"


def kinds_defined_in(path: str, text: str) -> Iterator[tuple[str, bool]]:
    """The name of each kind of key that a file defines, and whether it is a preferred source."""
    for kind in KINDS:
        source = _source_for(kind, path)
        if source and next(_definitions(source, text), None):
            yield kind.name, bool(kind.preferred and re.search(kind.preferred, path))


def needed_files(kind: KeyKind, files: list[tuple[str, bool]]) -> list[str]:
    """Of files that may be preferred, those that are or that have no preferred rival."""
    covered = {_home_of(kind, path) for path, is_preferred in files if is_preferred}
    return [
        path
        for path, is_preferred in files
        if is_preferred or not covered or _home_of(kind, path) not in covered
    ]


@lru_cache(maxsize=64)
def keys_in(kind: KeyKind, path: str, text: str) -> list[Key]:
    if (source := _source_for(kind, path)) is None:
        return []
    place = re.search(source.paths, path)
    prefix = place.groupdict().get("prefix") if place else None
    keys: list[Key] = []
    for number, found in _definitions(source, text):
        parent = keys[-1] if keys and source.is_nested else None
        while parent and len(margin(parent.text)) >= len(margin(found.string)):
            parent = parent.parent
        above = parent.name if parent else prefix
        name = f"{above}.{found['name']}" if above else found["name"]
        line = found.string if source.is_nested else found.string.lstrip()
        is_cut = kind.hides_values or len(line) > _MAX_SHOWN_CHARS
        brief = _brief(found, source)
        keys.append(Key(path, number, name, brief if is_cut else line, brief, parent))
        if len(keys) == _MAX_KEYS:
            break
    return keys


def _source_for(kind: KeyKind, path: str) -> Source | None:
    return next((each for each in kind.sources if re.search(each.paths, path)), None)


def _home_of(kind: KeyKind, path: str) -> str:
    """The start of the path that all translations of the same texts share."""
    places = (re.search(source.paths, path) for source in kind.sources)
    return next((path[: place.start()] for place in places if place), "")


def _definitions(source: Source, text: str) -> Iterator[tuple[int, re.Match[str]]]:
    pattern = re.compile(source.line)
    for number, line in enumerate(text.split("\n")):
        if found := pattern.search(line[:_MAX_LINE_CHARS].rstrip()):
            yield number, found


def _brief(found: re.Match[str], source: Source) -> str:
    line = found.string
    end = found.end() + line.startswith(("'", '"'), found.end())
    # From the start of the word, so that `@GetMapping` stays whole.
    start = 0 if source.is_nested else line.rfind(" ", 0, found.start() + 1) + 1
    start = max(start, line.rfind(")", 0, found.start()) + 1)
    kept = line[start:end] if source.is_nested else line[start:end].lstrip()
    return f"{kept} ..." if line[end:].strip(" ),;{[") not in ("", "do") else kept
