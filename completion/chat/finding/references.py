"""What a conversation asks for by name, and what its project always wants shown."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from completion.chat.finding.instructions import instructions_of
from completion.chat.finding.mentions import (
    Mentioned,
    folders_named,
    look_up,
    names_in,
    without_mentions,
)
from completion.chat.focus import Focus
from completion.workspace.visibility import Visibility
from indexers.retrieval.search import Search
from indexers.search.overview import has_subject, is_broad, readme_among
from indexers.search.words import keywords_of

_REFERS_BACK = re.compile(r"(?i)\b(?:it|its|that|they|them|those|there)\b|^\W*(?:and|what about)\b")
_MAX_FOLLOW_UP_KEYWORDS = 2


@dataclass(slots=True)
class References:
    instructions: dict[str, str] = field(default_factory=dict)
    mentioned: list[Mentioned] = field(default_factory=list)
    # What to search for, if anything, and the only folders to search, if there are any.
    sought: str = ""
    folders: list[str] = field(default_factory=list)
    # For a broad question: the README, and the files to draw a map of.
    readme: Mentioned | None = None
    paths: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def references_of(questions: Sequence[str], focus: Focus, visibility: Visibility) -> References:
    """`questions` are the user's messages, oldest first. It blocks."""
    references = References()
    # Retrieval reports a damaged index.
    with suppress(sqlite3.Error), visibility.search(focus.query("", 0)) as search:
        references.instructions = instructions_of(search)
        if questions:
            _add_named(references, questions, search, focus.visible_text)
            if is_broad(questions[-1]):
                _add_overview(references, search, focus.visible_text)
    return references


def _add_named(
    references: References, questions: Sequence[str], search: Search, own_text: str
) -> None:
    is_follow_up = (
        _REFERS_BACK.search(questions[-1])
        and len(keywords_of(questions[-1])) <= _MAX_FOLLOW_UP_KEYWORDS
    )
    sought = "\n".join(questions[-2:] if is_follow_up else questions[-1:])
    folder_names = []
    for name in names_in(questions):
        found = [each for each in look_up(name, search, own_text) if each.text.strip()]
        references.mentioned += [each for each in found if each not in references.mentioned]
        if name not in names_in([sought]):
            continue
        folders = folders_named(name, search)
        if folders and (not found or name in folders):
            references.folders += folders
            folder_names.append(name)
        elif not found:
            references.notes.append(
                f"@{name} is no file, folder or definition that Midline may read."
            )
    references.sought = without_mentions(sought, folder_names)
    # A folder alone, or with no more than "What is in", asks what it holds.
    if references.folders and not keywords_of(references.sought):
        _add_overview(references, search, own_text)


def _add_overview(references: References, search: Search, own_text: str) -> None:
    inside = tuple(f"{folder}/" for folder in references.folders) or ""
    paths = [path for path in search.stored_paths if path.startswith(inside)]
    references.paths = list(filter(search.is_visible, paths))
    if readme := readme_among(references.paths):
        text = own_text if readme == search.own_path else search.text_of(readme)
        references.readme = Mentioned(readme, f"The file {readme}:", text)
    if not has_subject(references.sought):
        references.sought = ""
