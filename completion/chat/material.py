"""The code that a question is asked about: the open file, what it names and what was found."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from completion.chat.fences import fenced
from completion.chat.finding.mentions import Mentioned
from completion.chat.finding.quoting import quotes_of
from completion.chat.finding.references import References
from completion.chat.focus import Focus
from completion.workspace.visibility import Visibility
from indexers import Snippet
from indexers.files.locations import name_of
from indexers.search.hits import Hit
from indexers.search.overview import map_of

Count = Callable[[str], int]
# Around code that the user points at, more than this costs more waiting than it helps.
_MAX_SURROUNDING_TOKENS = 2048
_HEADING_TOKENS = 32
# Spares the tokenizer a minified line.
_MAX_CHARS_PER_TOKEN = 16
_POINTS_AT_THE_FILE = re.compile(
    r"(?i)\b(?:(?:this|these)\b(?! (?:repo|project|code ?base|app|library|package))"
    r"|here\b|above\b|below\b|selected\b|(?:current|open) file)"
)
_ASKS_WHERE = re.compile(r"(?i)\W*(?:where|(?:in )?(?:which|what) (?:file|module|class|test)s?)\b")


@dataclass(frozen=True, slots=True)
class Source:
    """Lines that the model is shown, counted from 1."""

    path: str
    first_line: int
    last_line: int
    # As the client would spell it, if that is known.
    location: str = ""


@dataclass(slots=True)
class Material:
    sections: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    # In the order in which the user should see them.
    sources: list[Source] = field(default_factory=list)
    # Put together from a file's lines, so that they have no numbers of their own.
    excerpts: list[Snippet] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The section that quotes the selection.
    selection: str = ""

    def add(self, path: str, section: str) -> None:
        """Ahead of the others: what is added first matters most, and is nearest the question."""
        self.sections.insert(0, section)
        if path and path not in self.files:
            self.files.append(path)

    def quote(self, quoted: Mentioned, label: str = "") -> None:
        self.add(quoted.path, f"{quoted.heading}\n{fenced(quoted.text, label)}")
        last_line = quoted.line + quoted.text.rstrip("\n").count("\n") + 1
        self.sources.append(Source(quoted.path, quoted.line + 1, last_line))

    def holds(self, text: str) -> bool:
        return any(text in section for section in self.sections)

    def size(self, count: Count) -> int:
        return sum(count(f"{section}\n\n") for section in self.sections)


@dataclass(frozen=True, slots=True)
class Gatherer:
    """Chooses the material for one question or edit."""

    focus: Focus
    question: str
    references: References
    # None if the repository was not searched, or the question is about something else.
    hits: Sequence[Hit] | None
    visibility: Visibility
    count: Count
    # An edit's selection is part of its question.
    is_edit: bool
    # The most tokens that the user did not ask for.
    max_background: int

    def gather(self, budget: int) -> Material:
        """About `budget` tokens."""
        material = Material()
        focus, references = self.focus, self.references
        # A budget of nothing only asks which repository the file is in.
        own = self.visibility.retrieve(focus.query("", 0), 0, self.count)
        name = own.path or name_of(focus.location or "untitled")
        if focus.refusal:
            material.notes.append(f"{name} {focus.refusal}, so the model was not shown it.")
        elif self.is_edit:
            material.files.append(name)
        elif focus.parts[1].strip():
            self._add_selection(material, name, budget)
        self._add_mentioned(material, references.mentioned, budget - material.size(self.count))
        spent = material.size(self.count)
        limit = min(budget, spent + self.max_background)
        if (self.hits or references.paths) and not self._is_pointing():
            self._add_window(material, name, (limit - spent) // 6)
            n_ahead = len(material.sources)
        else:
            limit = min(limit, spent + _MAX_SURROUNDING_TOKENS)
            self._add_surroundings(material, name, limit - spent)
            n_ahead = 0
        self._add_overview(material, limit - material.size(self.count))
        self._add_hits(material, limit - material.size(self.count))
        # An open file that was not asked about is the least of the sources.
        material.sources = material.sources[n_ahead:] + material.sources[:n_ahead]
        return material

    def _is_pointing(self) -> bool:
        """Whether the question is about code that the user has chosen."""
        if self.references.mentioned:
            return True
        if not self.focus.visible_text.strip() or self.references.paths:
            return False
        # A selection may be left over from before a question about somewhere else.
        is_about_selection = self.focus.parts[1].strip() and not _ASKS_WHERE.match(self.question)
        return bool(is_about_selection or _POINTS_AT_THE_FILE.search(self.question))

    def _add_selection(self, material: Material, name: str, budget: int) -> None:
        before, selected, _ = self.focus.parts
        quoted = "\n".join(lines_within(selected.split("\n"), budget - _HEADING_TOKENS, self.count))
        if quoted != selected:
            material.notes.append(
                f"Only the first {len(quoted.splitlines())} lines of the selection fit."
            )
        if quoted.strip():
            selection = Mentioned(name, f"Selected in {name}:", quoted, before.count("\n"))
            material.quote(selection, self.focus.fence_label)
            material.selection = material.sections[0]

    def _add_mentioned(
        self, material: Material, mentioned: Sequence[Mentioned], budget: int
    ) -> None:
        """The short ones whole, and the others in equal shares."""
        for at, each in enumerate(sorted(mentioned, key=lambda each: len(each.text))):
            lines = each.text.split("\n")
            share = budget // (len(mentioned) - at) - _HEADING_TOKENS
            kept = lines_within(lines, share, self.count)
            if kept != lines:
                material.notes.append(f"Only {len(kept)} lines of {each.path} fit.")
            if kept:
                material.quote(each._replace(text="\n".join(kept)))
                budget -= self.count(material.sections[0])

    def _add_window(self, material: Material, name: str, budget: int) -> bool:
        """The open file around the selection. Returns whether that is all of it."""
        if self.focus.refusal:
            return False
        above, lines, below = self.focus.whole_lines().parts
        window, first, is_whole = _window(above, lines, below, budget - _HEADING_TOKENS, self.count)
        if window.strip() not in ("", self.focus.parts[1].strip()):
            heading = f"{'The' if is_whole else 'Part of the'} open file, {name}:"
            material.quote(Mentioned(name, heading, window, first), self.focus.fence_label)
        return is_whole

    def _add_surroundings(self, material: Material, name: str, budget: int) -> None:
        """The open file, and the definitions that it uses. Half of the rest is left for hits."""
        focus = self.focus
        if focus.refusal:
            return
        limit = material.size(self.count) + budget
        is_whole = self._add_window(material, name, budget // 2)
        share = (limit - material.size(self.count)) // 2
        before, selected, _ = focus.parts
        cursor = len(before) + len(selected.rstrip())
        queries = [
            replace(
                focus.query(focus.visible_text, cursor),
                window_start=0 if is_whole else len(before),
                window_end=None if is_whole else cursor,
            )
        ]
        if self.hits is None:
            queries.append(focus.query(self.question, len(self.question)))
        for query in queries:
            context = self.visibility.retrieve(query, share, self.count)
            if focus.location:
                material.notes += context.notes
            self._add_snippets(material, context.snippets, share)

    def _add_snippets(self, material: Material, snippets: Sequence[Snippet], budget: int) -> None:
        """The most useful come last, so they are taken first."""
        for snippet in reversed(snippets):
            section = f"From {snippet.path}:\n{fenced(snippet.text)}"
            size = self.count(f"{section}\n\n")
            if size <= budget and not material.holds(snippet.text):
                material.add(snippet.path, section)
                material.excerpts.append(snippet)
                budget -= size

    def _add_overview(self, material: Material, budget: int) -> None:
        """Half of the budget is left for hits, if there are any."""
        readme = self.references.readme
        budget = budget // 2 if self.hits else budget
        room = (budget * 2 // 5 if readme else budget) - _HEADING_TOKENS

        def fits(text: str) -> bool:
            return len(text) <= room * _MAX_CHARS_PER_TOKEN and self.count(text) <= room

        if drawn := map_of(self.references.paths, fits):
            material.add("", f"The repository's folders and files:\n{fenced(drawn)}")
            budget -= self.count(material.sections[0])
        if readme and not material.holds(readme.text.strip()):
            lines = lines_within(readme.text.split("\n"), budget - _HEADING_TOKENS, self.count)
            if lines:
                material.quote(readme._replace(text="\n".join(lines)))

    def _add_hits(self, material: Material, budget: int) -> None:
        new = [hit for hit in self.hits or () if not material.holds(hit.text)]
        for quote in quotes_of(new, budget, self.count):
            material.add(quote.path, str(quote))
            material.sources += [Source(quote.path, start + 1, end) for start, end in quote.spans]


def _window(above: str, lines: str, below: str, budget: int, count: Count) -> tuple[str, int, bool]:
    """The selected lines with the neighbours that fit, the first's number, and if that is all."""
    middle = lines.split("\n")
    if lines_within(middle, budget, count) != middle:
        return "", 0, False
    budget -= count(lines) + len(middle)
    earlier = above.split("\n")[-2::-1]
    later = below.split("\n")[1:]
    reserved = count("\n".join(lines_within(later, budget // 3, count)))
    head = lines_within(earlier, budget - reserved, count)
    tail = lines_within(later, budget - count("\n".join(head)), count)
    window = "\n".join([*reversed(head), *middle, *tail])
    return window, len(earlier) - len(head), (head, tail) == (earlier, later)


def lines_within(lines: Iterable[str], budget: int, count: Count) -> list[str]:
    kept = []
    for line in lines:
        if len(line) > budget * _MAX_CHARS_PER_TOKEN or (budget := budget - count(line) - 1) < 0:
            break
        kept.append(line)
    return kept
