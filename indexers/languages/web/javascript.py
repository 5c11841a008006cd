import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    BLOCK_COMMENT,
    DOUBLE,
    REGEX,
    SINGLE,
    Dialect,
    Literal,
)
from indexers.languages.language import EVERYTHING, OWN_FILE, Import, Language

_STATEMENT = re.compile(
    r"""(?:(?:import|export)\s+(?:type\s+)?)?(.*?)(?:\bfrom|=\s*require\s*\()\s*["']([^"']+)["']"""
    r"(?:\s*\)\.([\w$]+))?",
    re.DOTALL,
)
_ITEM = re.compile(r"(?:type\s+)?([\w$]+|\*)(?:(?:\s+as\s+|\s*:\s*)([\w$]+))?")


def _read_import(statement: str) -> Iterator[Import]:
    statement = re.sub(r"(?<!\S)//.*|/\*[\s\S]*?\*/", "", statement)
    if not (found := _STATEMENT.match(statement)):
        listed = statement.partition("{")[2] if statement.startswith("export") else ""
        yield from (Import(OWN_FILE, name, alias) for name, alias in _ITEM.findall(listed) if alias)
        return
    module = re.sub(r"\.(?:[cm]?[jt]sx?|vue|svelte|astro)$", "", found[2])
    whole, _, named = found[1].partition("{")
    for name, alias in _ITEM.findall(named):
        yield Import(module, name, alias or name)
    for name, alias in _ITEM.findall(whole):
        if name == EVERYTHING:
            yield Import(module, alias=alias) if alias else Import(module, EVERYTHING)
        else:
            yield Import(module, found[3] or "default", name)


JAVASCRIPT = Language(
    name="javascript",
    extensions=(".js", ".jsx", ".mjs", ".cjs"),
    grammar="tree_sitter_javascript:language",
    queries=("ecmascript", "javascript", "components"),
    scopes=("ecmascript", "javascript", "jsx"),
    read_import=_read_import,
    family="javascript",
    language_ids=("javascriptreact", "jsx", "js", "module", "babel"),
    folder_files=("index",),
    prefixed_imports=True,
    dialect=Dialect(
        "(?<!:)//",
        (BLOCK_COMMENT, Literal("`", "`", multiline=True, interpolation="${"), DOUBLE, SINGLE),
        REGEX,
        has_tags=True,
        declaration=r"(?:export )?(?:const|let) (?!enum )([\w$]+)\s*[:=;]",
    ),
)
