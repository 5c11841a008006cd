"""Loads tree-sitter grammars and queries on first use, and runs them within a time limit."""

from __future__ import annotations

import importlib
import importlib.util
import time
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query, Tree

    Captures = dict[str, list[Node]]

_MAX_SECONDS = 1.5
_MAX_OPEN_MATCHES = 4096


@cache
def is_installed(grammar: str) -> bool:
    """False on a platform for which the grammar has no wheel."""
    return bool(grammar) and importlib.util.find_spec(grammar.partition(":")[0]) is not None


def parse(grammar: str, source: bytes, edited: Tree | None = None) -> Tree:
    import tree_sitter

    parser = tree_sitter.Parser(_load(grammar))
    return parser.parse(source, edited) if edited else parser.parse(source)


def parse_in_time(grammar: str, source: bytes) -> Tree | None:
    """Some malformed input takes quadratic time, so the work is cut short.

    The callback that does so also lets other threads have the GIL.
    """
    import tree_sitter

    parser = tree_sitter.Parser(_load(grammar))
    try:
        return parser.parse(lambda at, _: source[at : at + 4096], progress_callback=_lateness())
    except ValueError:
        return None


def matches(grammar: str, folder: str, queries: tuple[str, ...], tree: Tree) -> list[Captures]:
    """The captures of each match of the queries in `queries/{folder}`."""
    import tree_sitter

    query = _load_query(grammar, folder, queries)
    cursor = tree_sitter.QueryCursor(query, match_limit=_MAX_OPEN_MATCHES)
    found = cursor.matches(tree.root_node, progress_callback=_lateness())
    return [captures for _, captures in found]


def _lateness() -> Callable[..., bool]:
    deadline = time.thread_time() + _MAX_SECONDS
    return lambda *_: time.thread_time() > deadline


@cache
def _load(grammar: str) -> Language:
    import tree_sitter

    module, _, function = grammar.partition(":")
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


@cache
def _load_query(grammar: str, folder: str, queries: tuple[str, ...]) -> Query:
    import tree_sitter

    place = files("indexers.languages") / "queries" / folder
    source = "\n".join((place / f"{name}.scm").read_text(encoding="utf-8") for name in queries)
    return tree_sitter.Query(_load(grammar), source)
