"""Chat and search for a command: the running server's, or else private ones."""

import os
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from completion.base.background import in_thread
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.cli.flags import SERVER_ONLY
from completion.cli.running import narrated_service
from completion.cli.sharing import suitable_server
from completion.upkeep.client import Client, Json

if TYPE_CHECKING:
    from completion.service.service import Service

NOT_FOR_CHAT = (
    *SERVER_ONLY,
    *("model", "repo", "prefix_tokens", "suffix_tokens", "repo_tokens", "max_tokens"),
    *("model_format", "anchor", "confidence", "upstream_key", "steering"),
    *("edit_model", "edit_format", "edit_upstream_key"),
)
_DECISIVE = ("chat_model", "search_model", "device", "chat_device", "quantize", "context_size")


class Helper(Protocol):
    def chat(self, request: Json) -> AsyncGenerator[Json]:
        """As `/v1/assist/chat` takes and streams it."""

    async def commit_message(self, diff: str, root: Path, subjects: list[str]) -> Json: ...

    async def search(self, request: Json) -> Json:
        """As `/v1/search` takes and answers it."""


@asynccontextmanager
async def helper_for(
    settings: Settings, private: bool, needs_chat: bool = True
) -> AsyncIterator[Helper]:
    names, roles = (_DECISIVE, [Role.CHAT]) if needs_chat else (("search_model",), list(Role))
    server = None if private else await in_thread(lambda: suitable_server(settings, names, roles))
    if server:
        yield _Running(server)
        return
    chat_model = settings.chat_model if needs_chat else "none"
    own = replace(settings, model="none", chat_model=chat_model, edit_model="none", repo=())
    async with narrated_service(own) as service:
        await service.start()
        service.tell_listeners()
        yield _Private(service)


def place_of(source: Json) -> str:
    """`path:line` from the current folder, which terminals and editors can open."""
    path = source["path"]
    # What was piped in is no file.
    if os.path.isfile(file := source.get("uri", "")):  # noqa: PTH113 (never raises)
        with suppress(ValueError):  # On another drive, on Windows.
            path = os.path.relpath(file)
    return f"{path}:{source['line']}"


class _Running:
    def __init__(self, server: Client) -> None:
        self._server = server

    async def chat(self, request: Json) -> AsyncGenerator[Json]:
        events = self._server.events("/v1/assist/chat", request)
        while event := await in_thread(lambda: next(events, None)):
            yield event

    async def commit_message(self, diff: str, root: Path, subjects: list[str]) -> Json:
        request = {"diff": diff, "rootUri": str(root), "recentSubjects": subjects}
        return await in_thread(lambda: self._server.ask("/v1/assist/commit-message", request))

    async def search(self, request: Json) -> Json:
        return await in_thread(lambda: self._server.ask("/v1/search", request))


class _Private:
    def __init__(self, service: "Service") -> None:
        self._service = service

    async def chat(self, request: Json) -> AsyncGenerator[Json]:
        import msgspec

        from completion.api.access import Caller
        from completion.api.assist_wire import ChatFields, focus_on, on_the_wire
        from completion.workspace.document import Document

        await self._index(request["folders"])
        asked = msgspec.convert(request, ChatFields)
        sent = request["document"]
        document = Document(sent["text"], "", 0, "utf-16")
        focus = focus_on(document, sent["uri"], asked.range, Caller(local=True))
        events = on_the_wire(self._service.assistant.answer(asked.conversation(), focus), None)
        async with aclosing(events):
            async for event in events:
                yield event

    async def commit_message(self, diff: str, root: Path, subjects: list[str]) -> Json:
        from completion.chat.focus import Focus

        focus = Focus(location=str(root), local=True)
        return asdict(await self._service.assistant.commit_message(diff, focus, subjects))

    async def search(self, request: Json) -> Json:
        import msgspec

        from completion.api.access import Caller
        from completion.api.search_wire import SearchFields, results_of

        await self._index(request["folders"])
        asked = msgspec.convert(request, SearchFields)
        return dict(msgspec.to_builtins(await results_of(asked, self._service, Caller(local=True))))

    async def _index(self, folders: list[str]) -> None:
        from completion.engine.model import LOCAL_USER

        workspace = self._service.stateless.of(LOCAL_USER, local=True)
        await self._service.take_folders(workspace, list(map(Path, folders)))
