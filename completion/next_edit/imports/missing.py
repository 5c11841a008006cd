"""An import for a name that the user has just used, and that the file does not have."""

import builtins
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from completion.base.background import stop_if_cancelled
from completion.next_edit.candidates import EditCandidate
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.imports.sources import by_definition, by_precedent, from_library
from completion.next_edit.imports.statements import adding
from completion.next_edit.tokens import line_before, line_end, line_start
from indexers.languages import Language
from indexers.retrieval.search import Search
from indexers.syntax.literals import is_identifier_at

_CHANGES_READ = 4
_MAX_NAMES = 6
_FAMILIES = ("python", "javascript", "go", "rust", "jvm")
# The head of an expression or a type, and not a name that is being given a value.
_USE = re.compile(r"(?<![\w.$'\\])(?<!::)([^\W\d]\w++)(?!\s*(?::?=(?![=>])|\??:(?!:|\n)))")
_BINDING = re.compile(
    r"\b(?:import|from|use|package|as|for(?!.*\b(?:in|of|range)\b)|def|class|fn)\b[^(]*\Z"
)
_WORD = re.compile(r"\w+")
_NOT_A_MEMBER = re.compile(r"(?<![\w.])\w+")
# What may stand before ` = ` or ` in `, and the `=` if it follows.
_TARGETS = re.compile(r"([\w, )\]]++)((?<= ):?=(?= ))?")
_IMPORTED = re.compile(r"(?<![\w./'\"])(?<!from )\w++(?!::)")
_JAVASCRIPT_GLOBALS = """
    AbortController Array Blob Buffer Date Element Error Event File FormData Headers Map Node
    Object Omit Partial Pick Promise ReadableStream Readonly Record Request Required Response Set
    TextDecoder TextEncoder URL URLSearchParams WebSocket crypto describe document expect fetch it
    performance process setTimeout test window
"""
# Names that need no import, although some files import something that is called the same.
_BUILT_IN = {
    "python": dir(builtins),
    "javascript": re.findall(r"\w+", _JAVASCRIPT_GLOBALS),
    "rust": ["Box", "Err", "Ok", "Option", "Result", "Some", "String", "Vec"],
    "jvm": ["Error", "Object", "Override", "Process", "Record", "String"],
}


def missing_imports(
    file: SourceFile, cursor: int, changes: Sequence[Change], search: Search
) -> Iterator[EditCandidate]:
    if file.language is None or file.language.family not in _FAMILIES:
        return
    own = [each for each in changes if each.text == file.text]
    for name, following in islice(_new_names(file, cursor, own), _MAX_NAMES):
        precedents = Counter(by_precedent(name, file, search))
        found = [wanted for wanted, _ in precedents.most_common(1)]
        found = found or list(from_library(name, following, file))
        found = found or list(by_definition(name, file, search))
        if file.language.family == "go" and not following.startswith("."):
            continue
        if len(found) == 1 and (match := adding(found[0], file)):
            yield EditCandidate(file, match, "import", {})


def is_built_in(name: str, language: Language) -> bool:
    return name in _BUILT_IN.get(language.family, ())


def _new_names(file: SourceFile, cursor: int, changes: list[Change]) -> Iterator[tuple[str, str]]:
    """The names that the latest changes use and the file lacks, each with the text after it."""
    text = file.text
    names = _FileNames(file, changes)
    seen = set()
    for change in reversed(changes[-_CHANGES_READ:]):
        for found in _USE.finditer(
            text, line_start(text, change.start), line_end(text, change.end)
        ):
            name = found[1]
            is_changed = found.end() > change.start and found.start() < change.end
            # The name at the cursor may not be finished.
            if not is_changed or name in seen or found.end() == cursor:
                continue
            stop_if_cancelled()
            seen.add(name)
            if names.lacks(name, found.start()):
                yield name, text[found.end() : found.end() + 40]


class _FileNames:
    """The names that a file has. It is read once, since a paste asks about thousands."""

    def __init__(self, file: SourceFile, changes: list[Change]) -> None:
        self._file = file
        text = file.text
        for change in sorted(changes, key=lambda each: -each.start):
            head, tail = text[: change.start], text[change.end :]
            text = head + change.old + tail
        self._unchanged = replace(file, text=text)

    def lacks(self, name: str, offset: int) -> bool:
        """Whether the name is used at that offset, and nothing in the file provides it."""
        file = self._file
        if _BINDING.search(line_before(file.text, offset)[-200:]):
            return False
        if file.language is None or is_built_in(name, file.language):
            return False
        if (name.islower() and name in self._assigned) or name in self._declared:
            return False
        if not is_identifier_at(file.language, file.text, offset):
            return False
        return all(self._unchanged.kind_at(at) != "code" for at in self._earlier_uses.get(name, ()))

    @cached_property
    def _earlier_uses(self) -> dict[str, list[int]]:
        offsets = defaultdict(list)
        for found in _NOT_A_MEMBER.finditer(self._unchanged.text):
            offsets[found[0]].append(found.start())
        return offsets

    @cached_property
    def _assigned(self) -> set[str]:
        names = set()
        for found in _TARGETS.finditer(self._file.text):
            targets = found[1] if found[2] else found[1].rpartition(" in ")[0]
            names.update(_WORD.findall(targets))
        return names

    @cached_property
    def _declared(self) -> set[str]:
        outline = self._file.outline
        names = {each.alias.partition("/")[0] for each in outline.imports}
        names |= {each.name for each in outline.definitions if not each.owner}
        names |= {span.definition.name for span in outline.local_names}
        for _, statement in outline.import_statements:
            names.update(_IMPORTED.findall(statement))
        return names
