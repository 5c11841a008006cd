"""Behind a real nginx, with the configuration that the manual gives."""

import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from websockets.exceptions import InvalidStatus

from tests.support.lsp import over_socket
from tests.support.running import bearer, free_port, installed, is_listening, service_for, wait_for
from tests.support.servers import HANG

pytestmark = pytest.mark.tools

SITE = Path(__file__).parents[2] / "docs" / "deploy" / "nginx.conf"


@contextmanager
def nginx(server, certificate, folder):
    port, site = free_port(), SITE.read_text()
    for old, new in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/midline": str(certificate[0].parent),
        "http://127.0.0.1:8080": server.url,
    }.items():
        assert old in site
        site = site.replace(old, new)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    own = "access_log off;" + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    main = "daemon off; master_process off; pid pid; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ {own}\n{site} }}")
    command = [installed("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: is_listening(port) or process.poll() is not None)
            yield SimpleNamespace(url=f"https://127.0.0.1:{port}")
        finally:
            process.kill()


def test_tokens_streams_and_sockets_work_through_it(scripted_with, certificate, tmp_path):
    trust, user = ssl.create_default_context(cafile=certificate[0]), bearer("proxied")
    with (
        scripted_with("--allowed-host", "midline.example.com") as server,
        nginx(server, certificate, tmp_path) as proxy,
        httpx2.Client(base_url=proxy.url, verify=trust, trust_env=False, timeout=30) as http,
    ):
        own = {"Host": "midline.example.com", "Origin": "https://midline.example.com"}
        for headers, status in [
            (own, 401),
            (own | user, 200),
            (user | {"Host": "other.example.com"}, 403),
            (own | user | {"Origin": "https://other.example.com"}, 403),
        ]:
            assert http.get("/v1/health", headers=headers).status_code == status

        with pytest.raises(InvalidStatus, match="401"), over_socket(proxy, ssl=trust):
            pass
        with over_socket(proxy, ssl=trust, additional_headers=user) as client:
            client.initialize(rootUri=tmp_path.as_uri())
            client.open("file:///a.py", "a = ")
            assert client.suggest("file:///a.py", 0, 4)[0]["insertText"] == "ok"
            assert client.request("midline/status")["result"]["indexes"] == []

        # The upstream never ends, so text that was held back would never arrive.
        server.upstream.script, body = ["begun", HANG], {"prompt": "a", "stream": True}
        with http.stream("POST", "/v1/completions", json=body, headers=user) as reply:
            assert "begun" in next(reply.iter_lines())
        assert server.upstream.hung_up.wait(30)


@pytest.mark.parametrize("status", [500, 502])
async def test_an_upstream_whose_proxy_fails_every_request_is_not_ready(
    status, certificate, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    nobody = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}")
    if status == 500:
        nobody.url += "; return 500"
    with nginx(nobody, certificate, tmp_path) as proxy:
        async with service_for(proxy.url) as service:
            (problem,) = service.problems()
            assert service.status() == "degraded"
    assert f"HTTP {status}: {status} " in problem and "<" not in problem
