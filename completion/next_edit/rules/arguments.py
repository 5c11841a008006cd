"""An argument added, removed or moved: from a signature to its callers, or from call to call."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from completion.base.background import stop_if_cancelled
from completion.next_edit.rule import Example, Substitution
from completion.next_edit.rules.argument_lists import (
    TYPE_ARGUMENTS,
    list_at,
    name_and_opener_around,
)
from completion.next_edit.rules.difference import Difference
from completion.next_edit.tokens import Tokens, line_before, pattern_of
from indexers.languages import Language
from indexers.languages.dialect import Dialect

_KEYWORD = re.compile(r"(\w+)=(?!=)")
_RECEIVER = re.compile(r"(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls|this)\b")
_OPTIONAL = re.compile(r"=(?!>)|^\w+\?|^[*/]|\.\.\.")
_DEFINING = re.compile(r"\b(?:def|fn|function|fun|func(?: \([^()]*\))?)\s+\Z")
_NAMES_AFTER_TYPES = ("java", "c", "cpp", "csharp", "dart", "php")
_NOT_CALLEES = frozenset(("if", "while", "for", "switch", "return", "import", "func", "function"))


@dataclass(frozen=True, slots=True)
class Arguments:
    dialect: Dialect
    callee: str
    n_old: int
    # For each new argument, the place of the old one, or its text. An optional one ends in `?`.
    new: tuple[int | str, ...]
    kind: str = "arguments"
    # Of the old parameters, if it was learnt from the signature.
    names: Tokens = ()
    n_required: int = 0
    # After a changed signature, a call of another length has been brought up to date already.
    needs_same_length: bool = False

    @property
    def words(self) -> Tokens:
        return (self.callee,)

    def matches(self, text: str) -> Iterator[Substitution]:
        for found in re.finditer(rf"{pattern_of([self.callee])}!?{TYPE_ARGUMENTS}\(", text):
            stop_if_cancelled()
            if _DEFINING.search(line_before(text, found.start())[-100:]):
                continue
            call = list_at(self.dialect, text, found.end() - 1)
            items = self._rewritten(call.items) if call else None
            if call and items is not None and items != call.items and _is_in_order(items):
                yield Substitution(call.start, call.end, call.written(items))

    def _rewritten(self, items: list[str]) -> list[str] | None:
        added = [each for each in self.new if isinstance(each, str)]
        if any(each in items for each in added) or any(each[0] == "*" for each in items):
            return None
        if self.kind == "signature":
            return self._by_signature(items)
        if len(items) == self.n_old:
            return [items[each] if isinstance(each, int) else each for each in self.new]
        if self.needs_same_length:
            return None
        is_appended = self.new == (*range(self.n_old), *added)
        keywords = {found[1] for each in items if (found := _KEYWORD.match(each))}
        new_keywords = [_KEYWORD.match(each) for each in added]
        if is_appended and all(found and found[1] not in keywords for found in new_keywords):
            return items + added
        return None

    def _by_signature(self, items: list[str]) -> list[str] | None:
        named = {found[1]: each for each in items if (found := _KEYWORD.match(each))}
        positional = [each for each in items if not _KEYWORD.match(each)]
        if len(positional) > self.n_old or len(items) < self.n_required:
            return None
        result: list[str] = []
        late = []
        is_in_order = True
        for each in self.new:
            if isinstance(each, str) and each not in named:
                is_optional = each.endswith("?")
                if is_in_order and (not is_optional or len(result) < len(positional)):
                    result.append(each.removesuffix("?"))
                elif not is_optional:
                    late.append(f"{each}={each}")
            elif isinstance(each, int) and each < len(positional):
                is_bare = is_in_order or not named
                result.append(
                    positional[each] if is_bare else f"{self.names[each]}={positional[each]}"
                )
            else:
                is_in_order = False
        removed = {name for at, name in enumerate(self.names) if at not in self.new}
        return result + [each for name, each in named.items() if name not in removed] + late


def arguments_in(
    difference: Difference, defined: Callable[[str, int], str | None], language: Language
) -> Iterator[Example]:
    """`defined` gives the name by which a function is called, if a name at an offset defines it."""
    dialect = language.dialect
    before, after = difference.old.text, difference.new.text
    around = name_and_opener_around(after, difference.new.end_before(difference.whole.new_start))
    if around is None or around[0][1] in _NOT_CALLEES:
        return
    name, opener = around
    if before[: opener + 1] != after[: opener + 1]:
        return
    old, new = list_at(dialect, before, opener), list_at(dialect, after, opener)
    if old is None or new is None:
        return
    if callee := defined(name[1], name.start()):
        rule = _from_signature(callee, old.items, new.items, language)
    else:
        rule = Arguments(dialect, name[1], len(old.items), _places(old.items, new.items))
    is_moved = any(isinstance(each, int) and each != at for at, each in enumerate(rule.new))
    if len(rule.new) != rule.n_old or is_moved:
        yield Example(rule, new.start, new.end)


def _from_signature(callee: str, old: list[str], new: list[str], language: Language) -> Arguments:
    names_are_last = language.name in _NAMES_AFTER_TYPES
    old = [each for each in old if not _RECEIVER.match(each)]
    new = [each for each in new if not _RECEIVER.match(each)]
    old_names = [_name_of(each, names_are_last) for each in old]
    new_names = [_name_of(each, names_are_last) for each in new]
    places = tuple(
        f"{place}?" if isinstance(place, str) and _OPTIONAL.search(parameter) else place
        for place, parameter in zip(_places(old_names, new_names), new, strict=True)
    )
    n_required = sum(not _OPTIONAL.search(each) for each in old)
    return Arguments(
        language.dialect, callee, len(old), places, "signature", tuple(old_names), n_required
    )


def _is_in_order(items: list[str]) -> bool:
    """No positional argument follows a keyword."""
    are_named = [bool(_KEYWORD.match(each)) for each in items]
    return are_named == sorted(are_named)


def _places(old: list[str], new: list[str]) -> tuple[int | str, ...]:
    places: list[int | str] = []
    for item in new:
        free = [at for at, each in enumerate(old) if each == item and at not in places]
        places.append(free[0] if free else item)
    return tuple(places)


def _name_of(parameter: str, is_last: bool) -> str:
    names = re.findall(r"\$?\w+", re.split(r"=|(?<!:):(?!:)", parameter)[0])
    if not names:
        return parameter
    return str(names[-1] if is_last or ":" in parameter else names[0])
