"""Models that other programs have downloaded, and GGUF models on the hub."""

import hashlib
import json
import shutil
from dataclasses import replace

import pytest
from huggingface_hub import constants
from platformdirs import user_cache_path, user_data_path

from bench.to_gguf import llama_tool, write_gguf
from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.models.architectures import read_network
from completion.models.sources import catalogue, hub_gguf, stores
from completion.models.sources.download import folder_of
from completion.models.sources.listing import listed_models
from completion.models.sources.source import auto_sources, named_source
from tests.support.gguf_files import hub_with_listing
from tests.support.running import installed, midline, service_for

SMALL = "Qwen/Qwen2.5-Coder-0.5B"


@pytest.fixture
def user(tmp_path, home, monkeypatch):
    """A user's folder with no stores in it."""
    folder = tmp_path / "Ann Smith"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    moved = (
        "OLLAMA_MODELS TABBY_ROOT TABBY_MODEL_CACHE_ROOT LLAMA_CACHE XDG_CACHE_HOME XDG_DATA_HOME"
    )
    for name in moved.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setenv("OLLAMA_MODELS", str(folder / "ollama"))
    return folder


@pytest.fixture(scope="module")
def files(tiny, tmp_path_factory):
    """The base model has a chat template too, as Qwen2.5-Coder's does."""
    folder = tmp_path_factory.mktemp("files")
    changes = {
        "base": {},
        "chat": {"tokenizer.ggml.eos_token_id": 302},
        "bert": {"general.architecture": "bert"},
    }
    return {
        key: write_gguf(tiny, folder / f"{key}.gguf", changes=each) for key, each in changes.items()
    }


@pytest.fixture
def tiny_catalogue(tiny, monkeypatch):
    billions = read_network(tiny).n_parameters / 1e9
    entries = [
        replace(each, billions=billions * each.billions / 0.49) for each in catalogue.CATALOGUE
    ]
    monkeypatch.setattr(catalogue, "CATALOGUE", entries)


def put(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(source, str):
        target.write_text(source)
    else:
        shutil.copy(source, target)
    return target


def pull(user, name, source, template="{{ .Prompt }}"):
    layers = []
    for kind, content in (("template", template), ("model", source)):
        digest = hashlib.sha256(f"{name}{kind}".encode()).hexdigest()
        blob = put(content, user / "ollama" / "blobs" / f"sha256-{digest}")
        layers.append(
            {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}"}
        )
    place = name if name.startswith("hf.co") else f"registry.ollama.ai/library/{name}"
    put(json.dumps({"layers": layers}), user / "ollama" / "manifests" / place.replace(":", "/"))
    return blob


def contents(folder):
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*")}


def test_all_five_stores_are_listed_and_left_as_they_are(user, files):
    pull(user, "coder:1b-base", files["base"])
    pull(user, "embed:latest", files["bert"])
    pull(user, "gone:latest", files["base"]).unlink()
    put("{", user / "ollama/manifests/registry.ollama.ai/library/broken/latest")
    put(files["base"], user / ".tabby/models/TabbyML/Coder/ggml/model-00001-of-00001.gguf")
    put(files["chat"], user / ".lmstudio/models/acme/Talker-GGUF/talker.gguf")
    put(files["bert"], user / ".lmstudio/models/acme/Talker-GGUF/mmproj-f16.gguf")
    put(json.dumps({"downloadsFolder": str(user / "big disk")}), user / ".lmstudio/settings.json")
    put("<html>", user / "big disk/acme/Bad/bad.gguf")
    imported = put(files["chat"], user / "elsewhere" / "mine.gguf")
    jan = user_data_path("Jan", False, roaming=True) / "data/llamacpp/models"
    put(f"model_path: '{imported}'\n", jan / "mine/model.yml")
    put("[", jan / "broken/model.yml")
    put(files["base"], user / "hub/models--acme--Coder-GGUF/snapshots/c0/coder-q8_0.gguf")
    put(
        files["base"], user_cache_path("llama.cpp", False, opinion=False) / "acme_Old-GGUF_old.gguf"
    )
    before = contents(user)

    listed = listed_models()
    assert [(each.found.store, each.found.title, each.role or each.fault) for each in listed] == [
        ("Ollama", "coder:1b-base", Role.COMPLETION),
        ("Ollama", "embed:latest", "the architecture 'bert' is not supported"),
        ("Ollama", "gone:latest", "there is no such file"),
        ("Tabby", "Coder", Role.COMPLETION),
        ("LM Studio", "talker", Role.CHAT),
        ("LM Studio", "bad", "it does not begin as a GGUF file does"),
        ("Jan", "mine", Role.CHAT),
        ("llama.cpp", "coder-q8_0", Role.COMPLETION),
        ("llama.cpp", "old", Role.COMPLETION),
    ]
    shown = midline("models", "--vram", "4GiB").stdout.splitlines()
    for each in listed:
        (line,) = [line for line in shown if each.found.name in line]
        assert (" yes " in line) == (not each.fault)
        if not each.fault:
            assert " KiB  Q8_0" in line
            assert named_source(each.found.name).with_weights().is_dir()
    assert contents(user) == before


def test_ollama_names_are_those_that_ollama_takes(user, files):
    blob = pull(user, "coder:latest", files["base"])
    for name in ("ollama:coder", "ollama:Coder:latest", "ollama:library/coder"):
        assert named_source(name).file == blob
    with pytest.raises(MidlineError, match=r"It has coder:latest.*ollama pull coder:7b"):
        named_source("ollama:coder:7b")


def test_a_manifest_cannot_point_outside_its_blobs(user):
    layer = {"mediaType": "application/vnd.ollama.image.model", "digest": "../../elsewhere"}
    put(json.dumps({"layers": [layer]}), user / "ollama/manifests/registry.ollama.ai/library/a/b")
    assert stores.found_models() == []


def test_a_catalogue_name_takes_only_a_copy_of_that_very_model(user, files, tiny_catalogue):
    chat = pull(user, "qwen2.5-coder:0.5b", files["chat"])
    pull(user, "qwen2.5-coder:old", files["base"], template="[INST] {{ .System }}")
    pull(user, "qwen2.5-coder:latest", files["base"], template="{{ .Messages }}").unlink()
    pull(user, "qwen2.5:0.5b-base", files["base"])
    assert named_source("Qwen2.5-Coder-0.5B").note == ""
    assert named_source("Qwen2.5-Coder-0.5B-Instruct").file == chat
    base = pull(user, "qwen2.5-coder:0.5b-base-q8_0", files["base"])
    assert named_source("TabbyML/Qwen2.5-Coder-0.5B").file == base
    assert named_source("Qwen2.5-Coder-1.5B").note == named_source(SMALL).note == ""
    put(json.dumps({"version": 1, "files": {}}), folder_of(SMALL) / "midline.json")
    assert named_source("Qwen2.5-Coder-0.5B").note == ""


async def test_auto_starts_from_a_local_copy_with_no_hub_and_says_so(
    user, files, tiny_catalogue, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    path = put(files["base"], user / ".tabby/models/TabbyML/Qwen2.5-Coder-0.5B/ggml/model.gguf")
    assert [each.file for each in auto_sources(Role.COMPLETION, on_gpu=True)[0]] == [path]
    async with service_for("auto") as service:
        assert f"uses the copy that Tabby has, {path}" in " ".join(service.engine.notes)
        assert service.engine.models[Role.COMPLETION].describe()["precision"].endswith("from Q8_0")


@pytest.fixture
def hub(user, files, tmp_path, monkeypatch):
    put(files["base"], tmp_path / "repo" / "coder-q8_0.gguf")
    put(files["chat"], tmp_path / "repo" / "coder.Q4_K_M.gguf")
    put(files["bert"], tmp_path / "repo" / "mmproj-Q8_0.gguf")
    with hub_with_listing({"acme/Coder-GGUF": tmp_path / "repo"}) as server:
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hub_gguf, "_FIRST_BYTES", 1000)
        yield server


def test_a_hub_file_is_planned_from_its_header_and_then_needs_no_network(hub, files):
    source = named_source("hf.co/acme/Coder-GGUF:q8_0")
    assert read_network(source.with_config()).stored_as == "Q8_0"
    assert 0 < hub.n_sent < files["base"].stat().st_size / 4
    assert source.fetched().read_bytes() == files["base"].read_bytes()
    hub.requests.clear()
    again = named_source("acme/Coder-GGUF:Q8_0")
    assert again.with_config() == again.with_weights()
    assert hub.requests == []


def test_a_repository_alone_or_with_a_wrong_quantisation(hub, files):
    assert named_source("acme/Coder-GGUF").fetched().read_bytes() == files["chat"].read_bytes()
    with pytest.raises(MidlineError, match=r"no Q4_K GGUF file\. It has Q4_K_M, Q8_0"):
        named_source("acme/Coder-GGUF:Q4_K").with_config()
    with pytest.raises(MidlineError, match="refused acme/Other-GGUF"):
        named_source("acme/Other-GGUF:Q8_0").with_config()


def test_every_part_of_a_split_hub_file_is_fetched(hub, files, tmp_path):
    installed("llama-server")
    (folder := tmp_path / "repo" / "F16").mkdir()
    llama_tool("llama-gguf-split", "--split-max-tensors", 8, files["base"], folder / "coder-F16")
    source = named_source("acme/Coder-GGUF:F16")
    assert read_network(source.with_config()) == read_network(source.with_weights())
    assert len(list(source.fetched().parent.glob("*.gguf"))) == 3


def test_a_hub_file_that_llama_cpp_has_is_not_downloaded(hub, user, files):
    path = put(files["base"], user / "hub/models--acme--Coder-GGUF/snapshots/c0/coder-q8_0.gguf")
    source = named_source("acme/Coder-GGUF:Q8_0")
    assert (source.fetched(), hub.requests) == (path, [])
    assert "llama.cpp has it" in source.note
    assert named_source("acme/Coder-GGUF:Q4_K_M").file is None
