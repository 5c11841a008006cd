from indexers.languages.dialect import SINGLE, SINGLE_TEXT_BLOCK, TEXT_BLOCK, Dialect, Literal
from indexers.languages.language import Language

ELIXIR = Language(
    name="elixir",
    extensions=(".ex", ".exs"),
    grammar="tree_sitter_elixir:language",
    queries=("elixir",),
    scopes=("elixir",),
    family="elixir",
    line_comment="#",
    blocks="end",
    stub="",
    implicit_self=True,
    global_names=True,
    dialect=Dialect(
        "#",
        (TEXT_BLOCK, SINGLE_TEXT_BLOCK, Literal('"', '"', interpolation="#{"), SINGLE),
        # Characters, such as `?(`, and sigils, such as `~r/(/`.
        atoms=r"(?<!\w)\?\\?\S|~[a-zA-Z](?:/(?:\\.|[^/\\])*+/|\|[^|]*+\||\([^()]*+\))",
        keyword_blocks=True,
        has_backticks=False,
    ),
)
