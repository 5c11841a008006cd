"""`@file` and `@symbol` in a question: the code that they name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from indexers.retrieval.search import Search

_MENTION = re.compile(r'(?<![\w@`])@(?:"([^"\n]{1,200})"|([\w./\\$+-]{0,200}\w))')
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MAX_MENTIONS = 8
_MAX_ALIKE = 2
_MAX_LINES = 200


class Mentioned(NamedTuple):
    path: str
    heading: str
    text: str


def names_in(questions: Sequence[str]) -> list[str]:
    """Those of the latest question first. In a code block, `@` is the code's own."""
    texts = [_CODE.sub("", question) for question in reversed(questions)]
    names = [quoted or bare for text in texts for quoted, bare in _MENTION.findall(text)]
    return list(dict.fromkeys(names))[:_MAX_MENTIONS]


def look_up(name: str, search: Search, own_text: str) -> list[Mentioned]:
    def text_of(path: str) -> str:
        return own_text if path == search.own_path else search.text_of(path)

    ending = name.replace("\\", "/").removeprefix("./")
    if paths := search.paths_ending(ending)[:_MAX_ALIKE]:
        return [Mentioned(path, f"The file {path}:", text_of(path)) for path in paths]
    owner, _, symbol = name.rpartition(".")
    found = [
        each
        for each in search.definitions_named(symbol, own_text)
        if not owner or each.owner == owner.rpartition(".")[2]
    ]
    found.sort(key=lambda each: bool(each.owner))
    return [
        Mentioned(each.path, f"{name}, in {each.path}:", _block_at(text_of(each.path), each.line))
        for each in found[:_MAX_ALIKE]
    ]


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
