"""One language server per accepted WebSocket, one JSON-RPC message per frame."""

import asyncio
import contextlib
from itertools import count
from pathlib import Path
from typing import Any

from litestar import WebSocket
from litestar.exceptions import WebSocketDisconnect
from lsprotocol import types
from pygls.uris import to_fs_path

from completion.api.access import Caller, caller_of
from completion.api.lsp.actions import add_code_actions
from completion.api.lsp.assist import Assistance
from completion.api.lsp.completion import InlineCompletions
from completion.api.lsp.completion_list import add_completion_list
from completion.api.lsp.copilot import Copilot
from completion.api.lsp.editor_context import add_editor_context
from completion.api.lsp.next_edit import NextEdits
from completion.api.lsp.progress import ProgressReporter
from completion.api.lsp.protocol import STATUS_METHOD, Server
from completion.api.lsp.queues import Inbox, Outbox
from completion.api.request_log import note_request, request_id
from completion.service.service import Service
from completion.workspace.document import Edit
from completion.workspace.workspace import Workspace


async def serve_editor(socket: WebSocket[Any, Any, Any]) -> None:
    service: Service = socket.app.state.service
    inbox = Inbox()
    outbox = Outbox()
    caller = caller_of(socket)
    numbers = count(1)
    workspace = Workspace(caller.user, caller.local, service.repositories, caller.roots)
    server = Server(outbox.put, workspace)
    server.protocol.admit = lambda: socket.app.state.connections.count_request(caller.user)
    server.protocol.answered = lambda *about: note_request(
        service.monitor, f"{request_id.get()}.{next(numbers)}", caller, *about
    )
    reporter = ProgressReporter(server, service, caller)
    _add_features(server, service, reporter, caller)

    async def write() -> None:
        with contextlib.suppress(WebSocketDisconnect, OSError, RuntimeError):
            while frame := await outbox.take():
                await socket.send_text(frame)
            await socket.close()

    def describe() -> dict[str, object]:
        return {"name": server.client_name, "user": caller.user}

    async def handle() -> None:
        while not server.protocol.exited:
            if outbox.overflowed:
                return
            await server.protocol.receive(await inbox.take())
            # A request reads its document before the next message can change it.
            await asyncio.sleep(0)
        outbox.put(b"")
        await writing

    socket.app.state.connections.editors.append(describe)
    writing = asyncio.create_task(write())
    reading = asyncio.create_task(inbox.fill_from(socket))
    handling = asyncio.create_task(handle())
    try:
        ended, _ = await asyncio.wait([reading, handling], return_when=asyncio.FIRST_COMPLETED)
        for task in ended:
            task.result()
    finally:
        socket.app.state.connections.editors.remove(describe)
        for task in (reading, handling, writing):
            task.cancel()
        server.protocol.cancel_all()
        workspace.close()
        if reporter.update in service.listeners:
            service.listeners.remove(reporter.update)


def _add_features(
    server: Server, service: Service, reporter: ProgressReporter, caller: Caller
) -> None:
    completions = InlineCompletions(server, service)
    Copilot(server, completions)
    add_editor_context(server)
    assistance = Assistance(server, service, caller)
    next_edits = NextEdits(server, service)
    add_code_actions(server, service, assistance, next_edits, completions.expect)

    # pygls would pass the server itself to a first parameter typed `object`.
    @server.feature(STATUS_METHOD)
    def status(params: Any) -> object:
        return reporter.status()

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        if params.client_info:
            server.client_name = params.client_info.name[:80]
        completions.greet(params)
        add_completion_list(server, completions, params)
        next_edits.greet(params)
        reporter.greet(params)

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        if reporter.update not in service.listeners:
            service.listeners.append(reporter.update)
        index_folders(params)
        reporter.update()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def index_folders(params: Any) -> None:
        uris = [folder.uri for folder in server.workspace.folders.values()]
        # The root is only for clients that name no folders at all.
        if not uris and not isinstance(params, types.DidChangeWorkspaceFoldersParams):
            uris = [server.workspace.root_uri or ""]
        known = server.client.wide_folders
        with contextlib.suppress(OSError, ValueError):
            server.client.set_folders([Path(path) for uri in uris if (path := to_fs_path(uri))])
        for folder in server.client.wide_folders - known:
            note = (
                f"Midline: {folder} is a home or root folder, so it is not indexed. Context comes "
                "from the project around each open file."
            )
            server.window_show_message(types.ShowMessageParams(types.MessageType.Info, note))

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        completions.expect(params.text_document.uri, None)

    def edited(uri: str, edits: list[Edit]) -> None:
        completions.acceptance.edited(uri, edits)
        next_edits.session.edited(uri, edits)
        completions.outdate(uri)
        assistance.outdate(uri)

    server.protocol.edited = edited

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        completions.outdate(params.text_document.uri)
        assistance.outdate(params.text_document.uri)
