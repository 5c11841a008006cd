"""The rules that the latest changes teach, each with its examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from completion.base.background import stop_if_cancelled
from completion.next_edit.arguments import Arguments, arguments_in
from completion.next_edit.difference import Difference, difference_of
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.renames import Rename, renames_in
from completion.next_edit.replacements import replacements_in
from completion.next_edit.rule import Evidence, Example, Rule
from completion.next_edit.templates import templates_in
from completion.next_edit.tokens import Tokens, is_in_prose, line_start, tokens_of

_AROUND_CHARS = 600
_MAX_CHANGED_CHARS = 2000
_CONTEXT_CHARS = 120
_CONTEXT_TOKENS = 8
_CONSTRUCTORS = ("__init__", "constructor")
_NAMES_AFTER_TYPES = ("java", "c", "cpp", "csharp", "php")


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
    # The lines outside which a renamed name means something else.
    scope: tuple[int, int] | None = None
    renamed: Rename | None = None


@dataclass(slots=True)
class Lesson:
    rule: Rule
    # The latest first.
    instances: list[Instance] = field(default_factory=list)


def place_of(text: str, start: int, end: int) -> Neighbours:
    left = tokens_of(text[max(0, start - _CONTEXT_CHARS) : start])[::-1]
    right = tokens_of(text[end : end + _CONTEXT_CHARS])
    return Neighbours(left[:_CONTEXT_TOKENS], right[:_CONTEXT_TOKENS], is_in_prose(text, start))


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
    if len(change.old) + len(change.new) > _MAX_CHANGED_CHARS:
        return
    text = change.text
    file = SourceFile(change.location, text, change.language)
    base = max(
        line_start(text, max(0, change.start - _AROUND_CHARS)), change.start - 2 * _AROUND_CHARS
    )
    head, tail = text[base : change.start], text[change.end : change.end + _AROUND_CHARS]
    difference = difference_of(head + change.old + tail, head + change.new + tail)
    if difference is None:
        return
    for example in _examples_in(difference, file, base):
        start = base + example.start
        evidence = dict(example.evidence)
        scope = None
        if renamed := next(_renamed_at(difference, example.start), None):
            scope = _judge_rename(renamed, file, start, evidence)
        place = place_of(text, start, base + example.end)
        yield example.rule, Instance(file, start, place, age, evidence, scope, renamed)


def _examples_in(difference: Difference, file: SourceFile, base: int) -> Iterator[Example]:
    parts = difference.parts()
    size = sum(part.size for part in parts)
    for part in [difference.whole, *parts]:
        found = list(renames_in(difference, part)) or replacements_in(difference, part)
        for example in found:
            if part is not difference.whole:
                example.evidence["rest_of_change"] = 1 - part.size / size
            yield example
    yield from templates_in(difference)
    names_are_last = bool(file.language and file.language.name in _NAMES_AFTER_TYPES)
    yield from arguments_in(difference, partial(_callee_defined_by, file, base), names_are_last)


def _renamed_at(difference: Difference, start: int) -> Iterator[Rename]:
    for part in [difference.whole, *difference.parts()]:
        for example in renames_in(difference, part):
            if isinstance(example.rule, Rename) and example.start == start:
                yield example.rule


def _callee_defined_by(file: SourceFile, base: int, name: str, offset: int) -> str | None:
    line = file.line_of(base + offset)
    outline = file.outline
    for each in [*outline.definitions, *(span.definition for span in outline.blocks)]:
        if (each.kind, each.name, each.line) == ("function", name, line):
            return each.owner if name in _CONSTRUCTORS else name
    return None


def _judge_rename(
    rename: Rename, file: SourceFile, offset: int, evidence: Evidence
) -> tuple[int, int] | None:
    """Adds what the file's definitions say of it, and returns its scope."""
    line = file.line_of(offset)
    is_member = file.text[offset - 1 : offset] == "."
    new_local = None if is_member else file.local_named(rename.new, line)
    old_local = None if is_member else file.local_named(rename.old, line)
    definitions = file.outline.definitions
    lines = [each.line for each in definitions if each.name == rename.new]
    lines += [new_local.definition.line] if new_local else []
    aliases = {each.alias for each in file.outline.imports}
    is_old_defined = old_local or rename.old in aliases | {each.name for each in definitions}
    is_new_defined = bool(lines) or rename.new in aliases
    evidence["at_definition"] = float(line in lines)
    evidence["old_is_undefined"] = float(is_new_defined and not is_old_defined)
    evidence["both_are_defined"] = float(
        bool(is_new_defined and is_old_defined) and line not in lines
    )
    local = new_local if new_local and new_local.definition.line == line else old_local or new_local
    return (local.first_line, local.last_line) if local else None
