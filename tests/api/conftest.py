import pytest

from tests.support.running import serving
from tests.support.servers import fake_upstream


@pytest.fixture(scope="session")
def real(smol, smol_chat):
    flags = "--model", smol, "--chat-model", smol_chat, "--device", "cpu", "--context-size", 1024
    with serving(*flags) as server:
        yield server


@pytest.fixture(scope="session")
def _scripted():
    with fake_upstream() as upstream:
        flags = "--model", upstream.url, "--chat-model", upstream.url, "--model-format", "starcoder"
        with serving(*flags) as server:
            server.upstream = upstream
            yield server


@pytest.fixture
def scripted(_scripted):
    """A real server whose model says what `server.upstream.script` holds."""
    upstream = _scripted.upstream
    upstream.script, upstream.failure = ["ok"], None
    upstream.requests.clear()
    upstream.hung_up.clear()
    return _scripted
