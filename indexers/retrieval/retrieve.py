"""One retrieval from start to end."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace

from indexers.context import Context, Hint, Query, Snippet
from indexers.dependencies.libraries import Libraries
from indexers.index.reader import Reader
from indexers.languages import language_of
from indexers.matching import Match
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.candidates import Gatherer
from indexers.retrieval.definitions.hints import hints_as_snippets, meanings_of
from indexers.retrieval.definitions.known_names import known_members
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.definitions.ranking import rank
from indexers.retrieval.definitions.resolver import Resolver
from indexers.retrieval.keys import find_keys
from indexers.retrieval.packing import Packer
from indexers.retrieval.references import find_references
from indexers.retrieval.similar import Passage, find_in_own_file, find_similar, without_repeats
from indexers.retrieval.sources import Sources
from indexers.retrieval.uses import find_uses
from indexers.retrieval.view import View

_MAX_ROUNDS = 2
_RELATED_FILES = 12


def choose_context(
    query: Query,
    match: Match,
    connection: sqlite3.Connection | None,
    budget: int,
    count_tokens: Callable[[str], int],
) -> Context:
    name = match.root.name if match.root else None
    sources = Sources(query, match)
    cells = sources.other_cells()
    path = match.path or "untitled"
    cursor = Cursor(_below(cells, query), path, language_of(query.location, query.language))
    reader = Reader(connection, match.path)
    buffers = sources.buffers()
    edited = sources.edited_lines() | {path: frozenset() if cells else query.edited_lines}
    sent = sources.client_snippets()
    sent += [Snippet(path, text, "another cell of this notebook") for text in reversed(cells)]
    hints = sources.hints()
    libraries = Libraries(match.root, path, cursor.language, query.local)
    # The watcher lags the disk a little, so whatever is about to be quoted is checked first.
    for _ in range(_MAX_ROUNDS):
        view = View(
            reader, cursor.language, cursor.path, cursor.outline, buffers, libraries, edited
        )
        resolver = resolver_for(view, cursor, name or "", hints)
        candidates, passages = search(view, cursor, resolver)
        passages = without_repeats(passages + find_in_own_file(view, cursor))
        passages = find_references(view, cursor) + passages
        uses = find_uses(view, cursor, candidates)
        packer = Packer(view, cursor, budget, count_tokens)
        given = [*sent, *hints_as_snippets(hints, view, cursor)]
        snippets = packer.pack(candidates, passages, uses, find_keys(view, cursor), given)
        quoted = {snippet.path for snippet in snippets} - {cursor.path, *buffers}
        if not (changed := sources.changed_on_disk(sorted(quoted), reader)):
            break
        buffers = buffers | changed
    related = dict.fromkeys(each.path for each in passages if not each.is_aside)
    return Context(
        tuple(snippet for snippet in snippets if snippet.path not in changed),
        name,
        match.path,
        members=known_members(view, cursor, resolver) if resolver else {},
        related_paths=tuple(related)[:_RELATED_FILES][::-1],
        unreadable=libraries.unreadable,
    )


def _below(cells: list[str], query: Query) -> Query:
    """A notebook's other cells count as text that has scrolled out above this one."""
    if not cells:
        return query
    above = "".join(f"{cell}\n" for cell in cells)
    return replace(
        query,
        text=above + query.text,
        cursor=len(above) + query.cursor,
        window_start=len(above) + query.window_start,
        window_end=None if query.window_end is None else len(above) + query.window_end,
    )


def resolver_for(
    view: View, cursor: Cursor, repo_name: str, hints: Sequence[Hint] = ()
) -> Resolver | None:
    if cursor.language is None:
        return None
    return Resolver(view, cursor, cursor.language, repo_name, meanings_of(hints, view, cursor))


def search(
    view: View, cursor: Cursor, resolver: Resolver | None
) -> tuple[list[Candidate], list[Passage]]:
    """Ranked definitions and similar passages, before any budget applies."""
    passages = find_similar(view, cursor)
    if resolver is None:
        return [], passages
    return rank(Gatherer(view, cursor, resolver).gather(passages), view, cursor), passages
