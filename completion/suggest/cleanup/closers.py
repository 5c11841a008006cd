"""Reconciles a suggestion with the rest of the cursor's line, so that nothing is closed twice."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from completion.suggest.cleanup.balance import Balance
from completion.suggest.cleanup.lines import is_word
from completion.suggest.cleanup.surroundings import Surroundings

_MOST_CUTS = 8
_DISTINCTIVE_OVERLAP = 6


class CloserRepair(NamedTuple):
    text: str
    replaces: int = 0


def reconcile(
    around: Surroundings, balance: Balance, text: str, parses: Callable[[str], bool]
) -> CloserRepair:
    """The best-balanced way to apply `text`; among equals, the earliest on offer."""
    if around.rest.startswith(" ") and text.rpartition("\n")[2].strip():
        text = text.rstrip(" ")
    edits = _with_rest(around, text, parses) if around.rest.strip() else _without_rest(around, text)
    best = CloserRepair(text)
    fewest = None
    for edit in dict.fromkeys(_without_last_comma(around, each) for each in edits):
        if edit.replaces and not around.site.can_replace:
            continue
        faults = balance.faults(*edit)
        if fewest is None or faults < fewest:
            best = edit
            fewest = faults
        if not faults:
            break
    return best


def _without_last_comma(around: Surroundings, edit: CloserRepair) -> CloserRepair:
    """For languages in which a list may not end with a comma."""
    ending = around.dialect.list_end
    code = around.lex(edit.text.rstrip()).code if ending and "," in edit.text else ""
    if not code.endswith(",") or around.in_text:
        return edit
    if not re.match(ending, around.rest[edit.replaces :].strip() or around.next_code):
        return edit
    text = edit.text.rstrip()
    comma = len(text) - len((around.typed + text).rpartition("\n")[2]) + len(code) - 1
    return edit._replace(text=text[:comma] + text[comma + 1 :]) if comma >= 0 else edit


def _with_rest(
    around: Surroundings, text: str, parses: Callable[[str], bool]
) -> Iterator[CloserRepair]:
    rest = around.rest.rstrip()
    written = text.rstrip()
    if overlap := _copied_length(around, written, rest):
        yield CloserRepair(written[:-overlap])
    ends_alike = written[-1:] == rest[-1] and rest[-1] in ";:{" and not around.in_text
    # In `{ ▮ };`, a statement needs a semicolon of its own.
    if ends_alike and rest.lstrip().startswith("}") and not around.wrote_closer(text):
        ends_alike = not parses(text)
    closes_twice = around.wrote_closer(text) and around.wrote_closer(rest)
    if not ends_alike and (around.rest_is_code or not closes_twice):
        yield CloserRepair(text)
    if not around.rest_is_code:
        # Only characters that the suggestion types again may be replaced.
        for length in range(len(rest), 0, -1):
            if not rest[length - 1].isspace() and _is_subsequence(rest[:length], written):
                yield _smallest_edit(written, rest[:length])
    if ends_alike:
        yield CloserRepair(written[:-1].rstrip(" "))
    if not is_word(start := rest.lstrip()[0]):
        cuts = [index for index, character in enumerate(written) if character == start]
        for cut in reversed(cuts[:_MOST_CUTS]):
            yield CloserRepair(written[:cut].removesuffix(rest[: rest.index(start)]))
    yield CloserRepair(text)


def _copied_length(around: Surroundings, written: str, rest: str) -> int:
    """How much of the end of `written` is the start of `rest`, beyond coincidence."""
    for length in range(min(len(rest), len(written)), 0, -1):
        if not written.endswith(rest[:length]):
            continue
        splits_word = is_word(rest[0]) and is_word(written[-length - 1 : -length])
        if length >= _DISTINCTIVE_OVERLAP or (length == len(rest) and not splits_word):
            return length
        if rest[length - 1] in ",;:" and not around.in_text:
            return length
    return 0


def _without_rest(around: Surroundings, text: str) -> Iterator[CloserRepair]:
    yield CloserRepair(text)
    if not around.dialect.known and not around.next_code.startswith((")", "]", "}")):
        return
    code = text.rstrip(";, ")
    closers = range(len(code.rstrip(")]} ")), len(code))
    for index in reversed(closers[-_MOST_CUTS:]):
        if code[index] == " " or not text[:index].rpartition("\n")[2].strip():
            continue
        if around.next_code.startswith(code[index]):
            yield CloserRepair(text[:index].rstrip())
        elif around.lex(text).strays:
            yield CloserRepair(text[:index] + text[index + 1 :])


def _is_subsequence(wanted: str, text: str) -> bool:
    remaining = iter(text)
    return all(character in remaining for character in wanted if not character.isspace())


def _smallest_edit(text: str, replaced: str) -> CloserRepair:
    while replaced and text.endswith(replaced[-1]):
        text = text[:-1]
        replaced = replaced[:-1]
    return CloserRepair(text, len(replaced))
