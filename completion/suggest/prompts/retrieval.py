"""Finds context for one client: in a thread, and one search at a time, however fast keys come."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol, TypeVar

from completion.base.background import in_thread
from completion.prompt.anchor import Window
from completion.prompt.budget import Count, last_tokens
from completion.suggest.prompts.prompt import HeldPrompt
from completion.suggest.request import SuggestRequest
from indexers import Context, Query, Snippet
from indexers.index.changes import ChangeLog

Result = TypeVar("Result")
_PATH_TOKENS = 20
_RELATED_CHARS = 300_000
# A quoted header differs from its source in layout, and in what stands for its body.
_LAYOUT = re.compile(r"[\s,;{}]+")


class Retriever(Protocol):
    @property
    def changes(self) -> ChangeLog: ...
    def retrieve(self, query: Query, budget: int, count_tokens: Count, /) -> Context: ...
    def quoted_files(self, query: Query, paths: Iterable[str], /) -> dict[str, str]: ...


class Retrieval:
    def __init__(self, retriever: Retriever, count: Count) -> None:
        self._retriever = retriever
        self._count = count
        self._turn = asyncio.Lock()
        # By path, the other files that the latest context drew on, the most useful last.
        self.related_files: dict[str, str] = {}

    def revision(self, request: SuggestRequest) -> tuple[int, int]:
        return request.workspace.revision, self._retriever.changes.revision

    def needs_checking(self, held: HeldPrompt, request: SuggestRequest) -> bool:
        """Whether a file that the prompt or a precedent draws on may have changed."""
        workspace_revision, index_revision = held.revision
        if workspace_revision != request.workspace.revision:
            return True
        paths = [*self.related_files, *(snippet.path for snippet in held.context.snippets)]
        return self._retriever.changes.may_have_changed(paths, since=index_revision)

    async def new_prompt(
        self,
        request: SuggestRequest,
        window: Window,
        typed: str,
        budget: int,
        earlier: HeldPrompt | None,
    ) -> HeldPrompt:
        """Snippets that `earlier` also quotes come first, so that its cache can be reused."""
        revision = self.revision(request)
        cursor = len(request.prefix)
        query = replace(
            _query(request),
            window_start=cursor - len(typed) - len(window.head),
            window_end=cursor + len(window.tail),
        )

        def find() -> HeldPrompt:
            found = self._retriever.retrieve(query, budget, self._count)
            context = replace(
                found,
                snippets=_shared_first(found.snippets, earlier.context.snippets if earlier else ()),
                repo_name=self._shortened(found.repo_name, _PATH_TOKENS // 2),
                path=self._shortened(found.path, _PATH_TOKENS),
            )
            confirmed = self._confirmed(query, context)
            return HeldPrompt(request.file_key, window, context, confirmed, revision, checked=typed)

        return await self._in_turn(find)

    async def is_outdated(self, held: HeldPrompt, request: SuggestRequest) -> bool:
        """Whether something that the prompt quotes has since been changed, deleted or withheld."""
        query = _query(request)
        confirmed = await self._in_turn(lambda: self._confirmed(query, held.context))
        return not held.confirmed <= confirmed

    def _confirmed(self, query: Query, context: Context) -> frozenset[tuple[str, str]]:
        """Returns the quoted lines that are still in their files, and notes the related files."""
        quoted = [each.path for each in context.snippets]
        texts = self._retriever.quoted_files(query, [*quoted, *context.related_paths])
        places = {path: place for place, path in enumerate([*quoted, *context.related_paths])}
        in_order = sorted(texts, key=lambda path: places.get(path, len(quoted)))
        share = _RELATED_CHARS // max(1, len(texts))
        self.related_files = {path: texts[path][:share] for path in in_order}
        paths = {snippet.path for snippet in context.snippets}
        bare = {path: _LAYOUT.sub("", texts.get(path, query.text)) for path in paths}
        return frozenset(
            (snippet.path, line)
            for snippet in context.snippets
            for line in snippet.text.split("\n")
            if _LAYOUT.sub("", line.partition("...")[0]) in bare[snippet.path]
        )

    async def _in_turn(self, work: Callable[[], Result]) -> Result:
        """Runs work in a thread. One cannot be cancelled, so it holds the lock until it ends."""

        def end_turn(done: asyncio.Future[Result]) -> None:
            self._turn.release()
            if not done.cancelled():
                done.exception()

        await self._turn.acquire()
        running = asyncio.ensure_future(in_thread(work))
        running.add_done_callback(end_turn)
        return await asyncio.shield(running)

    def _shortened(self, name: str | None, limit: int) -> str | None:
        """Fits a path into `limit` tokens by dropping its first folders."""
        if not name:
            return name
        parts = " ".join(name.split()).split("/")
        for start in range(max(0, len(parts) - limit), len(parts)):
            if self._count(path := "/".join(parts[start:])) <= limit:
                return path
        return last_tokens(parts[-1], limit, self._count)


def _shared_first(
    snippets: tuple[Snippet, ...], earlier: tuple[Snippet, ...]
) -> tuple[Snippet, ...]:
    places = {(each.path, each.text): place for place, each in enumerate(earlier)}
    return tuple(
        sorted(snippets, key=lambda each: places.get((each.path, each.text), len(earlier)))
    )


def _query(request: SuggestRequest) -> Query:
    document = request.workspace.document(request.location or "")
    told = request.workspace.editor_context
    line = request.prefix.count("\n")
    return Query(
        text=request.prefix + request.suffix,
        cursor=len(request.prefix),
        location=request.location,
        language=request.language,
        git_url=request.git_url,
        buffers=request.workspace.buffers(besides=request.location),
        client_snippets=[*request.snippets, *told.snippets_at(request.location, line)],
        hints=told.hints_at(request.location, line),
        local=request.workspace.local,
        roots=request.workspace.roots,
        edited_lines=document.edited_lines() if document else frozenset(),
    )
