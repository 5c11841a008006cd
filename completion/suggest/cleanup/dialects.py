"""How each language spells its strings and comments: all that the lexer needs to know."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import indexers
from completion.suggest.cleanup.site import Site


@dataclass(frozen=True)
class Literal:
    """A kind of string or block comment."""

    opening: str
    """A pattern. Its `tag` group, if any, takes the place of `%s` in the closer."""
    closer: str
    multiline: bool = False
    escapes: bool = True
    interpolation: str = ""
    is_comment: bool = False


@dataclass(frozen=True)
class Dialect:
    line_comment: str = ""
    """A pattern for the start of a comment that runs to the end of the line."""
    literals: tuple[Literal, ...] = ()
    atoms: str = ""
    """A pattern for tokens whose brackets and quotes mean nothing, such as `')'` or `/[(]/`."""
    known: bool = True
    """False where the lexing is a guess, which is no ground for dropping a suggestion."""
    prose: bool = False
    offside: bool = False
    """Whether indentation alone delimits blocks."""
    keyword_blocks: bool = False
    """Whether blocks open with a keyword and close with another, such as `end`."""
    has_macros: bool = False
    """Whether valid code often fails to parse, because the grammar cannot expand macros."""

    @cached_property
    def tokens(self) -> re.Pattern[str]:
        """Matches whatever changes the lexer's state in code; `lastgroup` says what it was."""
        parts = {"comment": self.line_comment, "atom": self.atoms}
        for index, literal in enumerate(self.literals):
            parts[f"literal{index}"] = literal.opening.replace("<tag>", f"<tag{index}>")
        if not self.prose:
            parts |= {"open": r"[(\[{]", "close": r"[)\]}]"}
        choices = "|".join(f"(?P<{name}>{part})" for name, part in parts.items() if part)
        # Every token starts with punctuation; saying so first makes the search far faster.
        return re.compile(rf"""(?=[][(){{}}"'`/#<@%?\\])(?:{choices or "(?!)"})""")


_BLOCK_COMMENT = Literal(r"/\*", "*/", multiline=True, escapes=False, is_comment=True)
_DOUBLE = Literal('"', '"')
# After a letter it is an apostrophe, as in JSX text, and after a digit a separator.
_SINGLE = Literal(r"(?<!\w)'", "'")
_CHARACTER = Literal(r"(?<!\d)'", "'")
_TEXT_BLOCK = Literal('"""', '"""', multiline=True)
_RAW_TEXT_BLOCK = Literal('"""', '"""', multiline=True, escapes=False)
_REGEX = (
    r"(?:(?<=[(,=:!&|?\[])|(?<=[(,=:!&|?~] )|(?<==> )|(?<=return )|(?<=when )|(?<=  )|^)"
    r"/(?![*/> ])(?:\\.|\[(?:\\.|[^]\\])*+\]|[^/\\[])++/"
)


def _heredoc(opening: str) -> Literal:
    pattern = opening + r"""["']?(?P<tag>[A-Z][A-Z_0-9]+)["']?"""
    return Literal(pattern, "\n%s", multiline=True, escapes=False)


_CPP_RAW = Literal(r'(?<=R)"(?P<tag>\w*)\(', ')%s"', multiline=True, escapes=False)
_C = Dialect("//", (_BLOCK_COMMENT, _CPP_RAW, _DOUBLE, _CHARACTER), has_macros=True)
_TEMPLATE = Literal("`", "`", multiline=True, interpolation="${")
_JAVASCRIPT = Dialect("(?<!:)//", (_BLOCK_COMMENT, _TEMPLATE, _DOUBLE, _SINGLE), _REGEX)
_VERBATIM = Literal(r'@\$?"', '"', multiline=True, escapes=False)
_RUST_RAW = Literal(r'(?:(?<=\br)|(?<=\bbr))(?P<tag>#*)"', '"%s', multiline=True, escapes=False)

_DIALECTS = {
    "c": _C,
    "cpp": _C,
    "csharp": Dialect("//", (_BLOCK_COMMENT, _RAW_TEXT_BLOCK, _VERBATIM, _DOUBLE, _CHARACTER)),
    "go": Dialect(
        "//",
        (_BLOCK_COMMENT, Literal("`", "`", multiline=True, escapes=False), _DOUBLE, _CHARACTER),
    ),
    "java": Dialect("//", (_BLOCK_COMMENT, _TEXT_BLOCK, _DOUBLE, _CHARACTER)),
    "javascript": _JAVASCRIPT,
    "kotlin": Dialect(
        "//",
        (_BLOCK_COMMENT, _RAW_TEXT_BLOCK, Literal('"', '"', interpolation="${"), _CHARACTER),
        atoms="`[^`]*`",
    ),
    "php": Dialect(r"//|#(?!\[)", (_BLOCK_COMMENT, _heredoc("<<< ?"), _DOUBLE, _SINGLE)),
    "python": Dialect(
        "#",
        (_TEXT_BLOCK, Literal("'''", "'''", multiline=True), _DOUBLE, Literal("'", "'")),
        offside=True,
    ),
    "ruby": Dialect(
        r"#(?!\{)",
        (_heredoc("<<[-~]?"), Literal('"', '"', interpolation="#{"), _SINGLE),
        atoms=_REGEX + r"""|(?<=\$)["']|%[rq]\{[^{}]*\}""",
        keyword_blocks=True,
    ),
    # A lone apostrophe starts a lifetime, so only whole character literals count.
    "rust": Dialect(
        "//",
        (_BLOCK_COMMENT, _RUST_RAW, Literal('"', '"', multiline=True)),
        atoms=r"'(?:\\.[^']{0,8}|[^\\])'",
    ),
    "tsx": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
}
_GENERIC = Dialect(r"(?<!\S)(?:#(?!\w)|//)", (_DOUBLE, _SINGLE), known=False, keyword_blocks=True)
_PROSE = Dialect(known=False, prose=True)
_PROSE_IDS = {"markdown", "mdx", "plaintext", "text", "restructuredtext", "asciidoc", "latex"}
_PROSE_IDS |= {"git-commit", "gitcommit", "rst", "tex", "org"}
_PROSE_EXTENSIONS = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".tex", ".org"}


def dialect_of(site: Site) -> Dialect:
    language = indexers.language_of(site.location, site.language)
    if language is not None:
        return _DIALECTS.get(language.name, _GENERIC)
    extension = PurePosixPath(site.location or "").suffix.lower()
    return _PROSE if site.language in _PROSE_IDS or extension in _PROSE_EXTENSIONS else _GENERIC
