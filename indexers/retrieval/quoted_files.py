"""The present text of the files that a context draws on."""

from collections.abc import Iterable

from indexers.context import Query
from indexers.files.walk import Walk
from indexers.index.update import read_for_index
from indexers.matching import Match
from indexers.retrieval.sources import Sources


def quoted_files(query: Query, match: Match, paths: Iterable[str]) -> dict[str, str]:
    texts = Sources(query, match).buffers()
    closed = [path for path in paths if path not in texts and path != match.path]
    return texts | texts_on_disk(match, closed)


def texts_on_disk(match: Match, paths: Iterable[str]) -> dict[str, str]:
    """Empty for any file that the index would not hold, whatever path a client has named."""
    texts = dict.fromkeys(paths, "")
    if match.root is None:
        return texts
    walk = Walk(match.root)
    for path in texts:
        if match.locate(path) == path and (entry := walk.entry(path)):
            texts[path] = read_for_index(match.root, entry)[1]
    return texts
