"""Finds the declarations that a name means."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from indexers.languages.language import Import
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
from indexers.syntax.bindings.program import Binding, Module, Program
from indexers.syntax.bindings.values import Value, Values

if TYPE_CHECKING:
    from tree_sitter import Node

_Item = TypeVar("_Item")
# Each step of a chain takes several of Python's frames.
_MAX_DEPTH = 70
_MAX_EXTENDING_FILES = 12
# A base that lends only some of its members, so that one declared anew overrides none.
_SOME_MEMBERS = re.compile(r"\b(?:Omit|Pick)<")
_CONSTRUCTORS = ("__init__", "constructor", "init()", "initialize()", "__construct()")


class Lookup(ABC):
    """Members need types and types need names, so `Inference` supplies the other half."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._known: dict[Hashable, tuple[Any, ...]] = {}
        self._depth = 0

    @abstractmethod
    def values(self, file: FileNames, node: Node) -> Values:
        """What an expression or a type is."""

    @abstractmethod
    def expected(self, file: FileNames, node: Node) -> Values:
        """What an expression's place asks for, or what a pattern is given."""

    @abstractmethod
    def values_of(self, binding: Binding) -> Values: ...

    def origins(self, binding: Binding) -> Binding:
        """The first declarations of a name, past imports and overridden members.

        Two names mean the same thing if their origins overlap.
        """
        if not binding:
            return ()
        key = "origins", binding[0], binding[-1], len(binding)
        return self._once(key, lambda: self._origins(binding)) or binding

    def binding_of(self, use: Occurrence) -> Binding:
        """The nearest declarations of a name. Empty if they cannot be told."""
        file = use.file
        if own := use.declaration:
            # Halfway through a rename, an assignment may look like a declaration and be none.
            is_doubtful = own.kind in ASSIGNMENTS or self._is_outer(own.scope, own.key)
            return self._in_scope(use, own.key) if is_doubtful else self.binding_around(own)
        if use.role == "source":
            found = file.imports_around(use.node)
            item = next((each for each in found if each.name == use.name), None)
            return self.imported(item, file) if item else ()
        if use.role == "keyword":
            return self._parameter_named(use)
        if use.role in ("", "ignore"):
            return ()
        call = file.facts.get(use.captures.get("access", [use.node])[0].id, {}).get("called_by")
        keys = [use.name + CALL, use.name] if call else [use.name, use.name + CALL]
        if use.role == "member":
            receivers = self._all_values(file, use.captures.get("object", ()))
            if "own" in use.captures:
                receivers = self.own_types(file.scope_at(use.start))
            bindings = (self.members(receivers, key, file) for key in keys)
        else:
            keys = [use.name + CALL] if use.role == "use.call" else keys
            bindings = (self._in_scope(use, key) for key in keys)
        return _fitting(next(filter(None, bindings), ()), file, call[0] if call else None)

    def binding_around(self, declaration: Declaration) -> Binding:
        """A declaration with the others that make the same name."""
        if declaration.kind in ("fresh", "overload"):
            return (declaration,)
        if "export" in declaration.captures:
            return self.program.among(declaration.file.exports, declaration.key)
        if "owner" in declaration.captures:
            return (declaration,)
        found = self._declared(declaration.scope, declaration.key)
        has_fresh = any(each.kind == "fresh" for each in (found[0], found[-1]))
        return tuple(each for each in found if each.kind != "fresh") if has_fresh else found

    def members(self, values: Iterable[Value], key: str, user: FileNames) -> Binding:
        found = (self._once((each, key, user), self._member, each, key, user) for each in values)
        return tuple(dict.fromkeys(declaration for each in found for declaration in each))

    def imported(self, item: Import, importer: FileNames) -> Binding:
        module = Module(item.module, importer)
        if item.name == "default":
            marked = [
                use
                for file in self.program.files_of(module)
                for node in (*file.marked.get("default", ()), *file.marked.get("exports", ()))
                if (use := file.by_node.get(node.id))
            ]
            return (
                self.binding_of(marked[0]) if marked else self.program.exported(module, "default")
            )
        if not item.name:
            return ()
        # What is imported may be a member of a type: Java's static imports, Rust's variants.
        outer, _, last = item.module.rpartition("/")
        for key in (item.name, item.name + CALL):
            if found := self.members([module], key, importer):
                return found
            owner = (
                self.program.exported(Module(outer, importer), last) if outer.strip("./") else ()
            )
            if found := self.members(self.values_of(owner), key, importer):
                return found
        return ()

    def bases_of(self, scope: Scope) -> Values:
        """For an object literal or a pattern, the types that it stands for."""
        named = self._all_values(scope.file, scope.captures.get("base", ()))
        return self.expected(scope.file, scope.node) + named if scope.kind == "record" else named

    def own_types(self, scope: Scope | None) -> Values:
        """What `self` or `this` is in a scope."""
        while scope and scope.parent:
            if "owner" in scope.captures:
                return self._all_values(scope.file, scope.captures["owner"])
            if scope.kind in ("class", "namespace"):
                return (scope,)
            if scope.kind == "method":
                return (scope.parent,) if scope.parent.kind in TYPE_SCOPES else ()
            scope = scope.parent
        return ()

    def functions_among(self, callees: Values, user: FileNames) -> list[Scope]:
        """The functions that a call runs: for a class, its constructor."""
        found: list[Value] = []
        for each in callees:
            if isinstance(each, Scope) and each.kind in TYPE_SCOPES:
                constructors = (self.members([each], name, user) for name in _CONSTRUCTORS)
                found += self.values_of(next(filter(None, constructors), ()))
            else:
                found.append(each)
        return [each for each in found if isinstance(each, Scope) and each.kind in FUNCTION_SCOPES]

    def _once(
        self, key: Hashable, work: Callable[..., Iterable[_Item]], *arguments: object
    ) -> tuple[_Item, ...]:
        """A question that depends on its own answer, or lies too deep, has none."""
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return ()
            self._known[key] = ()
            self._depth += 1
            self._known[key] = tuple(dict.fromkeys(work(*arguments)))
            self._depth -= 1
        return self._known[key]

    def _all_values(self, file: FileNames, nodes: Iterable[Node]) -> Values:
        return tuple(value for node in nodes for value in self.values(file, node))

    def _declared(self, scope: Scope, key: str) -> Binding:
        return self._once(("declared", scope, key), self.program.among, scope.names, key)

    def _in_scope(self, use: Occurrence, key: str) -> Binding:
        file = use.file
        scope: Scope | None = file.scope_at(use.start)
        is_innermost = sees_variables = True
        assigned: Binding = ()
        while scope:
            if scope.kind == "outside" and scope.parent:
                found = self._declared(scope.parent, key)
                if found and found[0].kind == "generic":
                    return found
                scope = scope.parent.parent
                continue
            has_members = scope.kind == "class" or "owner" in scope.captures
            if scope.kind not in TYPE_SCOPES or (scope.kind == "namespace" and is_innermost):
                found = _visible(self._declared(scope, key), use.start)
                is_seen = found and (sees_variables or not found[0].is_variable)
                if is_seen and found[0].kind == "assigned":
                    assigned = found
                elif is_seen and not self._is_outer(scope, key):
                    return found
            if assigned and scope.kind in ("isolated", *TYPE_SCOPES):
                break
            if has_members and file.language.implicit_self:
                own = self._declared(scope, key) if scope.kind == "class" else ()
                if found := own or self.members(self.own_types(scope), key, file):
                    return found
            if scope.kind == "isolated" and not self._is_outer(scope, key):
                sees_variables = False
            is_innermost &= scope.kind == "record"
            scope = scope.parent
        return assigned or self.program.unbound(file, key)

    def _is_outer(self, scope: Scope, key: str) -> bool:
        return not scope.outer_names.isdisjoint(self.program.spellings(key))

    def _member(self, value: Value, key: str, user: FileNames) -> Binding:
        if isinstance(value, Module):
            for file in self.program.files_of(value, key):
                if stand_ins := self._all_values(file, file.marked.get("exports", ())):
                    return self.members(stand_ins, key, user)
            return self.program.exported(value, key)
        if not isinstance(value, Scope) or value.kind not in TYPE_SCOPES:
            return ()
        own = self._declared(value, key) or self._added_to(value, key, user)
        return own or self.members(self.bases_of(value), key, user)

    def _added_to(self, scope: Scope, key: str, user: FileNames) -> Binding:
        """The members that are declared outside their type's body."""
        program = self.program
        files = [scope.file, user]
        if scope.file.language.open_types and scope.name:
            for spelling in program.spellings(key):
                for owner in program.spellings(scope.name):
                    names = [owner, spelling.removesuffix(CALL)]
                    paths = program.files.paths_naming(names, scope.file.path)
                    files += filter(None, map(program.files.names_in, paths[:_MAX_EXTENDING_FILES]))
        return tuple(
            each
            for file in dict.fromkeys(files)
            for each in program.among(file.extensions, key)
            if scope in self._owners_of(each)
        )

    def _owners_of(self, declaration: Declaration) -> Values:
        scope = declaration.scope
        captures = scope.captures if scope.kind in TYPE_SCOPES else {}
        nodes = declaration.captures.get("owner") or captures.get("owner", [])
        return self._all_values(declaration.file, nodes)

    def _parameter_named(self, use: Occurrence) -> Binding:
        """A class with no constructor of its own, such as a data class, takes its fields."""
        callees = self._all_values(use.file, use.captures["callee"])
        if not (functions := self.functions_among(callees, use.file)):
            return self.members(callees, use.name, use.file)
        found = (self._declared(function, use.name) for function in functions)
        return tuple(each for binding in found for each in binding if "parameter" in each.captures)

    def _origins(self, binding: Binding) -> Iterable[Declaration]:
        by_scope = {(each.scope, each.kind == "overload" and each): each for each in binding[::-1]}
        imports = [each for each in binding if each.kind in ("import", "alias")]
        if further := [each for one in imports for each in self.origins(self._source_of(one))]:
            return further
        return [each for one in by_scope.values() for each in self._first_of(one)]

    def _source_of(self, declaration: Declaration) -> Binding:
        """What an import passes on under the same name."""
        file, name = declaration.file, declaration.occurrence.name
        item = self.program.import_of(declaration)
        if item is None:
            return ()
        # `import a as a` only marks an export, also once its first half has been renamed.
        is_same = item.name == name or (name, item.name) == self.program.spellings(name)
        if not is_same and item.name != "default":
            return ()
        found = self.imported(item, file)
        if not found and item.module == "super" and declaration.scope is not file.top:
            return self._declared(file.top, name)
        return tuple(each for each in found if each.occurrence.name in self.program.spellings(name))

    def _first_of(self, declaration: Declaration) -> Binding:
        scope, key, file = declaration.scope, declaration.key, declaration.file
        own = self.binding_around(declaration)
        above: Binding = ()
        is_cut = any(_SOME_MEMBERS.search(file.text_of(e)) for e in scope.captures.get("base", ()))
        if scope.kind in TYPE_SCOPES and declaration.kind != "generic" and not is_cut:
            above = self.members(self.bases_of(scope), key, file)
        elif scope.kind == "file" and file.language.global_names and "owner" not in own[0].captures:
            # A header's declaration and its definition are one.
            return (*own, *self.program.included(file, key))
        if not above and (owners := self._owners_of(declaration)):
            above = self.members(owners, key, file)
        if declaration.kind == "overload":
            above = tuple(each for each in above if _arity(each) == _arity(declaration))
        return above if declaration in above else self.origins(above) or own


def _visible(binding: Binding, offset: int) -> Binding:
    if not binding or not (binding[0].visible_from or binding[-1].visible_from):
        return binding
    before = binding[: bisect_right(binding, offset, key=lambda each: each.occurrence.start)]
    declared = (each for each in reversed(before) if each.kind not in ASSIGNMENTS)
    last = next((each for each in declared if each.visible_from <= offset), None)
    if last and last.kind == "fresh":
        return (last,)
    others = tuple(each for each in binding if each.kind != "fresh")
    is_hoisted = any(not each.visible_from and each.kind != "member" for each in others)
    return others if last or is_hoisted else ()


def _fitting(binding: Binding, file: FileNames, call: Node | None) -> Binding:
    """Of several overloads, the only one that takes as many arguments as the call has."""
    if len(binding) < 2 or binding[0].kind != "overload":
        return binding
    arguments = file.facts[call.id].get("arguments") if call else None
    n_given = sum(not each.is_extra for each in arguments[0].named_children) if arguments else -1
    fitting = tuple(each for each in binding if _arity(each) == n_given)
    return fitting if len(fitting) == 1 else ()


def _arity(declaration: Declaration) -> int:
    scope = declaration.file.scopes.get(declaration.captures["function"][0].id)
    return len(scope.parameters) if scope else 0
