"""Parsing text that differs by a key or two from the text before it."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING

from indexers.languages.language import Language

if TYPE_CHECKING:
    from tree_sitter import Tree


class Reparser:
    def __init__(self) -> None:
        # Only trees with no error, as recovery from one could depend on what was parsed before.
        self._last_sound: dict[str, tuple[bytes, Tree]] = {}

    def is_sound(self, language: Language, source: bytes) -> bool:
        """Whether it has no syntax error."""
        edited = None
        if last := self._last_sound.get(language.name):
            before = last[0]
            edited = last[1].copy()
            start = _shared_length(before, source)
            kept = _shared_length(before[start:][::-1], source[start:][::-1])
            old_end = len(before) - kept
            new_end = len(source) - kept
            points = _point(source, start), _point(before, old_end), _point(source, new_end)
            edited.edit(start, old_end, new_end, *points)
        tree = language.parse(source, edited)
        if not tree.root_node.has_error:
            self._last_sound[language.name] = source, tree
        return not tree.root_node.has_error


def _shared_length(one: bytes, other: bytes) -> int:
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _point(source: bytes, at: int) -> tuple[int, int]:
    return source.count(b"\n", 0, at), at - source.rfind(b"\n", 0, at) - 1
