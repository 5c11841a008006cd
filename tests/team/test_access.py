"""Who gets in, and what of others' they can see."""

import json
import re
import ssl
import stat

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.lsp import bridge, over_socket
from tests.support.running import bearer, midline, serving, wait_for
from tests.support.servers import HANG

pytestmark = pytest.mark.slow

URI = "file:///work/shop/main.py"


def header(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.mark.parametrize(
    "flags", ["--host 0.0.0.0", "--auth required", "--allowed-host midline.test"]
)
def test_a_shared_server_asks_for_a_token_on_every_route(scripted_with, home, flags):
    with scripted_with(*flags.split()) as server:
        first = home / "first-token"
        assert str(first) in server.log
        assert stat.S_IMODE(first.stat().st_mode) == 0o600
        secret = first.read_text().strip()
        first.unlink()
        schema = server.http.get("/schema/openapi.json", headers=header(secret)).json()
        routes = [(verb, path) for path, verbs in schema["paths"].items() for verb in verbs]
        assert len(routes) > 15
        for verb, path in [*routes, ("get", "/dashboard.json"), ("get", "/schema/openapi.json")]:
            for sent in ({}, header(secret[:-1]), {"Authorization": f"Basic {secret}"}):
                reply = server.http.request(verb, path, headers=sent)
                assert reply.status_code == (200 if path == "/health" else 401), path
        assert reply.headers["WWW-Authenticate"] == "Bearer"
        assert "midline token create" in reply.text
        with pytest.raises(InvalidStatus, match="401"), over_socket(server):
            pass
        with over_socket(server, additional_headers=header(secret)) as client:
            assert "result" in client.initialize()
        assert secret not in server.log
    assert not [p for p in home.rglob("*") if p.is_file() and secret.encode() in p.read_bytes()]


def test_the_first_token_is_made_once_even_if_it_is_revoked(scripted_with):
    with scripted_with("--auth", "required") as server:
        assert "first-token" in server.log
    assert midline("token", "revoke", "first").returncode == 0
    with scripted_with("--auth", "required") as server:
        assert "first-token" not in server.log
        assert "midline token create" in server.log


def test_tokens_are_created_listed_and_revoked(home):
    secret = midline("token", "create", "büro 2").stdout.strip()
    midline("token", "create", "laptop")
    listed = midline("token", "list", "--json").stdout
    assert [row["name"] for row in json.loads(listed)] == ["büro 2", "laptop"]
    assert secret not in listed
    for arguments, message in [
        (["create", "laptop"], "There is a token named laptop"),
        (["create", "x'; DROP TABLE tokens"], "up to 64 letters"),
        (["revoke", "%"], "no such token"),
    ]:
        done = midline("token", *arguments)
        assert (done.returncode, message in done.stderr) == (1, True)
    midline("token", "revoke", secret)
    assert midline("token", "list").stdout.split()[-1:] == ["laptop"]


def test_revoking_closes_that_users_socket_and_stream_and_no_others(scripted_with):
    leaver, stayer = bearer("leaver"), bearer("stayer")
    with (
        scripted_with("--auth", "required") as server,
        over_socket(server, additional_headers=leaver) as left,
        over_socket(server, additional_headers=stayer) as stayed,
    ):
        server.upstream.script = ["begun", HANG]
        body = {"prompt": "a", "stream": True}
        with server.http.stream("POST", "/v1/completions", json=body, headers=leaver) as reply:
            midline("token", "revoke", "leaver")
            with pytest.raises(httpx2.RemoteProtocolError):
                reply.read()
        with pytest.raises(ConnectionClosed, match="revoked"):
            left.wait(lambda _: False)
        assert server.upstream.hung_up.wait(30)
        assert server.http.get("/v1/health", headers=leaver).status_code == 401
        assert "result" in stayed.initialize()


def test_a_remote_client_cannot_have_a_path_read_or_indexed(scripted_with, tmp_path):
    (root := tmp_path / "private").joinpath(".git").mkdir(parents=True)
    (root / "rates.py").write_text("def hidden_tariff(weight): ...\n")
    text, file, user = "import rates\nrates.", root / "main.py", bearer("remote")
    file.write_text(f"hidden = 1\n{text}")
    with scripted_with("--auth", "required") as server:
        server.http.headers.update(user)
        with over_socket(server, additional_headers=user) as client:
            folders = [{"uri": root.as_uri(), "name": "private"}]
            client.initialize(rootUri=root.as_uri(), workspaceFolders=folders)
            change = {"event": {"added": folders, "removed": []}}
            client.notify("workspace/didChangeWorkspaceFolders", change)
            client.open(file.as_uri(), text)
            client.suggest(file.as_uri(), 1, 6, trigger=1)
        for path in (str(file), file.as_uri(), f"../../../..{file}"):
            server.http.post("/v1/explain", json={"prefix": text, "filepath": path})
            question = [{"role": "user", "content": "What is in rates.py?"}]
            body = {"document": {"text": text, "uri": path}, "messages": question}
            server.http.post("/v1/assist/chat", json=body).raise_for_status()
        assert server.health()["indexes"] == []
        assert len(server.upstream.requests) >= 7
        assert "hidden" not in json.dumps(server.upstream.requests)


def test_one_users_buffers_and_suggestions_never_reach_another(scripted_with):
    with (
        scripted_with("--auth", "required") as server,
        over_socket(server, additional_headers=bearer("one")) as one,
        over_socket(server, additional_headers=bearer("two")) as two,
    ):
        seen = []
        for client, word in ((one, "first"), (two, "second")):
            server.upstream.script = [f"{word}_tariff(1)"]
            client.initialize()
            client.open("file:///work/shop/rates.py", f"def {word}_tariff(weight): ...\n")
            client.open(URI, "import rates\nrates.")
            (item,) = client.suggest(URI, 1, 6)
            prompt = server.upstream.requests[-1][1]["prompt"]
            seen.append((item["insertText"], re.findall(r"\w+_tariff", prompt)))
    assert seen == [("first_tariff(1)", ["first_tariff"]), ("second_tariff(1)", ["second_tariff"])]


def test_neither_the_cache_nor_memory_nor_a_generation_is_shared_between_users(tiny_fim):
    users = [bearer(f"cache {number}") for number in range(2)]
    body = {"input_prefix": "total = 1\n" * 30 + "total = ", "input_suffix": "\n"}
    with serving("--model", tiny_fim, "--chat-model", "none", "--auth", "required") as server:
        costs = [
            server.http.post("/infill", json=body, headers=user).json()["timings"]["prompt_n"]
            for user in (*users, users[1])
        ]
    assert costs[0] == costs[1] > 100
    assert costs[2] == 0


def test_tls_serves_http_the_socket_and_the_bridge(scripted_with, certificate):
    (cert, key), user = certificate, bearer("over tls")
    trust = ssl.create_default_context(cafile=cert)
    with scripted_with("--auth", "required", "--tls-cert", cert, "--tls-key", key) as server:
        assert server.url.startswith("https://")
        with httpx2.Client(verify=trust, headers=user, trust_env=False) as client:
            assert client.get(f"{server.url}/v1/health").json()["status"] == "ready"
        with pytest.raises(httpx2.ConnectError, match="certificate"):
            server.health()
        secret = user["Authorization"].split()[1]
        trusting = {"SSL_CERT_FILE": str(cert)}
        with bridge("--server", server.url, MIDLINE_TOKEN=secret, **trusting) as (_, editor):
            editor.initialize()
            editor.open(URI, "a = ")
            assert wait_for(lambda: editor.suggest(URI, 0, 4))[0]["insertText"] == "ok"
        with bridge("--server", server.url, **trusting) as (_, editor):
            assert "token" in editor.initialize()["error"]["message"]


def test_a_bad_certificate_is_explained(certificate):
    cert, key = certificate
    for flags, message in [
        (["--tls-cert", key], "must be a PEM certificate"),
        (["--tls-cert", cert], "--tls-key"),
        (["--tls-key", key], "needs --tls-cert"),
    ]:
        done = midline("serve", "--port", 0, *flags)
        assert (done.returncode, message in done.stderr) == (1, True)
