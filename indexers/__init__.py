"""From files to ranked context. This package knows no model and no wire format."""

from indexers.context import Buffer, Context, IndexStatus, Query, Snippet
from indexers.files.git import find_root
from indexers.files.secrets import is_secret
from indexers.files.text import UnreadableFile, read_text
from indexers.languages import Language, language_of
from indexers.repositories import Repositories

__all__ = [
    "Buffer",
    "Context",
    "IndexStatus",
    "Language",
    "Query",
    "Repositories",
    "Snippet",
    "UnreadableFile",
    "find_root",
    "is_secret",
    "language_of",
    "read_text",
]
