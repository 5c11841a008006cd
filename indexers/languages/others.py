"""Languages with no grammar. Pygments names them, and says how they spell strings and comments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from indexers.languages import dialect
from indexers.languages.dialect import Dialect, Literal, block_comment, heredoc
from indexers.languages.language import Language
from indexers.languages.scripting.shell import SHELL

if TYPE_CHECKING:
    from pygments.lexer import Lexer

OTHER = Language("other", line_comment="#")
_PROSE = Language("other", line_comment="#", dialect=dialect.PROSE)
_PROSE_NAMES = frozenset(
    ("plaintext", "text", ".txt", "asciidoc", ".adoc", "git-commit", "gitcommit", "mdx", ".mdx")
)
# Where Pygments' first choice is not the usual one.
_FOR_EXTENSION = {".fs": "fsharp", ".m": "objective-c", ".pl": "perl"}
_BETTER_NAMES = ("nim", "nix", "r")
# What no probe can find out, by Pygments' name.
_DIALECTS = {
    "docker": replace(SHELL.dialect, known=False),
    "make": replace(dialect.UNKNOWN, has_recipes=True),
    "org": dialect.PROSE,
    "restructuredtext": dialect.PROSE,
    "tex": dialect.PROSE,
    "xml": dialect.MARKUP,
}

# The usual spellings. In each sample, the first `(` is inside the literal if the language has it.
_LINE_COMMENTS = ("//", "#", "--", ";", "%", "!", "'", '"')
_BLOCK_COMMENTS = ("/* */", "(* *)", "{- -}", "#| |#", "#[ ]#", "/+ +/", "%{ %}", "<!-- -->")
_STRINGS = {
    '"""a " (\nb"""': dialect.TEXT_BLOCK,
    "'''a ' (\nb'''": dialect.SINGLE_TEXT_BLOCK,
    "<<END;\na (\nEND": heredoc("(?<!<)<<[-~]?"),
    "`a (`": Literal("`", "`"),
}
_ATOMS = {
    "'('": dialect.WHOLE_CHARACTER,
    "?\\(": r"(?<![\w-])\?\\?.",
    "#\\(": r"#\\.",
    "\\(": r"\\.",
    "$(": r"\$\\?.",
    "x =~ /a(/": dialect.REGEX,
}


def other_language_of(file_name: str, language_id: str) -> Language:
    """`OTHER` if Pygments does not know it either."""
    extension = "." + file_name.rpartition(".")[2].lower()
    if name := _pygments_name(file_name, language_id or _FOR_EXTENSION.get(extension, "")):
        return _language(name)
    return _PROSE if _PROSE_NAMES & {language_id, extension} else OTHER


@cache
def other_names() -> frozenset[str]:
    """All that `other_language_of` can give."""
    from pygments.lexers import get_all_lexers

    return frozenset(_name_among(each[1]) for each in get_all_lexers(plugins=False)) - {"", "text"}


@cache
def lexer_of(name: str) -> Lexer | None:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(name) if name in other_names() else None


def literal_kind(token_type: object) -> str:
    """Whether a Pygments token is a "string", a "comment" or "code"."""
    name = str(token_type)
    if name.startswith("Token.Comment") and "Preproc" not in name:
        return "comment"
    is_string = name.startswith("Token.Literal.String") and not name.endswith("Symbol")
    return "string" if is_string else "code"


@lru_cache(maxsize=64)
def _pygments_name(file_name: str, language_id: str) -> str | None:
    from pygments.lexers import find_lexer_class_by_name, find_lexer_class_for_filename
    from pygments.util import ClassNotFound

    found = find_lexer_class_for_filename(file_name) if file_name else None
    try:
        by_id = find_lexer_class_by_name(language_id)
    except ClassNotFound:
        pass
    else:
        # The id settles an extension that several languages share, such as `.m`.
        if found is None or any(fnmatch(file_name, pattern) for pattern in by_id.filenames):
            found = by_id
    name = _name_among(found.aliases) if found else ""
    return name if name in other_names() else None


def _name_among(aliases: Sequence[str]) -> str:
    return next((each for each in aliases if each in _BETTER_NAMES), aliases[0] if aliases else "")


@cache
def _language(name: str) -> Language:
    if name in _DIALECTS:
        return Language(name, line_comment="#", dialect=_DIALECTS[name])
    lexer = lexer_of(name)
    assert lexer
    leaders = [each for each in _LINE_COMMENTS if _is_line_comment(lexer, each)]
    return Language(name, line_comment=(leaders or ["#"])[0], dialect=_probed(lexer, leaders))


def _probed(lexer: Lexer, leaders: list[str]) -> Dialect:
    """Pygments reads only closed literals, so it is asked about samples and not the text itself."""
    comments = []
    for leader in leaders:
        kinds = [_kind_in(lexer, f"{code} {leader} a (") for code in ("x", "x: y;")]
        is_anywhere = leader != '"' and "comment" in kinds[: 1 + (leader == "//")]
        comments.append(rf"(?<![$\\]){re.escape(leader)}" if is_anywhere else rf"^\s*{leader}")
    literals = [
        block_comment(opener, closer)
        for opener, closer in map(str.split, _BLOCK_COMMENTS)
        if _kind_in(lexer, f"{opener}\na [\n{closer}", mark="a [") == "comment"
    ]
    literals += [each for sample, each in _STRINGS.items() if _is_string(lexer, sample)]
    for quote, opening in (('"', '"'), ("'", r"(?<![\w)\]])'")):
        if _is_string(lexer, f"{quote}a ({quote}"):
            # An apostrophe that is taken for a quote must not swallow the lines below.
            is_long = quote == '"' and _is_string(lexer, '"a\n b ("')
            escape = "\\" if _is_string(lexer, f"{quote}a\\{quote} ({quote}") else ""
            literals.append(Literal(opening, quote, is_long, escape))
    atoms = [each for sample, each in _ATOMS.items() if _is_string(lexer, sample)]
    return Dialect(
        "|".join(comments),
        tuple(literals),
        "|".join(atoms),
        known=False,
        # With no way to write a string, it is a format for text more than a language.
        has_sentences=not any(literal.closer == '"' for literal in literals),
        keyword_blocks=True,
    )


def _is_line_comment(lexer: Lexer, leader: str) -> bool:
    is_comment = _kind_in(lexer, f"{leader} a (") == "comment"
    return is_comment and _kind_in(lexer, f"{leader} a\nb (") != "comment"


def _is_string(lexer: Lexer, sample: str) -> bool:
    # In some languages, such as those of settings, every value is a string.
    contexts = [each for each in ("x = ", "x ") if _kind_in(lexer, f"{each}a (") == "code"]
    return any(_kind_in(lexer, context + sample) == "string" for context in contexts)


def _kind_in(lexer: Lexer, sample: str, mark: str = "(") -> str:
    at = sample.index(mark)
    for start, token_type, text in lexer.get_tokens_unprocessed(sample + "\n"):
        if start <= at < start + len(text):
            return literal_kind(token_type)
    return "code"
