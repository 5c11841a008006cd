"""The candidates of one retrieval, each with the strongest evidence that was found for it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from indexers.languages.compiled.cpp import CPP
from indexers.names import class_name_for, words_of
from indexers.outline import Definition
from indexers.retrieval.cursor import Cursor
from indexers.retrieval.definitions.resolver import Module, Resolver, Target
from indexers.retrieval.view import View

# A library module with no more names than this may offer any of them.
_SMALL_MODULE = 80
# C++'s destructors and deleted functions.
_NEVER_CALLED = re.compile(r"^[\w :]*~\w+\(|= delete;$")
MAX_MEMBERS = 400
MAX_FIELDS = 20
MAX_OFFERED = 40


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


class Pool:
    def __init__(self, view: View, cursor: Cursor, resolver: Resolver) -> None:
        self._view = view
        self._cursor = cursor
        self._resolver = resolver
        self.found: dict[Definition, Candidate] = {}
        self._given: dict[Target, dict[str, float]] = {}

    def add(
        self, targets: Iterable[Target], reason: str, evidence: dict[str, float], alias: str = ""
    ) -> None:
        for target in targets:
            if isinstance(target, Module) or not target.header or self._cursor.is_visible(target):
                continue
            if target.path.endswith(CPP.extensions) and _NEVER_CALLED.search(target.header):
                continue
            candidate = self.found.get(target)
            if candidate is None:
                self.found[target] = Candidate(target, alias or target.name, {**evidence}, reason)
                continue
            candidate.spelling = alias or candidate.spelling
            for kind, strength in evidence.items():
                if strength > candidate.evidence.get(kind, 0):
                    candidate.evidence[kind] = strength

    def add_members(self, holder: Target, reason: str, evidence: dict[str, float]) -> None:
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
        if len(members) > MAX_MEMBERS:
            usage = self._view.usage({member.name for member in members})
            members = sorted(members, key=lambda each: -usage.get(each.name, 0))[:MAX_MEMBERS]
        self.add(members, reason, {**evidence, "few_rivals": 1 / math.sqrt(len(members) or 1)})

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

    def only_namesake(self, name: str, is_member: bool) -> list[Target]:
        named = self._view.named(name)
        own = [each for each in named if not self._view.packages.is_foreign(each.path)] or named
        return [each for each in own if bool(each.owner) == is_member] if len(own) == 1 else []

    def types_named_like(self, variable: str) -> list[Definition]:
        """With no annotation, a variable called `send_buffer` is probably a `SendBuffer`."""
        words = words_of(variable)
        names = ["".join(word.title() for word in words), class_name_for(variable)]
        for name in dict.fromkeys([*names, class_name_for("_".join(words[1:]))]):
            classes = [each for each in self._view.named(name) if each.kind == "class"]
            types = [each for each in classes if not self._view.packages.is_foreign(each.path)]
            if types:
                return types if len(types) <= 2 else []
        return []

    def of_the_project(self, definitions: list[Definition]) -> list[Definition]:
        return [each for each in definitions if each.path not in self._view.libraries]
