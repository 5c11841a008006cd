"""One client's view: its folders, its open documents, and all that is kept for it."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar, cast

from completion.base import limits
from completion.base.errors import BadRequest
from completion.base.text import with_lf
from completion.engine.model import LOCAL_USER
from completion.workspace.document import Document, Edit
from completion.workspace.editor_context import EditorContext
from indexers import Buffer, Repositories
from indexers.files.git import find_project, is_too_wide, worktree_inside
from indexers.files.locations import path_of
from indexers.repositories import Roots

_MAX_BUFFERS = 20
_MAX_ADDED = 8
# An edit this near the one before is more of the same typing.
_NEARBY_CHARS = 200
# More edits in one message are a tool's, and are not followed one by one.
_MAX_TYPED_EDITS = 24


class Closable(Protocol):
    def close(self) -> None: ...


State = TypeVar("State", bound=Closable)


class Workspace:
    def __init__(
        self,
        user: str = LOCAL_USER,
        local: bool = True,
        repositories: Repositories | None = None,
        roots: Roots = None,
    ) -> None:
        self.user = user
        # Whether its paths are this machine's, to be read and indexed.
        self.local = local
        # The shared folders that its token is limited to, if it is.
        self.roots = roots
        # The remote of its repository, if the client has said.
        self.git_url: str | None = None
        self.editor_context = EditorContext()
        # Rises whenever text may have changed away from where the user is typing.
        self.revision = 0
        self._repositories = repositories
        self._folders: set[Path] = set()
        self._added: list[Path] = []
        # Home and root folders that the client has named. They are never indexed whole.
        self.wide_folders: set[Path] = set()
        self._named: set[Path] = set()
        # The projects around the latest files opened in those, or in a nested worktree.
        self._projects: list[Path] = []
        # By location, the most recently visited last.
        self._documents: dict[str, Document] = {}
        self._cursor = ("", 0)
        self._states: dict[Hashable, Closable] = {}

    def state(self, owner: Hashable, make: Callable[[], State]) -> State:
        """What a feature keeps for this client. It is closed with the workspace."""
        if owner not in self._states:
            self._states[owner] = make()
        return cast(State, self._states[owner])

    def set_folders(self, folders: Iterable[Path], location: str | None = None) -> None:
        """They are indexed and watched for as long as any workspace has them."""
        # A remote client's paths mean nothing here, and must never be read.
        if not self.local or self._repositories is None:
            return
        named = {each.resolve() for each in folders if os.path.isdir(each)}  # noqa: PTH112 (never raises)
        self.wide_folders = set(filter(is_too_wide, named))
        self._named = named - self.wide_folders
        self._projects = []
        self._update_folders([location] if location else self._documents)

    def add_folders(self, folders: list[Path], location: str | None = None) -> set[Path]:
        """For a client that never lets one go: the oldest make room. Returns all that it has."""
        earlier = [each for each in self._added if each not in folders]
        self._added = [*earlier, *folders][-max(_MAX_ADDED, len(folders)) :]
        self.set_folders(self._added, location)
        return self._folders

    def document(self, location: str) -> Document | None:
        return self._documents.get(location)

    def open(self, location: str, document: Document) -> None:
        self._documents[location] = document
        self.revision += 1
        self._keep_within_limits(location)
        self._update_folders([location])

    def edited(self, location: str, edits: Sequence[Edit]) -> None:
        """Told after the document has applied them."""
        if len(edits) > _MAX_TYPED_EDITS:
            self.revision += 1
        for edit in edits[-_MAX_TYPED_EDITS:]:
            self.cursor_moved(location, edit.end)
            self.cursor_moved(location, edit.start)
            self._cursor = location, edit.start + len(edit.inserted)
        self._keep_within_limits(location)

    def cursor_moved(self, location: str, offset: int) -> None:
        last_location, last_offset = self._cursor
        if location in self._documents:
            self._documents[location] = self._documents.pop(location)
        if location != last_location or abs(offset - last_offset) > _NEARBY_CHARS:
            self.revision += 1
        self._cursor = location, offset

    def close_document(self, location: str) -> None:
        self._documents.pop(location, None)
        self.revision += 1

    def buffers(self, besides: str | None) -> list[Buffer]:
        recent = [each for each in reversed(self._documents) if each != besides][:_MAX_BUFFERS]
        documents = {location: self._documents[location] for location in recent}
        return [
            Buffer(location, with_lf(document.text), document.edited_lines())
            for location, document in documents.items()
        ]

    def close(self) -> None:
        for state in self._states.values():
            state.close()
        self._states.clear()
        self._documents.clear()
        self.set_folders([])

    def _update_folders(self, opened: Iterable[str]) -> None:
        if self._repositories is None:
            return
        for file in (Path(path_of(location)) for location in opened):
            project = self._own_project(file) if file.is_absolute() else None
            if project and project not in self._projects:
                self._projects = [*self._projects, project][-_MAX_ADDED:]
        wanted = self._named | set(self._projects)
        for folder in wanted - self._folders:
            self._repositories.add(folder, shared=False)
        for folder in self._folders - wanted:
            self._repositories.release(folder)
        self._folders = wanted

    def _own_project(self, file: Path) -> Path | None:
        """The folder to index for a file that none of the named ones serves."""
        worktrees = (worktree_inside(folder, file) for folder in self._named)
        worktree = next(filter(None, worktrees), None)
        return worktree or (find_project(file) if self.wide_folders else None)

    def _keep_within_limits(self, location: str) -> None:
        n_chars = sum(len(name) + len(each.text) for name, each in self._documents.items())
        if len(self._documents) > limits.DOCUMENTS or n_chars > limits.DOCUMENT_CHARS:
            self.close_document(location)
            raise BadRequest(
                f"An editor may have {limits.DOCUMENTS} documents open, with "
                f"{limits.DOCUMENT_CHARS >> 20} million characters in all. The latest gets no "
                "suggestions: close some, and open it again."
            )
