"""Where a name could be imported from."""

import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from completion.next_edit.files import SourceFile
from indexers.outline import module_of
from indexers.retrieval.search import Search

_GO_PACKAGES = """bufio bytes context encoding/base64 encoding/json errors flag fmt io io/fs log
    log/slog maps math net net/http net/url os os/exec path/filepath reflect regexp runtime slices
    sort strconv strings sync sync/atomic testing time unicode unicode/utf8"""
_COMMON = {
    "python": {
        "collections": "Counter OrderedDict defaultdict deque namedtuple",
        "contextlib": "closing contextmanager suppress",
        "dataclasses": "dataclass",
        "enum": "Enum",
        "functools": "lru_cache partial wraps",
        "pathlib": "Path",
        "typing": "Annotated Any Literal Optional Protocol TypedDict TypeVar Union",
    },
    "rust": {
        "std/collections": "BTreeMap BTreeSet HashMap HashSet VecDeque",
        "std/path": "Path PathBuf",
        "std/sync": "Arc Mutex RwLock",
        "std/time": "Duration Instant",
    },
    "jvm": {
        "java/util": "ArrayList Arrays Collections HashMap HashSet List Map Objects Optional Set"
    },
}


@dataclass(frozen=True, slots=True)
class Wanted:
    """As an `Import`, but from the user's file."""

    module: str
    name: str
    alias: str


def by_precedent(name: str, file: SourceFile, search: Search) -> Iterator[Wanted]:
    """Once for each file that imports it."""
    assert file.language
    family = file.language.family
    for path, text, each in search.importers_of(name, family):
        module = each.module
        is_beside = search.is_beside(path)
        if family == "go":
            # The index leaves a module's version out.
            quoted = re.findall(r'"([\w./-]+)"', text[:5000])
            module = next(
                (path for path in quoted if re.sub(r"[/.]v\d+", "", path) == module), module
            )
        elif module.startswith("."):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), module))
            if target == module_of(file.path, file.language):
                continue
            module = _relative(target, file.path)
        elif family == "rust" and module.partition("/")[0] in ("self", "super") and not is_beside:
            continue
        yield Wanted(module, each.name, each.alias)


def from_library(name: str, following: str, file: SourceFile) -> Iterator[Wanted]:
    assert file.language
    family = file.language.family
    if re.match(r"\.\w", following):
        if family == "python" and name in sys.stdlib_module_names:
            yield Wanted(name, "", name)
        if family == "go":
            paths = [each for each in _GO_PACKAGES.split() if posixpath.basename(each) == name]
            yield from (Wanted(path, "", name) for path in paths)
    if file.language.name != "kotlin":
        for module, names in _COMMON.get(family, {}).items():
            if name in names.split():
                yield Wanted(module, name, name)


def by_definition(name: str, file: SourceFile, search: Search) -> Iterator[Wanted]:
    assert file.language
    family = file.language.family
    for definition, module in search.definitions_of(name, family):
        header = definition.header
        inside_source = re.sub(r"^(?:.*/)?src(?:/|$)", "", module)
        if family == "python":
            is_relative = any(each.module.startswith(".") for each in file.outline.imports)
            yield Wanted(_relative(module, file.path) if is_relative else inside_source, name, name)
        elif family == "javascript" and header.startswith("export"):
            imported = "default" if header.startswith("export default") else name
            yield Wanted(_relative(module, file.path), imported, name)
        elif family == "rust" and header.startswith("pub"):
            is_same_crate = file.path.startswith(module.removesuffix(inside_source))
            if is_same_crate:
                yield Wanted(f"crate/{inside_source}".rstrip("/"), name, name)
        elif family == "jvm" and module and module != file.outline.module:
            yield Wanted(module, name, name)


def _relative(module: str, path: str) -> str:
    relative = posixpath.relpath(f"/{module}", f"/{posixpath.dirname(path)}")
    return relative if relative.startswith(".") else f"./{relative}"
