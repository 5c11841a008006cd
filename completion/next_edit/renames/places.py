"""The places that a rename has yet to reach, the nearest first."""

from collections.abc import Iterator
from typing import NamedTuple

from completion.base.background import stop_if_cancelled
from completion.next_edit.files import SourceFile
from completion.next_edit.offer import EditOffer
from completion.next_edit.refusals import Refusals
from completion.next_edit.renames.repository import Memory
from completion.next_edit.renames.runs import Run
from completion.next_edit.rule import Substitution
from completion.next_edit.tokens import word_number
from indexers.files.secrets import REMOVED
from indexers.retrieval.search import Search
from indexers.syntax.bindings.names import FUNCTION_SCOPES, TYPE_SCOPES, Occurrence

_MAX_FILES = 500
# Once there is an offer, only so much more is read to count the places that are left.
_CHARS_COUNTED = 100_000


class _Place(NamedTuple):
    line: int
    edit: Substitution


class Places:
    def __init__(
        self, run: Run, own: SourceFile, refusals: Refusals, search: Search, memory: Memory
    ) -> None:
        self._run = run
        self._own = own
        self._refusals = refusals
        self._search = search
        self._counts = memory.counts

    def offer(self, cursor: int, here_only: bool) -> EditOffer | None:
        own = self._own
        line = own.line_of(cursor)

        def distance(place: _Place) -> tuple[int, bool, int]:
            return abs(place.line - line), place.line < line, abs(place.edit.start - cursor)

        here = self._places_in(own)
        offer = self._offer(own, min(here, key=distance)) if here else None
        n_left = len(here)
        n_chars = 0
        for file in () if here_only else self._other_files():
            count = self._counts.get(key := self._key_of(file))
            if offer and count is None and (n_chars := n_chars + len(file.text)) > _CHARS_COUNTED:
                return offer.with_count(n_left, is_all=False)
            if count is None or (count and not offer):
                places = self._places_in(file)
                count = self._counts[key] = len(places)
                offer = offer or self._first_true(file, places)
            n_left += count if offer else 0
        return offer and offer.with_count(n_left, is_all=not here_only)

    def _key_of(self, file: SourceFile) -> tuple[object, ...]:
        """A file's places depend on its text, on what is renamed, and on what the user skipped."""
        run = self._run
        target = frozenset((each.file.path, each.scope.name) for each in run.target)
        skipped = frozenset(self._refusals.words_in(file.location, run.rename.new))
        return run.rename, target, skipped, file.path, hash(file.text)

    def _first_true(self, file: SourceFile, places: list[_Place]) -> EditOffer | None:
        """The index may be behind the disk, and has no credentials."""
        present = self._search.present_text(file.path) if places else ""
        offers = (self._offer(file, place) for place in places)
        return next((e for e in offers if e.fits(present) and REMOVED not in e.old_lines[0]), None)

    def _offer(self, file: SourceFile, place: _Place) -> EditOffer:
        return EditOffer(file.location, file.text, *place.edit, "rename", 1.0, self._run.rename)

    def _other_files(self) -> Iterator[SourceFile]:
        repository = self._run.repository
        paths = dict.fromkeys(
            path
            for names in self._names_to_find()
            for path in repository.paths_naming(names, self._own.path)
        )
        for path in list(paths)[:_MAX_FILES]:
            if path != self._own.path and (location := self._search.location_of(path)):
                yield SourceFile(location, repository.text_of(path), path=path)

    def _names_to_find(self) -> set[tuple[str, ...]]:
        """Another file can have a place only if it has all the names of one of these."""
        old = self._run.rename.old
        wanted: set[tuple[str, ...]] = set()
        for each in self._run.target if self._run.follows_imports else ():
            scope = each.scope
            if scope.kind in ("file", *TYPE_SCOPES) or "owner" in each.captures:
                wanted.add((old,))
            elif scope.kind in FUNCTION_SCOPES and each.file.language.keyword_arguments:
                callees = (scope.name, scope.nearest(TYPE_SCOPES).name)
                wanted |= {(old, name) for name in callees if name and "parameter" in each.captures}
        return wanted

    def _places_in(self, file: SourceFile) -> list[_Place]:
        run = self._run
        names = run.repository.names_in(file.path)
        uses = names.occurrences.get(run.rename.old, []) if names else []
        skipped = self._refusals.words_in(file.location, run.rename.new)
        skipped_lines = {line for line, _ in skipped}
        places = []
        line = counted = 0
        for use in sorted(uses, key=lambda each: each.start):
            stop_if_cancelled()
            line += file.text.count("\n", counted, use.start)
            counted = use.start
            edit = self._edit_at(use)
            if edit is None or run.repository.is_markup_variable(file.path, use.name, use.start):
                continue
            if (
                line not in skipped_lines
                or (line, word_number(file.text, use.start)) not in skipped
            ):
                places.append(_Place(line, edit))
        return places

    def _edit_at(self, use: Occurrence) -> Substitution | None:
        run = self._run
        old, new = run.rename
        is_meant = run.is_about(run.inference.binding_of(use))
        if use.key is None:
            return Substitution(use.start, use.end, new) if is_meant else None
        # Of the key and the variable in `{ title }`, one stays as it is.
        end = use.key.captures["shorthand"][0].end_byte
        if is_meant:
            return Substitution(use.start, end, f"{old}: {new}")
        if run.is_about(run.inference.binding_around(use.key)):
            return Substitution(use.start, end, f"{new}: {old}")
        return None
