"""Gathers the definitions that the cursor's line might use, each with the evidence for it."""

import math

from indexers.languages.language import EVERYTHING
from indexers.names import IDENTIFIER, Chain
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.companions import files_under_test, usual_bases
from indexers.retrieval.definitions.own_line import OwnLine
from indexers.retrieval.definitions.pool import (
    MAX_FIELDS,
    MAX_MEMBERS,
    MAX_OFFERED,
    Candidate,
    Pool,
)
from indexers.retrieval.definitions.resolver import (
    SELF_NAMES,
    Module,
    Resolver,
    Target,
    is_function,
)
from indexers.retrieval.similar import Passage
from indexers.retrieval.view import MAX_NAMESAKES, View

_MAX_RECEIVERS = 40
_MAX_IMPORTS = 200
_MAX_LOOKUPS = 150
_MAX_OWNERS = 3
_MAX_BASES = 4
_MAX_HABITS = 12
_CHANCE_UNDER_TEST = 0.03


class Gatherer:
    def __init__(self, view: View, cursor: Cursor, resolver: Resolver) -> None:
        self._view = view
        self._cursor = cursor
        self._resolver = resolver
        self._pool = Pool(view, cursor, resolver)
        self._n_lookups = 0
        self._nearby = cursor.nearby_chains

    def gather(self, passages: list[Passage]) -> list[Candidate]:
        OwnLine(self._view, self._cursor, self._resolver, self._pool).gather()
        # A model knows the standard library, so it is read only for the cursor's own line.
        self._view.libraries.leave_standard_library()
        self._from_imports()
        self._from_scope()
        self._from_receivers()
        self._from_package()
        self._from_neighbours()
        self._from_file_under_test()
        self._from_edits()
        self._from_habits()
        self._from_passages(passages)
        return list(self._pool.found.values())

    def _from_neighbours(self) -> None:
        """At the top of a class, what the other classes in its folder are built on."""
        cursor = self._cursor
        if any(block.kind == "function" for block in cursor.enclosing):
            return
        for base, n_classes in usual_bases(self._view, cursor).most_common(_MAX_BASES):
            targets = self._resolver.at_cursor(base) or self._pool.only_namesake(base[-1], False)
            evidence = {"usual_base": math.log(1 + n_classes)}
            self._pool.add(targets, "a base of classes in this folder", evidence)

    def _from_file_under_test(self) -> None:
        module = Module(tuple(files_under_test(self._view, self._cursor)))
        for definition in self._resolver.members_of(module)[:MAX_OFFERED]:
            members = self._resolver.members_of(definition) if definition.is_type else []
            for each in [definition, *members[:MAX_FIELDS]]:
                self._pool.add([each], "in the file under test", {"in_module": 1})
                if each in self._pool.found and not each.name.startswith("_"):
                    self._pool.found[each].least_chance = _CHANCE_UNDER_TEST

    def _from_imports(self) -> None:
        cursor = self._cursor
        for item in cursor.outline.imports[:_MAX_IMPORTS]:
            targets = self._resolver.imported(item, cursor.path)
            alias = item.alias.rpartition(".")[2]
            unused = not cursor.uses_above[alias] and not cursor.uses_below[alias]
            if not targets and item.name not in ("", EVERYTHING):
                name = alias if item.name == "default" else item.name
                guesses = [each for each in self._look_up(name) if not each.owner]
                self._pool.add(guesses, "has an imported name", {"import_guess": 1}, alias)
            busyness = math.log(1 + cursor.uses_above[alias] + cursor.uses_below[alias])
            self._pool.add(targets, "imported", {"imported": 1, "unused_import": unused}, alias)
            nearness = self._nearby.get((alias,), 0.0)
            for target in targets:
                # Reading all that a library offers is for those that the cursor is near.
                is_expected = nearness or unused or self._view.members_used_after(alias)
                if target.path in self._view.libraries and (is_function(target) or not is_expected):
                    continue
                if item.name == EVERYTHING:
                    self._pool.add_members(target, f"imported from {item.module}", {"wildcard": 1})
                elif isinstance(target, Module):
                    evidence = {"in_module": 1, "module_unused": unused, "module_near": nearness}
                    evidence["module_busy"] = busyness
                    self._pool.add_members(target, f"in the imported module `{alias}`", evidence)
                else:
                    evidence = {"in_import": 1, "owner_unused": unused, "owner_near": nearness}
                    for holder in self._resolver.types_of(target):
                        self._pool.add_members(
                            holder, f"member of the imported `{alias}`", evidence
                        )

    def _from_scope(self) -> None:
        cursor, resolver = self._cursor, self._resolver
        for own_type in resolver.own_types():
            self._pool.add_members(own_type, "member of the enclosing type", {"own_member": 1})
            if isinstance(own_type, Definition):
                self._pool.add(
                    resolver.bases_of(own_type), "base of the enclosing type", {"base": 1}
                )
        for block in cursor.enclosing:
            if block.kind == "function":
                for result in resolver.types_of(block):
                    self._pool.add([result], f"what `{block.name}` returns", {"result_type": 1})
                    self._pool.add_members(
                        result, f"`{block.name}` returns its type", {"in_result": 1}
                    )
        top_level = self._view.definitions_in(cursor.path).by_owner.get("", [])
        self._pool.add(top_level[:MAX_MEMBERS], "defined in this file", {"own_file": 1})

    def _from_receivers(self) -> None:
        """The members of everything that could stand before a dot on this line."""
        receivers: dict[Chain, float] = {(name,): 0.05 for name in self._cursor.local_names}
        for own_type in self._resolver.own_types():
            for member in self._resolver.members_of(own_type)[:MAX_MEMBERS]:
                if member.kind == "variable" and (member.types or member.value):
                    receivers["self", member.name] = 0.0
        receivers.update(((name,), 0.1) for name in self._cursor.usual_receivers)
        receivers |= self._nearby
        dotted = {chain[:-1] for chain in self._nearby}
        n_typed = 0
        for chain in sorted(receivers, key=lambda chain: -receivers[chain]):
            targets = self._resolver.at_cursor(chain)
            nearness = receivers[chain]
            spelling = ".".join(chain)
            if chain in self._nearby:
                self._pool.add(targets, "used near the cursor", {"nearby": nearness})
            values = [each for each in targets if isinstance(each, Definition)]
            if chain in (("self",), ("this",)) or n_typed > _MAX_RECEIVERS:
                continue
            is_variable = chain[0] in (*SELF_NAMES, *self._cursor.local_names) or chain in dotted
            for guess in self._pool.types_named_like(chain[-1]) if is_variable else ():
                evidence = {"in_guess": 1, "in_guess_near": nearness}
                self._pool.add_members(guess, f"its type is named like `{spelling}`", evidence)
                if not values:
                    self._from_fields(guess, spelling, nearness)
            busyness = math.log(1 + self._cursor.used_in_window[chain[-1]])
            for value in values:
                is_local = not value.header
                for holder in self._resolver.types_of(value):
                    n_typed += 1
                    kind = "in_local" if is_local else "in_type" if value.is_type else "in_value"
                    evidence = {kind: 1, f"{kind}_near": nearness, "receiver_busy": busyness}
                    evidence["receiver_usual"] = chain[-1] in self._cursor.usual_receivers
                    evidence["receiver_dotted"] = nearness if chain in dotted else 0
                    self._pool.add_members(holder, f"member of `{spelling}`, in scope", evidence)
                    self._pool.add([holder], f"type of `{spelling}`", {"receiver_type": 1})
                    if not value.is_type:
                        self._from_fields(holder, spelling, nearness)

    def _from_fields(self, holder: Target, spelling: str, nearness: float) -> None:
        members = self._pool.of_the_project(self._resolver.members_of(holder))
        fields = [each for each in members if each.kind == "variable"]
        for member in fields[:MAX_FIELDS] if nearness > 0.15 else ():
            is_used = (
                member.name in self._cursor.uses_above or member.name in self._cursor.uses_below
            )
            evidence = {"in_field": 1, "in_field_near": nearness, "in_used_field": is_used}
            for inner in self._resolver.types_of(member):
                self._pool.add_members(inner, f"member of `{spelling}.{member.name}`", evidence)

    def _from_package(self) -> None:
        if paths := self._resolver.modules.package_of(self._cursor.path):
            self._pool.add_members(Module(tuple(paths)), "in the same package", {"same_package": 1})

    def _from_edits(self) -> None:
        """What was written a moment ago is about to be used, imported or not."""
        view = self._view
        for path in view.edited_paths:
            written = [
                each
                for each in view.definitions_in(path).all
                if view.was_edited(path, each.line, 1)
            ]
            self._pool.add(written[:MAX_OFFERED], "just edited", {"just_edited": 1})

    def _from_habits(self) -> None:
        """Members that other files use on receivers of the same names, whatever their types."""
        cursor = self._cursor
        receivers = {item.alias.rpartition(".")[2]: 0.1 for item in cursor.outline.imports[:40]}
        receivers |= dict.fromkeys(list(cursor.local_names)[:40], 0.1)
        receivers |= dict.fromkeys(cursor.usual_receivers, 0.15)
        for chain, nearness in sorted(self._nearby.items(), key=lambda item: item[1])[-60:]:
            receivers[chain[-1]] = max(nearness, 0.1)
        at_dot = cursor.receiver[-1] if cursor.receiver else None
        if at_dot:
            receivers[at_dot] = 2.0
        by_name: dict[str, list[Candidate]] = {}
        for candidate in self._pool.found.values():
            by_name.setdefault(candidate.definition.name, []).append(candidate)
        for receiver in sorted(receivers, key=lambda name: -receivers[name]):
            counts = {} if receiver in ("self", "this") else self._view.members_used_after(receiver)
            total = sum(counts.values()) + 2
            for rank, name in enumerate(sorted(counts, key=lambda name: -counts[name])):
                strength = math.sqrt(counts[name] / total)
                evidence = {"habit": strength, "habit_near": strength * min(receivers[receiver], 1)}
                if receiver == at_dot:
                    evidence |= {"dot_habit": 1, "dot_habit_share": strength}
                known = [candidate.definition for candidate in by_name.get(name, ())]
                if not known and (rank < _MAX_HABITS or receiver == at_dot):
                    known = self._look_up(name)
                self._pool.add(known, f"used on `{receiver}` in other files", evidence)

    def _from_passages(self, passages: list[Passage]) -> None:
        self._n_lookups = 0
        in_focus: dict[str, float] = {}
        around: dict[str, float] = {}
        for passage in passages:
            for name in dict.fromkeys(IDENTIFIER.findall(passage.lines[passage.focus])):
                in_focus[name] = in_focus.get(name, 0.0) + passage.score
            for name in dict.fromkeys(IDENTIFIER.findall("\n".join(passage.lines))):
                around[name] = around.get(name, 0.0) + passage.score
        known = {candidate.definition.name for candidate in self._pool.found.values()}
        for name in sorted(around, key=lambda name: -around[name] - 2 * in_focus.get(name, 0)):
            if name not in known and name not in self._cursor.local_names:
                self._pool.add(self._look_up(name), "used in similar code", {"by_name": 1})
        for candidate in self._pool.found.values():
            if (name := candidate.definition.name) in around:
                candidate.evidence["in_similar"] = math.sqrt(min(around[name], 2))
                candidate.evidence["in_similar_line"] = math.sqrt(min(in_focus.get(name, 0), 2))

    def _look_up(self, name: str) -> list[Definition]:
        self._n_lookups += 1
        found = self._view.named(name) if self._n_lookups <= _MAX_LOOKUPS else []
        # A member that many types have, such as `new`, says nothing about which is meant.
        is_common = len({each.owner for each in found}) > _MAX_OWNERS
        return [] if is_common or len(found) > MAX_NAMESAKES else found
