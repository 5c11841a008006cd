"""From settings to running models: choose devices, plan memory, then download and load."""

from collections.abc import Callable
from typing import Any

from completion.base.background import Progress, in_thread
from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.devices.host import default_threads, free_ram
from completion.devices.plan import ModelRequest, Plan, make_plan, pinned
from completion.devices.report import Report
from completion.engine.comparison import Comparison
from completion.engine.embedder import Embedder
from completion.engine.loading import Loader
from completion.engine.local import LocalModel
from completion.engine.model import Model
from completion.engine.probing import Devices, imagined
from completion.engine.upstream import UpstreamModel
from completion.models.architectures import read_network
from completion.models.architectures.network import Network
from completion.models.sources.source import Source, auto_sources, is_upstream, named_source

_UPSTREAM_CONTEXT = 4096


class Engine:
    def __init__(self, settings: Settings, progress: Progress, changed: Callable[[], None]) -> None:
        self._settings = settings
        self._progress = progress
        self._changed = changed
        # Chat is last, as it alone may be left out of a plan.
        names = {
            Role.COMPLETION: settings.model,
            Role.EDIT: settings.edit_model,
            Role.CHAT: settings.chat_model,
        }
        self.names = {role: name for role, name in names.items() if name.lower() != "none"}
        self.devices = Devices(settings, self.note)
        self._threads = settings.threads or default_threads()
        self.comparison = Comparison(self.devices, self._threads, progress, self.note)
        self.models: dict[Role, Model] = {}
        self.embedder: Embedder | None = None
        if settings.search_model.lower() != "none":
            self.embedder = Embedder(settings, progress)
        # What was chosen for the user, and why.
        self.notes: list[str] = []
        # Why a model that was asked for is not among `models`.
        self.missing: dict[Role, str] = {}
        # Those of them that may yet be had.
        self.unfetched: set[Role] = set()
        self.planned = Plan([], fits=True)

    def note(self, sentence: str) -> None:
        if sentence and sentence not in self.notes:
            self.notes.append(sentence)
            self._changed()

    async def plan(
        self, least_context: int = 0, probe: bool = True, ask_again: bool = False
    ) -> Plan:
        """Fetches nothing but configs. Models that have been placed stay as they are."""
        settings = self._settings
        requests = [pinned(each) for each in self.planned.models]
        shared_kind = requests[0].device.kind if requests else settings.device
        for role, name in self.names.items():
            if is_upstream(name) or role in self.models:
                continue
            own_device = role == Role.CHAT and settings.chat_device != "auto"
            kind = settings.chat_device if own_device else shared_kind
            device = (
                await self.devices.choose(kind) if probe else imagined(kind, settings.vram or 0)
            )
            try:
                candidates = await self._candidates(role, name, device, ask_again)
            except MidlineError as error:
                if not self._is_optional(role):
                    raise
                self.missing[role] = f"Chat is off, and is tried again when asked for. {error}"
                self.unfetched.add(role)
                continue
            self.missing.pop(role, None)
            self.unfetched.discard(role)
            request = ModelRequest(
                role=role,
                candidates=candidates,
                device=device,
                quantize=settings.quantize,
                context_size=settings.context_size,
                parallelism=settings.parallelism or 1,
                adds_slots=settings.parallelism is None and settings.is_for_a_team,
                least_context=least_context if role == Role.COMPLETION else 0,
                optional=self._is_optional(role),
                kept_bytes=settings.kept_prompts if role == Role.COMPLETION else 0,
            )
            if probe:
                request = await self.comparison.settle(request, any_device=kind == "auto")
            requests.append(request)
            # Chat goes where completion went.
            shared_kind = request.device.kind
        plan = make_plan(requests) if requests else Plan([], fits=True)
        if self.embedder:
            plan.add_search_model(self.embedder.name, free_ram())
        return plan

    async def prepare(self, least_context: int) -> None:
        """Makes the models that there are not yet, without loading them."""
        settings = self._settings
        await self.place_models(least_context)
        keys = {
            Role.COMPLETION: settings.upstream_key,
            Role.EDIT: settings.edit_upstream_key,
            Role.CHAT: settings.chat_upstream_key,
        }
        for role, name in self.names.items():
            if is_upstream(name) and role not in self.models:
                context = settings.context_size or max(_UPSTREAM_CONTEXT, least_context)
                self.models[role] = UpstreamModel(
                    name, keys[role], settings.upstream_timeout, context, self._changed
                )
            elif role not in self.models:
                self.missing.setdefault(role, "Chat is off, as its model does not fit in memory.")

    async def place_models(self, least_context: int) -> None:
        plan = await self.plan(least_context)
        if not plan.fits:
            raise plan.refusal()
        self.planned = plan
        if self.embedder and not plan.search_model:
            self.embedder.is_off = True
        for sentence in self.planned.advice:
            self.note(sentence)
        for placement in [each for each in self.planned.models if each.role not in self.models]:
            supervisor = self.devices.supervisor(placement.device.kind)
            loader = Loader(placement, supervisor, self._threads, self._progress)
            self.models[placement.role] = LocalModel(
                loader, supervisor, self._changed, self._settings.drafts
            )

    def is_using_cpu(self) -> bool:
        """Whether a model on this machine's CPU has a request."""
        roles = [each.role for each in self.planned.models if each.device.kind == "cpu"]
        return any(self.models[role].queue for role in roles if role in self.models)

    def memory_plans(self) -> dict[str, dict[str, Any]]:
        """By the machine that each is for."""
        return {"This machine": self.planned.describe()}

    async def load(self) -> None:
        for role in self.names:
            if role in self.models and not self._is_optional(role):
                await self.models[role].load()

    async def close(self) -> None:
        for model in self.models.values():
            await model.close()
        if self.embedder:
            await self.embedder.close()
        await self.devices.close()

    def _is_optional(self, role: Role) -> bool:
        return role == Role.CHAT and self.names[role].lower() == "auto" and len(self.names) > 1

    async def _candidates(
        self, role: Role, name: str, device: Report, ask_again: bool
    ) -> list[tuple[Source, Network]]:
        def find() -> tuple[list[tuple[Source, Network]], str]:
            if name.lower() == "auto":
                sources, note = auto_sources(role, device.kind != "cpu", ask_again)
            else:
                sources = [named_source(name)]
                note = ""
            note = " ".join(filter(None, [note, *(source.note for source in sources)]))
            found: list[tuple[Source, Network]] = []
            for source in sources:
                try:
                    found.append((source, read_network(source.with_config())))
                except MidlineError:
                    if not found:
                        raise
            return found, note

        candidates, note = await in_thread(find)
        self.note(note)
        return candidates
