from indexers.languages.dialect import BLOCK_COMMENT, Dialect, Literal, heredoc
from indexers.languages.language import Language

HCL = Language(
    name="hcl",
    extensions=(".hcl", ".tf", ".tfvars"),
    grammar="tree_sitter_hcl:language",
    queries=("hcl",),
    scopes=("hcl",),
    family="hcl",
    language_ids=("terraform", "terraform-vars", "opentofu"),
    line_comment="#",
    modules="folder",
    dialect=Dialect(
        "#|//",
        (BLOCK_COMMENT, heredoc("<<-?", r"[A-Za-z]\w*"), Literal('"', '"', interpolation="${")),
        has_backticks=False,
        declaration=r"([\w-]+)\s*=(?![=>])",
    ),
)
