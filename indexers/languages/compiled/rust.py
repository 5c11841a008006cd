import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    NESTING_COMMENT,
    WHOLE_CHARACTER,
    Dialect,
    Literal,
)
from indexers.languages.language import Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    statement = re.sub(r"//.*", "", statement)
    if declared := re.search(r"\bmod\s+(\w+)\s*;", statement):
        yield Import("self", declared[1], declared[1])
        return
    groups: list[list[str]] = [[]]
    path: list[str] = []
    alias = ""
    tree = re.sub(r"^.*?\buse\b", "", statement, count=1, flags=re.DOTALL)
    for renamed, token in re.findall(r"\bas\s+(\w+)|(\w+|[*{},;])", f"{tree};"):
        if renamed:
            alias = renamed
        elif token == "{":
            groups.append(groups[-1] + path)
            path = []
        elif token in ",;}":
            parts = groups[-1] + ([] if path == ["self"] else path)
            if path and len(parts) > 1:
                yield Import("/".join(parts[:-1]), parts[-1], alias or parts[-1])
            if token == "}" and len(groups) > 1:
                groups.pop()
            path = []
            alias = ""
        else:
            path.append(token)


RUST = Language(
    name="rust",
    extensions=(".rs",),
    grammar="tree_sitter_rust:language",
    queries=("rust",),
    scopes=("rust",),
    read_import=_read_import,
    family="rust",
    folder_files=("mod", "lib", "main"),
    prefixed_imports=True,
    open_types=True,
    dialect=Dialect(
        "//",
        (
            NESTING_COMMENT,
            Literal(r'(?:(?<=\br)|(?<=\bbr))(?P<tag>#*)"', '"%s', multiline=True, escape=""),
            Literal('"', '"', multiline=True),
        ),
        atoms=WHOLE_CHARACTER,
        has_backticks=False,
        declaration=r"(?:pub )?const (?!_ ?:)(\w+):",
    ),
)
