"""The places where a lesson applies, each with its evidence."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from completion.base.background import stop_if_cancelled
from completion.base.text import shared_length
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.rule import Evidence, Rule, Substitution
from completion.next_edit.rules.arguments import Arguments
from completion.next_edit.rules.lessons import Lesson, Neighbours, place_of
from completion.next_edit.tokens import is_word, line_after, line_before, pattern_of, tokens_of

_MAX_MATCHES = 400
_NEAREST_MATCHES = 24
_FUNCTION_CHARS = 1500


@dataclass(frozen=True, slots=True)
class EditCandidate:
    file: SourceFile
    match: Substitution
    kind: str
    evidence: Evidence
    rule: Rule | None = None

    @property
    def text_after(self) -> str:
        text = self.file.text
        return text[: self.match.start] + self.match.new + text[self.match.end :]


def candidates_in(
    file: SourceFile, cursor: int | None, lesson: Lesson, changes: Sequence[Change]
) -> Iterator[EditCandidate]:
    """`cursor` is None for another file than the user's."""
    stop_if_cancelled()
    rule = lesson.rule
    if not all(word in file.text for word in rule.words if word[0] != "0"):
        return
    matches = list(islice(rule.matches(file.text), _MAX_MATCHES))
    matches.sort(key=lambda match: abs(match.start - (cursor or 0)))
    own_changes = [
        (age, each) for age, each in enumerate(reversed(changes)) if each.text == file.text
    ]
    for match in matches[:_NEAREST_MATCHES]:
        stop_if_cancelled()
        if _undoes_or_repeats(match, lesson, own_changes):
            continue
        place = place_of(file, match.start, match.end)
        # What was done to code says nothing about a comment or a string, nor the other way.
        if all(each.place.is_prose != place.is_prose for each in lesson.instances):
            continue
        evidence = _of_likeness(place, lesson) | _of_position(file, cursor, match, lesson)
        evidence |= _of_names(file, match, lesson)
        old = tokens_of(file.text[match.start : match.end])
        has_no_name = not any(each.isidentifier() for each in (*rule.words, *old))
        evidence |= {
            "share_of_changes": len(lesson.instances) / len(changes),
            "n_matches": math.log(len(matches)),
            "only_match": float(len(matches) == 1),
            "n_old_tokens": math.log1p(len(old)),
            "n_new_tokens": math.log1p(len(tokens_of(match.new))),
            "n_word_chars": math.log1p(min(sum(map(len, rule.words)), 40)),
            "is_number": float(bool(old) and has_no_name),
            "has_lines": float("\n" in match.new or "\n" in old),
        }
        yield EditCandidate(file, match, rule.kind, evidence, rule)


def _undoes_or_repeats(
    match: Substitution, lesson: Lesson, changes: list[tuple[int, Change]]
) -> bool:
    """The user's own word on a place is final, unless the rule was taught after it."""
    for age, change in changes:
        if match.start <= change.end and match.end >= change.start:
            restores = bool(change.old.strip()) and match.new.strip() in change.old
            if age <= lesson.instances[-1].age or restores:
                return True
    return False


def _of_likeness(place: Neighbours, lesson: Lesson) -> Evidence:
    def shared(one: Neighbours, other: Neighbours) -> tuple[int, int]:
        return shared_length(one.left, other.left), shared_length(one.right, other.right)

    instances = lesson.instances
    latest = instances[0]
    likest = max(instances, key=lambda each: sum(shared(place, each.place)))
    n_left, n_right = shared(place, likest.place)
    same = place.left[:n_left] + place.right[:n_right]
    evidence: Evidence = {}
    for instance in instances:
        evidence |= {name: value for name, value in instance.evidence.items() if value}
    evidence |= {
        "rest_of_change": likest.evidence.get("rest_of_change", 0),
        "same_left": math.log1p(n_left),
        "same_right": math.log1p(n_right),
        "same_both": math.log1p(min(n_left, n_right)),
        "same_words": math.log1p(sum(map(is_word, same))),
        "same_start": float("\n" in place.left[:n_left]),
        "same_end": float("\n" in place.right[:n_right]),
        "same_line": float("\n" in place.left[:n_left] and "\n" in place.right[:n_right]),
        "is_prose": float(place.is_prose),
        "from_prose": float(all(each.place.is_prose for each in instances)),
        "other_access": float(
            all((each.place.left[:1] == (".",)) != (place.left[:1] == (".",)) for each in instances)
        ),
        "age": math.log1p(latest.age),
        "is_latest": float(latest.age == 0),
        "repeated": float(len(instances) > 1),
        "n_instances": math.log(len(instances)),
    }
    if len(instances) > 1:
        in_common = [shared(latest.place, each.place) for each in instances[1:]]
        least_left, least_right = map(min, zip(*in_common, strict=True))
        n_left, n_right = shared(place, latest.place)
        evidence["fits_all"] = float(
            n_left >= min(least_left, 2) and n_right >= min(least_right, 2)
        )
    return evidence


def _of_position(
    file: SourceFile, cursor: int | None, match: Substitution, lesson: Lesson
) -> Evidence:
    here = [each.offset for each in lesson.instances if each.file.location == file.location]
    files = {each.file.location for each in lesson.instances}
    evidence = {
        "passed_over": float(bool(here) and min(here) < match.start < max(here)),
        "new_to_file": float(not here),
        "n_files": math.log(len(files)),
    }
    if cursor is None:
        evidence["other_file"] = 1
        evidence["file_was_left"] = float(bool(here))
        evidence["other_language"] = float(file.language != lesson.instances[0].file.language)
    else:
        n_lines = file.text.count("\n", *sorted((cursor, match.start)))
        evidence["distance"] = math.log1p(n_lines)
    return evidence


def _of_names(file: SourceFile, match: Substitution, lesson: Lesson) -> Evidence:
    """Whether the names that it brings in are in use nearby, and a swap's elsewhere too."""
    text = file.text
    before, after = line_before(text, match.start), line_after(text, match.end)
    old = tokens_of(before + text[match.start : match.end] + after)
    names = [each for each in tokens_of(match.new) if each.isidentifier() and each not in old]
    nearby = text[max(0, match.start - _FUNCTION_CHARS) : match.start]
    n_unknown = sum(not re.search(pattern_of([name]), nearby) for name in names[:8])
    is_swap = lesson.rule.kind == "swap"
    n_made = sum(each.file.location == file.location for each in lesson.instances)
    return {
        "unknown_names": math.log1p(n_unknown),
        "no_new_names": float(isinstance(lesson.rule, Arguments) and not names),
        "new_was_there": float(is_swap and len(re.findall(pattern_of([match.new]), text)) > n_made),
    }
