"""The next edit with no model: in the user's file first, and then in the repository. It blocks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from completion.base.background import stop_if_cancelled
from completion.next_edit import gate
from completion.next_edit.candidates import EditCandidate, candidates_in
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.imports import missing_imports
from completion.next_edit.lessons import Lesson, lessons_from
from completion.next_edit.offer import EditOffer, offer_of
from completion.next_edit.refusals import Refusals
from completion.next_edit.rule import Rule
from completion.next_edit.syntax import adds_error
from indexers.files.secrets import REMOVED
from indexers.retrieval.search import Search

_MAX_CHECKED = 6
_LESSONS_SEARCHED = 8
_FILES_PER_LESSON = 12


@dataclass(frozen=True, slots=True)
class Situation:
    file: SourceFile
    cursor: int
    # The latest last, with LF line ends.
    changes: Sequence[Change]
    refusals: Refusals
    n_dismissed: Counter[Rule | None]

    def within(self, search: Search) -> "Situation":
        return replace(self, file=replace(self.file, path=search.own_path))


def predict(situation: Situation, search: Search, here_only: bool) -> EditOffer | None:
    lessons = lessons_from(situation.changes)
    offer = _best(candidates_here(situation, lessons, search), situation, search)
    if offer or here_only:
        return offer
    return _best(candidates_elsewhere(situation, lessons, search), situation, search)


def candidates_here(
    situation: Situation, lessons: list[Lesson], search: Search
) -> Iterator[EditCandidate]:
    file, cursor, changes = situation.file, situation.cursor, situation.changes
    for lesson in lessons:
        yield from _with_dismissals(candidates_in(file, cursor, lesson, changes), situation)
    yield from missing_imports(file, cursor, changes, search)


def candidates_elsewhere(
    situation: Situation, lessons: list[Lesson], search: Search
) -> Iterator[EditCandidate]:
    unscoped = [each for each in lessons if len(each.instances) > 1 or not each.instances[0].scope]
    for lesson in unscoped[:_LESSONS_SEARCHED]:
        found, n_chunks = search.files_with(lesson.rule.words, _FILES_PER_LESSON)
        for each in found:
            file = SourceFile(each.location, each.text, path=each.path)
            candidates = candidates_in(file, None, lesson, situation.changes)
            for candidate in _with_dismissals(candidates, situation):
                candidate.evidence["spread"] = n_chunks.bit_length() / 2
                candidate.evidence["same_folder"] = float(search.is_beside(each.path))
                yield candidate


def is_allowed(candidate: EditCandidate, refusals: Refusals) -> bool:
    file = candidate.file
    after = candidate.text_after
    is_refused = after == file.text or refusals.has(file.location, file.text, after)
    return not is_refused and not adds_error(file, after)


def _with_dismissals(
    candidates: Iterable[EditCandidate], situation: Situation
) -> Iterator[EditCandidate]:
    for candidate in candidates:
        candidate.evidence["dismissed"] = min(situation.n_dismissed[candidate.rule], 4)
        yield candidate


def _best(
    candidates: Iterable[EditCandidate], situation: Situation, search: Search
) -> EditOffer | None:
    scored = [(gate.chance_of(each.kind, each.evidence), each) for each in candidates]
    templates = [each for _, each in scored if each.kind == "template"]
    likely = [
        (chance, _whole_of(each, templates))
        for chance, each in scored
        if chance >= gate.threshold_for(each.kind, each.evidence)
    ]
    likely.sort(key=lambda pair: -pair[0])
    allowed = (pair for pair in likely if not _is_refused(pair[1], situation))
    for _, (chance, candidate) in zip(range(_MAX_CHECKED), allowed, strict=False):
        offer = offer_of(candidate, chance)
        is_here = candidate.file is situation.file
        # The index may be behind the disk, and has no credentials.
        is_true = is_here or (
            REMOVED not in "".join(offer.old_lines)
            and offer.fits(search.present_text(candidate.file.path))
        )
        if is_true and is_allowed(candidate, situation.refusals):
            return offer
    return None


def _is_refused(candidate: EditCandidate, situation: Situation) -> bool:
    stop_if_cancelled()
    file = candidate.file
    return situation.refusals.has(file.location, file.text, candidate.text_after)


def _whole_of(candidate: EditCandidate, templates: list[EditCandidate]) -> EditCandidate:
    """One part of a rewrite gives way to a template that makes all of it."""
    if candidate.evidence.get("rest_of_change"):
        for each in templates:
            covers = each.match.start <= candidate.match.start <= each.match.end
            if each.file.location == candidate.file.location and covers:
                return each
    return candidate
