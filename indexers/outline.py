"""Reads a file's definitions, imports and local variables from its syntax tree."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from indexers.headers import (
    comment_above,
    decorators_of,
    docstring_in,
    header_of,
    header_up_to,
    props_header,
)
from indexers.languages import any_language_of
from indexers.languages.language import Import, Language
from indexers.names import IDENTIFIER, Chain, class_name_for, leading_chain, type_names
from indexers.sketches import returned_keys
from indexers.syntax.regions import code_of

if TYPE_CHECKING:
    from tree_sitter import Node

# When several patterns match one name, the first of these decides what it is.
_ROLES = ("class", "extension", "function", "field", "variable", "local")
_CONSTRUCTORS = ("__init__", "constructor", "__construct", "initialize")
# Type arguments, and the verb of `Get-Total`, which is no owner.
_NOT_THE_NAME = re.compile(r"[<\[].*|\A\w[\w-]*-(?=\w)", re.DOTALL)
_TYPE_EXPRESSION = re.compile(r"(?:\w+\.)?Annotated\[\s*([^,]*)|[\w.]+ ?[\[|][^()]*\Z")


class Definition(NamedTuple):
    path: str
    line: int
    name: str
    # "class", "alias" (a type with no body), "extension", "function" or "variable".
    kind: str
    # The type that it is a member of, and the header of the block that it is written in.
    owner: str
    container: str
    header: str
    doc: str
    # A type's bases, a function's result or a variable's annotation.
    types: tuple[Chain, ...]
    value: Chain
    # The lines that stand above its header, and the object that an untyped function returns.
    decorators: str = ""
    returns: str = ""

    @property
    def is_type(self) -> bool:
        return self.kind in ("class", "alias")

    @property
    def is_constructor(self) -> bool:
        return self.name in _CONSTRUCTORS or self.name == self.owner


class Span(NamedTuple):
    """A definition and the lines that it covers; for a local, those of its function."""

    definition: Definition
    first_line: int
    last_line: int


@dataclass(slots=True)
class Outline:
    module: str
    has_errors: bool = False
    imports: list[Import] = field(default_factory=list)
    # The first line of each import statement, with its text.
    import_statements: list[tuple[int, str]] = field(default_factory=list)
    definitions: list[Definition] = field(default_factory=list)
    blocks: list[Span] = field(default_factory=list)
    local_names: list[Span] = field(default_factory=list)


@dataclass(slots=True)
class _Match:
    role: str
    node: Node
    captures: dict[str, list[Node]]
    definition: Definition | None = None

    def first(self, capture: str) -> Node | None:
        nodes = self.captures.get(capture)
        return min(nodes, key=lambda node: node.start_byte) if nodes else None

    @property
    def last(self) -> Node:
        """The node that it ends with. In Dart a body stands beside its signature."""
        body = self.first("body")
        return body if body and body.end_byte > self.node.end_byte else self.node


def outline_of(path: str, text: str, language: Language | None) -> Outline:
    if language is None:
        return Outline(module="")
    if language.embedding and language.is_programming:
        language, text = code_of(language, text, language.family) or (language, "")
    return _OutlineBuilder(path, text.encode(errors="replace"), language).read()


def module_of(path: str, language: Language) -> str:
    """The name by which other files import this one, unless it declares a package."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0].removesuffix(".d")
    if language.modules != "file" or stem in language.folder_files:
        return folder
    return posixpath.join(folder, stem)


class _OutlineBuilder:
    def __init__(self, path: str, source: bytes, language: Language) -> None:
        self._path = path
        self._source = source
        self._language = language
        self._outline = Outline(module_of(path, language))
        # The position of each member variable in the definitions, by owner and name.
        self._fields: dict[tuple[str, str], int] = {}
        # What stands before a function's name and is no type, such as the table that Lua returns.
        self._not_owners = {"prototype", "module", "exports"}

    def read(self) -> Outline:
        found, self._outline.has_errors = self._language.matches(self._source)
        around: list[_Match] = []
        for match in self._merge(found):
            while around and around[-1].last.end_byte < match.node.end_byte:
                around.pop()
            if match.role != "scope":
                self._add(match, around)
            if match.role in ("class", "extension", "function", "scope", "variable"):
                around.append(match)
        return self._outline

    def _merge(self, found: list[dict[str, list[Node]]]) -> list[_Match]:
        """One match for each defined name, outer ones first."""
        by_name: dict[int, _Match] = {}
        scopes = []
        statements = {}
        for captures in found:
            if "import" in captures:
                statements[captures["import"][0].start_byte] = captures["import"][0]
            elif "package" in captures:
                self._outline.module = "/".join(
                    IDENTIFIER.findall(self._text(*captures["package"]))
                )
            elif "exports" in captures:
                self._not_owners.add(self._text(*captures["exports"]))
            elif "props" in captures:
                self._add_props(captures["props"][0])
            elif "scope" in captures:
                scopes.append(_Match("scope", captures["scope"][0], {}))
            else:
                role = next(role for role in _ROLES if role in captures)
                match = _Match(role, captures[role][0], captures)
                known = by_name.setdefault(captures["name"][0].start_byte, match)
                if known is not match:
                    if _ROLES.index(role) < _ROLES.index(known.role):
                        known.role = role
                        known.node = match.node
                    for capture, nodes in captures.items():
                        known.captures.setdefault(capture, []).extend(nodes)
        for _, node in sorted(statements.items()):
            self._add_import(node)
        named = [match for match in by_name.values() if match.node.start_byte not in statements]
        return sorted(named + scopes, key=lambda each: (each.node.start_byte, -each.node.end_byte))

    def _add_import(self, node: Node) -> None:
        if imports := list(self._language.read_import(self._text(node)[:60_000])):
            self._outline.imports += imports
            start = self._source.rfind(b"\n", 0, node.start_byte) + 1
            statement = self._source[start : node.end_byte].decode(errors="replace").strip()
            self._outline.import_statements.append((node.start_point[0], statement))

    def _add_props(self, node: Node) -> None:
        """They stand for the component, which has its file's name."""
        if any_language_of(self._path).embedding:
            name = posixpath.basename(self._path).partition(".")[0]
            header = props_header(self._source, node)
            self._outline.definitions.append(
                Definition(
                    self._path, node.start_point[0], name, "alias", "", "", header, "", (), ()
                )
            )

    def _add(self, match: _Match, around: list[_Match]) -> None:
        function = next((up for up in reversed(around) if up.role in ("function", "scope")), None)
        holders = [up for up in around if up.role in ("class", "extension") and up.definition]
        holder = holders[-1] if holders else None
        if match.role == "field":
            if holder is None:
                return
            is_local = False
        elif match.role == "extension" and "implied" in match.captures:
            # A table belongs to its model, wherever the statement that makes it stands.
            holder, is_local = None, False
        elif holder and function and holder.node.start_byte > function.node.start_byte:
            is_local = match.role == "local"
        else:
            is_local = function is not None or match.role == "local"
        # The functions of an object literal are members of the variable that holds it.
        if holder is None and match.role == "function" and around and around[-1].role == "variable":
            inside = match.node.parent and match.node.parent.parent
            if inside and inside.type == "pair":
                return
            holder = around[-1]
        definition = match.definition = self._define(match, None if is_local else holder, is_local)
        if definition is None:
            return
        if match.role in ("class", "extension", "function"):
            self._outline.blocks.append(_span(definition, match))
        if is_local or match.role == "field":
            scope = function or holder
            span = _span(definition, scope) if scope else Span(definition, 0, 1 << 30)
            if is_local or not definition.value:
                self._outline.local_names.append(span)
        if not is_local:
            self._publish(definition)

    def _publish(self, definition: Definition) -> None:
        definitions = self._outline.definitions
        if definition.kind != "variable":
            definitions.append(definition)
            return
        if definition.owner and len(definition.value) == 1 and not definition.types:
            # `self.pool = pool` takes the parameter's type.
            for local, first_line, last_line in reversed(self._outline.local_names[-40:]):
                if local.name == definition.value[0] and first_line <= definition.line <= last_line:
                    definition = definition._replace(types=local.types, value=local.value)
                    break
        index = self._fields.setdefault((definition.owner, definition.name), len(definitions))
        if index == len(definitions):
            definitions.append(definition)
        elif not (known := definitions[index]).types and not known.value:
            definitions[index] = known._replace(types=definition.types, value=definition.value)

    def _define(self, match: _Match, holder: _Match | None, is_local: bool) -> Definition | None:
        name_node = match.captures["name"][0]
        *qualifiers, name = self._names(name_node) or [""]
        if not name:
            return None
        body, value = match.first("body"), match.first("value")
        kind = "variable" if match.role in ("field", "local") else match.role
        outer = holder.definition if holder else None
        owner = outer.name if outer else ""
        if kind == "function":
            qualifiers = self._names(match.first("owner")) or qualifiers
            named = [each for each in qualifiers if each not in self._not_owners]
            owner = named[-1] if named else owner
        elif named_owner := self._names(match.first("owner")):
            owner = named_owner[-1]
        if kind == "extension" and "implied" in match.captures:
            name = class_name_for(name)
        annotations = match.captures.get("base" if kind in ("class", "extension") else "type", [])
        header = doc = decorators = returns = ""
        family = self._language.family
        is_script = family in ("python", "javascript")
        if last := match.first("last"):
            header = header_up_to(self._source, match.node, last)
        elif not (is_local and kind == "variable"):
            header = header_of(self._source, match.node, name_node, body, value, is_script)
            decorators = "\n".join(decorators_of(self._source, match.node)) if is_script else ""
            if family == "javascript" and kind == "function" and body and not annotations:
                returns = returned_keys(self._source, body)
            if self._language.blocks == "indentation":
                doc = docstring_in(self._source, body) if body else ""
            elif kind != "variable":
                doc = comment_above(self._source, match.node)
        chain = leading_chain(self._text(value)) if value and kind == "variable" else ()
        types = type_names(self._text(*annotations)) if annotations else ()
        if family == "python" and value and not is_local and types in ((), (("TypeAlias",),)):
            types = _aliased_types(name, self._text(value))
        if kind == "variable" and not types and "implied" in match.captures:
            types = ((class_name_for(name),),)
        elif "chainable" in match.captures:
            types = ((owner,),)
        return Definition(
            path=self._path,
            line=name_node.start_point[0],
            name=name,
            kind="alias" if kind == "class" and body is None else kind,
            owner=owner,
            container=outer.header if outer and outer.kind in ("class", "extension") else "",
            header=header,
            doc=doc,
            types=types,
            value=() if chain in (("None",), ("null",), ("nil",)) else chain,
            decorators=decorators,
            returns=returns,
        )

    def _names(self, node: Node | None) -> list[str]:
        return IDENTIFIER.findall(_NOT_THE_NAME.sub("", self._text(node))) if node else []

    def _text(self, *nodes: Node) -> str:
        pieces = [self._source[node.start_byte : node.end_byte] for node in nodes]
        return b" ".join(pieces).decode(errors="replace")


def _aliased_types(name: str, value: str) -> tuple[Chain, ...]:
    """Python writes an alias as an assignment: `CurrentUser = Annotated[User, Depends(...)]`."""
    found = _TYPE_EXPRESSION.match(value) if name[0].isupper() and not name.isupper() else None
    return type_names(found[1] or found[0]) if found else ()


def _span(definition: Definition, match: _Match) -> Span:
    return Span(definition, match.node.start_point[0], match.last.end_point[0])
