"""The plain data that goes into and comes out of retrieval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Buffer:
    """The text of a file as an editor holds it."""

    location: str
    text: str
    # The lines that were edited lately, counted from 0.
    edited_lines: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Snippet:
    """Text for the prompt, with the path to show above it and why it was chosen."""

    path: str
    text: str
    reason: str
    # Whether it holds a definition that the cursor's own line refers to.
    urgent: bool = False


@dataclass(frozen=True, slots=True)
class Hint:
    """Where an editor's language server says that a name near the cursor is defined."""

    name: str
    location: str
    line: int
    # That file's text from the start of that line on.
    text: str = ""
    # Whether the place is that of the name's type.
    is_type: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    """A cursor in a document whose lines end in LF. Offsets count characters."""

    text: str
    cursor: int
    # A URI, an absolute path or a path relative to the repository, as the client gave it.
    location: str | None = None
    # An LSP language id; the file's extension decides when this is missing.
    language: str | None = None
    git_url: str | None = None
    # The part of `text` that the prompt shows anyway.
    window_start: int = 0
    window_end: int | None = None
    # The user's other open files, most recently visited first.
    buffers: Sequence[Buffer] = ()
    client_snippets: Sequence[Snippet] = ()
    # A remote client may only be matched to the shared repositories.
    local: bool = True
    # As in a `Buffer`.
    edited_lines: frozenset[int] = frozenset()
    # Of the shared repositories, the only ones for this client. None is all.
    roots: frozenset[Path] | None = None
    hints: Sequence[Hint] = ()


@dataclass(frozen=True, slots=True)
class Members:
    """Of a type or a module."""

    names: frozenset[str]
    # Lists that hold every name that it can have, where that is certain. Each name stands between
    # spaces: every held prompt has the open file's list, and a set would be ten times the size.
    possible: tuple[str, ...] | None = None

    def lacks(self, name: str) -> bool:
        if self.possible is None or name.startswith("__"):
            return False
        return not any(f" {name} " in names for names in self.possible)


@dataclass(frozen=True, slots=True)
class Context:
    """What to show the model ahead of the open file, the most useful snippet last."""

    snippets: tuple[Snippet, ...] = ()
    repo_name: str | None = None
    # The open file's path inside its repository, with forward slashes.
    path: str | None = None
    # Sentences for the user, such as why no repository matched.
    notes: tuple[str, ...] = ()
    # By a receiver such as `self.pool`.
    members: Mapping[str, Members] = field(default_factory=dict, compare=False, repr=False)
    # Files with code that is similar or likely to be used, quoted or not. The best is last.
    related_paths: tuple[str, ...] = field(default=(), compare=False)
    # The library files that had to be left out, each with the cause.
    unreadable: Mapping[Path, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class IndexStatus:
    """How far the indexing of one folder has come."""

    root: str
    finished: bool
    n_done: int
    n_total: int
    n_indexed: int
    n_changed: int
    n_definitions: int
    skipped: dict[str, int]
    problem: str | None = None
    # What retrieval has had to go without, such as a damaged library.
    context_problems: tuple[str, ...] = ()

    @property
    def problems(self) -> list[str]:
        return [*filter(None, [self.problem]), *self.context_problems]
