"""How text is cut into chunks, and the terms by which those are found and counted."""

from collections.abc import Iterable

from indexers.names import IDENTIFIER, pairs_in, words_of

CHUNK_LINES = 10
# A chunk's id is its file's id followed by this many bits for its place in the file.
CHUNK_BITS = 16
_MAX_TERM_CHARS = 60


def chunks_of(text: str) -> list[str]:
    lines = text.split("\n")
    return ["\n".join(lines[at : at + CHUNK_LINES]) for at in range(0, len(lines), CHUNK_LINES)]


def search_terms(text: str) -> set[str]:
    """Each identifier, and each of its words behind a digit, with which no identifier begins."""
    names = {name for name in IDENTIFIER.findall(text) if 1 < len(name) <= _MAX_TERM_CHARS}
    return names.union([f"0{word}" for name in names for word in words_of(name)])


def counted_terms(chunks: Iterable[str], terms: Iterable[set[str]] | None = None) -> set[str]:
    """What a file adds to the usage counts: its search terms and its `receiver.member` pairs."""
    chunks = list(chunks)
    pairs = {f"{receiver}.{member}" for chunk in chunks for receiver, member in pairs_in(chunk)}
    return pairs.union(*(map(search_terms, chunks) if terms is None else terms))
