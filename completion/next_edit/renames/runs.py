"""Decides which of the user's changes are renames, and of what."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change
from completion.next_edit.imports.missing import is_built_in
from completion.next_edit.renames.repository import Memory, Repository
from completion.next_edit.renames.respellings import Respelling, respellings_in
from indexers.languages import language_of
from indexers.retrieval.search import Search
from indexers.syntax.bindings.inference import Inference
from indexers.syntax.bindings.names import TYPE_SCOPES, Declaration, Occurrence
from indexers.syntax.bindings.program import Binding, Program
from indexers.syntax.regions import code_at

_SKIPS_THAT_END_A_RUN = 2


class Rename(NamedTuple):
    old: str
    new: str


class Step(NamedTuple):
    """One place at which the user has made a rename, by typing or by accepting it."""

    change: Change
    place: Occurrence
    is_alone: bool


@dataclass
class Run:
    """A rename that is under way."""

    rename: Rename
    repository: Repository
    # It takes the old and the new name for one, so it sees the code as if nothing had changed.
    inference: Inference
    target: frozenset[Declaration]
    # False where one import has been put in place of another, which concerns only its file.
    follows_imports: bool = True
    _verdicts: dict[int, tuple[Binding, bool]] = field(default_factory=dict)

    def is_about(self, binding: Binding) -> bool:
        # A variable may have thousands of uses and of assignments.
        if id(binding) not in self._verdicts:
            meaning = self.inference.origins(binding) if self.follows_imports else binding
            self._verdicts[id(binding)] = binding, not self.target.isdisjoint(meaning)
        return self._verdicts[id(binding)][1]


class Renames:
    """The renames among the latest changes."""

    def __init__(
        self, own: SourceFile, changes: Sequence[Change], search: Search, memory: Memory
    ) -> None:
        self._own = own
        self._changes = changes
        self._search = search
        self._memory = memory
        self._repositories: dict[str, Repository] = {}
        self._inferences: dict[tuple[str, Rename], Inference] = {}

    def runs(self, dismissals: Mapping[object, Sequence[float]]) -> Iterator[Run]:
        """The latest first, less those that the user has ended."""
        for rename, (steps, runs) in reversed(self._judged.items()):
            skips = [time for time in dismissals.get(rename, ()) if time >= steps[-1].change.time]
            is_wanted = any(step.change.is_accepted_rename for step in steps)
            has_moved_on = bool(skips) and not is_wanted and self._changes[-1].time > skips[-1]
            if len(skips) < _SKIPS_THAT_END_A_RUN and not has_moved_on:
                yield from runs

    def other_changes(self) -> list[Change]:
        """Those that do more than rename, and so may teach a rule."""
        renaming = [step for steps, _ in self._judged.values() for step in steps if step.is_alone]
        known = {id(step.change) for step in renaming}
        return [e for e in self._changes if id(e) not in known and not e.is_accepted_rename]

    def has(self, old: str, new: str) -> bool:
        return Rename(old, new) in self._judged or Rename(new, old) in self._judged

    def occurrence_in(self, file: SourceFile, offset: int) -> Occurrence | None:
        """The name at an offset of one of the user's files, as it is now."""
        path = self._path_of(file.location)
        if path is None or file.language is None:
            return None
        repository = self.repository(code_at(file.language, file.text, offset).language.family)
        names = repository.names_in(path)
        return names.occurrence_at(offset) if names else None

    def _path_of(self, location: str) -> str | None:
        return self._own.path if location == self._own.location else self._search.path_at(location)

    def repository(self, family: str) -> Repository:
        if family not in self._repositories:
            self._repositories[family] = Repository(self._own, family, self._search, self._memory)
        return self._repositories[family]

    @cached_property
    def _judged(self) -> dict[Rename, tuple[list[Step], list[Run]]]:
        by_rename: dict[Rename, list[Step]] = {}
        for change in self._changes:
            for respelling in respellings_in(change):
                if found := self._located(change, respelling):
                    rename, place = found
                    # Going back at one place, as by undo, is no rename of its own.
                    if Rename(rename.new, rename.old) not in by_rename:
                        steps = by_rename.pop(rename, [])
                        by_rename[rename] = [*steps, Step(change, place, respelling.is_alone)]
        judged = {}
        for rename, steps in by_rename.items():
            # An accepted place may mean more than was renamed, as a member of a union does.
            typed = [step for step in steps if not step.change.is_accepted_rename]
            runs = (self._run_from(step, rename, steps) for step in reversed(typed or steps))
            distinct = {run.target: run for run in runs if run}
            declarations = [step.place.declaration for step in steps if step.place.declaration]
            if distinct or any(each.kind != "key" for each in declarations):
                judged[rename] = steps, list(distinct.values())
        return judged

    def _located(self, change: Change, respelling: Respelling) -> tuple[Rename, Occurrence] | None:
        start, end, removed, _ = respelling
        path = self._path_of(change.location)
        language = language_of(change.location, change.language)
        if path is None or language is None:
            return None
        repository = self.repository(code_at(language, change.text, start).language.family)
        now = repository.text_of(path)
        at = start if now == change.text else _same_place(change.text, start, end, now)
        names = repository.names_in(path)
        place = names.occurrence_at(at - (start == end)) if names and at is not None else None
        if place is None or at is None or at + end - start > place.end:
            return None
        old = now[place.start : at] + removed + now[at + end - start : place.end]
        is_a_name = bool(old.strip("$-")) and not old[0].isdigit() and old != place.name
        if not is_a_name or repository.is_markup_variable(path, place.name, at):
            return None
        return Rename(old, place.name), place

    def _run_from(self, step: Step, rename: Rename, steps: list[Step]) -> Run | None:
        place = step.place
        family = place.file.language.family
        repository = self.repository(family)
        if (family, rename) not in self._inferences:
            self._inferences[family, rename] = Inference(Program(repository, rename))
        inference = self._inferences[family, rename]
        binding = inference.binding_of(place)
        origins = inference.origins(binding)
        run = Run(rename, repository, inference, frozenset(origins))
        if not origins:
            return None
        made = {each.place for each in steps}
        is_confirmed = any(each.change.is_accepted_rename for each in steps)
        spellings = {each.occurrence.name for each in origins if each.occurrence not in made}
        is_imported = any(e.kind == "import" and e.occurrence.name == rename.new for e in binding)
        has_both = spellings == set(rename) or (rename.new in spellings and not is_confirmed)
        if is_imported and has_both and any(each.occurrence in made for each in binding):
            return Run(rename, repository, inference, frozenset(binding), follows_imports=False)
        if is_confirmed:
            return run
        if rename.new in spellings or any(self._was_written_since(e, step) for e in origins):
            return None
        first_places = (each.place for each in steps if self._introduces(each, inference))
        is_declared = any(run.is_about(inference.binding_of(each)) for each in first_places)
        is_renamed = is_declared or (step.is_alone and self._is_new_name(place, origins, made))
        return run if is_renamed else None

    def _introduces(self, step: Step, inference: Inference) -> bool:
        """Whether it declares its name, as opposed to using it or assigning to it again."""
        place = step.place
        declaration = place.declaration
        if declaration is None or declaration.kind == "key":
            return False
        if declaration.kind == "import":
            return declaration in inference.origins((declaration,))
        if not declaration.is_variable or "parameter" in declaration.captures:
            return True
        # With another value too, it is another variable.
        return step.is_alone and inference.binding_of(place)[0] is declaration

    def _was_written_since(self, declaration: Declaration, step: Step) -> bool:
        """Whether the user has given the old name a new meaning."""
        place, text = declaration.occurrence, declaration.file.text
        return place.name != step.place.name and any(
            change.start <= place.start < change.end and change.text == text
            for change in self._changes
            if change.time > step.change.time
        )

    def _is_new_name(self, place: Occurrence, origins: Binding, made: set[Occurrence]) -> bool:
        """At a use, a name that is already known means that the user wants that other thing."""
        file = place.file
        is_member = place.role == "member"
        others = [each for each in file.occurrences[place.name] if each not in made]
        if any(is_member or each.role not in ("member", "keyword") for each in others):
            return False
        if any(each.kind in ("import", "alias") for each in origins):
            return False
        if all(each.scope.kind not in ("file", *TYPE_SCOPES) for each in origins):
            return not is_built_in(place.name, file.language)
        naming = self.repository(file.language.family).paths_naming([place.name], file.path)
        return set(naming) <= {each.file.path for each in made}


def _same_place(then: str, start: int, end: int, now: str) -> int | None:
    """Where a word is after a formatter has run, which keeps the order of words."""
    word = then[start:end]
    if not word or then.count(word) > now.count(word):
        return None
    at = -len(word)
    for _ in range(then.count(word, 0, start) + 1):
        at = now.index(word, at + len(word))
    return at
