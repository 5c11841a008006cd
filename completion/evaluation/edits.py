"""Next edits, measured by making a repository's commits again, a hunk at a time.

After each hunk the typist asks for an edit, accepts a right one and asks again, and dismisses a
wrong one.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from completion.base.background import Progress, in_thread, no_progress
from completion.base.errors import MidlineError
from completion.evaluation.commits import Clone, Commit, cloned
from completion.evaluation.hunks import Rewriting
from completion.next_edit.offer import EditOffer
from completion.next_edit.rewriter import Rewriter
from completion.next_edit.session import EditSession
from completion.workspace.document import Document, Edit
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Repositories
from indexers.files.skips import MAX_FILE_BYTES

# A larger commit was seldom typed.
_MAX_HUNKS = 50
_MAX_FILES = 20
_MAX_CHANGED_CHARS = 20_000
_RESAMPLES = 2000


@dataclass(slots=True)
class Tally:
    """Of one commit."""

    n_right: int = 0
    n_wrong: int = 0
    # The hunks after the first; those that had a right offer; those that needed no typing.
    n_later: int = 0
    n_begun: int = 0
    n_made: int = 0
    # The third and later of a file's like hunks.
    n_like: int = 0
    n_like_begun: int = 0
    seconds: list[float] = field(default_factory=list)


class Replay:
    def __init__(
        self, files: dict[str, Rewriting], visibility: Visibility, rewriter: Rewriter | None
    ) -> None:
        self.files = files
        self.visibility = visibility
        self.workspace = Workspace()
        self.session = EditSession(self.workspace, visibility, rewriter=lambda: rewriter)
        self.location = ""
        self.cursor = 0
        self._tally = Tally()

    async def run(self, before_asking: "Observer | None" = None) -> Tally:
        with closing(self.workspace), closing(self.session):
            while location := self._next_file():
                file = self._opened(location)
                for edit in file.keys(file.pending[0]):
                    self._edit(location, edit)
                while await self._take_an_offer(before_asking):
                    pass
        return self._counted()

    def is_right(self, location: str, edit: Edit) -> bool:
        return location in self.files and self.files[location].is_right(edit)

    def _next_file(self) -> str | None:
        unfinished = [location for location, each in self.files.items() if each.pending]
        return self.location if self.location in unfinished else next(iter(unfinished), None)

    def _opened(self, location: str) -> Rewriting:
        if self.workspace.document(location) is None:
            self.workspace.open(location, Document(self.files[location].text, "", 0, "utf-32"))
        return self.files[location]

    def _edit(self, location: str, edit: Edit) -> None:
        document = self.workspace.document(location)
        assert document
        self.workspace.edited(location, [document.apply(edit)])
        self.session.edited(location, [edit])
        self.location = location
        self.cursor = edit.start + len(edit.inserted)

    async def _take_an_offer(self, before_asking: "Observer | None") -> bool:
        if before_asking:
            await before_asking(self)
        started = time.perf_counter()
        offer = await self.session.offer(self.location, self.cursor)
        self._tally.seconds.append(time.perf_counter() - started)
        if offer is None:
            return False
        edit = Edit(offer.start, offer.old, offer.new)
        if not (self._is_for_present_text(offer) and self.is_right(offer.location, edit)):
            self._tally.n_wrong += 1
            self.session.settle(offer.id, "dismissed")
            return False
        self._tally.n_right += 1
        self._opened(offer.location).accept(edit)
        self._edit(offer.location, edit)
        return True

    def _is_for_present_text(self, offer: EditOffer) -> bool:
        file = self.files.get(offer.location)
        return file is not None and file.text[offer.start : offer.end] == offer.old

    def _counted(self) -> Tally:
        tally = self._tally
        later = [hunk for each in self.files.values() for hunk in each.hunks][1:]
        tally.n_later = len(later)
        tally.n_begun = sum(hunk.was_offered for hunk in later)
        tally.n_made = sum(hunk.was_offered and not hunk.was_typed for hunk in later)
        for file in self.files.values():
            n_alike: Counter[object] = Counter()
            n_unoffered: Counter[object] = Counter()
            for hunk in file.hunks:
                if any(hunk.rewrite):
                    n_alike[hunk.rewrite] += 1
                    n_unoffered[hunk.rewrite] += not hunk.was_offered
            for rewrite, count in n_alike.items():
                tally.n_like += max(0, count - 2)
                tally.n_like_begun += max(0, count - max(2, n_unoffered[rewrite]))
        return tally


Observer = Callable[[Replay], Awaitable[None]]


async def replay_history(
    repository: Path,
    n_commits: int,
    progress: Progress = no_progress,
    rewriter: Rewriter | None = None,
    head: str = "HEAD",
    before_asking: Observer | None = None,
) -> list[Tally]:
    tallies: list[Tally] = []
    with cloned(repository) as clone, closing(Repositories(clone.root.parent / "index")) as indexes:
        for commit in clone.commits(head):
            if len(tallies) == n_commits:
                break
            if files := await in_thread(partial(_prepare, clone, commit, indexes)):
                tallies.append(
                    await Replay(files, Visibility(indexes), rewriter).run(before_asking)
                )
                progress("Replaying", len(tallies), n_commits)
    if not tallies:
        raise MidlineError(f"{repository} has no commit that changes a few lines of source code.")
    return tallies


def _prepare(clone: Clone, commit: Commit, indexes: Repositories) -> dict[str, Rewriting]:
    """Checks out and indexes what the commit began from. Nothing, for one that is left out."""
    if len(commit.paths) > _MAX_FILES:
        return {}
    files = {}
    for path in commit.paths:
        before, after = clone.text(f"{commit.id}~", path), clone.text(commit.id, path)
        if len(before) < MAX_FILE_BYTES:
            files[(clone.root / path).as_uri()] = Rewriting(before, after)
    hunks = [hunk for each in files.values() for hunk in each.hunks]
    n_chars = sum(len(hunk.target) for hunk in hunks)
    if not 0 < len(hunks) <= _MAX_HUNKS or n_chars > _MAX_CHANGED_CHARS:
        return {}
    clone.check_out(f"{commit.id}~")
    indexes.index(clone.root)
    return files


def summarise_edits(tallies: list[Tally]) -> dict[str, float | None]:
    """The intervals are 95%, from resampling the commits."""
    draws = np.random.default_rng(0).integers(len(tallies), size=(_RESAMPLES, len(tallies)))

    def share(name: str, part: list[int], whole: list[int]) -> dict[str, float | None]:
        if not sum(whole):
            return {name: None}
        shares = np.array(part)[draws].sum(1) / np.maximum(np.array(whole)[draws].sum(1), 1)
        low, high = np.percentile(shares, [2.5, 97.5]).tolist()
        return {name: sum(part) / sum(whole), f"{name}_at_least": low, f"{name}_at_most": high}

    n_later = [each.n_later for each in tallies]
    n_right = [each.n_right for each in tallies]
    n_like = [each.n_like for each in tallies]
    seconds = [each for tally in tallies for each in tally.seconds]
    return {
        "commits": len(tallies),
        "later_hunks": sum(n_later),
        **share("precision", n_right, [each.n_right + each.n_wrong for each in tallies]),
        **share("recall", [each.n_begun for each in tallies], n_later),
        **share("wholly_made", [each.n_made for each in tallies], n_later),
        **share("like_places_offered", [each.n_like_begun for each in tallies], n_like),
        "wrong_offers_a_commit": sum(each.n_wrong for each in tallies) / len(tallies),
        "offer_p95_ms": 1000 * float(np.percentile(seconds, 95)),
    }
