from indexers.languages.dialect import Dialect, Literal
from indexers.languages.language import Language

# Anywhere else, a quote is part of a plain value.
_VALUE_START = r"(?:^|(?<=[\[{,])|(?<=[:,\[{ -] ))"

YAML = Language(
    name="yaml",
    extensions=(".yaml", ".yml"),
    grammar="tree_sitter_yaml:language",
    family="yaml",
    language_ids=("dockercompose", "github-actions-workflow"),
    line_comment="#",
    dialect=Dialect(
        r"(?<!\S)#",
        (Literal(r'(?<!\w)"', '"'), Literal(f"{_VALUE_START}'", "'", escape="")),
        known=False,
        has_sentences=True,
        offside=True,
        has_backticks=False,
        declaration=r"""([\w."'/-]+):(?:\s|$)""",
    ),
)
