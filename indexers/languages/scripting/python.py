import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    DOUBLE,
    SINGLE_TEXT_BLOCK,
    TEXT_BLOCK,
    Dialect,
    Literal,
)
from indexers.languages.language import Import, Language

_FROM = re.compile(r"from\s*(\.*)\s*([\w.]*)\s+import\b(.*)", re.DOTALL)
_ITEM = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")


def _read_import(statement: str) -> Iterator[Import]:
    statement = re.sub(r"#.*", "", statement)
    if found := _FROM.match(statement):
        dots, module, items = found.groups()
        start = "./" + "../" * (len(dots) - 1) if dots else ""
        for name, alias in _ITEM.findall(items):
            yield Import(start + module.replace(".", "/"), name, alias or name)
    else:
        for module, alias in _ITEM.findall(statement.removeprefix("import")):
            yield Import(module.replace(".", "/"), alias=alias or module)


PYTHON = Language(
    name="python",
    extensions=(".py", ".pyi", ".pyw", ".ipynb"),
    grammar="tree_sitter_python:language",
    queries=("python", "orm"),
    scopes=("python",),
    read_import=_read_import,
    family="python",
    language_ids=("py",),
    line_comment="#",
    blocks="indentation",
    stub=" ...",
    folder_files=("__init__",),
    keyword_arguments=True,
    dialect=Dialect(
        "#",
        (TEXT_BLOCK, SINGLE_TEXT_BLOCK, DOUBLE, Literal("'", "'")),
        offside=True,
        has_backticks=False,
    ),
)
