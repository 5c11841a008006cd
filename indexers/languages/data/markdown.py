from indexers.languages.dialect import PROSE
from indexers.languages.language import Embedding, Language

MARKDOWN = Language(
    name="markdown",
    extensions=(".md", ".markdown"),
    grammar="tree_sitter_markdown:language",
    family="markdown",
    language_ids=("md",),
    line_comment="#",
    dialect=PROSE,
    embedding=Embedding("markdown", closer=r"^\s*(?:```|~~~)"),
)
