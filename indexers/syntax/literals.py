"""Whether a place in a file is code, a string or a comment, by its grammar or else by Pygments."""

import re
from bisect import bisect_right
from functools import lru_cache

from indexers.languages import Language
from indexers.languages.others import lexer_of, literal_kind
from indexers.syntax.regions import code_at
from indexers.syntax.trees import tree_of

# The grammars agree on these words in the names of their nodes.
_CODE_IN_A_STRING = re.compile(r"(?<!_string_)interpolat(?!ed_string)|substitution|expansion")
_STRING = re.compile(
    r"string|heredoc|nowdoc|sigil|charlist|regex|jsx_text|^text$|template_literal$"
    r"|(?:char|character|rune)(?:_literal)?$|(?:quote|block)_scalar"
)
# Pygments is slow, so it reads the piece of this size that a place is in, and the one before.
_PIECE_CHARS = 8000


def kind_at(language: Language, text: str, offset: int) -> str:
    """Whether the character at an offset is in "code", a "string" or a "comment".

    Prose counts as a comment.
    """
    language, text = code_at(language, text, offset)
    if language.dialect.prose:
        return "comment"
    if (tree := tree_of(language, text)) is None:
        start = max(0, offset // _PIECE_CHARS - 1) * _PIECE_CHARS
        starts, kinds = _lexed(language.name, text[start : start + 2 * _PIECE_CHARS + 1000])
        return kinds[bisect_right(starts, offset - start) - 1]
    node = tree.root_node.descendant_for_byte_range(offset, offset + 1)
    while node is not None:
        if "comment" in node.type:
            return "comment"
        if node.is_named and _CODE_IN_A_STRING.search(node.type):
            break
        # SQL's grammar has one node for all literals.
        is_quoted = node.type == "literal" and text[node.start_byte] == "'"
        if is_quoted or (node.is_named and _STRING.search(node.type)):
            return "string"
        node = node.parent
    return "code"


def is_identifier_at(language: Language, text: str, offset: int) -> bool:
    """Whether the grammar has a name there, as opposed to a keyword or part of a literal."""
    tree = tree_of(*code_at(language, text, offset))
    node = tree.root_node.descendant_for_byte_range(offset, offset + 1) if tree else None
    return node is not None and node.type.endswith("identifier")


@lru_cache(maxsize=8)
def _lexed(language_name: str, text: str) -> tuple[list[int], list[str]]:
    """Where each token starts, and its kind."""
    lexer = lexer_of(language_name)
    tokens = list(lexer.get_tokens_unprocessed(text + "\n")) if lexer else []
    starts = [0, *(start for start, _, _ in tokens)]
    return starts, ["code", *(literal_kind(token_type) for _, token_type, _ in tokens)]
