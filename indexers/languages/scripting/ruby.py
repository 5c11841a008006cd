import re
from collections.abc import Iterator

from indexers.languages.dialect import (
    REGEX,
    SINGLE,
    Dialect,
    Literal,
    heredoc,
)
from indexers.languages.language import EVERYTHING, Import, Language


def _read_import(statement: str) -> Iterator[Import]:
    if found := re.search(r"""["']([^"']+)["']""", statement):
        start = "./" if statement.startswith("require_relative") else ""
        yield Import(start + found[1].removesuffix(".rb"), EVERYTHING)


RUBY = Language(
    name="ruby",
    extensions=(".rb", ".rake", ".gemspec"),
    grammar="tree_sitter_ruby:language",
    queries=("ruby", "rails"),
    scopes=("ruby",),
    read_import=_read_import,
    family="ruby",
    line_comment="#",
    blocks="end",
    stub="; end",
    open_types=True,
    implicit_self=True,
    keyword_arguments=True,
    dialect=Dialect(
        r"#(?!\{)",
        (heredoc("<<[-~]?"), Literal('"', '"', interpolation="#{"), SINGLE),
        atoms=REGEX + r"""|(?<=\$)["']|%[rq]\{[^{}]*\}""",
        keyword_blocks=True,
    ),
)
