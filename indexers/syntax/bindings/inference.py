"""The types of expressions, as far as annotations, constructors and returns give them away."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from indexers.syntax.bindings.lookup import Lookup
from indexers.syntax.bindings.names import (
    FUNCTION_SCOPES,
    TYPE_SCOPES,
    Declaration,
    FileNames,
    Occurrence,
    Scope,
)
from indexers.syntax.bindings.program import Binding, Module
from indexers.syntax.bindings.values import (
    UNWRAPPING,
    Items,
    LibraryFunction,
    Row,
    Value,
    Values,
    items_of,
    library_call,
    library_method,
    library_type,
)

if TYPE_CHECKING:
    from tree_sitter import Node

    from indexers.languages.grammars import Captures

_OWN_TYPE = ("self", "Self", "this", "$this", "static", "@This()", "__MODULE__")
_BASE_TYPE = ("super", "base", "parent")
_ROOT_MODULES = ("crate", "super")
_MAX_DECLARATIONS_READ = 8


class Inference(Lookup):
    def values(self, file: FileNames, node: Node) -> Values:
        return self._once(("values", file, node.id), self._values, file, node)

    def expected(self, file: FileNames, node: Node) -> Values:
        return self._once(("expected", file, node.id), self._expected, file, node)

    def values_of(self, binding: Binding) -> Values:
        """An annotation outweighs what is assigned."""
        binding = binding[:_MAX_DECLARATIONS_READ]
        binding = tuple(each for each in binding if "type" in each.captures) or binding
        found = (self._once(("held", each), self._held_by, each) for each in binding)
        return tuple(value for values in found for value in values)

    def _held_by(self, declaration: Declaration) -> Iterable[Value]:
        file, captures = declaration.file, declaration.captures
        if declaration.kind in ("import", "alias"):
            return self._imported_values(declaration)
        if declaration.kind == "receiver":
            return self.own_types(declaration.scope)
        for node in (*captures.get("function", ()), *captures.get("class", ())):
            scope = file.scopes.get(captures.get("body", [node])[0].id)
            return () if not scope else self._result(scope) if "getter" in captures else (scope,)
        use = declaration.occurrence
        if declaration.kind == "key":
            given = captures.get("value", [use.node])
            return self._inherited(declaration) or self._all_values(file, given)
        return self.expected(file, use.node) or self._inherited(declaration)

    def _inherited(self, declaration: Declaration) -> Values:
        scope = declaration.scope
        bases = self.bases_of(scope) if scope.kind in TYPE_SCOPES else ()
        mapped = items_of(tuple(e for e in bases if isinstance(e, Items) and e.is_mapping))
        return self.values_of(self.members(bases, declaration.key, declaration.file)) or mapped

    def _imported_values(self, declaration: Declaration) -> Values:
        file = declaration.file
        if (item := self.program.import_of(declaration)) is None:
            return (Module(declaration.occurrence.name, file),)
        if found := self.imported(item, file):
            # A package that imports its own module by name leads back to this import.
            values = self.values_of(found)
            if values or any(each.kind not in ("import", "alias") for each in found):
                return values
        if item.name not in ("", "default"):
            return (Module(f"{item.module.rstrip('/')}/{item.name}", file),)
        module = Module(item.module, file)
        files = self.program.files_of(module) if item.name else ()
        unnamed = [self._all_values(each, each.marked.get("default", ())) for each in files]
        return next(filter(None, unnamed), (module,))

    def _values(self, file: FileNames, node: Node) -> Iterable[Value]:
        facts = file.facts.get(node.id, {})
        if "cast" in facts and (found := self._all_values(file, facts["type"])):
            return found
        if "generic" in facts:
            return self._applied(file, facts)
        if "call" in facts:
            return self._called(file, facts)
        if "access" in facts:
            return self._accessed(file.by_node[facts["member"][0].id])
        if "index" in facts:
            return items_of(self._all_values(file, facts["object"]))
        if "row" in facts:
            return (Row(tuple(self.values(file, each) for each in node.named_children)),)
        inner = self._all_values(file, facts.get("inner", [])[:_MAX_DECLARATIONS_READ])
        if "list" in facts:
            return (Items(tuple(dict.fromkeys(inner)), "mapping" in facts),)
        if "same" in facts:
            return inner
        scope = file.scopes.get(node.id)
        if scope and scope.kind in (*TYPE_SCOPES, *FUNCTION_SCOPES):
            return (scope,)
        return self._named(file, node)

    def _named(self, file: FileNames, node: Node) -> Values:
        use = file.by_node.get(node.id)
        if use and (binding := self.binding_of(use)):
            return (*self._narrowed(use), *self.values_of(binding))
        name = file.text_of(node)
        own = self.own_types(file.scope_at(node.start_byte))
        if name in _OWN_TYPE:
            return own
        if name in _ROOT_MODULES and file.language.family == "rust":
            return (Module(name, file),)
        if name in _BASE_TYPE:
            return tuple(base for e in own if isinstance(e, Scope) for base in self.bases_of(e))
        # A Go import declares its package's name without spelling it.
        return tuple(Module(e.module, file) for e in file.imports if e.alias == name and not e.name)

    def _narrowed(self, use: Occurrence) -> Iterator[Value]:
        for captures in use.file.narrowings.get(use.name, ()):
            after = captures["type"][0].end_byte
            if after <= use.start < captures["region"][0].end_byte:
                for each in self.values(use.file, captures["type"][0]):
                    yield from sum(each.columns, ()) if isinstance(each, Row) else [each]

    def _accessed(self, use: Occurrence) -> Iterator[Value]:
        if binding := self.binding_of(use):
            found = self.values_of(binding)
            yield from found
            if found or binding[0].kind != "import":
                return
        for each in self._all_values(use.file, use.captures.get("object", ())):
            if isinstance(each, Module):
                yield Module(f"{each.name}/{use.name}", each.importer)
            elif isinstance(each, Items):
                yield from library_method(each, use.name)
            elif use.name in UNWRAPPING or use.name == "new":
                yield LibraryFunction((each,))
            elif use.name in ("prototype", "__class__"):
                yield each

    def _applied(self, file: FileNames, facts: Captures) -> Values:
        """`head[arguments]`: a generic type, or in Python also an item of a container."""
        head = facts["head"][0]
        known = tuple(each for each in self.values(file, head) if not isinstance(each, Module))
        arguments = sorted(facts.get("argument", ()), key=lambda each: each.start_byte)
        if any(isinstance(each, Items) for each in known):
            return known if arguments and arguments[0].type == "slice" else items_of(known)
        if known:
            is_type = self._is_type_name(file, head)
            return known if is_type else self._results(known, "__getitem__", file)
        name = file.text_of(head).replace("::", ".").rpartition(".")[2]
        return library_type(name, [self.values(file, each) for each in arguments])

    def _is_type_name(self, file: FileNames, node: Node) -> bool:
        last = file.text_of(node).rpartition(".")[2].lstrip("_")
        return file.language.family != "python" or last[:1].isupper()

    def _results(self, receivers: Values, method: str, user: FileNames) -> Values:
        methods = self.values_of(self.members(receivers, method, user))
        return tuple(value for e in methods if isinstance(e, Scope) for value in self._result(e))

    def _called(self, file: FileNames, facts: Captures) -> Iterator[Value]:
        callee = facts["callee"][0]
        callees = [each for each in self.values(file, callee) if not isinstance(each, Module)]
        for each in callees:
            if isinstance(each, LibraryFunction):
                yield from each.result
            elif isinstance(each, Scope) and each.kind in FUNCTION_SCOPES:
                yield from self._result(each)
            else:
                yield each
        if not callees:
            arguments = [
                each for node in facts.get("arguments", ()) for each in node.named_children
            ]
            yield from library_call(file.text_of(callee), self._all_values(file, arguments[:1]))

    def _result(self, function: Scope) -> Values:
        nodes = function.captures.get("result") or function.returned[:_MAX_DECLARATIONS_READ]
        return self._all_values(function.file, nodes)

    def _expected(self, file: FileNames, node: Node) -> Iterable[Value]:
        facts = file.facts.get(node.id, {})
        if "properties" in facts:
            return self._argument(file, facts, 0)
        if "declared_by" in facts:
            return self._given(file, node, facts)
        if "wanted" in facts:
            return self._all_values(file, facts["wanted"])
        use = file.by_node.get((facts.get("value_of") or [node])[0].id)
        if key := use and (use.key or ("value_of" in facts and use.declaration)):
            return self._inherited(key)
        if "returned" in facts:
            function = file.scope_at(node.start_byte - 1).nearest(FUNCTION_SCOPES)
            if declared := function.captures.get("result"):
                return self._all_values(file, declared)
            return [each for wanted in self._roles_of(function) for each in self._result(wanted)]
        return self._expected_by_parent(file, node, node.parent) if node.parent else ()

    def _expected_by_parent(self, file: FileNames, node: Node, parent: Node) -> Values:
        facts = file.facts.get(parent.id, {})
        if "arguments_of" in facts or "row" in facts:
            index = [each for each in parent.named_children if not each.is_extra].index(node)
            if "row" not in facts:
                return self._argument(file, file.facts[facts["arguments_of"][0].id], index)
            rows = self.expected(file, parent)
            columns = [e.columns[index] for e in rows if isinstance(e, Row) and e.columns[index:]]
            return sum(columns, ()) or items_of(rows)
        if "cast" in facts:
            return self._all_values(file, facts["type"]) or self.expected(file, parent)
        if "assignment" in facts and node != facts["target"][0]:
            return self.values(file, facts["target"][0])
        if "list" in facts:
            return items_of(self.expected(file, parent))
        return self.expected(file, parent) if "same" in facts else ()

    def _given(self, file: FileNames, pattern: Node, facts: Captures) -> Values:
        if found := self._all_values(file, facts.get("given.type", ())):
            return found
        # `Any`, or a library's type, says that the value's own type is not to be relied on.
        if "given.type" in facts and file.text_of(facts["given.type"][0]) not in ("var", "auto"):
            return ()
        if "given.items" in facts:
            iterated = self._all_values(file, facts["given.items"])
            if file.language.family == "python":
                iterated = tuple(e for e in iterated if not (isinstance(e, Items) and e.is_mapping))
            return items_of(iterated + self._results(iterated, "__iter__", file))
        if entered := self._all_values(file, facts.get("given.entered", ())):
            return self._results(entered, "__enter__", file) or items_of(entered) or entered
        found = self._all_values(file, facts.get("given.value", ()))
        if found or "given.parameter" not in facts:
            return found
        function = file.scope_at(facts["given.parameter"][0].start_byte).nearest(FUNCTION_SCOPES)
        index = function.parameters.index(pattern)
        wanted = self.expected(file, function.node)
        items = [each.item for each in wanted if isinstance(each, LibraryFunction) and not index]
        return sum(items, ()) or self._parameter(self._roles_of(function), index)

    def _roles_of(self, function: Scope) -> list[Scope]:
        """The function types that an anonymous function is written for."""
        wanted = self.expected(function.file, function.node)
        return [each for each in wanted if isinstance(each, Scope) and each.kind in FUNCTION_SCOPES]

    def _argument(self, file: FileNames, call: Captures, index: int) -> Values:
        callees = self.values(file, call["callee"][0])
        methods = [each for each in callees if isinstance(each, LibraryFunction)]
        # The method itself tells a callback what it will be handed.
        taken = tuple(value for each in methods for value in (each, *each.item))
        return taken or self._parameter(self.functions_among(callees, file), index)

    def _parameter(self, functions: list[Scope], index: int) -> Values:
        patterns = [(e.file, e.parameters[index]) for e in functions if e.parameters[index:]]
        return tuple(value for file, node in patterns for value in self.expected(file, node))
