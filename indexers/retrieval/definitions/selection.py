"""Chooses the definitions that offer the most chance of being used for their tokens."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from indexers.context import Snippet
from indexers.languages import Language
from indexers.outline import Definition
from indexers.retrieval.definitions.pool import Candidate
from indexers.retrieval.definitions.render import block_of, render
from indexers.retrieval.view import View

_MIN_CHANCE = 0.0001
_N_CONSIDERED = 200
_MAX_MISSES = 12
# The likeliest definitions come with their doc lines; the others get theirs if room is left.
_N_DOCUMENTED = 2
# An overload, or a declaration's twin, adds less than a new name does.
_WORTH_OF_REPEAT = 0.1
_ENUM = re.compile(r"\benum\b|Enum\)")
_MAX_ENUM_VALUES = 8
# A class with no members says only its name, which is worth it if that is likely to be written.
_MIN_CHANCE_OF_CLASS = 0.005


@dataclass(slots=True)
class _File:
    chosen: list[Candidate] = field(default_factory=list)
    blocks: set[str] = field(default_factory=set)
    text: str = ""
    cost: int = 0


class Selection:
    def __init__(
        self, view: View, language: Language, budget: int, cost: Callable[[str, str], int]
    ) -> None:
        self._view = view
        self.left = budget
        self._language = language
        self._cost = cost
        self._files: dict[str, _File] = {}
        self._documented: set[Definition] = set()
        self._shown: set[tuple[str, str]] = set()

    @property
    def chosen(self) -> list[Definition]:
        return [each.definition for file in self._files.values() for each in file.chosen]

    def choose(self, candidates: list[Candidate]) -> list[Snippet]:
        """One snippet for each file, best first, from candidates that come likeliest first."""
        waiting = [
            each
            for rank, each in enumerate(candidates)
            if (rank < _N_CONSIDERED and _is_worthwhile(each)) or "on_line" in each.evidence
        ]
        likeliest = {each.definition for each in waiting[:_N_DOCUMENTED]}
        values = [self._value(candidate) for candidate in waiting]
        taken = []
        n_misses = 0
        while waiting and n_misses < _MAX_MISSES:
            best = waiting.pop(at := values.index(max(values)))
            del values[at]
            if self._is_copy(best.definition):
                continue
            wants_doc = best.definition in likeliest or "on_line" in best.evidence
            if not ((wants_doc and self._show(best, with_doc=True)) or self._show(best)):
                n_misses += 1
                continue
            taken.append(best)
            for at, other in enumerate(waiting):
                if other.definition.path == best.definition.path or other.spelling == best.spelling:
                    values[at] = self._value(other)
        for candidate in taken:
            if candidate.definition.doc and not self._show(candidate, with_doc=True):
                break
        return [_snippet(path, file) for path, file in self._files.items()]

    def _is_copy(self, definition: Definition) -> bool:
        """Whether another file's twin of it has been chosen."""
        return (definition.owner, definition.name) in self._shown and any(
            each.header == definition.header and each.owner == definition.owner
            for each in self.chosen
            if each.path != definition.path
        )

    def _value(self, candidate: Candidate) -> float:
        """Chance for each character, which stands in for tokens until the choice is made."""
        definition = candidate.definition
        file = self._files.get(definition.path)
        block = block_of(definition)
        size = 12 + (len(definition.header) if definition.kind != "class" else 0)
        size += 0 if file else len(definition.path) + 12
        size += 0 if file and block in file.blocks else len(block)
        worth = _WORTH_OF_REPEAT if (definition.owner, definition.name) in self._shown else 1.0
        return (candidate.chance + ("on_line" in candidate.evidence)) * worth / size

    def _show(self, candidate: Candidate, *, with_doc: bool = False) -> bool:
        """Adds a definition or its doc line, if that fits."""
        definition = candidate.definition
        file = self._files.get(definition.path) or _File()
        is_new = all(each is not candidate for each in file.chosen)
        chosen = [*file.chosen, candidate] if is_new else file.chosen
        documented = self._documented | {definition} if with_doc else self._documented
        members_in = self._view.definitions_in(definition.path).by_container
        shown = {each.definition for each in chosen}
        # One of an enum's values is of little use without the others.
        for block in {block_of(each) for each in shown}:
            values = [each for each in members_in.get(block, ()) if each.kind == "variable"]
            if _ENUM.search(block) and len(values) <= _MAX_ENUM_VALUES:
                shown.update(values)
        text = render(shown, documented, self._language, members_in)
        cost = self._cost(definition.path, text)
        if cost - file.cost > self.left:
            return False
        self.left -= cost - file.cost
        self._files[definition.path] = _File(
            chosen, {*file.blocks, block_of(definition)}, text, cost
        )
        self._documented = documented
        self._shown.add((definition.owner, definition.name))
        return True


def _is_worthwhile(candidate: Candidate) -> bool:
    is_offered = "after_dot" in candidate.evidence or "imported" in candidate.evidence
    is_stray_class = candidate.definition.kind == "class" and not is_offered
    return candidate.chance >= (_MIN_CHANCE_OF_CLASS if is_stray_class else _MIN_CHANCE)


def _snippet(path: str, file: _File) -> Snippet:
    names: dict[str, dict[str, None]] = {}
    for candidate in file.chosen:
        names.setdefault(candidate.reason, {})[candidate.definition.name] = None
    reason = "; ".join(f"{', '.join(each)}: {reason}" for reason, each in names.items())
    return Snippet(path, file.text, reason, any(each.urgent for each in file.chosen))
