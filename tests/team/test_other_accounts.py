"""Another account on the same machine, as real processes under another user id."""

import json
import os
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from completion.base import system
from tests.indexers.project import write
from tests.support.lsp import bridge
from tests.support.running import bearer, installed, need

pytestmark = pytest.mark.slow

NOBODY = 65534
CODE = "from rates import tariff\nprice = tariff("
# It prints its port, and then the messages of each client that has left.
OTHER_SERVER = f"""
import encodings.idna, os
from websockets.sync.server import serve
os.setuid({NOBODY})
with serve(lambda client: print(list(client)), "127.0.0.1", 0) as server:
    print(server.socket.getsockname()[1])
    server.serve_forever()
"""


@pytest.fixture(autouse=True)
def _as_root():
    need(system.LINUX and os.geteuid() == 0, "root on Linux, to act as another account")


def curl(url, *flags, user=NOBODY):
    """The status and the body."""
    command = [installed("curl"), "-qsg", "--noproxy", "*", "-m60", "-w", "%{http_code}", url]
    done = subprocess.run([*command, *flags], user=user, cwd="/", capture_output=True, text=True)
    return int(done.stdout[-3:]), done.stdout[:-3]


@contextmanager
def socket_of(user, family=socket.AF_INET):
    """A socket belongs to the account that made it."""
    os.seteuid(user)
    try:
        made = socket.socket(family)
    finally:
        os.seteuid(0)
    with made:
        yield made


def test_it_gets_nothing_by_any_route_and_the_owner_needs_no_set_up(scripted_with, tmp_path, home):
    write(tmp_path / "shop", {"rates.py": "def tariff(owner_only): ...\n"})
    place = {"filepath": str(tmp_path / "shop/main.py"), "folders": [str(tmp_path / "shop")]}
    asking = "-d", json.dumps({"prefix": CODE} | place)
    upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"]
    upgrade.append("Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
    (home / "server.log.2").write_text("Indexed /home/me/shop\n")
    (home / "index").mkdir(0o755)
    with scripted_with() as server:
        explain = f"{server.url}/v1/explain"
        assert "owner_only" in curl(explain, *asking, user=0)[1]

        routes = [*server.http.get("/schema/openapi.json").json()["paths"]]
        routes += ["/status.json", "/doctor.json", "/dashboard.json", "/metrics"]
        for route in set(routes) - {"/health"}:
            for flags in ((), asking):
                status, body = curl(server.url + route, *flags)
                assert (status, "another account" in body) == (401, True), route
        assert curl(f"{server.url}/lsp", *(f"-H{each}" for each in upgrade))[0] == 401
        assert curl(explain, *asking, "-HAuthorization: Bearer guessed")[0] == 401

        # A token makes it a user of its own, and never the owner.
        token = f"-HAuthorization: {bearer('guest')['Authorization']}"
        status, body = curl(explain, *asking, token)
        assert (status, "owner_only" in body) == (200, False)
        assert str(tmp_path / "shop") not in curl(f"{server.url}/dashboard.json", token)[1]
        assert curl(f"{server.url}/status.json", token)[0] == 403

        patterns = "index", "in-use", "server.key", "server.log*", "*.db", "*.db-*"
        kept = [path for pattern in patterns for path in home.glob(pattern)]
        assert {"index", "in-use", "server.log", "tokens.db"} <= {path.name for path in kept}
        assert [path.name for path in kept if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_a_port_that_the_owner_has_just_used_is_not_trusted(scripted_with):
    with scripted_with() as server:
        address = "127.0.0.1", int(server.url.rpartition(":")[2])
        own_port = 0
        for user, status in ((0, b"200"), (NOBODY, b"401")):
            with socket_of(user) as client:
                # A reset frees the port at once.
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, b"\1\0\0\0\0\0\0\0")
                client.bind(("127.0.0.1", own_port))
                client.connect(address)
                own_port = client.getsockname()[1]
                client.sendall(b"GET /v1/models HTTP/1.1\r\nHost: localhost\r\n\r\n")
                assert client.recv(4096).split()[1] == status


@pytest.mark.parametrize(
    ("listens", "connects"),
    [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")],
)
@pytest.mark.parametrize("user", [0, NOBODY])
def test_the_kernel_says_whose_a_connection_is(listens, connects, user):
    ours, theirs = (socket.AF_INET6 if ":" in h else socket.AF_INET for h in (listens, connects))
    with socket.create_server((listens, 0), family=ours) as listener:
        with socket_of(user, theirs) as client:
            client.connect((connects, listener.getsockname()[1]))
            accepted, peer = listener.accept()
            ends = listener.getsockname()[:2], peer[:2]
            assert system.is_own_peer(*ends) == (user == 0)
        # The kernel gives what is left of a closed socket to root.
        with accepted:
            assert not system.is_own_peer(*ends)


@pytest.mark.parametrize("is_macos", [False, True], ids=["as on Windows", "as on macOS"])
@pytest.mark.parametrize("user", [0, NOBODY])
def test_the_search_through_processes_says_the_same(monkeypatch, is_macos, user):
    monkeypatch.setattr(system, "MACOS", is_macos)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [installed("curl"), "-qs", "--noproxy", "*", url]
        with subprocess.Popen(command, user=user, cwd="/"):
            accepted, peer = listener.accept()
            with accepted:
                found = system._own_process_has_socket(local=peer, remote=listener.getsockname())
    assert found == (user == 0)


def test_the_bridge_sends_nothing_to_a_port_that_another_account_holds(home):
    pipes = {"stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-uc", OTHER_SERVER], **pipes) as other:
        try:
            url = f"http://127.0.0.1:{int(other.stdout.readline())}"
            with bridge("--server", url) as (_, client):
                reply = client.request("initialize", {"capabilities": {}})
            assert "held by another account" in reply["error"]["message"]
            assert other.stdout.readline() == "[]\n"
        finally:
            other.kill()


def test_the_default_home_is_closed_to_others(scripted_with, tmp_path, monkeypatch):
    monkeypatch.delenv("MIDLINE_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (tmp_path / "midline").mkdir(0o755)
    with scripted_with():
        assert stat.S_IMODE((tmp_path / "midline").stat().st_mode) == 0o700
