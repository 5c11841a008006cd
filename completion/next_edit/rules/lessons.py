"""The rules that the latest changes teach, each with its examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from completion.base.background import stop_if_cancelled
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.rule import Evidence, Example, Rule
from completion.next_edit.rules.arguments import Arguments, arguments_in
from completion.next_edit.rules.difference import Difference, difference_in
from completion.next_edit.rules.replacements import replacements_in
from completion.next_edit.rules.swaps import swaps_in
from completion.next_edit.rules.templates import templates_in
from completion.next_edit.tokens import Tokens, line_before, tokens_of
from indexers.languages import any_language_of
from indexers.syntax.lexer import code_only
from indexers.syntax.regions import code_at

_CONTEXT_CHARS = 120
_CONTEXT_TOKENS = 8
_CONSTRUCTORS = ("__init__", "constructor")


@dataclass(frozen=True, slots=True)
class Neighbours:
    """What stands around a span. The nearest tokens come first."""

    left: Tokens
    right: Tokens
    is_prose: bool


@dataclass(frozen=True, slots=True)
class Instance:
    """One time that the user applied a rule."""

    file: SourceFile
    offset: int
    place: Neighbours
    # How many changes have come since.
    age: int
    evidence: Evidence


@dataclass(slots=True)
class Lesson:
    rule: Rule
    # The latest first.
    instances: list[Instance] = field(default_factory=list)


def place_of(file: SourceFile, start: int, end: int) -> Neighbours:
    text = file.text
    left = tokens_of(text[max(0, start - _CONTEXT_CHARS) : start])[::-1]
    right = tokens_of(text[end : end + _CONTEXT_CHARS])
    # By its own line alone, since parsing each file with a match would double an offer's cost.
    dialect = any_language_of(file.location, file.language_id).dialect
    line = line_before(text, start)
    is_hidden = code_only(dialect, f"{line}x").endswith('"')
    is_prose = dialect.prose or is_hidden or line.lstrip().startswith("* ")
    return Neighbours(left[:_CONTEXT_TOKENS], right[:_CONTEXT_TOKENS], is_prose)


def lessons_from(changes: Sequence[Change]) -> list[Lesson]:
    """The most recently taught first."""
    lessons: dict[Rule, Lesson] = {}
    for age, change in enumerate(reversed(changes)):
        stop_if_cancelled()
        for rule, instance in _instances_in(change, age):
            lessons.setdefault(rule, Lesson(rule)).instances.append(instance)
    return list(_without_superseded(lessons))


def _without_superseded(lessons: dict[Rule, Lesson]) -> Iterator[Lesson]:
    """A call that the user has updated knows the new argument better than the signature does."""
    calls: dict[str, Lesson] = {}
    for rule, lesson in lessons.items():
        if isinstance(rule, Arguments) and rule.callee in calls and rule.kind == "signature":
            call = calls[rule.callee]
            call.instances[0].evidence["follows_signature"] = 1
            assert isinstance(call.rule, Arguments)
            call.rule = replace(call.rule, needs_same_length=True)
            if call.rule.new != rule.new:
                continue
        elif isinstance(rule, Arguments):
            calls.setdefault(rule.callee, lesson)
        yield lesson


def _instances_in(change: Change, age: int) -> Iterator[tuple[Rule, Instance]]:
    if (found := difference_in(change)) is None:
        return
    difference, base = found
    file = SourceFile(change.location, change.text, change.language)
    for example in _examples_in(difference, file, base):
        start = base + example.start
        place = place_of(file, start, base + example.end)
        yield example.rule, Instance(file, start, place, age, dict(example.evidence))


def _examples_in(difference: Difference, file: SourceFile, base: int) -> Iterator[Example]:
    parts = difference.parts()
    size = sum(part.size for part in parts)
    for part in [difference.whole, *parts]:
        found = list(swaps_in(difference, part)) or replacements_in(difference, part)
        for example in found:
            if part is not difference.whole:
                example.evidence["rest_of_change"] = 1 - part.size / size
            yield example
    yield from templates_in(difference)
    language = any_language_of(file.location, file.language_id)
    inner = code_at(language, file.text, base + difference.new.start(difference.whole.new_start))
    yield from arguments_in(difference, partial(_callee_defined_by, file, base), inner.language)


def _callee_defined_by(file: SourceFile, base: int, name: str, offset: int) -> str | None:
    line = file.line_of(base + offset)
    outline = file.outline
    for each in [*outline.definitions, *(span.definition for span in outline.blocks)]:
        if (each.kind, each.name, each.line) == ("function", name, line):
            return each.owner if name in _CONSTRUCTORS else name
    return None
