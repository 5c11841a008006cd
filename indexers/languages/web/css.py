from indexers.languages.dialect import BLOCK_COMMENT, DOUBLE, SINGLE, Dialect
from indexers.languages.language import Language

CSS = Language(
    name="css",
    extensions=(".css",),
    grammar="tree_sitter_css:language",
    scopes=("css",),
    family="css",
    global_names=True,
    dialect=Dialect(
        "", (BLOCK_COMMENT, DOUBLE, SINGLE), r"\\.", has_macros=True, has_backticks=False
    ),
)
