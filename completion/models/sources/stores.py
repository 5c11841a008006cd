"""Finding the GGUF files that other programs have downloaded. Their folders are only ever read."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_config_path, user_data_path

from completion.base.errors import MidlineError
from completion.base.system import ollama_service_homes
from completion.models.gguf import names

_OLLAMA_HOST = "registry.ollama.ai"
# Stores are shallow, and a bound ends any loop of links.
_DEPTH = 5


@dataclass(frozen=True, slots=True)
class StoredModel:
    store: str
    # What its store calls it.
    title: str
    path: Path
    # The hub repository that it came from, where the store tells.
    repo: str = ""
    # Its store runs it as a chat model, whatever its header says.
    chats: bool = False

    @property
    def name(self) -> str:
        """What `--model` takes."""
        return f"ollama:{self.title}" if self.store == "Ollama" else str(self.path)


def found_models() -> list[StoredModel]:
    everywhere = [*_ollama(), *_tabby(), *_lm_studio(), *_jan(), *_llama_cpp()]
    return list({each.name: each for each in everywhere}.values())


def ollama_model(title: str) -> StoredModel:
    """Finds a model in Ollama's store, by the name that `ollama run` takes."""
    wanted = title.lower().removeprefix(f"{_OLLAMA_HOST}/").removeprefix("library/")
    wanted += "" if ":" in wanted.rpartition("/")[2] else ":latest"
    pulled = list(_ollama())
    if found := next((each for each in pulled if each.title.lower() == wanted), None):
        return found
    others = f" It has {', '.join(each.title for each in pulled)}." if pulled else ""
    raise MidlineError(
        f"Ollama has no GGUF model {wanted} in {' or '.join(map(str, _ollama_roots()))}.{others} "
        f"Run `ollama pull {wanted}`, or point OLLAMA_MODELS at its store."
    )


def models_under(folder: Path, depth: int = _DEPTH) -> list[Path]:
    return [path for path in _files(folder, depth) if names.is_model(path.name)]


def _files(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    """The files below a folder. One that is absent or unreadable has none."""
    with contextlib.suppress(OSError, ValueError):
        for path in sorted(folder.iterdir()):
            if not os.path.isdir(path):  # noqa: PTH112  (Path.is_dir may raise)
                yield path
            elif depth > 1:
                yield from _files(path, depth - 1)


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 20)
    except OSError:
        return ""


def _json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(_text(path))
    except (ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _moved(variable: str) -> Path | None:
    return Path(value).expanduser().absolute() if (value := os.environ.get(variable)) else None


def _ollama_roots() -> list[Path]:
    if moved := _moved("OLLAMA_MODELS"):
        return [moved]
    return [home / ".ollama" / "models" for home in (Path.home(), *ollama_service_homes())]


def _ollama() -> Iterator[StoredModel]:
    for root in _ollama_roots():
        for manifest in _files(root / "manifests"):
            *place, tag = manifest.relative_to(root / "manifests").parts
            model = "/".join(place).removeprefix(f"{_OLLAMA_HOST}/").removeprefix("library/")
            repo = model.removeprefix("hf.co/") if model.startswith("hf.co/") else ""
            blobs = _ollama_blobs(root, manifest)
            if "model" in blobs:
                template = _text(blobs["template"]) if "template" in blobs else ""
                chats = ".System" in template or ".Messages" in template
                yield StoredModel("Ollama", f"{model}:{tag}", blobs["model"], repo, chats)


def _ollama_blobs(root: Path, manifest: Path) -> dict[str, Path]:
    """The files that an Ollama manifest lists, by their kind of layer, such as `model`."""
    blobs: dict[str, Path] = {}
    layers = _json(manifest).get("layers")
    for layer in layers if isinstance(layers, list) else []:
        digest = str(layer.get("digest")) if isinstance(layer, dict) else ""
        if re.fullmatch("sha256:[0-9a-f]{64}", digest):
            kind = str(layer.get("mediaType")).removeprefix("application/vnd.ollama.image.")
            blobs.setdefault(kind, root / "blobs" / digest.replace(":", "-"))
    return blobs


def _tabby() -> Iterator[StoredModel]:
    root = _moved("TABBY_MODEL_CACHE_ROOT")
    for path in models_under(root or (_moved("TABBY_ROOT") or Path.home() / ".tabby") / "models"):
        yield StoredModel("Tabby", path.parent.parent.name, path)


def _lm_studio() -> Iterator[StoredModel]:
    homes = [Path.home() / ".lmstudio", Path.home() / ".cache" / "lm-studio"]
    if pointed := _text(Path.home() / ".lmstudio-home-pointer").strip():
        homes.append(Path(pointed))
    moved = [_json(home / "settings.json").get("downloadsFolder") for home in homes]
    for root in [home / "models" for home in homes] + [Path(str(each)) for each in moved if each]:
        for path in models_under(root):
            repo = "/".join(path.relative_to(root).parts[:2])
            yield StoredModel("LM Studio", names.stem(path.name), path, repo)


def _jan() -> Iterator[StoredModel]:
    import yaml

    own = user_data_path("Jan", appauthor=False, roaming=True)
    # Its settings have moved between releases.
    places = (
        own,
        own.with_name("jan.ai.app"),
        user_config_path("Jan", appauthor=False, roaming=True),
    )
    moved = (_json(place / "settings.json").get("data_folder") for place in places)
    data = Path(str(next(filter(None, moved), own / "data")))
    for path in _files(data / "llamacpp" / "models"):
        if path.name == "model.yml":
            with contextlib.suppress(yaml.YAMLError, KeyError, TypeError):
                # An imported model stays where it was, and then its path is absolute.
                yield StoredModel(
                    "Jan", path.parent.name, data / yaml.safe_load(_text(path))["model_path"]
                )
    for path in models_under(data / "models"):
        yield StoredModel("Jan", names.stem(path.name), path)


def _llama_cpp() -> Iterator[StoredModel]:
    """The models that llama.cpp downloaded, into the hub's cache or its own older one."""
    from huggingface_hub.constants import HF_HUB_CACHE

    roots = [
        _moved("LLAMA_CACHE"),
        Path(HF_HUB_CACHE),
        user_cache_path("llama.cpp", False, opinion=False),
    ]
    for root in filter(None, roots):
        with contextlib.suppress(OSError):
            for snapshots in sorted(root.glob("models--*/snapshots")):
                repo = snapshots.parent.name.removeprefix("models--").replace("--", "/")
                for path in models_under(snapshots):
                    yield StoredModel("llama.cpp", names.stem(path.name), path, repo)
        for path in models_under(root, depth=1):
            if flat := re.fullmatch(r"(?i)([^_]+)_(.+?-GGUF)_(.+)", path.name):
                yield StoredModel("llama.cpp", names.stem(flat[3]), path, f"{flat[1]}/{flat[2]}")
            else:
                yield StoredModel("llama.cpp", names.stem(path.name), path)
