"""What Midline keeps on disk, and removing what is of no more use. Only its own home is touched."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home
from completion.base.in_use import paths_in_use
from completion.models.files import GGUF_POINTER, read_json
from completion.models.graph_cache import BUILDER_VERSION
from completion.models.sources import catalogue
from completion.models.sources.download import folder_of
from indexers.files.git import remotes_of

UNUSED_DAYS = 30
_GRAPH = re.compile(r"[0-9a-f]{20}-.+-v(\d+)(\.partial)?")
_INDEX = re.compile(r"[0-9a-f]{10}-(.*)-[0-9a-f]{10}\.db")
_GGUF = re.compile(r"[0-9a-f]{20}-v\d+")


@dataclass(frozen=True, slots=True)
class Item:
    # "model", "graph", "index", "clone", "tokenizer" or "runtime".
    kind: str
    name: str
    # The first is the one that a process marks as in use.
    paths: tuple[Path, ...]
    lock: Path | None = None
    # Why it is of no more use, if that is known.
    obsolete: str = ""
    # What a cache was made from.
    origin: Path | None = None

    @property
    def n_bytes(self) -> int:
        return sum(map(_size, self.paths))

    @property
    def is_unused(self) -> bool:
        """A cache that nothing has opened for long. Models and runtimes are no caches."""
        if self.kind in ("model", "runtime"):
            return False
        times = [path.lstat().st_mtime for path in self.paths if os.path.lexists(path)]
        return time.time() - max(times, default=time.time()) > UNUSED_DAYS * 86400

    @property
    def why_stale(self) -> str:
        return self.obsolete or (f"unused for {UNUSED_DAYS} days" if self.is_unused else "")


def stored_items() -> list[Item]:
    with explaining_disk_errors("list what is stored"):
        return [*_models(), *_graphs(), *_indexes(), *_clones(), *_others()]


def items_of_model(name: str, items: list[Item]) -> list[Item]:
    """Its download, and the graphs that were made from that."""
    entry = catalogue.find(name)
    wanted = folder_of(entry.repo if entry else name).name.lower()
    models = [each for each in items if each.kind == "model"]
    found = [each for each in models if each.paths[0].name.lower() == wanted]
    found = found or [e for e in models if e.name.lower().rpartition("/")[2] == name.lower()]
    if len(found) != 1:
        raise MidlineError(
            f"Midline has downloaded no one model called {name}. `midline prune --dry-run` lists "
            "them. It never removes another program's files."
        )
    return found + [each for each in items if each.origin == found[0].paths[0]]


def is_in_use(item: Item) -> bool:
    return item.paths[0].resolve() in paths_in_use()


def remove(item: Item) -> bool:
    """False if it is in use."""
    with explaining_disk_errors(f"remove {item.paths[0].name}"), suppress(Timeout):
        # Whoever builds it holds this. A model's lock is inside it, so it is let go first.
        with FileLock(item.lock or home() / "prune.lock", blocking=False):
            if is_in_use(item):
                return False
            if item.kind != "model":
                _delete(item.paths)
        _delete(item.paths if item.kind == "model" else ())
        return True
    return False


def remove_unused() -> None:
    """Unasked, only age counts: a folder that is gone may be on a drive that will be back."""
    with suppress(MidlineError, OSError):
        in_use = paths_in_use()
        for item in stored_items():
            if item.is_unused and item.paths[0].resolve() not in in_use:
                remove(item)


def _models() -> Iterator[Item]:
    for folder in _entries("models"):
        if "--" in folder.name and folder.is_dir():
            name = folder.name.replace("--", "/", 1).replace("--", ":")
            yield Item("model", name, (folder,), None if folder.is_symlink() else folder / ".lock")


def _graphs() -> Iterator[Item]:
    for folder in _entries("graphs"):
        if not (found := _GRAPH.fullmatch(folder.name)):
            continue
        record = folder.with_suffix(".origin")
        origin = _origin_in(record)
        obsolete = ""
        if found[2]:
            obsolete = "left unfinished"
        elif int(found[1]) < BUILDER_VERSION:
            obsolete = "made by an earlier release"
        elif origin and _is_model_gone(origin):
            obsolete = "its model is gone"
        name = f"{origin.name}, {folder.name[21:]}" if origin else folder.name
        paths = (folder,) if found[2] else (folder, record)
        yield Item("graph", name, paths, folder.with_suffix(".lock"), obsolete, origin)


def _indexes() -> Iterator[Item]:
    for database in _entries("index"):
        if found := _INDEX.fullmatch(database.name):
            origin = _origin_in(database.with_suffix(".origin"))
            endings: tuple[str, ...] = (".db", ".db-wal", ".db-shm", ".damaged", ".origin")
            endings += (".passages", ".passages-wal", ".passages-shm")
            paths = tuple(database.with_suffix(ending) for ending in endings)
            obsolete = "its folder is gone" if origin and not os.path.lexists(origin) else ""
            name = str(origin or found[1])
            yield Item("index", name, paths, database.with_suffix(".lock"), obsolete)


def _clones() -> Iterator[Item]:
    for holder in _entries("clones"):
        if holder.is_dir():
            remotes = {url for folder in holder.iterdir() for url in remotes_of(folder)}
            yield Item(
                "clone", min(remotes, default=holder.name), (holder,), holder.with_suffix(".lock")
            )


def _others() -> Iterator[Item]:
    for folder in _entries("gguf"):
        if _GGUF.fullmatch(folder.name):
            obsolete = "its model is gone" if _is_model_gone(folder) else ""
            yield Item("tokenizer", folder.name, (folder,), obsolete=obsolete)
    for folder in _entries("runtimes"):
        if folder.is_dir():
            yield Item("runtime", folder.name, (folder,))


def _is_model_gone(folder: Path) -> bool:
    """The folder of a GGUF model is a cache that names the real file."""
    with suppress(MidlineError, KeyError, TypeError):
        return not Path(read_json(folder / GGUF_POINTER)["path"]).exists()
    return not os.path.lexists(folder)


def _entries(name: str) -> list[Path]:
    return sorted((home() / name).glob("*"))


def _origin_in(record: Path) -> Path | None:
    try:
        return Path(os.fsdecode(text)) if (text := record.read_bytes()) else None
    except OSError:
        return None


def _size(path: Path) -> int:
    """A link counts as itself, and not as what it points to."""
    try:
        if path.is_symlink() or not path.is_dir():
            return path.lstat().st_size
        return sum(map(_size, path.iterdir()))
    except OSError:
        return 0


def _delete(paths: tuple[Path, ...]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            # git makes its objects read-only, which Windows takes to forbid deleting them.
            for stored in path.glob("*/.git/objects/*/*"):
                stored.chmod(0o600)
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
