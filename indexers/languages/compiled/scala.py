import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    BLOCK_COMMENT,
    DOUBLE,
    RAW_TEXT_BLOCK,
    WHOLE_CHARACTER,
    Dialect,
    Literal,
)
from indexers.languages.language import EVERYTHING, Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.match(r"import\s+([\w.]+)\.(\{.*|[\w*].*)", statement, re.DOTALL):
        for name, alias in re.findall(r"([\w*]+)(?:\s*(?:=>|\bas\b)\s*(\w+))?", found[2]):
            module = found[1].replace(".", "/")
            yield (
                Import(module, EVERYTHING) if name in "_*" else Import(module, name, alias or name)
            )


SCALA = Language(
    name="scala",
    extensions=(".scala", ".sc", ".sbt"),
    grammar="tree_sitter_scala:language",
    queries=("scala",),
    scopes=("scala",),
    read_import=_read_import,
    family="jvm",
    stub="",
    modules="package",
    implicit_self=True,
    keyword_arguments=True,
    dialect=Dialect(
        "//",
        (
            BLOCK_COMMENT,
            RAW_TEXT_BLOCK,
            Literal(r'(?<=\w)"', '"', interpolation="${"),
            DOUBLE,
        ),
        atoms=f"{WHOLE_CHARACTER}|`[^`]*`",
    ),
)
