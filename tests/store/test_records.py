"""The JSON records in Midline's home. `formats` keeps one of every version ever released."""

import json
from pathlib import Path

import pytest
from filelock import FileLock

from completion.api.registry import registered, running_server
from completion.devices.runtimes import own_python
from completion.models.sources.download import download_model, folder_of, is_downloaded
from tests.support.lsp import bridge
from tests.support.running import midline
from tests.support.servers import fake_hub

FORMATS = Path(__file__).parent / "formats"


def put(folder, fixture, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    record = json.loads((FORMATS / fixture).read_text()) | changes
    path = folder / f"{fixture.partition('-')[0]}.json"
    path.write_text(json.dumps(record))
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(done, path):
    assert done.returncode == 1
    assert f"{path} was written by a newer Midline" in done.stderr


def test_version_1_of_the_servers_record_opens(home):
    put(home, "server-1.json")
    with FileLock(home / "server.lock"):
        server = running_server()
    assert (server.url, server.pid, server.version) == ("http://127.0.0.1:41873", 5120, "0.1.0")
    assert running_server() is None, "with no lock held, it is a killed server's"


def test_the_servers_record_is_still_what_older_editors_read(home):
    with registered("127.0.0.1", 41873, False):
        written = json.loads((home / "server.json").read_text())
    first = json.loads((FORMATS / "server-1.json").read_text())
    assert written | {"pid": 5120, "version": "0.1.0"} == first


def test_version_1_of_a_download_opens(home):
    folder = put(folder_of("acme/tiny"), "midline-1.json").parent
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        assert not is_downloaded("acme/tiny")
        (folder / name).write_text("{}")
    assert is_downloaded("acme/tiny")
    assert download_model("acme/tiny") == folder


def test_version_1_of_a_runtime_opens(home):
    put(home / "runtimes" / "cuda", "runtime-1.json")
    assert own_python("cuda").is_relative_to(home / "runtimes" / "cuda")


@pytest.mark.parametrize("damage", ["", "[]", '{"version": "one"}', '{"version": 1, "files": 3}'])
def test_a_damaged_record_of_a_download_counts_as_none(home, damage):
    put(folder_of("acme/tiny"), "midline-1.json").write_text(damage)
    assert not is_downloaded("acme/tiny")


def test_a_newer_servers_record_is_left_alone(home, tiny):
    path = put(home, "server-1.json", format=2)
    before = path.read_bytes()
    with FileLock(home / "server.lock"), bridge() as (_, client):
        assert "written by a newer Midline" in client.initialize()["error"]["message"]
    assert_refused(midline("lsp"), path)
    assert_refused(midline("serve", "--port", 0, "--model", tiny), path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("command", ["download", "plan"])
def test_a_newer_download_is_left_alone(home, tiny, command):
    path = put(folder_of("acme/tiny"), "midline-1.json", version=2)
    before = contents(path.parent)
    flags = "--model", "acme/tiny", "--chat-model", "none", "--device", "cpu"
    with fake_hub({"acme/tiny": tiny}) as hub:
        assert_refused(midline(command, *flags, env={"HF_ENDPOINT": hub.url}), path)
    assert contents(path.parent) == before


def test_a_newer_runtime_is_left_alone(home, tiny):
    path = put(home / "runtimes" / "cuda", "runtime-1.json", version=2)
    before = contents(home / "runtimes")
    assert_refused(midline("setup", "cuda12"), path)
    assert_refused(midline("serve", "--port", 0, "--model", tiny, "--device", "cuda"), path)
    assert contents(home / "runtimes") == before
