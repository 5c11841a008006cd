from indexers.languages.dialect import BLOCK_COMMENT, DOUBLE, Dialect
from indexers.languages.language import Language

JSON = Language(
    name="json",
    extensions=(".json", ".jsonc"),
    grammar="tree_sitter_json:language",
    family="json",
    language_ids=("jsonc",),
    dialect=Dialect(
        "//",
        (BLOCK_COMMENT, DOUBLE),
        has_backticks=False,
        declaration=r'("[^"]+")\s*:',
        list_end=r"[\]}]",
    ),
)
