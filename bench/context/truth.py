"""Which uses refer to a definition in another file, decided without the retriever's parser.

Line patterns find the functions, methods and classes that exactly one file defines. A use of such
a name counts when the text shows that it means that definition and not a library's namesake.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

LANGUAGE_OF_EXTENSION = {
    ".py": "python", ".js": "javascript", ".jsx": "javascript", ".ts": "typescript",
    ".tsx": "typescript", ".go": "go", ".rs": "rust", ".java": "java", ".kt": "kotlin",
    ".c": "c", ".h": "c", ".cpp": "cpp", ".cc": "cpp", ".hpp": "cpp", ".cs": "csharp",
    ".rb": "ruby", ".php": "php",
}  # fmt: skip

_CLASS = r"^[ \t]*(?:[\w()]+ )*(?:class|interface|struct|enum|trait|module|object) (?P<name>\w+)"
_ECMASCRIPT = (
    r"^(?:export )?(?:default )?(?:async )?function\*? (?P<name>\w+)",
    r"^(?:export )?const (?P<name>\w+)(?:: [^=\n]+)? =\s+(?:async )?(?:[(<]|function|\w+ =>)",
    r"^[ \t]+(?:(?:public|private|protected|static|async|override) )+(?P<name>\w+)[<(]",
    r"^[ \t]+(?P<name>\w+)(?:<.*>)?\([^()\n]*\)(?:(?:: .+)? \{|: .+)$",
)
_TYPED = (
    r"^[ \t]*(?!return|new|else|throw)"
    r"(?:\w[\w<>\[\],.?*&:]* +)+(?<!new )(?<![,:] )[*&]*(?P<name>\w+)\(",
)
_FUNCTIONS = {
    "python": (r"^[ \t]*(?:async )?def (?P<name>\w+)",),
    "javascript": _ECMASCRIPT,
    "typescript": _ECMASCRIPT,
    "go": (
        r"^func (?:\([^)]*\) )?(?P<name>\w+)",
        r"^\t(?P<name>\w+)\(",
    ),
    "rust": (r"^[ \t]*(?:[\w()]+ )*fn (?P<name>\w+)",),
    "kotlin": (r"^[ \t]*(?:\w+ )*fun (?:<.*> )?(?:\w+\.)?(?P<name>\w+)",),
    "ruby": (r"^[ \t]*def (?:self\.)?(?P<name>\w+)",),
    "php": (r"^[ \t]*(?:\w+ )*function &?(?P<name>\w+)",),
}
_CLASSES = {
    "go": r"^type (?P<name>\w+) (?:struct|interface)",
    "c": r"^(?:typedef )?(?:class|struct|enum) (?P<name>\w+)[^;(=]*\{",
    "cpp": r"^[ \t]*(?:class|struct|enum) (?P<name>\w+)[^;(=]*\{",
}
_IMPORT = re.compile(
    r"^[ \t]*(?:from \S+ import (?:\([^)]*\)|.*)|import \([^)]*\)"
    r"|(?:import|export) [^;'\"()=]*?from ['\"].*|import .*"
    r"|(?:const|let|var) [^;=]*= require\(.*|(?:pub\S* )?use [^;]*;|using [^;(]*;"
    r"|(?:#include|require|package|namespace)\b.*|export \{[^}]*\})",
    re.MULTILINE,
)
_STRING = r"\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])*'(?!\w)"
_HASH_PROSE = re.compile(rf"\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|#.*|{_STRING}")
_SLASH_PROSE = re.compile(rf"/\*[\s\S]*?\*/|//.*|`[^`]*`|{_STRING}")
_USE = re.compile(r"(?:(\w*)\s*(\.|->|::))?(?<![\w$@])([A-Za-z_]\w*)")
_SELF = ("self", "this", "cls", "Self", "super", "parent", "static")
_NO_IMPORT_NEEDED = ("go", "java", "kotlin", "csharp", "php")
_GLOBAL = ("c", "cpp", "ruby")
# Methods of the standard libraries' types, which a receiver of unknown type may mean instead.
_STANDARD = frozenset(
    ("toString", "forEach", "hashCode", "isEmpty", "getMessage", "getName", "getClass", "indexOf",
     "is_empty", "to_string", "as_ref", "as_str", "as_bytes", "into_iter", "to_vec", "is_some",
     "is_none", "iter_mut", "as_slice", "WriteString", "WriteByte", "to_s")
)  # fmt: skip


@dataclass(frozen=True)
class Target:
    """The definition that a task's hidden text uses."""

    path: str
    name: str
    kind: str
    # Each of its headers, from the start of the line to the end of the name.
    headers: tuple[str, ...]


class Use(NamedTuple):
    offset: int
    target: Target


def language_of_path(path: str) -> str | None:
    return LANGUAGE_OF_EXTENSION.get(posixpath.splitext(path)[1])


def code_only(text: str, language: str) -> str:
    """The text with comments and strings turned into spaces."""
    return (_HASH_PROSE if language in ("python", "ruby") else _SLASH_PROSE).sub(_blank, text)


def without_imports(text: str, code: str) -> tuple[str, list[str]]:
    """`code` with its import statements turned into spaces, and those statements."""
    statements = []
    for found in _IMPORT.finditer(text):
        if code[found.start() : found.end()].strip():
            statements.append(found[0])
            code = code[: found.start()] + _blank(found) + code[found.end() :]
    return code, statements


def unique_definitions(texts: Mapping[str, str]) -> dict[str, Target]:
    found: defaultdict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for path, text in texts.items():
        language = language_of_path(path) or ""
        code = code_only(text, language)
        patterns = [("function", each) for each in _FUNCTIONS.get(language, _TYPED)]
        for kind, pattern in [("class", _CLASSES.get(language, _CLASS)), *patterns]:
            for match in re.finditer(pattern, code, re.MULTILINE):
                if language == "go" and match[0][0] == "\t" and not _in_interface(code, match):
                    continue
                is_member = kind == "function" and match[0].startswith((" ", "\t", "func ("))
                start = text.rfind("\n", 0, match.start("name")) + 1
                header = text[start : match.end("name")].strip()
                found[match["name"]].append((path, "method" if is_member else kind, header))
    return {
        name: Target(places[0][0], name, places[0][1], tuple(header for _, _, header in places))
        for name, places in found.items()
        if len({path for path, _, _ in places}) == 1
        and name not in ("if", "for", "while", "switch", "catch", "function", "constructor")
    }


def first_uses(path: str, text: str, targets: Mapping[str, Target], project: str) -> Iterator[Use]:
    """Where the file first mentions each name, if that mention uses another file's definition."""
    language = language_of_path(path) or ""
    code, imports = without_imports(text, code_only(text, language))
    seen = set()
    for match in _USE.finditer(code):
        qualifier, access, name = match.groups()
        target = targets.get(name)
        if name in seen or target is None or target.path == path:
            continue
        seen.add(name)
        is_call = re.match(r"(?:(?:::)?<[^()\n]*>)?\(", code[match.end() : match.end() + 80])
        if target.kind != "class" and not is_call:
            continue
        # In Go, a name that starts a line and has a type or a colon after it is a field's.
        if language == "go" and re.match(r" +[\w*\[]|:", code[match.end() : match.end() + 80]):
            continue
        if access:
            is_meant = _is_meant_after(qualifier, target, imports, project)
        elif naming := [each for each in imports if re.search(rf"(?<![/'\"])\b{name}\b", each)]:
            is_meant = target.kind != "method" and _is_internal(naming[0], target, project)
        else:
            is_neighbour = posixpath.dirname(path) == posixpath.dirname(target.path)
            is_seen = language in _GLOBAL or (language in _NO_IMPORT_NEEDED and is_neighbour)
            is_meant = is_seen and (target.kind != "method" or language not in ("go", "php"))
        if is_meant:
            yield Use(match.start(3), target)


def _in_interface(code: str, line: re.Match[str]) -> bool:
    """In Go, only the block tells an interface's method from a call."""
    return code.rfind("interface {\n", 0, line.start()) > code.rfind("}\n", 0, line.start())


def _is_meant_after(qualifier: str, target: Target, imports: list[str], project: str) -> bool:
    if qualifier in _SELF:
        return target.kind == "method"
    lines = [line for each in imports for line in (each.split("\n") if '"' in each else [each])]
    naming = [line for line in lines if qualifier and re.search(rf"\b{qualifier}\b", line)]
    if naming and not any(_is_internal(line, target, project) for line in naming):
        return False
    if qualifier.lower() in _words(target.path):
        return bool(naming) or target.kind == "method"
    # A one-word method such as `close` could be any library's.
    is_compound = re.search(r"[a-z](?:_[a-z]|[A-Z])", target.name) is not None
    return target.kind == "method" and is_compound and target.name not in _STANDARD


def _is_internal(statement: str, target: Target, project: str) -> bool:
    if re.search(r"from \.|['\"](?:\.|@/)|use (?:crate|super|self)\b", statement):
        return True
    source = _words(statement.partition(" import ")[0].replace(target.name, ""))
    folders = _words(posixpath.dirname(target.path))
    if language_of_path(target.path) == "python":
        return not source.isdisjoint({project.lower(), *_words(target.path.partition("/")[0])})
    return project.lower() in statement.lower() or len(source & folders - {"com", "org"}) > 0


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - {"py", "go", "src"}


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0])
