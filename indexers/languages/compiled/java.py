import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    BLOCK_COMMENT,
    CHARACTER,
    DOUBLE,
    TEXT_BLOCK,
    Dialect,
)
from indexers.languages.language import Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.match(r"import\s+(?:static\s+)?([\w.]+)\.(\w+|\*)(?:\s+as\s+(\w+))?", statement):
        yield Import(found[1].replace(".", "/"), found[2], found[3] or found[2])


JAVA = Language(
    name="java",
    extensions=(".java",),
    grammar="tree_sitter_java:language",
    queries=("java",),
    scopes=("java",),
    read_import=_read_import,
    family="jvm",
    modules="package",
    implicit_self=True,
    dialect=Dialect("//", (BLOCK_COMMENT, TEXT_BLOCK, DOUBLE, CHARACTER), has_backticks=False),
)
