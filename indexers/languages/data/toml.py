from indexers.languages.dialect import DOUBLE, TEXT_BLOCK, Dialect, Literal
from indexers.languages.language import Language

TOML = Language(
    name="toml",
    extensions=(".toml",),
    grammar="tree_sitter_toml:language",
    family="toml",
    line_comment="#",
    dialect=Dialect(
        "#",
        (TEXT_BLOCK, Literal("'''", "'''", True, ""), DOUBLE, Literal("'", "'", escape="")),
        has_backticks=False,
        declaration=r"""([\w."'-]+)\s*=""",
    ),
)
