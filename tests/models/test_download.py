import errno
import os
import shutil

import pytest
from huggingface_hub import constants

from completion.base.errors import MidlineError
from completion.models.export.weights import WeightsFile
from completion.models.graph_cache import ensure_graph
from completion.models.sources import hub as transfers
from completion.models.sources.download import download_model, folder_of, is_downloaded
from completion.models.sources.source import auto_sources, named_source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.support.checkpoints import CONFIGS, write_checkpoint
from tests.support.servers import fake_hub

SMOL, QWEN = "HuggingFaceTB/SmolLM2-135M", "Qwen/Qwen2.5-Coder-0.5B"


@pytest.fixture
def hub(tiny, home, monkeypatch):
    with fake_hub({"acme/tiny": tiny, SMOL: tiny}) as server:
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(transfers.time, "sleep", lambda seconds: None)
        yield server


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_download_reports_progress_and_then_needs_no_network(hub, tiny):
    seen = []
    folder = download_model("acme/tiny", lambda *step: seen.append(step))
    size = len(weights(tiny))
    assert weights(folder) == weights(tiny)
    assert seen[-1] == ("Downloading acme/tiny model.safetensors", size, size)
    hub.requests.clear()
    assert download_model("acme/tiny") == named_source("acme/tiny").with_config() == folder
    assert hub.requests == []


def test_every_shard_is_fetched(hub, tmp_path):
    hub.repos["acme/big"] = write_checkpoint(tmp_path / "big", CONFIGS["llama"], n_shards=3)
    assert len(list(download_model("acme/big").glob("*.safetensors"))) == 3


def test_a_file_that_the_repository_no_longer_has_is_dropped(hub):
    folder_of("acme/tiny").mkdir(parents=True)
    (stale := folder_of("acme/tiny") / "model.safetensors.index.json").write_text("{}")
    download_model("acme/tiny")
    assert not stale.exists()


def test_a_transfer_that_breaks_goes_on_from_there(hub, tiny):
    hub.tamper = lambda body, start: body[:70_000]
    assert weights(download_model("acme/tiny")) == weights(tiny)
    assert [request[3] for request in hub.requests if request[3]][:2] == [
        "bytes=70000-",
        "bytes=140000-",
    ]


def test_the_next_run_resumes(hub, tiny):
    hub.tamper = lambda body, start: b"" if start else body[:70_000]
    with pytest.raises(MidlineError, match="again to resume"):
        download_model("acme/tiny")
    assert not is_downloaded("acme/tiny")
    assert not (folder_of("acme/tiny") / "model.safetensors").exists()
    hub.tamper, hub.requests = lambda body, start: body, []
    assert weights(download_model("acme/tiny")) == weights(tiny)
    fetched = [request[2:] for request in hub.requests if request[0] == "GET"]
    assert fetched == [("model.safetensors", "bytes=70000-")]


def test_a_corrupt_transfer_is_thrown_away(hub):
    hub.tamper = lambda body, start: b"<html>".ljust(len(body))
    with pytest.raises(MidlineError, match="checksum is wrong"):
        download_model("acme/tiny")
    assert not list(folder_of("acme/tiny").glob("*safetensors*"))


def test_gated_and_missing_models_name_the_fix(hub, home):
    hub.gated.add("acme/secret")
    with pytest.raises(MidlineError, match=r"gated.*huggingface\.co/acme/secret.*HF_TOKEN"):
        download_model("acme/secret")
    with pytest.raises(MidlineError, match="Check the spelling"):
        download_model("acme/tinny")
    assert not (home / "models").exists()


def _no_space(*arguments):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_disk_that_fills_during_a_download_leaves_nothing(hub):
    def fill_up(label, done, total):
        if "safetensors" in label:
            _no_space()

    with pytest.raises(MidlineError, match=r"disk is full.*MIDLINE_HOME"):
        download_model("acme/tiny", fill_up)
    assert not list(folder_of("acme/tiny").glob("*safetensors*"))


def test_a_disk_that_fills_during_conversion_leaves_nothing(tiny, home, monkeypatch):
    monkeypatch.setattr(WeightsFile, "floats", _no_space)
    with pytest.raises(MidlineError, match="disk is full"):
        ensure_graph(tiny, Variant(8), Tokenizer(tiny))
    assert not list(home.glob("graphs/*/*.bin"))


def test_a_download_too_big_for_the_disk_never_starts(hub, monkeypatch):
    almost_full = shutil.disk_usage(".")._replace(free=50_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: almost_full)
    with pytest.raises(MidlineError, match="disk is full"):
        download_model("acme/tiny")
    assert ("GET", "acme/tiny", "model.safetensors", None) not in hub.requests


def test_auto_falls_back_says_so_and_does_not_ask_at_every_start(hub, tiny):
    (source,), note = auto_sources("completion", on_gpu=False)
    assert source.name == SMOL
    assert f"refused {QWEN}" in note
    hub.requests.clear()
    assert auto_sources("completion", on_gpu=False) == ([source], note)
    assert hub.requests == []
    hub.repos[QWEN] = tiny
    (source,), note = auto_sources("completion", on_gpu=False, ask_again=True)
    assert (source.name, note) == (QWEN, "")


def test_a_named_model_is_never_substituted(hub):
    with pytest.raises(MidlineError, match=f"refused {QWEN}"):
        named_source("Qwen2.5-Coder-0.5B").with_weights()


@pytest.mark.parametrize(
    ("name", "repo"),
    [
        ("TabbyML/StarCoder-1B", "bigcode/starcoderbase-1b"),
        ("DeepseekCoder-6.7B", "deepseek-ai/deepseek-coder-6.7b-base"),
        ("mistral-7b", "mistralai/Mistral-7B-Instruct-v0.3"),
        ("tabbyml/qwen2-1.5b-instruct", "Qwen/Qwen2-1.5B-Instruct"),
        ("QWEN2.5-CODER-14B", "Qwen/Qwen2.5-Coder-14B"),
        ("someone/Their-Model", "someone/Their-Model"),
    ],
)
def test_names_resolve(name, repo):
    assert named_source(name).name == repo


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Qwen2.5-Coder-1B", "Did you mean Qwen2.5-Coder-1"),
        ("../nowhere", "not a model folder"),
        ("phi4:14b", "write ollama:phi4:14b"),
    ],
)
def test_unusable_names_are_explained(name, message):
    with pytest.raises(MidlineError, match=message):
        named_source(name)
