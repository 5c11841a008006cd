"""Whether an edit would add a syntax error."""

import json
import tomllib
from collections.abc import Callable
from functools import lru_cache

from completion.next_edit.files import SourceFile
from indexers import Language
from indexers.files.locations import name_of
from indexers.syntax.trees import tree_of

_DATA_READERS: dict[str, Callable[[str], object]] = {"json": json.loads, "toml": tomllib.loads}


def adds_error(file: SourceFile, text_after: str) -> bool:
    read = _DATA_READERS.get(name_of(file.location).rpartition(".")[2].lower())
    if read and _can_read(read, file.text):
        return not _can_read(read, text_after)
    if (language := file.language) and language.has_grammar:
        n_before = _n_errors(language, file.text)
        n_after = _n_errors(language, text_after)
        return n_before is None or n_after is None or n_after > n_before
    return False


def _can_read(read: Callable[[str], object], text: str) -> bool:
    try:
        read(text)
    except (ValueError, RecursionError):
        return False
    return True


@lru_cache(maxsize=4)
def _n_errors(language: Language, text: str) -> int | None:
    """None if it takes too long to tell."""
    tree = tree_of(language, text)
    if tree is None:
        return None
    n_errors = 0
    faulty = [tree.root_node] if tree.root_node.has_error else []
    while faulty:
        node = faulty.pop()
        children = [child for child in node.children if child.has_error]
        n_errors += node.is_error or not children
        faulty += children
    if language.blocks == "indentation":
        # The grammar takes a block with nothing in it, which the language does not.
        n_errors += _n_empty_blocks(text)
    return n_errors


def _n_empty_blocks(text: str) -> int:
    lines = [line.rstrip() for line in text.split("\n") if line.strip()[:1] not in ("", "#")]
    return sum(
        line.endswith(":") and len(after) - len(after.lstrip()) <= len(line) - len(line.lstrip())
        for line, after in zip(lines, [*lines[1:], ""], strict=False)
    )
