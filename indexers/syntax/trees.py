"""Syntax trees whose byte offsets are the text's own offsets."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from indexers.languages import Language

if TYPE_CHECKING:
    from tree_sitter import Tree

_WIDE_LETTER = re.compile(r"[^\W\x00-\x7f]|[\u0300-\u036f]")
_WIDE = re.compile(r"[^\x00-\x7f]")


@lru_cache(maxsize=8)
def tree_of(language: Language, text: str) -> Tree | None:
    """None if the language has no grammar, or parsing takes too long.

    Each character is parsed as one byte, so read a node's text from `text` and not from the node.
    """
    if not text.isascii():
        text = _WIDE.sub(" ", _WIDE_LETTER.sub("x", text))
    return language.parse_in_time(text.encode())
