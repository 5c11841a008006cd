"""Changing `config.toml`, and leaving its comments and its order as they are."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from completion.base.errors import MidlineError
from completion.base.home import NewerData, explaining_disk_errors, shared_lock, write_whole
from completion.base.remotes import Remote
from completion.base.settings import (
    CONFIG_VERSION,
    MODEL_SETTINGS,
    SECRET_SETTINGS,
    SETTINGS,
    Given,
    advice_on_unknown,
    config_path,
    name_of_key,
    parsed,
)
from indexers import UnreadableFile, read_text


def known_name(key: str) -> str:
    if name_of_key(key) not in SETTINGS:
        raise MidlineError(f"There is no setting {key}. {advice_on_unknown(key)}")
    return name_of_key(key)


def checked_value(name: str, words: Sequence[str]) -> Any:
    """As it is to be stored. Paths become absolute, as a server starts in any folder."""
    is_list = "split" in SETTINGS[name].metadata
    if not is_list and len(words) != 1:
        raise MidlineError(f"{name} takes one value. Put quotes around one with spaces.")
    value = parsed(name, Given(list(words) if is_list else words[0], name))
    if is_list:
        return list(map(as_stored, value))
    if name in MODEL_SETTINGS:
        return _checked_model(value)
    if name == "model_format" and value.lower() != "auto":
        from completion.prompt.formats import named_format

        named_format(value)
    if isinstance(value, Path):
        return str(value)
    return value if type(value) is int and words[0].isdecimal() else words[0].strip()


def as_stored(item: object) -> str:
    """An item of a repeatable setting."""
    return item.as_given if isinstance(item, Remote) else str(item)


def read_document(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(path))
    except (UnreadableFile, TOMLKitError) as error:
        raise MidlineError(f"Cannot read {path}: {error}. Correct the file.") from error


@contextmanager
def editing_alone() -> Iterator[None]:
    """Makes other commands wait, so that none writes over a change. It may be nested."""
    with explaining_disk_errors("write the configuration"), shared_lock("config", nests=True):
        yield


def change(values: Mapping[str, Any], keep_others: bool = True) -> None:
    """A value of None removes its key."""
    path = config_path()
    with editing_alone():
        document = read_document(path) if keep_others and path.exists() else tomlkit.document()
        if isinstance(version := document.get("version"), int) and version > CONFIG_VERSION:
            raise NewerData(path, version, CONFIG_VERSION)
        for name, value in values.items():
            keys = [key for key in document if name_of_key(key) == name]
            for key in keys if value is None else keys[1:]:
                del document[key]
            if value is not None:
                document[keys[0] if keys else name] = value
        has_secret = any(
            name_of_key(key) in SECRET_SETTINGS or "@" in str(value)
            for key, value in document.items()
        )
        # It may be a link into a folder of dotfiles.
        write_whole(path.resolve(), document.as_string(), is_private=has_secret, keep_access=True)


def back_up(stem: str) -> Path:
    """Copies `config.toml` to a name that no file has yet."""
    backup, number = config_path().with_name(f"{stem}.toml"), 1
    while os.path.lexists(backup):
        number += 1
        backup = backup.with_name(f"{stem}-{number}.toml")
    return Path(shutil.copy(config_path(), backup))


def _checked_model(name: str) -> str:
    from completion.models.sources.source import is_upstream, named_source

    if name.lower() in ("auto", "none") or is_upstream(name):
        return name
    named_source(name)
    path = Path(name).expanduser()
    if name.lower().endswith(".gguf") and not path.is_file():
        raise MidlineError(f"There is no file {path.absolute()}.")
    return str(path.absolute()) if path.exists() else name
