"""What a `--search-model` value names: a sentence encoder that is already an ONNX graph."""

from pathlib import Path

from completion.base.background import Progress, no_progress
from completion.base.errors import MidlineError

DEFAULT_REPO = "Xenova/all-MiniLM-L6-v2"
_GRAPHS = ("model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"


def search_model_name(setting: str) -> str:
    return DEFAULT_REPO if setting.lower() == "auto" else Path(setting).name


def search_model_files(setting: str, progress: Progress = no_progress) -> tuple[Path, Path]:
    """The graph and the tokenizer. The default ones are downloaded if need be."""
    folder = _downloaded(progress) if setting.lower() == "auto" else Path(setting).expanduser()
    graphs = [place / name for name in _GRAPHS for place in (folder, folder / "onnx")]
    graph = next((path for path in graphs if path.is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise MidlineError(
            f"{folder} is no folder with {_TOKENIZER} and {' or '.join(_GRAPHS)}. "
            "Give --search-model such a folder, auto or none."
        )
    return graph.absolute(), folder / _TOKENIZER


def _downloaded(progress: Progress) -> Path:
    # Imported here, as the hub's client is slow to load.
    from completion.models.sources import download, hub

    if not download.is_downloaded(DEFAULT_REPO):
        graph = hub.look_up(DEFAULT_REPO, f"onnx/{_GRAPHS[0]}", "main")
        tokenizer = graph and hub.look_up(DEFAULT_REPO, _TOKENIZER, graph.commit)
        if not (graph and tokenizer):
            raise hub.Refused(f"The hub does not have {DEFAULT_REPO}. Set --search-model.")
        download.download_files(DEFAULT_REPO, [graph, tokenizer], progress)
    return download.files_of(DEFAULT_REPO)[0].parent
