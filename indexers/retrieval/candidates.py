"""Gathers the definitions that the cursor's line might use, each with the evidence for it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from indexers.languages.language import EVERYTHING
from indexers.names import IDENTIFIER, Chain, chains_in, class_name_for, words_of
from indexers.outline import Definition
from indexers.retrieval.companions import files_under_test, import_being_typed, usual_bases
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.resolver import SELF_NAMES, Module, Resolver, Target
from indexers.retrieval.similar import Passage
from indexers.retrieval.view import MAX_NAMESAKES, View

_MAX_RECEIVERS = 40
_MAX_IMPORTS = 200
_MAX_MEMBERS = 400
_MAX_LOOKUPS = 150
_MAX_OWNERS = 3
_MAX_BASES = 4
# A library module with no more names than this may offer any of them.
_SMALL_MODULE = 80
_MAX_HABITS = 12
_MAX_FIELDS = 20
_MAX_OFFERED = 40
_CHANCE_UNDER_TEST = 0.03
# C++'s destructors and deleted functions.
_NEVER_CALLED = re.compile(r"^[\w :]*~\w+\(|= delete;$")


@dataclass(slots=True)
class Candidate:
    definition: Definition
    # What the open file calls it.
    spelling: str
    # Each kind of evidence with its strength.
    evidence: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    urgent: bool = False
    chance: float = 0.0
    # For a reason that the fitted ranking knows nothing of.
    least_chance: float = 0.0


class Gatherer:
    def __init__(self, view: View, cursor: Cursor, resolver: Resolver) -> None:
        self._view = view
        self._cursor = cursor
        self._resolver = resolver
        self._found: dict[Definition, Candidate] = {}
        self._given: dict[Target, dict[str, float]] = {}
        self._n_lookups = 0
        self._nearby = cursor.nearby_chains

    def gather(self, passages: list[Passage]) -> list[Candidate]:
        self._from_import_list()
        self._from_own_line()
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
        return list(self._found.values())

    def _from_own_line(self) -> None:
        cursor, resolver = self._cursor, self._resolver
        if cursor.receiver is not None:
            holders = self._holders(cursor.receiver)
            for holder in holders:
                reason = f"member of `{'.'.join(cursor.receiver)}`, before the cursor"
                self._add_members(holder, reason, {"after_dot": 1})
                if isinstance(holder, Definition) and cursor.receiver[-1:] == (holder.name,):
                    self._add_members(holder, reason, {"after_dot": 1, "after_class": 1})
                self._add([holder], f"type of `{'.'.join(cursor.receiver)}`", {"on_line": 1})
            for guess in self._types_named_like(cursor.receiver[-1]) if cursor.receiver else ():
                reason = f"its type is named like `{cursor.receiver[-1]}`"
                self._add_members(guess, reason, {"after_dot_guess": 1})
            self._from_blocks_called(cursor.receiver)
        tag = [(cursor.open_tag,)] if cursor.open_tag else []
        for chain in dict.fromkeys([*tag, *chains_in(cursor.lines[cursor.line])]):
            for length in range(1 + (chain[0] in SELF_NAMES), len(chain) + 1):
                targets = resolver.at_cursor(chain[:length])
                is_unexplained = not targets and chain[length - 1] not in cursor.local_names
                if is_unexplained:
                    targets = self._only_namesake(chain[length - 1], is_member=length > 1)
                self._add(targets, "named on the cursor's line", {"on_line": 1})
                if chain[:length] in tag:
                    self._from_props(targets)
                if f"{chain[length - 1]}(" in cursor.typed:
                    self._from_constructors(targets)
        has_members = any("after_dot" in each.evidence for each in self._found.values())
        offered = "after_dot" if has_members else "after_dot_guess"
        for candidate in self._found.values():
            is_offered = offered in candidate.evidence and candidate.spelling.startswith(
                cursor.partial
            )
            # The standard library is not worth computing a new prompt for.
            is_news = not self._view.libraries.is_standard(candidate.definition.path)
            candidate.urgent = is_news and (is_offered or "on_line" in candidate.evidence)

    def _from_blocks_called(self, receiver: Chain) -> None:
        """In Terraform, `var.` leads to the variables, and `aws_subnet.` to such resources."""
        cursor = self._cursor
        if not receiver or not cursor.language or cursor.language.family != "hcl":
            return
        keyword = {"var": "variable"}.get(receiver[-1], receiver[-1])
        paths = [cursor.path, *self._resolver.modules.package_of(cursor.path)]
        blocks = [
            each
            for each in self._resolver.members_of(Module(tuple(paths)))
            if keyword in IDENTIFIER.findall(each.header)[:2]
        ]
        self._add(blocks, f"may follow `{receiver[-1]}.`", {"after_dot": 1})

    def _from_constructors(self, called: list[Target]) -> None:
        """A class's own or inherited constructor, or else the fields that it is built from."""
        for target in called:
            if isinstance(target, Definition) and target.kind == "class":
                members = self._resolver.members_of(target)
                constructors = [each for each in members if each.is_constructor]
                fields = [each for each in members if each.kind == "variable" and each.types]
                own = [each for each in constructors if each.owner == target.name]
                taken = own[:2] or self._of_the_project(fields)[:_MAX_FIELDS] or constructors[:1]
                self._add(taken, f"what `{target.name}` is made from", {"on_line": 1})

    def _from_neighbours(self) -> None:
        """At the top of a class, what the other classes in its folder are built on."""
        cursor = self._cursor
        if any(block.kind == "function" for block in cursor.enclosing):
            return
        for base, n_classes in usual_bases(self._view, cursor).most_common(_MAX_BASES):
            targets = self._resolver.at_cursor(base) or self._only_namesake(base[-1], False)
            evidence = {"usual_base": math.log(1 + n_classes)}
            self._add(targets, "a base of classes in this folder", evidence)

    def _only_namesake(self, name: str, is_member: bool) -> list[Target]:
        named = self._view.named(name)
        own = [each for each in named if not self._view.packages.is_foreign(each.path)] or named
        return [each for each in own if bool(each.owner) == is_member] if len(own) == 1 else []

    def _from_props(self, targets: list[Target]) -> None:
        """In `<Button `, what may follow is in the component's props and its variants."""
        for component in targets:
            if isinstance(component, Module):
                continue
            reason = f"props of `{component.name}`"
            for props in self._of_the_project(self._resolver.named_in_header(component)):
                members = self._of_the_project(self._resolver.members_of(props))[:_MAX_FIELDS]
                variants = self._of_the_project(self._resolver.named_in_header(props))
                self._add([props, *members, *variants], reason, {"on_line": 1})

    def _of_the_project(self, definitions: list[Definition]) -> list[Definition]:
        return [each for each in definitions if each.path not in self._view.libraries]

    def _from_import_list(self) -> None:
        if item := import_being_typed(self._cursor):
            paths = self._resolver.modules.files(item.module, self._cursor.path)
            names = self._resolver.members_of(Module(tuple(paths)))
            offered = [each for each in names if _may_be_imported(each, self._cursor.partial)]
            self._add(offered[:_MAX_OFFERED], f"in {item.module}, being imported", {"on_line": 1})

    def _from_file_under_test(self) -> None:
        module = Module(tuple(files_under_test(self._view, self._cursor)))
        for definition in self._resolver.members_of(module)[:_MAX_OFFERED]:
            members = self._resolver.members_of(definition) if definition.is_type else []
            for each in [definition, *members[:_MAX_FIELDS]]:
                self._add([each], "in the file under test", {"in_module": 1})
                if each in self._found and not each.name.startswith("_"):
                    self._found[each].least_chance = _CHANCE_UNDER_TEST

    def _from_imports(self) -> None:
        cursor = self._cursor
        for item in cursor.outline.imports[:_MAX_IMPORTS]:
            targets = self._resolver.imported(item, cursor.path)
            alias = item.alias.rpartition(".")[2]
            unused = not cursor.uses_above[alias] and not cursor.uses_below[alias]
            if not targets and item.name not in ("", EVERYTHING):
                name = alias if item.name == "default" else item.name
                guesses = [each for each in self._look_up(name) if not each.owner]
                self._add(guesses, "has an imported name", {"import_guess": 1}, alias)
            busyness = math.log(1 + cursor.uses_above[alias] + cursor.uses_below[alias])
            self._add(targets, "imported", {"imported": 1, "unused_import": unused}, alias)
            nearness = self._nearby.get((alias,), 0.0)
            for target in targets:
                # Reading all that a library offers is for those that the cursor is near.
                path = target.paths[0] if isinstance(target, Module) else target.path
                is_function = isinstance(target, Definition) and target.kind == "function"
                is_expected = nearness or unused or self._view.members_used_after(alias)
                if path in self._view.libraries and (is_function or not is_expected):
                    continue
                if item.name == EVERYTHING:
                    self._add_members(target, f"imported from {item.module}", {"wildcard": 1})
                elif isinstance(target, Module):
                    evidence = {"in_module": 1, "module_unused": unused, "module_near": nearness}
                    evidence["module_busy"] = busyness
                    self._add_members(target, f"in the imported module `{alias}`", evidence)
                else:
                    evidence = {"in_import": 1, "owner_unused": unused, "owner_near": nearness}
                    for holder in self._resolver.types_of(target):
                        self._add_members(holder, f"member of the imported `{alias}`", evidence)

    def _from_scope(self) -> None:
        cursor, resolver = self._cursor, self._resolver
        for own_type in resolver.own_types():
            self._add_members(own_type, "member of the enclosing type", {"own_member": 1})
            if isinstance(own_type, Definition):
                self._add(resolver.bases_of(own_type), "base of the enclosing type", {"base": 1})
        for block in cursor.enclosing:
            if block.kind == "function":
                for result in resolver.types_of(block):
                    self._add([result], f"what `{block.name}` returns", {"result_type": 1})
                    self._add_members(result, f"`{block.name}` returns its type", {"in_result": 1})
        top_level = self._view.definitions_in(cursor.path).by_owner.get("", [])
        self._add(top_level[:_MAX_MEMBERS], "defined in this file", {"own_file": 1})

    def _from_receivers(self) -> None:
        """The members of everything that could stand before a dot on this line."""
        receivers: dict[Chain, float] = {(name,): 0.05 for name in self._cursor.local_names}
        for own_type in self._resolver.own_types():
            for member in self._resolver.members_of(own_type)[:_MAX_MEMBERS]:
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
                self._add(targets, "used near the cursor", {"nearby": nearness})
            values = [each for each in targets if isinstance(each, Definition)]
            if chain in (("self",), ("this",)) or n_typed > _MAX_RECEIVERS:
                continue
            is_variable = chain[0] in (*SELF_NAMES, *self._cursor.local_names) or chain in dotted
            for guess in self._types_named_like(chain[-1]) if is_variable else ():
                evidence = {"in_guess": 1, "in_guess_near": nearness}
                self._add_members(guess, f"its type is named like `{spelling}`", evidence)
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
                    self._add_members(holder, f"member of `{spelling}`, in scope", evidence)
                    self._add([holder], f"type of `{spelling}`", {"receiver_type": 1})
                    if not value.is_type:
                        self._from_fields(holder, spelling, nearness)

    def _from_fields(self, holder: Target, spelling: str, nearness: float) -> None:
        members = self._of_the_project(self._resolver.members_of(holder))
        fields = [each for each in members if each.kind == "variable"]
        for member in fields[:_MAX_FIELDS] if nearness > 0.15 else ():
            is_used = (
                member.name in self._cursor.uses_above or member.name in self._cursor.uses_below
            )
            evidence = {"in_field": 1, "in_field_near": nearness, "in_used_field": is_used}
            for inner in self._resolver.types_of(member):
                self._add_members(inner, f"member of `{spelling}.{member.name}`", evidence)

    def _types_named_like(self, variable: str) -> list[Definition]:
        """With no annotation, a variable called `send_buffer` is probably a `SendBuffer`."""
        words = words_of(variable)
        names = ["".join(word.title() for word in words), class_name_for(variable)]
        for name in dict.fromkeys([*names, class_name_for("_".join(words[1:]))]):
            classes = [each for each in self._view.named(name) if each.kind == "class"]
            types = [each for each in classes if not self._view.packages.is_foreign(each.path)]
            if types:
                return types if len(types) <= 2 else []
        return []

    def _from_package(self) -> None:
        if paths := self._resolver.modules.package_of(self._cursor.path):
            self._add_members(Module(tuple(paths)), "in the same package", {"same_package": 1})

    def _from_edits(self) -> None:
        """What was written a moment ago is about to be used, imported or not."""
        view = self._view
        for path in view.edited_paths:
            written = [
                each
                for each in view.definitions_in(path).all
                if view.was_edited(path, each.line, 1)
            ]
            self._add(written[:_MAX_OFFERED], "just edited", {"just_edited": 1})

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
        for candidate in self._found.values():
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
                self._add(known, f"used on `{receiver}` in other files", evidence)

    def _from_passages(self, passages: list[Passage]) -> None:
        self._n_lookups = 0
        in_focus: dict[str, float] = {}
        around: dict[str, float] = {}
        for passage in passages:
            for name in dict.fromkeys(IDENTIFIER.findall(passage.lines[passage.focus])):
                in_focus[name] = in_focus.get(name, 0.0) + passage.score
            for name in dict.fromkeys(IDENTIFIER.findall("\n".join(passage.lines))):
                around[name] = around.get(name, 0.0) + passage.score
        known = {candidate.definition.name for candidate in self._found.values()}
        for name in sorted(around, key=lambda name: -around[name] - 2 * in_focus.get(name, 0)):
            if name not in known and name not in self._cursor.local_names:
                self._add(self._look_up(name), "used in similar code", {"by_name": 1})
        for candidate in self._found.values():
            if (name := candidate.definition.name) in around:
                candidate.evidence["in_similar"] = math.sqrt(min(around[name], 2))
                candidate.evidence["in_similar_line"] = math.sqrt(min(in_focus.get(name, 0), 2))

    def _look_up(self, name: str) -> list[Definition]:
        self._n_lookups += 1
        found = self._view.named(name) if self._n_lookups <= _MAX_LOOKUPS else []
        # A member that many types have, such as `new`, says nothing about which is meant.
        is_common = len({each.owner for each in found}) > _MAX_OWNERS
        return [] if is_common or len(found) > MAX_NAMESAKES else found

    def _holders(self, chain: Chain) -> list[Target]:
        targets = self._resolver.at_cursor(chain)
        return [holder for target in targets for holder in self._resolver.types_of(target)]

    def _add_members(self, holder: Target, reason: str, evidence: dict[str, float]) -> None:
        members = self._resolver.members_of(holder)
        # One type reached by many receivers keeps the strongest of each kind of evidence.
        given = self._given.setdefault(holder, {})
        if all(strength <= given.get(kind, 0) for kind, strength in evidence.items()):
            return
        given |= {kind: max(strength, given.get(kind, 0)) for kind, strength in evidence.items()}
        is_at_hand = evidence.get("module_near", 0) > 0.5 and len(members) <= _SMALL_MODULE
        is_due = any(evidence.get(kind) for kind in ("after_dot", "module_unused", "owner_unused"))
        if not (is_at_hand or is_due):
            members = self._without_unheard_of(members)
        if len(members) > _MAX_MEMBERS:
            usage = self._view.usage({member.name for member in members})
            members = sorted(members, key=lambda each: -usage.get(each.name, 0))[:_MAX_MEMBERS]
        self._add(members, reason, {**evidence, "few_rivals": 1 / math.sqrt(len(members) or 1)})

    def _without_unheard_of(self, members: list[Definition]) -> list[Definition]:
        """A library has far more members than any project uses."""
        names = {each.name for each in members if each.path in self._view.libraries}
        if not names:
            return members
        cursor = self._cursor
        unheard_of = names.difference(self._view.usage(names), cursor.uses_above, cursor.uses_below)
        return [
            each
            for each in members
            if each.name not in unheard_of or each.path not in self._view.libraries
        ]

    def _add(
        self, targets: Iterable[Target], reason: str, evidence: dict[str, float], alias: str = ""
    ) -> None:
        for target in targets:
            if isinstance(target, Module) or not target.header or self._cursor.is_visible(target):
                continue
            if _NEVER_CALLED.search(target.header):
                continue
            candidate = self._found.get(target)
            if candidate is None:
                self._found[target] = Candidate(target, alias or target.name, {**evidence}, reason)
                continue
            candidate.spelling = alias or candidate.spelling
            for kind, strength in evidence.items():
                if strength > candidate.evidence.get(kind, 0):
                    candidate.evidence[kind] = strength


def _may_be_imported(definition: Definition, start: str) -> bool:
    return definition.name.startswith(start) and not definition.name.startswith("_")
