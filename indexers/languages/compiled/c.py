import posixpath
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

# One that exports or aligns a class, whatever its name, and those that mark any declaration.
_MACROS = (
    rb"(?:(?<=\bclass )|(?<=\bstruct ))[A-Z][A-Z\d_]+(?:\([^()\n]*\))?"
    rb"(?= +(?!final\b)\w+\s*(?:final\s*)?[:{])"
    rb"|(?<!define )(?<!def )"
    rb"\b[A-Z][A-Z\d_]*_(?:API|EXPORT|EXTERN|INLINE|NOEXCEPT|CONSTEXPR)\b(?!\()"
)


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.search(r'["<]([^">]+)[">]', statement):
        yield Import(posixpath.splitext(found[1])[0], EVERYTHING)


C = Language(
    name="c",
    extensions=(".c",),
    grammar="tree_sitter_c:language",
    queries=("c",),
    scopes=("c",),
    read_import=_read_import,
    family="c",
    global_names=True,
    macros=_MACROS,
    dialect=Dialect(
        "//",
        (BLOCK_COMMENT, Literal(r'(?<=R)"(?P<tag>\w*)\(', ')%s"', True, ""), DOUBLE, CHARACTER),
        has_macros=True,
        has_backticks=False,
    ),
)
