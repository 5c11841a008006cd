from dataclasses import replace

from indexers.languages.java import JAVA

KOTLIN = replace(
    JAVA,
    name="kotlin",
    extensions=(".kt", ".kts"),
    grammar="tree_sitter_kotlin:language",
    queries=("kotlin",),
    stub="",
    open_types=True,
)
