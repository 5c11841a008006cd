"""Hub models as plain folders under Midline's home. A complete one needs no network."""

import json
import re
from pathlib import Path
from typing import Any

from filelock import FileLock

from completion.base.background import Progress, no_progress
from completion.base.home import NewerData, explaining_disk_errors, home, read_record, write_whole
from completion.base.in_use import mark_in_use
from completion.models.files import WEIGHT_FILES, shard_names
from completion.models.sources import hub

_RECORD = "midline.json"
_RECORD_VERSION = 1
_OPTIONAL = ("tokenizer_config.json", "generation_config.json", "chat_template.jinja")


def folder_of(repo: str) -> Path:
    return home() / "models" / repo.replace("/", "--").replace(":", "--")


def is_downloaded(repo: str) -> bool:
    folder = folder_of(repo)
    try:
        files = _record_of(folder)["files"]
        return all((folder / name).stat().st_size == size for name, size in files.items())
    except (NewerData, OSError, KeyError, AttributeError):
        return False


def files_of(repo: str) -> list[Path]:
    """The paths of a downloaded model's files."""
    mark_in_use(folder_of(repo))
    return [folder_of(repo) / name for name in _record_of(folder_of(repo))["files"]]


def download_config(repo: str) -> Path:
    """Downloads just enough to size the model, and returns its folder."""
    folder = _usable_folder(repo)
    if not (folder / "config.json").exists():
        remote = _config_of(repo)
        with explaining_disk_errors(f"download {repo}"), _lock(folder):
            _fetch_unless_there(remote, folder, no_progress)
    return folder


def download_model(repo: str, progress: Progress = no_progress) -> Path:
    folder = _usable_folder(repo)
    if is_downloaded(repo):
        return folder
    config = _config_of(repo)
    with explaining_disk_errors(f"download {repo}"), _lock(folder):
        sizes: dict[str, int] = {}

        def get(name: str, required: bool = True) -> bool:
            remote = hub.look_up(repo, name, config.commit)
            if remote:
                _fetch_unless_there(remote, folder, progress)
                sizes[name] = (folder / name).stat().st_size
            elif required:
                raise hub.Refused(
                    f"{repo} has no {name}, which Midline needs. Name the model's original "
                    "repository, or a GGUF one with its quantisation, as in OWNER/REPO:Q4_K_M."
                )
            else:
                # An unfinished download of an earlier commit may have left one.
                (folder / name).unlink(missing_ok=True)
            return remote is not None

        get("config.json")
        get("tokenizer.json")
        for name in _OPTIONAL:
            get(name, required=False)
        # The first form that the repository has: many have both.
        for single in WEIGHT_FILES:
            if get(index := f"{single}.index.json", required=False):
                for name in shard_names(folder / index):
                    get(name)
                break
            if get(single, required=False):
                break
        else:
            raise hub.Refused(
                f"{repo} has neither {' nor '.join(WEIGHT_FILES)}, whole or in shards. "
                f"If it holds GGUF files, add a quantisation, as in {repo}:Q4_K_M."
            )
        _finish(folder, config.commit, sizes)
    return folder


def download_files(name: str, remotes: list[hub.RemoteFile], progress: Progress) -> None:
    """Downloads these files of a repository, and stores them as the model `name`."""
    folder = _usable_folder(name)
    with explaining_disk_errors(f"download {name}"), _lock(folder):
        for remote in remotes:
            _fetch_unless_there(remote, folder, progress)
        paths = [folder / _flat(remote.name) for remote in remotes]
        _finish(folder, remotes[0].commit, {path.name: path.stat().st_size for path in paths})


def _finish(folder: Path, commit: str, sizes: dict[str, int]) -> None:
    record = {"version": _RECORD_VERSION, "commit": commit, "files": sizes}
    write_whole(folder / _RECORD, json.dumps(record))
    for stale in folder.glob(".*.partial"):
        stale.unlink()


def _record_of(folder: Path) -> dict[str, Any]:
    return read_record(folder / _RECORD, _RECORD_VERSION)


def _usable_folder(repo: str) -> Path:
    folder = folder_of(repo)
    _record_of(folder)  # Refuses a newer release's download, before anything is written there.
    mark_in_use(folder)
    return folder


def _config_of(repo: str) -> hub.RemoteFile:
    if config := hub.look_up(repo, "config.json", "main"):
        return config
    raise hub.Refused(
        f"The hub has no model {repo} with a config.json. Check the spelling. For a GGUF file, "
        f"add its quantisation, as in {repo}:Q4_K_M. `midline models` lists known models."
    )


def _flat(name: str) -> str:
    """A repository's own folders are dropped, so that no name leads out of ours."""
    return re.split(r"[/\\:]", name)[-1]


def _lock(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def _fetch_unless_there(remote: hub.RemoteFile, folder: Path, progress: Progress) -> None:
    target = folder / _flat(remote.name)
    if not (target.exists() and hub.matches(remote, target)):
        target.unlink(missing_ok=True)
        hub.fetch(remote, target, progress)
