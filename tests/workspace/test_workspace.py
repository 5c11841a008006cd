"""The life of what is kept for a client."""

import asyncio
import gc
import weakref

from completion.suggest.request import SuggestRequest
from completion.workspace.stateless import StatelessWorkspaces
from completion.workspace.workspace import Workspace
from tests.support.lsp import over_socket
from tests.support.running import eventually, service_for, serving, wait_for
from tests.support.servers import fake_upstream


async def test_what_is_kept_for_a_workspace_is_its_own_and_ends_with_it():
    with fake_upstream() as upstream:
        async with service_for(upstream.url) as service:
            sessions, workspaces = [], [Workspace(), Workspace()]
            for workspace in workspaces:
                await service.suggester.suggest(SuggestRequest("a = ", "\n", workspace=workspace))
                sessions.append(weakref.ref(service.suggester.session(workspace)))
            assert len(upstream.requests) == 2
            workspaces[0].close()
            await asyncio.sleep(0)
            gc.collect()
            assert [session() is None for session in sessions] == [True, False]


async def test_a_stateless_callers_workspace_ends_when_idle():
    class State:
        is_closed = False

        def close(self):
            self.is_closed = True

    workspaces = StatelessWorkspaces(idle_seconds=0.01)
    first = workspaces.of("a", True)
    state = first.state("test", State)
    assert workspaces.of("a", True) is first
    assert first not in (workspaces.of("b", True), workspaces.of("a", False))
    await eventually(lambda: state.is_closed)
    assert workspaces.of("a", True) is not first


def test_a_folder_is_watched_until_its_last_client_has_let_go(tmp_path):
    folders = [tmp_path / name for name in ("both", "removed", "served")]
    for folder in folders:
        folder.mkdir()
        (folder / "a.py").write_text("def f(): pass\n")
    both, removed, served = ({"uri": each.as_uri(), "name": ""} for each in folders)
    with (
        fake_upstream() as upstream,
        serving("--model", upstream.url, "--chat-model", "none", "--repo", folders[2]) as server,
    ):

        def indexes_become(*names):
            wanted = [(str(tmp_path / name), True) for name in names]
            found = lambda: [(i["root"], i["finished"]) for i in server.health()["indexes"]]  # noqa: E731
            wait_for(lambda: sorted(found()) == wanted, 60)

        indexes_become("served")
        process = server.tree()[0]
        wait_for(lambda: not process.children())
        n_threads = process.num_threads()
        with over_socket(server) as staying:
            staying.initialize(workspaceFolders=[both])
            with over_socket(server) as leaving:
                leaving.initialize(workspaceFolders=[both, removed, served])
                indexes_become("both", "removed", "served")
                event = {"event": {"added": [], "removed": [removed]}}
                leaving.notify("workspace/didChangeWorkspaceFolders", event)
                indexes_become("both", "served")
            indexes_become("both", "served")
        indexes_become("served")
        wait_for(lambda: process.num_threads() <= n_threads, 60)
