from indexers.languages.dialect import Dialect, Literal, heredoc
from indexers.languages.language import Language

SHELL = Language(
    name="shell",
    extensions=(".sh", ".bash", ".zsh", ".bats"),
    grammar="tree_sitter_bash:language",
    queries=("shell",),
    scopes=("shell",),
    family="shell",
    language_ids=("shellscript", "sh", "bash", "zsh"),
    line_comment="#",
    stub=" { ...; }",
    global_names=True,
    dialect=Dialect(
        r"(?<![^\s;])#",
        (
            heredoc(r"(?<!<)<<-? ?\\?(?![^(]*\)\))", r"[A-Za-z_]\w*"),
            Literal('"', '"', multiline=True, interpolation="$("),
            Literal(r"(?<=\$)'", "'"),
            Literal("'", "'", multiline=True, escape=""),
        ),
        atoms=r"\\.",
        # A bracket may be part of any word, such as a pattern for file names.
        known=False,
        keyword_blocks=True,
        has_macros=True,
        has_case_patterns=True,
    ),
)
