from indexers.languages.dialect import Dialect, Literal, block_comment
from indexers.languages.language import Language

POWERSHELL = Language(
    name="powershell",
    extensions=(".ps1", ".psm1", ".psd1"),
    grammar="tree_sitter_powershell:language",
    queries=("powershell",),
    scopes=("powershell",),
    family="powershell",
    language_ids=("ps1", "pwsh"),
    line_comment="#",
    stub=" { ... }",
    global_names=True,
    dialect=Dialect(
        r"(?<![\w$])#",
        (
            block_comment("<#", "#>"),
            Literal(r"""@(?P<tag>["'])\s*$""", "%s@", multiline=True, escape=""),
            Literal('"', '"', multiline=True, escape="`", interpolation="$("),
            Literal("'", "'", escape=""),
        ),
        atoms="`.",
        has_macros=True,
    ),
)
