from dataclasses import replace

from indexers.languages.compiled.java import JAVA
from indexers.languages.dialect import (
    BLOCK_COMMENT,
    CHARACTER,
    RAW_TEXT_BLOCK,
    Dialect,
    Literal,
)

KOTLIN = replace(
    JAVA,
    name="kotlin",
    extensions=(".kt", ".kts"),
    grammar="tree_sitter_kotlin:language",
    queries=("kotlin",),
    scopes=("kotlin",),
    stub="",
    open_types=True,
    keyword_arguments=True,
    dialect=Dialect(
        "//",
        (BLOCK_COMMENT, RAW_TEXT_BLOCK, Literal('"', '"', interpolation="${"), CHARACTER),
        atoms="`[^`]*`",
    ),
)
