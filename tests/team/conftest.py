import subprocess
from contextlib import contextmanager

import pytest

from tests.support.running import installed, serving
from tests.support.servers import fake_upstream


@pytest.fixture
def scripted_with(home):
    """Starts a real server, in a new home, whose model says what `upstream.script` holds."""

    @contextmanager
    def start(*flags):
        with (
            fake_upstream() as upstream,
            serving("--model", upstream.url, "--chat-model", upstream.url, *flags) as server,
        ):
            server.upstream = upstream
            yield server

    return start


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 2"
    command += " -addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem"
    subprocess.run([installed("openssl"), *command.split()], cwd=folder, check=True)
    return folder / "cert.pem", folder / "key.pem"
