"""The places offered after a definition is renamed, against a real language server's rename."""

import shutil
from collections import Counter, defaultdict
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from bench.context.corpora import cache_dir, roots_for
from bench.next_edit.language_server import LanguageServer, Place, Symbol
from completion.next_edit.session import EditSession
from completion.workspace.document import Document, Edit
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Repositories, read_text
from indexers.files.locations import path_of

TUNING = {"python": ("rich", "httpx", "scrapy"), "typescript": ("mobx", "mongodb", "pacer")}
HELD_OUT = {
    "python": ("flask", "werkzeug", "mkdocs", "poetry"),
    "typescript": ("rxjs", "query-core", "tiptap", "db"),
}
_SYMBOLS_EACH = 50


class _Typist:
    """Renames one definition, and accepts every offer that follows."""

    def __init__(self, root: Path, visibility: Visibility) -> None:
        self._root = root
        self._workspace = Workspace()
        self._session = EditSession(self._workspace, visibility)
        # By file and line, the first column of each edit and how much longer it made the line.
        self._growth: dict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)

    async def offered_after(self, symbol: Symbol) -> set[Place]:
        offered = set()
        location = (self._root / symbol.definition.path).as_uri()
        lines = self._document(location).text.split("\n")[: symbol.definition.line]
        start = sum(len(line) + 1 for line in lines) + symbol.definition.column
        new = f"{symbol.name}Renamed"
        edit = Edit(start, symbol.name, new)
        with closing(self._workspace), closing(self._session):
            self._apply(location, edit)
            while offer := await self._session.offer(location, edit.start + len(edit.inserted)):
                location, edit = offer.location, Edit(offer.start, offer.old, offer.new)
                offered.add(self._apply(location, edit))
                if offer.kind != "rename":
                    break
        return offered

    def _document(self, location: str) -> Document:
        if (document := self._workspace.document(location)) is None:
            document = Document(read_text(Path(path_of(location))), "", 0, "utf-32")
            self._workspace.open(location, document)
        return document

    def _apply(self, location: str, edit: Edit) -> Place:
        """Returns where the edit is in the file on disk."""
        document = self._document(location)
        before = document.text[: edit.start]
        path = Path(path_of(location)).relative_to(self._root).as_posix()
        line, column = before.count("\n"), len(before.rpartition("\n")[2])
        for earlier, growth in sorted(self._growth[path, line]):
            column -= growth if earlier < column else 0
        self._growth[path, line].append((column, len(edit.inserted) - len(edit.removed)))
        self._workspace.edited(location, [document.apply(edit)])
        self._session.edited(location, [edit])
        return Place(path, line, column)


def symbols_of(root: Path, language: str) -> list[Symbol]:
    """Kept in the cache folder, as the servers take a minute."""
    kept = cache_dir() / "renames" / f"{root.parent.name}.json"
    if not kept.exists():
        with TemporaryDirectory() as folder:
            copy = shutil.copytree(root, Path(folder).resolve() / root.name)
            with closing(LanguageServer(copy, language)) as server:
                symbols = list(islice(server.symbols(seed=0), _SYMBOLS_EACH))
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(msgspec.json.encode(symbols))
    return msgspec.json.decode(kept.read_bytes(), type=list[Symbol])


async def measure(root: Path, language: str, shows: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    with TemporaryDirectory() as state, closing(Repositories(Path(state))) as repositories:
        repositories.index(root)
        for symbol in symbols_of(root, language):
            offered = await _Typist(root, Visibility(repositories)).offered_after(symbol)
            wanted = set(symbol.uses)
            counts.update(symbols=1, wanted=len(wanted), offered=len(offered))
            counts.update(right=len(offered & wanted), exact=offered == wanted)
            if shows and offered != wanted:
                print(f"{symbol.name} {_line_at(root, symbol.definition)}")
                for word, places in (("wrong", offered - wanted), ("missed", wanted - offered)):
                    for place in sorted(places)[:2]:
                        print(f"    {word} (of {len(places)}) {_line_at(root, place)}")
    return counts


async def compare(is_tuning: bool, shows: bool) -> None:
    print("| | Symbols | Places | Precision | Recall | Symbols wholly right |")
    for language, names in (TUNING if is_tuning else HELD_OUT).items():
        total: Counter[str] = Counter()
        for name, root in zip(names, roots_for(list(names), ()), strict=True):
            counts = await measure(root, language, shows)
            total += counts
            _print_row(name, counts)
        _print_row(language, total)


def _line_at(root: Path, place: Place) -> str:
    line = read_text(root / place.path).split("\n")[place.line]
    return f"{place.path}:{place.line + 1}: {line.strip()[:100]}"


def _print_row(name: str, counts: Counter[str]) -> None:
    wholes = counts["offered"], counts["wanted"], counts["symbols"]
    parts = counts["right"], counts["right"], counts["exact"]
    shares = [f"{part / max(whole, 1):.1%}" for part, whole in zip(parts, wholes, strict=True)]
    print(
        f"| {name} | {counts['symbols']} | {counts['wanted']} | {' | '.join(shares)} |", flush=True
    )
