from indexers.languages.dialect import NESTING_COMMENT, TEXT_BLOCK, Dialect, Literal
from indexers.languages.language import Language

SWIFT = Language(
    name="swift",
    extensions=(".swift",),
    grammar="tree_sitter_swift:language",
    queries=("swift",),
    scopes=("swift",),
    family="swift",
    stub="",
    open_types=True,
    implicit_self=True,
    global_names=True,
    keyword_arguments=True,
    dialect=Dialect(
        "//",
        (
            NESTING_COMMENT,
            Literal('(?P<tag>#+)"', '"%s', multiline=True, escape=""),
            TEXT_BLOCK,
            Literal('"', '"', interpolation="\\("),
        ),
        atoms="`[^`]*`",
        has_macros=True,
    ),
)
