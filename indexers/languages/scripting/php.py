import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    BLOCK_COMMENT,
    DOUBLE,
    SINGLE,
    Dialect,
    heredoc,
)
from indexers.languages.language import Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    clauses = re.sub(r"^use\s+(?:function\s+|const\s+)?", "", statement).replace("\\", "/")
    group, _, items = clauses.rpartition("{")
    for path, alias in re.findall(r"([\w/]+)(?:\s+as\s+(\w+))?", items):
        module, _, name = (group.strip() + path).strip("/").rpartition("/")
        yield Import(module, name, alias or name)


PHP = Language(
    name="php",
    extensions=(".php",),
    grammar="tree_sitter_php:language_php",
    queries=("php", "laravel"),
    scopes=("php",),
    read_import=_read_import,
    family="php",
    modules="package",
    keyword_arguments=True,
    dialect=Dialect(r"//|#(?!\[)", (BLOCK_COMMENT, heredoc("<<< ?"), DOUBLE, SINGLE)),
)
