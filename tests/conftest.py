import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from platformdirs import user_cache_path

import completion  # It switches telemetry off before anything imports a runtime.
from bench.timing_models import with_fim_markers
from completion.models.sources.download import download_model
from completion.models.sources.hub import Unreachable
from completion.models.sources.search_model import search_model_files
from tests.support.checkpoints import CONFIGS, MORE_CONFIGS, write_checkpoint
from tests.support.running import need, share_graphs

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def converted_models(pytestconfig):
    """One folder for all test processes and later runs, so that each model is converted once.

    Midline names each graph by its weights, variant and builder version. A change to the builder
    may come without a new version, so its source names the folder.
    """
    sources = sorted((Path(completion.__file__).parent / "models").rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    cache = pytestconfig.rootpath / ".pytest_cache" / "graphs"
    (cache / digest).mkdir(parents=True, exist_ok=True)
    for outdated in cache.iterdir():
        if outdated.name != digest:
            shutil.rmtree(outdated, ignore_errors=True)
    return cache / digest


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory, converted_models):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MIDLINE_")]:
            patch.delenv(name)
        home = tmp_path_factory.mktemp("midline home")
        share_graphs(home, converted_models)
        patch.setenv("MIDLINE_HOME", str(home))
        # Test processes run side by side, and threads that wait for a busy core waste it.
        patch.setenv("MIDLINE_THREADS", "1")
        # Only the tests that are about it download it.
        patch.setenv("MIDLINE_SEARCH_MODEL", "none")
        yield home
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(autouse=True)
def strict_retrieval(monkeypatch):
    """Midline goes on without context when choosing it fails, which would hide the bug here."""

    def reraise(error):
        raise error

    monkeypatch.setattr("indexers.repositories._reported", reraise)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home with nothing in it."""
    monkeypatch.setenv("MIDLINE_HOME", str(tmp_path / "new home"))
    (tmp_path / "new home").mkdir()
    return tmp_path / "new home"


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    root = tmp_path_factory.mktemp("tiny models")
    return {name: write_checkpoint(root / name, config) for name, config in CONFIGS.items()}


@pytest.fixture(scope="session")
def more_models(tmp_path_factory):
    root = tmp_path_factory.mktemp("more models")
    return {name: write_checkpoint(root / name, config) for name, config in MORE_CONFIGS.items()}


@pytest.fixture(scope="session")
def tiny(tiny_models):
    return tiny_models["llama"]


def _downloaded(repo, download=download_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MIDLINE_HOME", str(user_cache_path("midline-tests", False)))
        try:
            return download(repo)
        except Unreachable:
            return need(False, f"the network once, to download {repo}")


@pytest.fixture(scope="session")
def smol():
    return _downloaded("HuggingFaceTB/SmolLM2-135M")


@pytest.fixture(scope="session")
def smol_chat():
    return _downloaded("HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def search_model():
    return _downloaded("the search model", lambda _: search_model_files("auto")[0].parent)


@pytest.fixture(scope="session")
def tiny_fim(smol, tmp_path_factory):
    """A real vocabulary with FIM markers, on tiny weights. Only its token counts are real."""
    tokenizer = with_fim_markers((smol / "tokenizer.json").read_text(encoding="utf-8"))
    config = CONFIGS["qwen2"] | {"vocab_size": 49152}
    return write_checkpoint(tmp_path_factory.mktemp("fim"), config, tokenizer=json.loads(tokenizer))


@pytest.fixture(scope="session")
def real_sources():
    """Real code that is on every machine: some of Python's own library."""
    library = Path(os.__file__).parent
    names = ["argparse.py", "json/decoder.py", "http/cookiejar.py", "textwrap.py", "shutil.py"]
    return [(library / name).read_text(encoding="utf-8") for name in names]
