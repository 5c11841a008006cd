"""A formatter's edits and large pastes. These tests count work and look at threads."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager, closing

import pytest
import uvicorn
from websockets.asyncio.client import connect

from bench.stalls import did_change
from completion.api.access import Access
from completion.api.app import make_app
from completion.api.bridge.replay import ReplayLog
from completion.api.connections import Connections
from completion.api.guard import Guard
from completion.api.server import _give_each_connection_a_peer, bind
from completion.next_edit.imports import missing
from completion.workspace import document
from completion.workspace.document import Edit
from indexers import Language
from tests.next_edit.typing import Editor
from tests.support.running import eventually, service_for

URI = "file:///project/a.py"
LINE = "total = price('😀')\r\n"
AT_START = {"textDocument": {"uri": URI}, "position": {"line": 0, "character": 0}}
PASTE = "".join(f"v{n} = show(v{n})\n" for n in range(500))


class Checkpoint:
    """Holds the thread that first calls a function, and counts the calls."""

    def __init__(self, monkeypatch, owner, name):
        self.threads, self.release = [], threading.Event()
        original = getattr(owner, name)

        def held(*arguments):
            self.threads.append(threading.current_thread())
            if threading.current_thread() is not threading.main_thread():
                self.release.wait(60)
            return original(*arguments)

        monkeypatch.setattr(owner, name, held)

    async def n_calls_in_all(self):
        self.release.set()
        await eventually(lambda: not self.threads[-1].is_alive())
        return len(self.threads)


@asynccontextmanager
async def server_in_this_process():
    async with service_for("none") as service:
        access = Access(service.settings, on_loopback=True)
        connections = Connections(access)
        n_clients = []
        guard = Guard(make_app(service, connections), access, n_clients.append)
        config = uvicorn.Config(guard, interface="asgi3", lifespan="off", log_config=None)
        config.load()
        _give_each_connection_a_peer(config)
        server = uvicorn.Server(config)
        with bind("127.0.0.1", 0) as listener:
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield listener.getsockname()[1], lambda: sum(n_clients)
            finally:
                server.should_exit = True
                await serving


async def send(socket, method, params, **more):
    await socket.send(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}))


async def ask(socket, method, params):
    await send(socket, method, params, id=1)
    while (reply := json.loads(await socket.recv())).get("id") != 1:
        pass
    return reply["result"]


async def editor_with(port, text):
    socket = await connect(f"ws://127.0.0.1:{port}/lsp", proxy=None)
    await ask(socket, "initialize", {"processId": None, "capabilities": {}})
    item = {"uri": URI, "languageId": "python", "version": 1, "text": text}
    await send(socket, "textDocument/didOpen", {"textDocument": item})
    return socket


async def replace(socket, line, start, end, text):
    ends = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
    change = {"range": ends, "text": text}
    params = {"textDocument": {"uri": URI, "version": 3}, "contentChanges": [change]}
    await send(socket, "textDocument/didChange", params)


async def test_others_are_served_during_a_formatters_edits_and_later_keys_follow_them(monkeypatch):
    async with server_in_this_process() as (port, _):
        checkpoint = Checkpoint(monkeypatch, document, "_spots_after")
        async with await editor_with(port, LINE * 999 + "print(total)") as busy:
            await busy.send(json.dumps(did_change("random", LINE, 999)))
            await replace(busy, 998, 0, 5, "amount")
            await eventually(lambda: checkpoint.threads)
            async with await editor_with(port, "") as other:
                assert await ask(other, "midline/nextEdit", AT_START) == {"edit": None}
            assert len(checkpoint.threads) == 1
            checkpoint.release.set()
            place = AT_START | {"position": {"line": 998, "character": 6}}
            edit = (await ask(busy, "midline/nextEdit", place))["edit"]
            assert edit["newText"] == "amount"
            assert edit["oldLines"][0] in ("total     = price('😀')", "print(total)")


async def test_a_formatters_edits_are_dropped_when_the_editor_hangs_up(monkeypatch):
    async with server_in_this_process() as (port, n_clients):
        checkpoint = Checkpoint(monkeypatch, document, "_spots_after")
        async with await editor_with(port, LINE * 999) as editor:
            await editor.send(json.dumps(did_change("descending", LINE, 999)))
            await send(editor, "midline/nextEdit", AT_START, id=2)
            await eventually(lambda: checkpoint.threads)
        await eventually(lambda: n_clients() == 0)
        assert await checkpoint.n_calls_in_all() == 1


@pytest.mark.parametrize("leaving", ["cancel", "hang up", "hang up over HTTP"])
async def test_a_next_edit_is_dropped_when_nobody_waits_for_it(monkeypatch, leaving):
    async with server_in_this_process() as (port, n_clients):
        checkpoint = Checkpoint(monkeypatch, missing._FileNames, "lacks")
        if leaving == "hang up over HTTP":
            sent = {"uri": URI, "languageId": "python", "text": PASTE}
            history = [{"before": "", "after": PASTE}]
            body = json.dumps(AT_START | {"document": sent, "history": history})
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            head = f"POST /v1/next-edit HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            writer.write(f"{head}\r\nContent-Type: application/json\r\n\r\n{body}".encode())
            await eventually(lambda: checkpoint.threads)
            writer.close()
        else:
            async with await editor_with(port, "") as editor:
                await replace(editor, 0, 0, 0, PASTE)
                await send(editor, "midline/nextEdit", AT_START, id=2)
                await eventually(lambda: checkpoint.threads)
                if leaving == "cancel":
                    await send(editor, "$/cancelRequest", {"id": 2})
                    assert "error" in json.loads(await editor.recv())
                    assert await checkpoint.n_calls_in_all() == 1
        await eventually(lambda: n_clients() == 0)
        assert await checkpoint.n_calls_in_all() == 1


async def test_a_long_paste_is_parsed_as_often_as_a_short_one_and_gets_its_import(
    tmp_path, monkeypatch
):
    parses, parse = [], Language.parse_in_time
    monkeypatch.setattr(Language, "parse_in_time", lambda *given: parses.append(1) or parse(*given))
    counts = []
    for n_lines in (3, 300):
        words = "".join(f"word{n} 😀\n" for n in range(n_lines))
        (tmp_path / str(n_lines)).mkdir()
        with closing(Editor(tmp_path / str(n_lines))) as editor:
            editor.project.index({"a.py": f"n = {n_lines}\n"})
            pasted = f'"""\n{words}"""\nhere = Path(n)\n'
            parses.clear()
            editor.apply("a.py", Edit(len(editor.document("a.py").text), "", pasted))
            assert (await editor.offer()).new.strip() == "from pathlib import Path"
            counts.append(len(parses))
    assert counts[0] == counts[1] > 0


def test_the_bridge_replays_a_formatters_edits_and_ignores_a_malformed_change_whole():
    session = ReplayLog()
    session.editor_said({"id": 1, "method": "initialize", "params": {"processId": None}})
    item = {"uri": URI, "languageId": "python", "version": 1, "text": LINE * 500}
    session.editor_said({"method": "textDocument/didOpen", "params": {"textDocument": item}})
    session.editor_said(message := did_change("random", LINE, 500))
    message["params"]["contentChanges"].append({"range": {"start": 3}, "text": ""})
    session.editor_said(message)
    opened = list(session.replay())[-1]["params"]["textDocument"]
    assert opened == item | {"version": 2, "text": "total     = price('😀')\r\n" * 500}
