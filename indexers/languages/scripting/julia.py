from indexers.languages.dialect import TEXT_BLOCK, WHOLE_CHARACTER, Dialect, Literal, block_comment
from indexers.languages.language import Language

JULIA = Language(
    name="julia",
    extensions=(".jl",),
    grammar="tree_sitter_julia:language",
    queries=("julia",),
    scopes=("julia",),
    family="julia",
    line_comment="#",
    blocks="end",
    stub=" end",
    global_names=True,
    dialect=Dialect(
        "#",
        (
            block_comment("#=", "=#", nests=True),
            TEXT_BLOCK,
            Literal(r'(?<=\w)"', '"'),
            Literal('"', '"', multiline=True, interpolation="$("),
            Literal("`", "`"),
        ),
        atoms=WHOLE_CHARACTER,
        keyword_blocks=True,
        has_macros=True,
    ),
)
