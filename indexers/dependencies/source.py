"""What each language's way of finding a library has in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple


class LibraryFile(NamedTuple):
    """One file of a library."""

    # The folder of libraries that it may not lead out of, or an archive.
    store: Path
    # Inside the store, with forward slashes.
    name: str

    @property
    def file(self) -> Path:
        return self.store / self.name

    @property
    def is_in_jar(self) -> bool:
        return self.store.suffix == ".jar"


class Finder(ABC):
    # What the prompt shows in front of a library's path.
    label: str

    def __init__(self, root: Path, folder: Path, is_local: bool) -> None:
        """`folder` holds the open file. Only a local client's own environment counts."""
        self.root = root
        self.folder = folder
        self.is_local = is_local
        # The files that could not be read, each with the cause.
        self.unreadable: dict[Path, str] = {}

    @abstractmethod
    def find(self, module: str, importer: LibraryFile | None) -> list[LibraryFile]:
        """The files of a module. `importer` is None for a file of the project."""

    def find_standard(self, module: str) -> list[LibraryFile]:
        """The files of a module of the language's standard library, if that is on disk."""
        return []

    def neighbours(self, source: LibraryFile) -> list[LibraryFile]:
        """The files whose definitions it sees with no import."""
        return []

    @contextmanager
    def skipping_unreadable(self, file: Path) -> Iterator[None]:
        """Records any failure. A damaged archive alone can raise a dozen kinds of error."""
        try:
            yield
        except Exception as error:
            self.unreadable[file] = str(error) or type(error).__name__

    def folders_upwards(self) -> Iterator[Path]:
        for folder in (self.folder, *self.folder.parents):
            if folder.is_relative_to(self.root):
                yield folder


def first_file(store: Path, names: list[str]) -> list[LibraryFile]:
    found = (name for name in map(os.path.normpath, names) if os.path.isfile(store / name))  # noqa: PTH113 (never raises)
    return [LibraryFile(store, Path(name).as_posix()) for name in islice(found, 1)]


def user_folder() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (never raises)
