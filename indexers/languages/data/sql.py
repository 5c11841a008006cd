from indexers.languages.dialect import BLOCK_COMMENT, Dialect, Literal
from indexers.languages.language import Language

_CLAUSES = "from|where|group by|order by|having|limit|values|union|returning|into|set"

SQL = Language(
    name="sql",
    extensions=(".sql",),
    grammar="tree_sitter_sql:language",
    queries=("sql",),
    family="sql",
    language_ids=("mysql", "postgres", "plsql", "sqlite"),
    line_comment="--",
    global_names=True,
    dialect=Dialect(
        "--",
        (BLOCK_COMMENT, Literal("'", "'", multiline=True, escape=""), Literal('"', '"', escape="")),
        # Each database has its own syntax, and some escape a quote with a backslash.
        known=False,
        keyword_blocks=True,
        has_macros=True,
        list_end=rf"(?i:[);]|(?:{_CLAUSES})\b)",
    ),
)
