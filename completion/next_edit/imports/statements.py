"""Writing an import in a file's own manner, where it belongs among the others."""

import re
from itertools import accumulate

from completion.next_edit.files import SourceFile
from completion.next_edit.imports.sources import Wanted
from completion.next_edit.rule import Substitution
from completion.next_edit.tokens import line_end

# A shebang, comments, a module's docstring, directives and the package's name.
_PREAMBLE = re.compile(
    r"""(?:\s*+(?:\#(?!\[).*|//(?!/).*|/\*[\s\S]*?\*/|r?(\"\"\"|\'\'\')[\s\S]*?\1"""
    r"""|package\ .*|["']use\ \w+["'];?))*+"""
)
_GO_BLOCK = re.compile(r"^import \((?:\n.*+)*?(?=\n\))", re.MULTILINE)


def adding(wanted: Wanted, file: SourceFile) -> Substitution | None:
    assert file.language
    family = file.language.family
    statements = _statements(file)
    if family == "go":
        return _in_go(wanted, file, statements)
    if wanted.name == wanted.alias and (joined := _joining(wanted, file, statements)):
        return joined
    if family == "python":
        statement = _in_python(wanted)
    elif family == "javascript":
        statement = _in_javascript(wanted, "".join(text for _, text in statements))
    else:
        path = f"{wanted.module}/{wanted.name}".split("/")
        renamed = "" if wanted.alias == wanted.name else f" as {wanted.alias}"
        ending = "" if file.language.name == "kotlin" else ";"
        is_rust = family == "rust"
        head = f"use {'::'.join(path)}" if is_rust else f"import {'.'.join(path)}"
        statement = head + renamed + ending
    return _placed(statement, file, statements)


def _statements(file: SourceFile) -> list[tuple[int, str]]:
    """Those at the top level, each with its offset."""
    lines = file.text.split("\n")
    n_chars_above = [0, *accumulate(map(len, lines))]
    found = []
    for line, statement in file.outline.import_statements:
        is_import = re.match(r"(?:import|from|use)\b|const .*require\(", statement)
        if is_import and lines[line].startswith(statement.partition("\n")[0]):
            found.append((n_chars_above[line] + line, statement))
    return found


def _joining(
    wanted: Wanted, file: SourceFile, statements: list[tuple[int, str]]
) -> Substitution | None:
    """Into a list of names from the same module, in the order of the alphabet."""
    assert file.language
    for offset, statement in statements:
        imports = list(file.language.read_import(statement))
        is_list = "{" in statement or statement.startswith("from")
        is_same = all(each.module == wanted.module and each.name != "*" for each in imports)
        if not (is_list and is_same) or statement.startswith("import type"):
            continue
        opening = statement.index("{") if "{" in statement else statement.index(" import")
        items = re.compile(r"(?:type )?\b(?!import\b|from\b)(\w+)(?: as \w+)?")
        end = statement.rindex("}") if "}" in statement else len(statement.partition("#")[0])
        found = list(items.finditer(statement, opening, end))
        if not found:
            continue
        lead = statement[statement.rfind("\n", 0, found[0].start()) + 1 : found[0].start()]
        separator = f",\n{lead}" if lead.isspace() else ", "
        if later := next((each for each in found if each[1] > wanted.name), None):
            return Substitution(
                offset + later.start(), offset + later.start(), wanted.name + separator
            )
        return Substitution(
            offset + found[-1].end(), offset + found[-1].end(), separator + wanted.name
        )
    return None


def _in_python(wanted: Wanted) -> str:
    parts = wanted.module.split("/")
    n_dots = 1 + parts.count("..") if parts[0] in (".", "..") else 0
    module = "." * n_dots + ".".join(part for part in parts if part not in (".", "..", ""))
    imported = wanted.name or module
    renamed = "" if wanted.alias in (imported, wanted.module) else f" as {wanted.alias}"
    return (
        f"from {module} import {imported}{renamed}" if wanted.name else f"import {module}{renamed}"
    )


def _in_javascript(wanted: Wanted, others: str) -> str:
    quote = "'" if others.count("'") > others.count('"') else '"'
    ending = ";" if not others or ";" in others else ""
    extension = ".js" if wanted.module.startswith(".") and f".js{quote}" in others else ""
    module = f"{quote}{wanted.module}{extension}{quote}"
    is_required = "require(" in others and "import" not in others
    if wanted.name in ("", "default"):
        names = wanted.alias if wanted.name or is_required else f"* as {wanted.alias}"
    else:
        renamed = f"{':' if is_required else ' as'} {wanted.alias}"
        inside = wanted.name + ("" if wanted.alias == wanted.name else renamed)
        names = f"{{{inside}}}" if re.search(r"\{\w", others) else f"{{ {inside} }}"
    if is_required:
        return f"const {names} = require({module}){ending}"
    return f"import {names} from {module}{ending}"


def _in_go(wanted: Wanted, file: SourceFile, statements: list[tuple[int, str]]) -> Substitution:
    is_named_so = wanted.alias in re.split(r"[/.-]", wanted.module)
    item = f'"{wanted.module}"' if is_named_so else f'{wanted.alias} "{wanted.module}"'
    block = _GO_BLOCK.search(file.text)
    if block is None:
        return _placed(f"import {item}", file, statements)
    at = line_end(file.text, block.start())
    # The standard library, whose paths begin with no domain, comes first.
    order = "." in wanted.module.partition("/")[0], wanted.module
    for found in re.compile(r'"(([^"/]*)[^"]*)".*').finditer(file.text, *block.span()):
        if ("." in found[2], found[1]) < order:
            at = found.end()
    return Substitution(at, at, f"\n\t{item}")


def _placed(statement: str, file: SourceFile, statements: list[tuple[int, str]]) -> Substitution:
    """After the statement that begins most like it and sorts before it."""
    if not statements:
        preamble = _PREAMBLE.match(file.text)
        at = preamble.end() if preamble else 0
        return Substitution(at, at, f"\n\n{statement}" if at else f"{statement}\n\n")

    def key(text: str) -> tuple[str, str]:
        quoted = re.search(r"""["'](.*)["']""", text)
        name = quoted[1] if quoted else text.partition(" ")[2]
        return f"{text.partition(' ')[0]}{name.startswith('.')}", name

    alike = [each for each in statements if key(each[1])[0] == key(statement)[0]]
    earlier = [each for each in alike if key(each[1]) < key(statement)]
    if alike and not earlier and "__future__" not in alike[0][1]:
        return Substitution(alike[0][0], alike[0][0], f"{statement}\n")
    offset, text = (earlier or statements)[-1]
    at = line_end(file.text, offset + len(text))
    return Substitution(at, at, f"\n{statement}")
