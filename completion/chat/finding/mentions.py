"""`@file`, `@symbol` and `@folder` in a question: what they name, and what to offer after `@`."""

import posixpath
import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

from indexers.retrieval.search import Search
from indexers.search.kinds import kind_of

_BARE = r"[\w./\\$+-]{0,200}\w[/\\]?"
_MENTION = re.compile(rf'(?<![\w@`])@(?:"([^"\n]{{1,200}})"|({_BARE}))')
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MAX_MENTIONS = 8
_MAX_ALIKE = 2
_MAX_LINES = 200
_MAX_CHOICES = 20


class Mentioned(NamedTuple):
    path: str
    heading: str
    text: str
    # Of the text in its file, counted from 0.
    line: int = 0


class Choice(NamedTuple):
    # As it is written in a question, with its `@`.
    mention: str
    kind: Literal["file", "folder", "symbol"]
    path: str


def names_in(questions: Sequence[str]) -> list[str]:
    """Those of the latest question first. In a code block, `@` is the code's own."""
    texts = [_CODE.sub("", question) for question in reversed(questions)]
    names = [quoted or bare for text in texts for quoted, bare in _MENTION.findall(text)]
    return list(dict.fromkeys(names))[:_MAX_MENTIONS]


def without_mentions(question: str, names: Sequence[str]) -> str:
    return _MENTION.sub(lambda found: "" if (found[1] or found[2]) in names else found[0], question)


def look_up(name: str, search: Search, own_text: str) -> list[Mentioned]:
    def text_of(path: str) -> str:
        return own_text if path == search.own_path else search.text_of(path)

    if paths := search.paths_ending(_as_path(name))[:_MAX_ALIKE]:
        return [Mentioned(path, f"The file {path}:", text_of(path)) for path in paths]
    owner, _, symbol = name.rpartition(".")
    found = [
        each
        for each in search.definitions_named(symbol, own_text)
        if not owner or each.owner == owner.rpartition(".")[2]
    ]
    found.sort(key=lambda each: bool(each.owner))
    return [
        Mentioned(path, f"{name}, in {path}:{line + 1}:", _block_at(text_of(path), line), line)
        for path, line, *_ in found[:_MAX_ALIKE]
    ]


def folders_named(name: str, search: Search) -> list[str]:
    """The folder with that whole path, or else all whose paths end so."""
    ending = _as_path(name).rstrip("/")
    folders = [each for each in _folders_of(search) if f"/{each}".endswith(f"/{ending}")]
    folders = [folder for folder in folders if search.is_visible(folder, is_folder=True)]
    return [ending] if ending in folders else folders


def choices_for(typed: str, search: Search) -> list[Choice]:
    """What may follow `@` and has `typed` in its name, the closest first."""
    part = _as_path(typed).lower()
    places = [Choice(_written(f"{each}/"), "folder", each) for each in _folders_of(search)]
    places += [Choice(_written(path), "file", path) for path in search.stored_paths]
    places = [each for each in places if part in each.mention.lower()]
    places.sort(key=lambda each: _distance(each, part))
    visible = (each for each in places if search.is_visible(each.path, each.kind == "folder"))
    names = search.names_containing(typed, 4 * _MAX_CHOICES) if typed else []
    symbols = [Choice(_written(name), "symbol", path) for name, path in names]
    choices = [*islice(visible, _MAX_CHOICES), *symbols]
    return sorted(choices, key=lambda each: _distance(each, part))[:_MAX_CHOICES]


def _distance(choice: Choice, part: str) -> tuple[bool, bool, int, int]:
    whole = choice.mention.strip('@"/').lower()
    name = whole.rpartition("." if choice.kind == "symbol" else "/")[2]
    starts = name.startswith(part) or whole.startswith(part)
    kind = kind_of(f"{choice.path}/_.c" if choice.kind == "folder" else choice.path)
    return not starts, part not in name, kind, len(whole)


def _folders_of(search: Search) -> list[str]:
    folders: set[str] = set()
    for path in search.stored_paths:
        while (path := posixpath.dirname(path)) and path not in folders:
            folders.add(path)
    return sorted(folders)


def _written(name: str) -> str:
    return f"@{name}" if re.fullmatch(_BARE, name) else f'@"{name}"'


def _as_path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def _block_at(text: str, number: int) -> str:
    """That line, and all that is indented under it or closes it."""
    first, *rest = text.split("\n")[number : number + _MAX_LINES] or [""]
    depth = len(first) - len(first.lstrip())
    lines = [first]
    for line in rest:
        own_depth = len(line) - len(line.lstrip())
        is_bracket = own_depth == depth and re.match(r"[)\]{}]|end\b|where\b", line.lstrip())
        if line.strip() and own_depth <= depth and not is_bracket:
            break
        lines.append(line)
    return "\n".join(lines).rstrip()
