import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    BLOCK_COMMENT,
    CHARACTER,
    DOUBLE,
    RAW_TEXT_BLOCK,
    Dialect,
    Literal,
)
from indexers.languages.language import EVERYTHING, Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.search(r"using\s+(?:static\s+)?(?:(\w+)\s*=\s*)?([\w.]+)", statement):
        alias = found[1]
        module = found[2].replace(".", "/")
        parent, _, name = module.rpartition("/")
        yield Import(parent, name, alias) if alias else Import(module, EVERYTHING)


CSHARP = Language(
    name="csharp",
    extensions=(".cs",),
    grammar="tree_sitter_c_sharp:language",
    queries=("csharp",),
    scopes=("csharp",),
    read_import=_read_import,
    family="csharp",
    language_ids=("c#", "cs", "c_sharp"),
    modules="package",
    open_types=True,
    implicit_self=True,
    keyword_arguments=True,
    dialect=Dialect(
        "//",
        (BLOCK_COMMENT, RAW_TEXT_BLOCK, Literal(r'@\$?"', '"', True, ""), DOUBLE, CHARACTER),
        has_backticks=False,
    ),
)
