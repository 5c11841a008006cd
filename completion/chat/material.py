"""The code that a question is asked about: the open file, the selection and definitions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from completion.chat.fences import fenced
from completion.chat.focus import Focus
from completion.chat.mentions import Mentioned
from completion.workspace.visibility import Visibility
from indexers import Snippet
from indexers.files.locations import name_of

Count = Callable[[str], int]
# Beyond the selection, more than this costs more waiting than it helps.
_MAX_BACKGROUND_TOKENS = 2048
_HEADING_TOKENS = 32
# Spares the tokenizer a minified line.
_MAX_CHARS_PER_TOKEN = 16


@dataclass(slots=True)
class Material:
    sections: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The section that quotes the selection.
    selection: str = ""

    def add(self, path: str, heading: str, code: str, label: str = "") -> None:
        self.sections.append(f"{heading}\n{fenced(code, label)}")
        if path not in self.files:
            self.files.append(path)


def gather(
    focus: Focus,
    question: str,
    budget: int,
    count: Count,
    visibility: Visibility,
    *,
    quote_selection: bool,
    mentioned: Sequence[Mentioned] = (),
) -> Material:
    """About `budget` tokens, the selection served first and shown last."""
    name = name_of(focus.location or "untitled")
    material = Material()
    if focus.refusal:
        material.notes.append(f"{name} {focus.refusal}, so the model was not shown it.")
        _add_mentioned(material, mentioned, budget, count)
        return material
    (before, selected, after) = focus.parts
    quoted = ""
    if quote_selection and selected.strip():
        quoted = "\n".join(lines_within(selected.split("\n"), budget - _HEADING_TOKENS, count))
        budget -= count(quoted) + _HEADING_TOKENS
        if quoted != selected:
            n_lines = len(quoted.splitlines())
            material.notes.append(f"Only the first {n_lines} lines of the selection fit.")
    budget -= _add_mentioned(material, mentioned, budget, count)
    budget = min(budget, _MAX_BACKGROUND_TOKENS)

    above, lines, below = focus.whole_lines().parts
    window, is_whole = _window(above, lines, below, budget // 2 - _HEADING_TOKENS, count)
    if window.strip() == selected.strip():
        window = ""
    left = budget - count(window) - _HEADING_TOKENS
    cursor = len(before) + len(selected.rstrip())
    about_code = replace(
        focus.query(before + selected + after, cursor),
        window_start=0 if is_whole else len(before),
        window_end=None if is_whole else cursor,
    )
    about_question = focus.query(question, len(question))
    found = [visibility.retrieve(each, left // 2, count) for each in (about_code, about_question)]
    if focus.location:
        material.notes += found[0].notes
    name = found[0].path or name
    for snippet in _fitting([s for context in found for s in context.snippets], left, count):
        if any(snippet.text in each.text for each in mentioned):
            continue
        material.add(snippet.path, f"From {snippet.path}:", snippet.text)
    if window.strip():
        heading = f"{'The' if is_whole else 'Part of the'} open file, {name}:"
        material.add(name, heading, window, focus.fence_label)
    if quoted.strip():
        material.add(name, f"Selected in {name}:", quoted, focus.fence_label)
        material.selection = material.sections[-1]
    elif not quote_selection and name not in material.files:
        material.files.append(name)
    return material


def _add_mentioned(
    material: Material, mentioned: Sequence[Mentioned], budget: int, count: Count
) -> int:
    """The short ones whole, and the others in equal shares. Returns the tokens spent."""
    left = budget
    for at, each in enumerate(sorted(mentioned, key=lambda each: len(each.text))):
        lines = each.text.split("\n")
        kept = lines_within(lines, left // (len(mentioned) - at) - _HEADING_TOKENS, count)
        if kept != lines:
            material.notes.append(f"Only {len(kept)} lines of {each.path} fit.")
        if kept:
            material.add(each.path, each.heading, "\n".join(kept))
            left -= count(material.sections[-1])
    return budget - left


def _window(above: str, lines: str, below: str, budget: int, count: Count) -> tuple[str, bool]:
    """The selected lines with as many neighbours as fit, and whether that is the whole file."""
    middle = lines.split("\n")
    if lines_within(middle, budget, count) != middle:
        return "", False
    budget -= count(lines) + len(middle)
    earlier = above.split("\n")[-2::-1]
    later = below.split("\n")[1:]
    reserved = count("\n".join(lines_within(later, budget // 3, count)))
    head = lines_within(earlier, budget - reserved, count)
    tail = lines_within(later, budget - count("\n".join(head)), count)
    return "\n".join([*reversed(head), *middle, *tail]), (head, tail) == (earlier, later)


def lines_within(lines: Iterable[str], budget: int, count: Count) -> list[str]:
    kept = []
    for line in lines:
        if len(line) > budget * _MAX_CHARS_PER_TOKEN or (budget := budget - count(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def _fitting(snippets: list[Snippet], budget: int, count: Count) -> list[Snippet]:
    """Without repeats. The most useful come last, so they are taken first."""
    kept: list[Snippet] = []
    for snippet in reversed(snippets):
        size = count(f"From {snippet.path}:\n{fenced(snippet.text)}\n\n")
        if size <= budget and not any(snippet.text in other.text for other in kept):
            kept.insert(0, snippet)
            budget -= size
    return kept
