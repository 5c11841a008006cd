"""Past each stated limit the answer is a refusal, and the server goes on."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from completion.api.lsp.queues import Outbox
from completion.base import limits
from tests.support.lsp import INLINE, over_socket, place
from tests.support.running import bearer, wait_for
from tests.support.servers import HANG

pytestmark = pytest.mark.slow


@pytest.fixture
def server(scripted_with):
    with scripted_with() as started:
        yield started
        started.upstream.script = ["ok"]
        wait_for(lambda: started.complete().is_success)


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def test_nesting_and_size(server):
    assert server.complete(extra=nested(limits.NESTING - 1)).is_success
    assert "nested too deeply" in server.complete(extra=nested(limits.NESTING)).text
    assert server.http.post("/infill", content="[" * 1_000_000).status_code == 400
    unannounced = iter([b" " * (1 << 20)] * 17)
    assert server.http.post("/infill", content=unannounced).status_code == 413
    with over_socket(server) as client:
        assert "nested" in client.request("initialize", nested(limits.NESTING))["error"]["message"]
        with pytest.raises(ConnectionClosed):
            client.notify("large", " " * limits.BODY_BYTES)
            client.wait(lambda _: False)


def test_one_users_connections_and_rate_leave_others_alone(server):
    greedy = bearer("greedy")
    with ExitStack() as stack:
        for _ in range(limits.CONNECTIONS_PER_USER):
            stack.enter_context(over_socket(server, additional_headers=greedy))
        with pytest.raises(InvalidStatus, match="429"):
            stack.enter_context(over_socket(server, additional_headers=greedy))
        reply = server.http.get("/v1/models", headers=greedy)
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "2")
        assert server.complete().is_success
    wait_for(lambda: server.http.get("/v1/models", headers=greedy).is_success)

    with over_socket(server, additional_headers=greedy) as client:
        client.initialize()
        refusal = wait_for(
            lambda: [
                reply["error"]
                for reply in [client.request("midline/status") for _ in range(200)]
                if "error" in reply
            ]
        )[0]
    assert ("Slow down" in refusal["message"], refusal["data"]) == (True, {"retryAfter": 2})
    assert server.complete().is_success


def test_a_full_queue_refuses_and_then_empties(server):
    server.upstream.script, address = [HANG], urlsplit(server.url)
    with ExitStack() as stack:
        for number in range(limits.QUEUE_PER_USER):
            body = json.dumps({"prompt": str(number)})
            head = (
                f"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            )
            held = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            held.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_for(lambda: len(server.upstream.requests) == limits.QUEUE_PER_USER)
        reply = server.complete()
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "2")
        server.upstream.script = ["ok"]
        other = server.http.post("/v1/completions", json={"prompt": "a"}, headers=bearer("other"))
        assert other.is_success


def test_an_editors_documents_and_pending_requests(server):
    with over_socket(server) as client:
        client.initialize()
        for number in range(limits.DOCUMENTS + 1):
            client.open(f"file:///{number}.py", f"a{number} = ")
        warning = client.wait(lambda m: m.get("method") == "window/showMessage")
        assert "documents open" in warning["params"]["message"]
        assert client.suggest(f"file:///{limits.DOCUMENTS}.py", 0, 9) == []
        assert client.suggest(f"file:///{limits.DOCUMENTS - 1}.py", 0, 9)

        server.upstream.script = [HANG]
        for number in range(limits.PENDING_REQUESTS):
            client.start(INLINE, place(f"file:///{number}.py", 0, 9))
        assert "under way" in client.request("midline/status")["error"]["message"]


def test_many_users_at_once_are_all_answered(server):
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda number: server.complete(str(number)), range(128)))
    assert {reply.status_code for reply in replies} == {200}


async def test_a_reader_that_never_reads_holds_a_bounded_amount():
    outbox, frame = Outbox(), b"x" * (limits.UNREAD_BYTES // 4)
    for _ in range(8):
        outbox.put(frame)
        await outbox.take()
    assert not outbox.overflowed
    for _ in range(8):
        outbox.put(frame)
    assert outbox.overflowed
