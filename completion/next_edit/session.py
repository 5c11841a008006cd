"""The next edits of one workspace: what it has done, what is offered, and what became of that."""

import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal
from uuid import uuid4

from completion.base.background import Tasks, in_thread, stop_if_cancelled
from completion.base.text import with_lf
from completion.next_edit.files import SourceFile
from completion.next_edit.history import Change, History
from completion.next_edit.offer import EditOffer
from completion.next_edit.predictor import Situation, predict
from completion.next_edit.renames.repository import Memory
from completion.next_edit.rewriter import Rewriter
from completion.workspace.document import Edit
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Buffer, Query, UnreadableFile, read_text
from indexers.files.locations import path_of
from indexers.files.secrets import holds_private_key
from indexers.files.skips import MAX_FILE_BYTES

Outcome = Literal["offered", "accepted", "dismissed"]


class EditSession:
    def __init__(
        self,
        workspace: Workspace,
        visibility: Visibility,
        report: Callable[[str, Outcome], None] = lambda *_: None,
        rewriter: Callable[[], Rewriter | None] = lambda: None,
    ) -> None:
        self.history = History()
        self._workspace = workspace
        self._visibility = visibility
        self._report = report
        self._rewriter = rewriter
        self._dismissals: dict[object, list[float]] = {}
        self._memory = Memory()
        # Their copies on disk may be behind.
        self._edited: set[str] = set()
        self._showing: EditOffer | None = None
        self._tasks = Tasks()
        # One prediction at a time, however fast the keys come.
        self._turn = threading.Lock()

    def edited(self, location: str, edits: Sequence[Edit]) -> None:
        if (document := self._workspace.document(location)) is None:
            return
        showing = self._showing
        # Some clients never say that they have applied one.
        is_there = showing and path_of(showing.location) == path_of(location)
        is_accepted = bool(showing and is_there and with_lf(document.text) == showing.text_after)
        is_rename = is_accepted and showing is not None and showing.kind == "rename"
        self.history.record(location, document.language, document.text, edits, is_rename)
        self._edited.add(location)
        if showing and is_accepted:
            self.settle(showing.id, "accepted")

    async def offer(
        self, location: str, offset: int, here_only: bool = False, asks_model: bool = True
    ) -> EditOffer | None:
        situation = await self.situation(location, offset)
        if situation is None:
            return None
        query = self.query(situation)
        offer = await self._tasks.start(
            in_thread(lambda: self._predict(situation, query, here_only))
        )
        if offer is None and asks_model and (rewriter := self._rewriter()):
            offer = await rewriter.offer(situation, self._workspace.user)
        return self._shown(offer) if offer and self._is_current(offer, situation) else None

    def settle(self, offer_id: str, outcome: Outcome) -> None:
        offer = self._showing
        if offer is None or offer.id != offer_id:
            return
        self._showing = None
        if outcome == "dismissed":
            self.history.refusals.add(offer.location, offer.text, offer.text_after)
            self._dismissals.setdefault(offer.rule, []).append(time.time())
        self._report(offer.kind, outcome)

    async def situation(self, location: str, offset: int) -> Situation | None:
        """None if there is nothing to go on, or the file is not for Midline to read."""
        document = self._workspace.document(location)
        changes = self.history.changes()
        if document is None or not changes or len(document.text) > MAX_FILE_BYTES:
            return None
        text = document.text
        place = self._workspace.git_url, self._workspace.local
        texts = {change.location: change.text for change in changes} | {location: text}
        withheld = [
            each
            for each in texts
            if await self._visibility.refusal(
                each, *place, texts[each], roots=self._workspace.roots
            )
        ]
        changes = [change for change in changes if change.location not in withheld]
        # A file whose key has been deleted is no longer withheld, but the change still has it.
        changes = [change for change in changes if not holds_private_key(change.text_before)]
        if self._workspace.local and any(change.sudden_text for change in changes):
            changes = await in_thread(lambda: [each for each in changes if not _is_reload(each)])
        if location in withheld or not changes:
            return None
        return Situation(
            SourceFile(location, with_lf(text), document.language),
            len(with_lf(text[:offset])),
            [change.with_lf() for change in changes],
            self.history.refusals,
            self._dismissals,
            self._memory,
        )

    def query(self, situation: Situation) -> Query:
        workspace = self._workspace
        file = situation.file
        return Query(
            text=file.text,
            cursor=situation.cursor,
            location=file.location,
            language=file.language_id,
            git_url=workspace.git_url,
            buffers=self._buffers(besides=file.location),
            local=workspace.local,
            roots=workspace.roots,
        )

    def close(self) -> None:
        self._tasks.close()

    def _buffers(self, besides: str) -> list[Buffer]:
        """The latest open files, and all others that a long rename has left unsaved."""
        latest = self._workspace.buffers(besides=besides)
        known = {besides, *(each.location for each in latest)}
        documents = {each: self._workspace.document(each) for each in sorted(self._edited)}
        self._edited = {each for each, document in documents.items() if document}
        return latest + [
            Buffer(each, with_lf(document.text))
            for each, document in documents.items()
            if document and each not in known
        ]

    def _predict(self, situation: Situation, query: Query, here_only: bool) -> EditOffer | None:
        with self._turn:
            stop_if_cancelled()
            if self._is_outdated(situation):
                return None
            # Retrieval reports a damaged index, and has it rebuilt.
            with suppress(sqlite3.Error), self._visibility.search(query) as search:
                return predict(situation.within(search), search, here_only)
        return None

    def _is_outdated(self, situation: Situation) -> bool:
        own = self._workspace.document(situation.file.location)
        return own is None or with_lf(own.text) != situation.file.text

    def _is_current(self, offer: EditOffer, situation: Situation) -> bool:
        target = self._workspace.document(offer.location)
        fits = target is None or offer.fits(with_lf(target.text))
        return fits and not self._is_outdated(situation)

    def _shown(self, offer: EditOffer) -> EditOffer:
        """One that is asked for again keeps its id, and counts once."""
        showing = self._showing
        if showing and (showing.location, showing.text_after) == (offer.location, offer.text_after):
            return showing
        self._showing = replace(offer, id=uuid4().hex)
        self._report(offer.kind, "offered")
        return self._showing


def _is_reload(change: Change) -> bool:
    """Whether the file on disk had the text before the editor did."""
    if change.sudden_text is None:
        return False
    path = Path(path_of(change.location))
    try:
        status = path.stat()
        is_older = status.st_mtime <= change.time and status.st_size <= 4 * MAX_FILE_BYTES
        return is_older and read_text(path) == with_lf(change.sudden_text)
    except (OSError, ValueError, UnreadableFile):
        return False
