"""How a language spells its strings, comments and blocks, for text that is still being written."""

import re
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True, eq=False)
class Literal:
    """A kind of string or block comment."""

    opening: str
    """A pattern. Its `tag` group, if any, takes the place of `%s` in the closer."""
    closer: str
    """One that begins with a line end must begin a line, as a here-document's does."""
    multiline: bool = False
    escape: str = "\\"
    """The character that takes away the meaning of the next one, if there is one."""
    interpolation: str = ""
    """What begins code inside it. It ends with a bracket."""
    is_comment: bool = False
    nests: bool = False


@dataclass(frozen=True, eq=False)
class Dialect:
    line_comment: str = ""
    """A pattern for the start of a comment that runs to the end of the line."""
    literals: tuple[Literal, ...] = ()
    atoms: str = ""
    """A pattern for tokens whose brackets and quotes mean nothing, such as `')'` or `/[(]/`."""
    known: bool = True
    """False where valid text may look unbalanced, which is then no ground for dropping it."""
    prose: bool = False
    has_sentences: bool = False
    """Whether a sentence may stand outside any string or comment."""
    offside: bool = False
    """Whether indentation alone delimits blocks."""
    keyword_blocks: bool = False
    """Whether blocks open with a keyword and close with another, such as `end`."""
    has_macros: bool = False
    """Whether valid code often fails to parse, as it does where the grammar meets a macro."""
    has_backticks: bool = True
    has_tags: bool = False
    has_magics: bool = False
    """Whether a line may be a notebook's `%magic` or `!command`."""
    has_recipes: bool = False
    """Whether the lines under a rule must start with a tab, as in a Makefile."""
    has_case_patterns: bool = False
    """Whether a line may begin with a pattern that ends in a lone `)`, as in a shell."""
    declaration: str = ""
    """A pattern for a line that gives a name which its block may have only once."""
    list_end: str = ""
    """A pattern for text that may not follow a comma."""

    @cached_property
    def tokens(self) -> re.Pattern[str]:
        """Matches whatever changes the lexer's state in code; `lastgroup` says what it was."""
        comments: dict[str, str] = {}
        strings: dict[str, str] = {}
        for index, literal in enumerate(self.literals):
            opening = literal.opening.replace("<tag>", f"<tag{index}>")
            (comments if literal.is_comment else strings)[f"literal{index}"] = opening
        # A block comment may begin as a line comment does: `--[[`, `#=`.
        parts = comments | {"comment": self.line_comment, "atom": self.atoms} | strings
        if not self.prose:
            parts |= {"open": r"[(\[{]", "close": r"[)\]}]"}
        choices = "|".join(f"(?P<{name}>{part})" for name, part in parts.items() if part)
        # Every token starts a line or starts with punctuation. Saying so makes the search fast.
        return re.compile(rf"(?:(?=[^\w\s.,])|^)(?:{choices or '(?!)'})")


def block_comment(opener: str, closer: str, nests: bool = False) -> Literal:
    return Literal(re.escape(opener), closer, True, escape="", is_comment=True, nests=nests)


def heredoc(opening: str, tag: str = "[A-Z][A-Z_0-9]+") -> Literal:
    return Literal(opening + rf"""["']?(?P<tag>{tag})["']?""", "\n%s", multiline=True, escape="")


BLOCK_COMMENT = block_comment("/*", "*/")
NESTING_COMMENT = block_comment("/*", "*/", nests=True)
DOUBLE = Literal('"', '"')
# After a letter it is an apostrophe, as in JSX text, and after a digit a separator.
SINGLE = Literal(r"(?<!\w)'", "'")
CHARACTER = Literal(r"(?<!\d)'", "'")
TEXT_BLOCK = Literal('"""', '"""', multiline=True)
SINGLE_TEXT_BLOCK = Literal("'''", "'''", multiline=True)
RAW_TEXT_BLOCK = Literal('"""', '"""', multiline=True, escape="")
# For languages in which a lone apostrophe means something else, such as a lifetime.
WHOLE_CHARACTER = r"(?<![^\Wb])'(?:\\.[^']{0,8}|[^\\])'"
REGEX = (
    r"(?:(?<=[(,=:!&|?\[])|(?<=[(,=:!&|?~] )|(?<==> )|(?<=return )|(?<=when )|(?<=  )|^)"
    r"/(?![*/> ])(?:\\.|\[(?:\\.|[^]\\])*+\]|[^/\\[])++/"
)

PROSE = Dialect(known=False, prose=True, has_sentences=True)
MARKUP = Dialect(
    "",
    (block_comment("<!--", "-->"), Literal('(?<==)"', '"', True, ""), Literal("(?<==)'", "'")),
    known=False,
    has_sentences=True,
    has_tags=True,
)
# For a file of which nothing is known.
UNKNOWN = Dialect(
    r"(?<!\S)(?:#(?!\w)|//)",
    (heredoc("(?<!<)<<[-~]?"), DOUBLE, SINGLE),
    known=False,
    has_sentences=True,
    keyword_blocks=True,
)
