"""BM25 over windows of 40 lines, with identifiers split and stemmed, as a search engine has it."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from indexers.files.walk import WHOLE_ROOT, Walk
from indexers.index.update import read_for_index
from indexers.search.words import keywords_of, words_in

_WINDOW_LINES = 40


class Windows:
    def __init__(self, root: Path) -> None:
        self._table = sqlite3.connect(":memory:")
        self._table.execute(
            "CREATE VIRTUAL TABLE windows USING fts5"
            " (words, path UNINDEXED, start UNINDEXED, text UNINDEXED, tokenize=porter)"
        )
        for entry in Walk(root).entries(WHOLE_ROOT):
            lines = read_for_index(root, entry)[1].split("\n")
            for start in range(0, len(lines), _WINDOW_LINES):
                if text := "\n".join(lines[start : start + _WINDOW_LINES]):
                    row = " ".join(words_in(text)), entry.path, start, text
                    self._table.execute("INSERT INTO windows VALUES (?, ?, ?, ?)", row)

    def shown(self, question: str, room: int, count: Callable[[str], int]) -> set[tuple[str, int]]:
        """The path and number of each line that fits in the room."""
        terms = " OR ".join(f'"{word}"' for word in keywords_of(question))
        select = "SELECT path, start, text FROM windows(?) ORDER BY rank LIMIT 60"
        lines: set[tuple[str, int]] = set()
        for path, start, text in self._table.execute(select, (terms,)):
            if (size := count(f"{path}\n{text}\n")) <= room:
                room -= size
                lines.update((path, start + at + 1) for at in range(_WINDOW_LINES))
        return lines
