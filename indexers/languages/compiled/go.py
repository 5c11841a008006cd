import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    BLOCK_COMMENT,
    CHARACTER,
    DOUBLE,
    Dialect,
    Literal,
)
from indexers.languages.language import EVERYTHING, Import, Language


def without_version(path: str) -> str:
    return re.sub(r"[/.]v\d+(?=/|$)", "", path)


def _read_import(statement: str) -> Iterator[Import]:
    for alias, path in re.findall(r'([\w.]*)[ \t]*"([^"]+)"', statement.removeprefix("import")):
        module = without_version(path)
        if alias == ".":
            yield Import(module, EVERYTHING)
        else:
            yield Import(module, alias=alias or re.split(r"[/-]", module)[-1])


GO = Language(
    name="go",
    extensions=(".go",),
    grammar="tree_sitter_go:language",
    queries=("go",),
    scopes=("go",),
    read_import=_read_import,
    family="go",
    language_ids=("golang",),
    stub="",
    modules="folder",
    prefixed_imports=True,
    open_types=True,
    dialect=Dialect(
        "//",
        (BLOCK_COMMENT, Literal("`", "`", multiline=True, escape=""), DOUBLE, CHARACTER),
        declaration=r"const (?!_ )(\w+) ",
    ),
)
