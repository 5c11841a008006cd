"""A suggestion's id names its language, so that an event about it needs nothing remembered."""

import uuid

from indexers import language_of
from indexers.languages import LANGUAGES

_OTHER = "other"


def language_label(location: str | None, language_id: str | None) -> str:
    """One of a few fixed words, whatever the client sent."""
    language = language_of(location, language_id)
    return language.name if language else _OTHER


def new_id(location: str | None, language_id: str | None) -> str:
    return f"cmpl-{language_label(location, language_id)}-{uuid.uuid4().hex}"


def language_in(suggestion_id: str) -> str:
    label = suggestion_id.removeprefix("cmpl-").rpartition("-")[0]
    return label if any(label == language.name for language in LANGUAGES) else _OTHER
