import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    NESTING_COMMENT,
    SINGLE_TEXT_BLOCK,
    TEXT_BLOCK,
    Dialect,
    Literal,
)
from indexers.languages.language import EVERYTHING, Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.search(
        r"""["'](?:(package):\w+/)?([^"':]+)\.dart["'](?:\s+as\s+(\w+))?""", statement
    ):
        module = f"lib/{found[2]}" if found[1] else f"./{found[2]}"
        yield Import(module, alias=found[3]) if found[3] else Import(module, EVERYTHING)


DART = Language(
    name="dart",
    extensions=(".dart",),
    grammar="tree_sitter_dart:language",
    queries=("dart",),
    scopes=("dart",),
    read_import=_read_import,
    family="dart",
    implicit_self=True,
    keyword_arguments=True,
    dialect=Dialect(
        "//",
        (
            NESTING_COMMENT,
            TEXT_BLOCK,
            SINGLE_TEXT_BLOCK,
            Literal(r"""(?<=\br)(?P<tag>["'])""", "%s", escape=""),
            Literal(r"""(?P<tag>["'])""", "%s", interpolation="${"),
        ),
        has_backticks=False,
    ),
)
