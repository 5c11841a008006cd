"""Builds a file's names from its scopes query, which `languages/queries/README.md` describes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from indexers.languages import grammars
from indexers.syntax.bindings.names import (
    ASSIGNMENTS,
    CALL,
    FUNCTION_SCOPES,
    TYPE_SCOPES,
    Declaration,
    FileNames,
    Occurrence,
    Scope,
)
from indexers.syntax.regions import Code
from indexers.syntax.trees import tree_of

if TYPE_CHECKING:
    from tree_sitter import Node

    from indexers.languages.grammars import Captures

# Where several patterns match one name, the first of these says what it is.
_ROLES = ("variable", "source", "member", "keyword", "ignore", "use.call", "use")
_EXPRESSIONS = frozenset(
    ("call", "same", "cast", "generic", "list", "row", "index", "returned", "assignment")
)
_DETAILS = frozenset(
    ("object", "callee", "arguments", "inner", "value", "type", "head", "argument", "function")
)
_NAMES_IN_TEXT = {
    "names.all": re.compile(r"""(?<![\w.])(?<!["'])([^\W\d]\w*)"""),
    "names.braced": re.compile(r"(?<!\{)\{([^\W\d]\w*)(?=[:}])"),
    "names.first": re.compile(r"\A([^\W\d]\w*)"),
}
_NAME = re.compile(r"[$@#-]*[^\W\d][\w$.\u0300-\u036f-]*[?!]?|\$+\w*")
_READ_FIRST = ("value", "items", "after")
_NO_CAPTURES: Captures = {}
_OWN_SCOPES = ("function", "class", "outside")


def read_names(path: str, code: Code) -> FileNames | None:
    """None if the language has no scopes query or grammar, or the text cannot be parsed in time."""
    language = code.language
    if not language.scopes or (tree := tree_of(language, code.text)) is None:
        return None
    reader = _Reader(FileNames(path, language, code.text))
    for captures in grammars.matches(language.grammar, "scopes", language.scopes, tree):
        reader.sort(captures)
    return reader.finish(tree.root_node)


class _Reader:
    def __init__(self, file: FileNames) -> None:
        self._file = file
        self._declared: dict[int, tuple[str, Node, Captures]] = {}
        self._keys: dict[int, Captures] = {}
        self._parts: set[int] = set()
        self._outer: list[Node] = []
        self._returned: list[Node] = []

    def sort(self, captures: Captures) -> None:
        """Files one match under each of its leading captures."""
        file = self._file
        if len(captures) == 1 and "use" in captures:
            # Half of all matches are these.
            each = self._occurrence(captures["use"][0])
            each.role = each.role or "use"
            return
        for capture, nodes in captures.items():
            if capture in _DETAILS:
                continue
            node = nodes[0]
            head, _, kind = capture.partition(".")
            if capture in _ROLES:
                self._use(node, capture, captures)
            elif head == "name":
                known_kind, _, known = self._declared.get(node.id, ("", node, {}))
                kind = max(kind, known_kind, key=_specificity)
                self._declared[node.id] = kind, node, known | captures
            elif head == "scope":
                scope = file.scopes.setdefault(node.id, Scope(file, "block", node, None))
                scope.kind = kind or scope.kind
                _merge(scope.captures, captures)
            elif capture == "part":
                self._parts.update(each.id for each in nodes)
            elif capture == "key":
                self._keys[node.id] = self._keys.get(node.id, {}) | captures
            elif capture in _EXPRESSIONS or capture == "access":
                if (facts := file.facts.get(node.id)) is None:
                    file.facts[node.id] = captures.copy()
                else:
                    _merge(facts, captures)
                self._note_expression(capture, node, captures)
            else:
                self._note(capture, node, captures)

    def finish(self, root: Node) -> FileNames:
        file = self._file
        self._nest(root)
        for node in self._outer:
            file.scope_at(node.start_byte).outer_names.add(file.text_of(node))
        for node in self._returned:
            file.scope_at(node.start_byte - 1).nearest(FUNCTION_SCOPES).returned.append(node)
        for kind, node, captures in sorted(self._declared.values(), key=_declaration_order):
            self._declare_all(kind, node, captures)
        for captures in self._keys.values():
            self._declare_key(captures)
        return file

    def _note_expression(self, capture: str, node: Node, captures: Captures) -> None:
        facts = self._file.facts
        if capture == "returned":
            self._returned.append(node)
        elif capture == "call":
            for each in captures.get("callee", ()):
                facts.setdefault(each.id, {})["called_by"] = [node]
            for each in captures.get("arguments", ()):
                facts.setdefault(each.id, {})["arguments_of"] = [node]

    def _note(self, capture: str, node: Node, captures: Captures) -> None:
        file = self._file
        if capture == "import" and node.id not in file.statements:
            imports = file.statements[node.id] = list(file.language.read_import(file.text_of(node)))
            file.imports += imports
        elif capture == "outer":
            self._outer.append(node)
        elif capture == "narrowed":
            file.narrowings.setdefault(file.text_of(node), []).append(captures)
        elif capture in ("default", "exports", "exported"):
            file.marked.setdefault(capture, []).append(node)
        elif capture in _NAMES_IN_TEXT and node.id not in file.by_node:
            for found in _NAMES_IN_TEXT[capture].finditer(file.text_of(node)):
                each = Occurrence(file, found[1], node.start_byte + found.start(1), node, "use")
                file.occurrences.setdefault(each.name, []).append(each)
                file.by_node.setdefault(node.id, each)

    def _occurrence(self, node: Node) -> Occurrence:
        file = self._file
        if (known := file.by_node.get(node.id)) is None:
            start = node.start_byte
            name = file.text[start : node.end_byte]
            known = file.by_node[node.id] = Occurrence(file, name, start, node, "", _NO_CAPTURES)
            file.occurrences.setdefault(name, []).append(known)
        return known

    def _use(self, node: Node, role: str, captures: Captures) -> None:
        each = self._occurrence(node)
        if not each.role or _ROLES.index(role) < _ROLES.index(each.role):
            each.role, each.captures = role, captures
        elif role == each.role:
            each.captures = each.captures | captures

    def _nest(self, root: Node) -> None:
        file = self._file
        around = [Scope(file, "file", root, None)]
        file.edges.append(0)
        file.innermost.append(around[0])

        def leave_before(offset: float) -> None:
            while len(around) > 1 and _end_of(around[-1]) <= offset:
                file.edges.append(_end_of(around.pop()))
                file.innermost.append(around[-1])

        def outer_first(scope: Scope) -> tuple[int, int, bool, int]:
            node = scope.node
            return node.start_byte, -_end_of(scope), scope.kind != "outside", -node.descendant_count

        for scope in sorted(file.scopes.values(), key=outer_first):
            if scope.kind == "none":
                continue
            leave_before(scope.node.start_byte)
            scope.parent = around[-1]
            around.append(scope)
            file.edges.append(scope.node.start_byte)
            file.innermost.append(scope)
        leave_before(float("inf"))

    def _declare_all(self, kind: str, pattern: Node, captures: Captures) -> None:
        file = self._file
        file.facts.setdefault(pattern.id, {})["declared_by"] = [pattern]
        for capture in ("type", "value", "items", "entered", "parameter"):
            if capture in captures:
                file.facts[pattern.id][f"given.{capture}"] = captures[capture]
        if "type" in captures and "value" in captures:
            file.facts.setdefault(captures["value"][0].id, {})["wanted"] = captures["type"]
        scope = self._scope_for(kind, pattern, captures)
        if "parameter" in captures and kind != "receiver":
            file.scope_at(captures["parameter"][0].start_byte).nearest(
                FUNCTION_SCOPES
            ).parameters.append(pattern)
        for node in self._names_in(pattern):
            occurrence = self._occurrence(node)
            if occurrence.role != "variable" and occurrence.declaration is None:
                self._declare(occurrence, scope, kind, captures)

    def _names_in(self, pattern: Node) -> Iterator[Node]:
        pending = [pattern]
        while pending:
            node = pending.pop()
            if parts := [child for child in node.named_children if child.id in self._parts]:
                pending += reversed(parts)
            elif not node.named_child_count and _NAME.fullmatch(self._file.text_of(node)):
                yield node

    def _scope_for(self, kind: str, node: Node, captures: Captures) -> Scope:
        scope = self._file.scope_at(node.start_byte)
        # A function's name stands inside its node, but belongs to the scope around it.
        own = [each.id for capture in _OWN_SCOPES for each in captures.get(capture, ())]
        while scope.parent and (scope.node.id in own or scope.kind in ("record", "outside")):
            scope = scope.parent
        if kind == "hoisted":
            return scope.nearest(FUNCTION_SCOPES)
        if kind == "member":
            return scope.nearest(("class", "namespace"))
        return self._file.top if kind == "global" else scope

    def _declare(self, each: Occurrence, scope: Scope, kind: str, captures: Captures) -> None:
        file = self._file
        is_outer = kind != "member" and each.name in scope.outer_names
        if is_outer or (kind in ASSIGNMENTS and self._is_visible(each)):
            each.role = each.role or "use"
            return
        if kind == "member" and scope.kind == "file":
            each.role = "ignore"
            return
        key = each.name + CALL * (kind in ("call", "overload"))
        declaration = each.declaration = Declaration(each, scope, key, kind, captures)
        if kind in ("later", "fresh") or (scope.kind == "namespace" and kind != "member"):
            before = [each.node, *(node for name in _READ_FIRST for node in captures.get(name, ()))]
            before += captures.get("function", ()) if scope.kind == "namespace" else ()
            declaration.visible_from = max(node.end_byte for node in before)
        for node in (*captures.get("function", ()), *captures.get("class", ())):
            if own := file.scopes.get(captures.get("body", [node])[0].id):
                own.name = each.name
        if "owner" in captures or (scope.kind in TYPE_SCOPES and "owner" in scope.captures):
            file.extensions.setdefault(key, []).append(declaration)
        if "export" in captures:
            file.exports.setdefault(key, []).append(declaration)
        elif "owner" not in captures:
            scope.names.setdefault(key, []).append(declaration)
        if kind == "member" and "parameter" in captures:
            file.scope_at(each.start).names.setdefault(key, []).append(declaration)

    def _is_visible(self, each: Occurrence) -> bool:
        scope: Scope | None = self._file.scope_at(each.start)
        is_own_scope = True
        while scope:
            known = scope.names.get(each.name)
            if known and scope.kind not in TYPE_SCOPES:
                # A second assignment in the same scope is a second declaration of one variable.
                return not (is_own_scope and known[0].kind in ASSIGNMENTS)
            if scope.kind == "isolated":
                break
            scope, is_own_scope = scope.parent, False
        return False

    def _declare_key(self, captures: Captures) -> None:
        file = self._file
        each = self._occurrence(captures["key"][0])
        is_imported = each.declaration and each.declaration.kind == "import"
        if is_imported or each.role in ("variable", "source"):
            return
        scope = file.scope_at(each.start).nearest(("record",))
        if scope.kind != "record":
            return
        key = Declaration(each, scope, each.name, "key", captures)
        scope.names.setdefault(each.name, []).append(key)
        for value in captures.get("value", ()):
            file.facts.setdefault(value.id, {})["value_of"] = [each.node]
        if "shorthand" in captures:
            each.key = key
        elif each.declaration is None:
            each.declaration = key


def _declaration_order(declared: tuple[str, Node, Captures]) -> tuple[bool, bool, int]:
    """An import inside a pattern outweighs the pattern, and assignments come last."""
    kind, node, _ = declared
    return kind in ASSIGNMENTS, kind not in ("import", "alias"), node.start_byte


def _specificity(kind: str) -> tuple[bool, bool, bool]:
    """Where several patterns declare one name, the most specific says how."""
    return bool(kind), kind not in ASSIGNMENTS, kind in ("import", "alias")


def _end_of(scope: Scope) -> int:
    return max(node.end_byte for node in (scope.node, *scope.captures.get("until", ())))


def _merge(known: Captures, captures: Captures) -> None:
    for capture, nodes in captures.items():
        have = known.get(capture)
        known[capture] = [*have, *(node for node in nodes if node not in have)] if have else nodes
