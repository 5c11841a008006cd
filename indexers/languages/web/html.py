from indexers.languages.dialect import MARKUP
from indexers.languages.language import Embedding, Language

BLOCKS = Embedding("html", closer="</(?:script|style)>", ending="</script></style>")
HTML = Language(
    name="html",
    extensions=(".html", ".htm"),
    grammar="tree_sitter_html:language",
    family="html",
    dialect=MARKUP,
    embedding=BLOCKS,
)
