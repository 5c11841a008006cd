from dataclasses import replace

from indexers.languages.web.javascript import JAVASCRIPT

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    extensions=(".ts", ".mts", ".cts"),
    grammar="tree_sitter_typescript:language_typescript",
    queries=("ecmascript", "typescript", "components"),
    scopes=("ecmascript", "typescript"),
    language_ids=("ts",),
    dialect=replace(JAVASCRIPT.dialect, has_tags=False),
)
TSX = replace(
    TYPESCRIPT,
    name="tsx",
    extensions=(".tsx",),
    grammar="tree_sitter_typescript:language_tsx",
    scopes=(*TYPESCRIPT.scopes, "jsx"),
    language_ids=("typescriptreact",),
    dialect=JAVASCRIPT.dialect,
)
