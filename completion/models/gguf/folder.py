"""The small cached folder that stands for a GGUF file: its config and tokenizer, but no weights."""

import hashlib
import json
from pathlib import Path

from completion.base.home import explaining_disk_errors, home, write_whole
from completion.base.in_use import mark_in_use
from completion.models.files import GGUF_POINTER
from completion.models.gguf.header import read_header
from completion.models.gguf.model import GgufModel, open_model
from completion.models.gguf.vocabulary import tokenizer_files

# Raise this whenever the same file would give another folder.
_VERSION = 2


def folder_for(identity: object) -> Path:
    digest = hashlib.sha256(ascii(identity).encode()).hexdigest()
    return home() / "gguf" / f"{digest[:20]}-v{_VERSION}"


def write_config(folder: Path, model: GgufModel) -> None:
    with explaining_disk_errors("describe the model"):
        write_whole(folder / "config.json", json.dumps(model.config))


def with_config(path: Path) -> Path:
    """Returns the file's cached folder, with a `config.json` made from its headers."""
    model = open_model(path)
    stats = [(str(file), file.stat()) for file in model.files]
    folder = folder_for([(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats])
    mark_in_use(folder)
    mark_in_use(path.parent)
    if not (folder / "config.json").exists():
        write_config(folder, model)
    return folder


def with_tokenizer(path: Path, name: str) -> Path:
    folder = with_config(path)
    # The pointer is written last, so it says that the rest is there.
    if not (folder / GGUF_POINTER).exists():
        files = tokenizer_files(read_header(path))
        files[GGUF_POINTER] = {"path": str(path), "name": name}
        with explaining_disk_errors("store the model's tokenizer"):
            for file_name, content in files.items():
                write_whole(folder / file_name, json.dumps(content))
    return folder
