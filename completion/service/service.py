"""The running product, as every interface sees it: suggestions, chat, the index and their state."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from completion.base.background import Tasks, in_thread
from completion.base.errors import NotConfigured, Unavailable
from completion.base.home import home
from completion.base.in_use import mark_in_use
from completion.base.remotes import Remote
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.chat.assistant import Assistant
from completion.chat.chat import Chat
from completion.chat.finding.finder import Finder
from completion.engine.back_off import BackOff
from completion.engine.engine import Engine
from completion.engine.model import Model
from completion.next_edit.rewriter import Rewriter
from completion.next_edit.session import EditSession
from completion.prompt.budget import least_context
from completion.replicas.engine import ReplicatedEngine
from completion.service.clones import Clone
from completion.service.monitor import Monitor
from completion.service.prompting import Prompting
from completion.suggest.prompts.builder import PromptBuilder
from completion.suggest.showing.policy import Policy
from completion.suggest.suggester import Suggester
from completion.workspace.stateless import StatelessWorkspaces
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import IndexStatus, Repositories
from indexers.index.database import IndexFiles

Status = Literal["loading", "ready", "degraded", "failed"]
_FLAGS = {Role.COMPLETION: "--model", Role.CHAT: "--chat-model"}
_CHECK_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Activity:
    """A download or a conversion that is under way."""

    label: str
    done: int
    total: int


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._loop = asyncio.get_running_loop()
        self._least_context = least_context(settings)
        self.prompting = Prompting(settings)
        # Called on the event loop whenever anything that health shows has changed.
        self.listeners: list[Callable[[], None]] = []
        self.activity: Activity | None = None
        engine_type = ReplicatedEngine if settings.replicas else Engine
        self.engine = engine_type(settings, self._progress, self._changed)
        self.repositories = Repositories(home() / "index", self._indexed)
        remotes = {each.folder: each for each in settings.repo if isinstance(each, Remote)}
        self.clones = [Clone(each, self.repositories, self._changed) for each in remotes.values()]
        self.visibility = Visibility(self.repositories)
        self.finder = Finder(
            self.visibility, self.engine.embedder, self.engine.is_using_cpu, self._progress
        )
        self.stateless = StatelessWorkspaces(repositories=self.repositories)
        self._suggester: Suggester | None = None
        self._chat: Chat | None = None
        self.rewriter: Rewriter | None = None
        self.has_started = False
        self._tasks = Tasks()
        self._fetching: asyncio.Task[None] | None = None
        self._checks: list[asyncio.Task[None]] = []
        self._checked_at = time.monotonic()
        self._back_off = BackOff()
        self.monitor = Monitor(settings.keep_events)

    async def start(self) -> None:
        for root in self.settings.local_repos:
            self.repositories.add(root, shared=True)
        for clone in self.clones:
            clone.start(self.settings.fetch_every)
        await self.engine.prepare(self._least_context)
        await self.engine.load()
        if model := self.engine.models.get(Role.COMPLETION):
            builder, policy = await self._configure(model)
            self._suggester = Suggester(
                builder, policy, self.visibility, reconfigure=self._configure
            )
            self._suggester.listeners.append(self.monitor.suggested)
            self._suggester.listeners.append(lambda *_: self.prompting.save_if_due())
        if model := self.engine.models.get(Role.CHAT):
            self._chat = Chat(model)
            if model.state == "ready":
                await self._chat.template()
        if model := self.engine.models.get(Role.EDIT):
            self.rewriter = Rewriter(model, self.settings.edit_format)
            await self.rewriter.check()
        self.has_started = True
        self._changed()

    async def close(self) -> None:
        self.listeners.clear()
        self.stateless.close()
        self._tasks.close()
        self.finder.close()
        await asyncio.gather(
            self.engine.close(),
            self.monitor.close(),
            self.prompting.close(),
            *(clone.close() for clone in self.clones),
            in_thread(self.repositories.close),
        )

    @property
    def suggester(self) -> Suggester:
        if self._suggester is None:
            raise self._absence(Role.COMPLETION)
        return self._suggester

    @property
    def chat(self) -> Chat:
        if self._chat is None:
            raise self._absence(Role.CHAT)
        return self._chat

    @property
    def assistant(self) -> Assistant:
        return Assistant(self.chat, self.visibility, self.finder)

    def next_edits(self, workspace: Workspace, is_counted: bool = True) -> EditSession:
        """Offers are not counted for a client that cannot tell what became of them."""
        count = self.monitor.count_edit if is_counted else lambda *_: None
        return EditSession(workspace, self.visibility, count, lambda: self.rewriter)

    async def take_folders(
        self, workspace: Workspace, folders: list[Path], location: str | None = None
    ) -> None:
        """Returns once they have been indexed. A remote client's are ignored."""
        if not (folders and workspace.local):
            return
        roots = set(map(str, workspace.add_folders(folders, location)))
        changed = asyncio.Event()
        self.listeners.append(changed.set)
        try:
            while any(i.root in roots and not i.finished for i in self.repositories.status()):
                await changed.wait()
                changed.clear()
        finally:
            with contextlib.suppress(ValueError):  # The service has closed.
                self.listeners.remove(changed.set)

    async def check_models(self, within: float = 0) -> None:
        """For whoever is looking at the state. Nothing is asked while nobody looks."""
        is_due = time.monotonic() > self._checked_at + _CHECK_SECONDS
        if self.has_started and is_due and all(each.done() for each in self._checks):
            self._checked_at = time.monotonic()
            self._checks = [
                self._tasks.start(self._check(each)) for each in self.engine.models.values()
            ]
        if within and self._checks:
            await asyncio.wait(self._checks, timeout=within)

    async def _check(self, model: Model) -> None:
        await model.check()
        if self._suggester and model is self._suggester.model:
            await self._suggester.follow_model()

    def problems(self) -> list[str]:
        return list(filter(None, [*self._faults(), self.prompting.problem]))

    def _faults(self) -> list[str]:
        """What has gone wrong, as against what a model never could do."""
        found = [problem for model in self.engine.models.values() for problem in model.problems()]
        found += self.engine.missing.values()
        found += [problem for index in self.repositories.status() for problem in index.problems]
        found += filter(None, [self.monitor.events.problem, *(c.problem for c in self.clones)])
        if self.rewriter and self.rewriter.problem:
            found.append(self.rewriter.problem)
        return list(dict.fromkeys(found))

    def status(self) -> Status:
        if not self.has_started:
            return "loading"
        main = self.engine.models.get(Role.COMPLETION) or self.engine.models.get(Role.CHAT)
        if main and main.state == "failed":
            return "failed"
        return "degraded" if self._faults() else "ready"

    async def _configure(self, model: Model) -> tuple[PromptBuilder, Policy]:
        if self.prompting.note in self.engine.notes:
            self.engine.notes.remove(self.prompting.note)
        configured = await self.prompting.configure(model)
        self.engine.note(self.prompting.note)
        self.monitor.model_name = model.name
        self._changed()
        return configured

    async def _fetch_chat(self) -> None:
        try:
            await self.engine.prepare(self._least_context)
            if model := self.engine.models.get(Role.CHAT):
                self._chat = Chat(model)
        finally:
            self._back_off.failed()
            self._changed()

    def _absence(self, role: Role) -> Exception:
        if role not in self.engine.names:
            return NotConfigured(f"The {role} model is off. Start Midline with {_FLAGS[role]}.")
        if self.has_started and role in self.engine.unfetched:
            if not self._back_off.is_waiting and (self._fetching is None or self._fetching.done()):
                self._fetching = self._tasks.start(self._fetch_chat())
            return Unavailable(self.engine.missing[role])
        if role in self.engine.missing:
            return NotConfigured(self.engine.missing[role])
        doing = self.activity
        detail = f" ({doing.label}: {100 * doing.done // doing.total}%)" if doing else ""
        return Unavailable(f"Midline is still loading{detail}. Try again shortly.")

    def _progress(self, label: str, done: int, total: int) -> None:
        before = self.activity
        self.activity = Activity(label, done, total) if done < total else None
        percent = 100 * done // max(total, 1)
        if not before or before.label != label or 100 * before.done // before.total != percent:
            self._changed()

    def _indexed(self, status: IndexStatus) -> None:
        mark_in_use(IndexFiles(Path(status.root), home() / "index").database)
        self._changed()

    def _changed(self) -> None:
        """Safe to call from any thread."""
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.tell_listeners)

    def tell_listeners(self) -> None:
        for listener in list(self.listeners):
            listener()
