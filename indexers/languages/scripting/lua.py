import re
from collections.abc import Iterator

from indexers.languages.dialect import DOUBLE, Dialect, Literal
from indexers.languages.language import Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    pattern = r"""(\w+)\s*=\s*require[\s(]*["']([^"']+)["']\)?(?:\.(\w+))?"""
    if found := re.search(pattern, statement):
        yield Import(found[2].replace(".", "/"), found[3] or "", found[1])


LUA = Language(
    name="lua",
    extensions=(".lua",),
    grammar="tree_sitter_lua:language",
    queries=("lua",),
    scopes=("lua",),
    read_import=_read_import,
    family="lua",
    line_comment="--",
    blocks="end",
    stub=" end",
    folder_files=("init",),
    dialect=Dialect(
        "--",
        (
            Literal(r"--\[(?P<tag>=*)\[", "]%s]", multiline=True, escape="", is_comment=True),
            Literal(r"\[(?P<tag>=*)\[", "]%s]", multiline=True, escape=""),
            DOUBLE,
            Literal("'", "'"),
        ),
        keyword_blocks=True,
        has_backticks=False,
    ),
)
