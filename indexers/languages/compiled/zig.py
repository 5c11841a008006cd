import re
from collections.abc import Iterator

from indexers.languages.dialect import CHARACTER, DOUBLE, Dialect
from indexers.languages.language import Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.search(r'(\w+)\s*=\s*@import\("([^"]+)\.zig"\)(?:\.(\w+))?', statement):
        yield Import(f"./{found[2]}", found[3] or "", found[1])


ZIG = Language(
    name="zig",
    extensions=(".zig",),
    grammar="tree_sitter_zig:language",
    queries=("zig",),
    scopes=("zig",),
    read_import=_read_import,
    family="zig",
    implicit_self=True,
    # A string of several lines has `\\` before each, and so reads as a comment does.
    dialect=Dialect(r"//|\\\\", (DOUBLE, CHARACTER), has_macros=True, has_backticks=False),
)
