"""The next edit with no model: in the user's file first, and then in the repository. It blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from completion.base.background import stop_if_cancelled
from completion.next_edit import gate
from completion.next_edit.candidates import EditCandidate, candidates_in
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.imports.missing import missing_imports
from completion.next_edit.offer import EditOffer, offer_of
from completion.next_edit.refusals import Refusals
from completion.next_edit.renames.namesakes import calls_the_same, means_the_same
from completion.next_edit.renames.places import Places
from completion.next_edit.renames.repository import Memory
from completion.next_edit.renames.runs import Renames
from completion.next_edit.rules.lessons import Lesson, lessons_from
from completion.next_edit.rules.swaps import Swap
from completion.next_edit.syntax import adds_error
from indexers.files.secrets import REMOVED
from indexers.retrieval.search import Search

_MAX_CHECKED = 6
_LESSONS_SEARCHED = 8
_FILES_PER_LESSON = 12
_LIKENESS = {"swap": means_the_same, "signature": calls_the_same, "arguments": calls_the_same}


@dataclass(frozen=True, slots=True)
class Situation:
    file: SourceFile
    cursor: int
    # The latest last, with LF line ends.
    changes: Sequence[Change]
    refusals: Refusals
    # When the offers of each rule were dismissed.
    dismissals: Mapping[object, Sequence[float]]
    memory: Memory

    def within(self, search: Search) -> "Situation":
        return replace(self, file=replace(self.file, path=search.own_path))


def predict(situation: Situation, search: Search, here_only: bool) -> EditOffer | None:
    """A rename comes first, since the code is broken until it is done."""
    file = situation.file
    renames = Renames(file, situation.changes, search, situation.memory)
    for run in renames.runs(situation.dismissals):
        places = Places(run, file, situation.refusals, search, situation.memory)
        if offer := places.offer(situation.cursor, here_only):
            return offer
    learnt = Learnt(situation, search, renames)
    offer = _best(learnt.candidates_here(), situation, search)
    if offer or here_only:
        return offer
    return _best(learnt.candidates_elsewhere(), situation, search)


class Learnt:
    """What follows from the changes that are no renames."""

    def __init__(self, situation: Situation, search: Search, renames: Renames) -> None:
        self._situation = situation
        self._search = search
        self._renames = renames
        self._changes = renames.other_changes()
        self._lessons = [
            each
            for each in lessons_from(self._changes)
            if not (isinstance(each.rule, Swap) and renames.has(each.rule.old, each.rule.new))
        ]

    def candidates_here(self) -> Iterator[EditCandidate]:
        file, cursor = self._situation.file, self._situation.cursor
        for lesson in self._lessons:
            yield from self._candidates_in(file, cursor, lesson)
        yield from missing_imports(file, cursor, self._changes, self._search)

    def candidates_elsewhere(self) -> Iterator[EditCandidate]:
        search = self._search
        for lesson in self._lessons[:_LESSONS_SEARCHED]:
            found, n_chunks = search.files_with(lesson.rule.words, _FILES_PER_LESSON)
            for each in found:
                file = SourceFile(each.location, each.text, path=each.path)
                for candidate in self._candidates_in(file, None, lesson):
                    candidate.evidence["spread"] = n_chunks.bit_length() / 2
                    candidate.evidence["same_folder"] = float(search.is_beside(each.path))
                    yield candidate

    def _candidates_in(
        self, file: SourceFile, cursor: int | None, lesson: Lesson
    ) -> Iterator[EditCandidate]:
        is_alike = _LIKENESS.get(lesson.rule.kind)
        n_dismissed = len(self._situation.dismissals.get(lesson.rule, ()))
        for candidate in candidates_in(file, cursor, lesson, self._changes):
            candidate.evidence["dismissed"] = min(n_dismissed, 4)
            if is_alike is None or any(
                is_alike(candidate, each, self._renames) for each in lesson.instances
            ):
                yield candidate


def is_allowed(candidate: EditCandidate, refusals: Refusals) -> bool:
    file = candidate.file
    after = candidate.text_after
    is_refused = after == file.text or refusals.has(file.location, file.text, after)
    return not is_refused and not adds_error(file, after)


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
