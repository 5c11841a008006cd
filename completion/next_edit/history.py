"""Keystrokes, grouped into the changes that a person would say they had made."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from completion.base.text import with_lf
from completion.next_edit.refusals import Refusals
from completion.next_edit.tokens import line_end, line_start
from completion.workspace.document import Edit, edit_between
from indexers.files.skips import MAX_FILE_BYTES

_CHANGES_KEPT = 16
_SECONDS_KEPT = 15 * 60
# More than this at one stroke is a formatter, a reload or a replacement of all.
_MAX_EDITS_AT_ONCE = 24
_MAX_LINES_REPLACED_AT_ONCE = 3
_LAYOUT = re.compile(r"""[\s'"`,;()]+""")


@dataclass(frozen=True, slots=True)
class Change:
    location: str
    language: str
    # The file, in which `new` stands at `start`. Both follow later typing.
    text: str
    start: int
    old: str
    new: str
    time: float
    # The file just after it, if it came at one stroke, as a reload from disk does.
    sudden_text: str | None = None
    is_accepted_rename: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.new)

    @property
    def text_before(self) -> str:
        return self.text[: self.start] + self.old + self.text[self.end :]

    def with_lf(self) -> "Change":
        if "\r" not in self.text and "\r" not in self.old:
            return self
        start = len(with_lf(self.text[: self.start]))
        old, new = with_lf(self.old), with_lf(self.new)
        return replace(self, text=with_lf(self.text), start=start, old=old, new=new)


class History:
    def __init__(self) -> None:
        # The latest last.
        self._changes: list[Change] = []
        self.refusals = Refusals()

    def changes(self) -> list[Change]:
        oldest = time.time() - _SECONDS_KEPT
        return [change for change in self._changes if change.time > oldest]

    def record(
        self,
        location: str,
        language: str,
        text: str,
        edits: Sequence[Edit],
        is_accepted_rename: bool = False,
    ) -> None:
        """`text` is the file after all of these edits, which came at one stroke."""
        is_bulk = len(edits) > _MAX_EDITS_AT_ONCE or any(map(_replaces_many_lines, edits))
        if len(text) > MAX_FILE_BYTES:
            self._changes = [change for change in self._changes if change.location != location]
            return
        if is_bulk:
            self._keep_survivors(location, text)
            return
        texts = [text]
        for edit in reversed(edits):
            after = texts[-1]
            texts.append(
                after[: edit.start] + edit.removed + after[edit.start + len(edit.inserted) :]
            )
        for edit in edits:
            before = texts.pop()
            if edit.removed != edit.inserted:
                sudden_text = text if len(edit.inserted) != 1 or edit.removed else None
                old, new = edit.removed, edit.inserted
                change = Change(
                    location, language, texts[-1], edit.start, old, new, time.time(), sudden_text
                )
                self.refusals.follow(location, before, edit)
                self._add(replace(change, is_accepted_rename=is_accepted_rename), before)

    def record_typed(self, location: str, language: str, before: str, after: str) -> None:
        """For a caller that has grouped the keys itself."""
        edit = edit_between(before, after)
        start, old, new = edit.start, edit.removed, edit.inserted
        if old != new and len(after) <= MAX_FILE_BYTES:
            self._add(Change(location, language, after, start, old, new, time.time()), before)

    def _add(self, latest: Change, before: str) -> None:
        start = latest.start
        end = start + len(latest.old)
        growth = len(latest.new) - len(latest.old)
        own = [each for each in self._changes if each.location == latest.location]
        # The places of a rename stay apart, so that each can be undone and none hides the first.
        is_apart = not own or latest.is_accepted_rename or own[-1].is_accepted_rename
        latest_typed = None if is_apart else own[-1]
        kept = []
        joined = None
        for change in reversed(self._changes):
            if change.location != latest.location or change.text != before:
                kept.append(change)
            elif joined is None and _is_continued(change, start, end, change is latest_typed):
                joined = change
            elif change.end <= start:
                kept.append(replace(change, text=latest.text))
            elif change.start >= end:
                kept.append(replace(change, text=latest.text, start=change.start + growth))
        if joined:
            latest = _joined(joined, latest)
            if latest.old == latest.new:
                self.refusals.add(joined.location, joined.text_before, joined.text)
        undone_or_latest = [] if latest.old == latest.new else [latest]
        self._changes = _latest_of([*reversed(kept), *undone_or_latest])

    def _keep_survivors(self, location: str, text: str) -> None:
        """A change outlives a formatter, but not a reload that takes it away."""
        if any(change.location == location for change in self._changes):
            essence = _LAYOUT.sub("", text)
            self._changes = [
                change
                for change in self._changes
                if change.location != location or _LAYOUT.sub("", _lines_of(change)) in essence
            ]


def _latest_of(changes: list[Change]) -> list[Change]:
    """A long run of accepted renames does not push out the change that began it."""
    accepted = [each for each in changes if each.is_accepted_rename][:-_CHANGES_KEPT]
    typed = [each for each in changes if not each.is_accepted_rename][:-_CHANGES_KEPT]
    dropped = {id(each) for each in (*accepted, *typed)}
    return [each for each in changes if id(each) not in dropped]


def _replaces_many_lines(edit: Edit) -> bool:
    return min(edit.removed.count("\n"), edit.inserted.count("\n")) > _MAX_LINES_REPLACED_AT_ONCE


def _lines_of(change: Change) -> str:
    return change.text[line_start(change.text, change.start) : line_end(change.text, change.end)]


def _is_continued(change: Change, start: int, end: int, is_latest: bool) -> bool:
    """By an edit of that span: one that touches it, or the next one on its lines."""
    if start <= change.end and end >= change.start:
        return True
    last = change.end - 1 if change.new.endswith("\n") else change.end
    first_line_start = line_start(change.text, change.start)
    return is_latest and start <= line_end(change.text, last) and end >= first_line_start


def _joined(earlier: Change, latest: Change) -> Change:
    between = earlier.text
    start = min(earlier.start, latest.start)
    end = max(earlier.end, latest.start + len(latest.old))
    old = between[start : earlier.start] + earlier.old + between[earlier.end : end]
    new = latest.text[start : end + len(latest.new) - len(latest.old)]
    return replace(latest, start=start, old=old, new=new, sudden_text=None)
