from dataclasses import replace

from indexers.languages.dialect import DOUBLE, MARKUP, SINGLE
from indexers.languages.language import Embedding, Language

ERB = Language(
    name="erb",
    extensions=(".erb",),
    grammar="tree_sitter_embedded_template:language",
    family="erb",
    language_ids=("eruby", "html.erb"),
    line_comment="#",
    dialect=replace(MARKUP, literals=(MARKUP.literals[0], DOUBLE, SINGLE)),
    embedding=Embedding("erb", closer="-?%>", ending="%>"),
)
