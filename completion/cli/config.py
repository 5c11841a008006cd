"""`midline config`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from completion.base.errors import MidlineError
from completion.base.remotes import without_logins
from completion.base.settings import (
    SECRET_SETTINGS,
    SETTINGS,
    config_path,
    given_settings,
    load_settings,
    name_of_key,
    parsed,
)
from completion.cli.flags import JsonFlag
from completion.cli.shell import completer_of, setting_names
from completion.cli.wording import printable

config = typer.Typer(
    help="Show and change the settings.\n\nExample: midline config set model Qwen2.5-Coder-1.5B"
)
# So that a key can be spelt as its flag.
_TAKES_FLAGS = {"ignore_unknown_options": True}
Key = Annotated[str, typer.Argument(help="As in chat_model.", autocompletion=setting_names)]


@config.callback(invoke_without_command=True)
def by_default(context: typer.Context, as_json: JsonFlag = False) -> None:
    if context.invoked_subcommand is None:
        show(as_json)


@config.command()
def show(as_json: JsonFlag = False) -> None:
    """List each setting and where it comes from. So does `midline config` alone.

    Example: midline config show --json
    """
    given = given_settings({})
    rows = {}
    for name, setting in SETTINGS.items():
        rows[name] = {"value": setting.metadata.get("default", []), "source": "default"}
        if name in given:
            value, source = given[name]
            is_variable = source.startswith("MIDLINE_")
            rows[name] = {"value": _shown(name, value), "source": source if is_variable else "file"}
    if as_json:
        print(json.dumps({"file": str(config_path()), "settings": rows}, indent=2, default=str))
    else:
        print(f"File: {config_path()}{'' if config_path().exists() else ' (absent)'}")
        for name, row in rows.items():
            print(printable(f"{name:20}{_words(row['value']):27} {row['source']}"))
    for name, each in given.items():
        parsed(name, each)


def _values(context: typer.Context, incomplete: str) -> list[str]:
    name = name_of_key(context.params.get("key") or "")
    completer = completer_of(name) if name in SETTINGS else None
    return completer(incomplete) if completer else []


@config.command("set", context_settings=_TAKES_FLAGS)
def set_value(
    key: Key,
    value: Annotated[
        list[str], typer.Argument(help="Several, for a repeatable one.", autocompletion=_values)
    ],
) -> None:
    """Change a setting in config.toml, keeping the file's comments.

    Example: midline config set chat-model none
    """
    from completion.upkeep.config_file import change, checked_value, known_name

    name = known_name(key)
    values = {name: checked_value(name, value)}
    change(values)
    _apply(values)


@config.command(context_settings=_TAKES_FLAGS)
def unset(key: Key) -> None:
    """Remove a setting from config.toml.

    Example: midline config unset model
    """
    from completion.upkeep.config_file import change, known_name, read_document

    present = read_document(config_path()) if config_path().exists() else {}
    # A key that Midline refuses can be removed too.
    name = name_of_key(key) if key in present else known_name(key)
    change({name: None})
    _apply({name: None})


@config.command("import")
def import_tabby(
    path: Annotated[Path | None, typer.Argument(help="Default: ~/.tabby/config.toml.")] = None,
) -> None:
    """Take the repositories and models of Tabby's config.toml, and say what was left out.

    Example: midline config import
    """
    from completion.upkeep.config_file import (
        as_stored,
        back_up,
        change,
        editing_alone,
        read_document,
    )
    from completion.upkeep.tabby_config import imported

    path = (path or Path(os.environ.get("TABBY_ROOT") or "~/.tabby", "config.toml")).expanduser()
    if not path.is_file():
        raise MidlineError(f"There is no file {path}. Name Tabby's config.toml.")
    found = imported(read_document(path).unwrap())
    for reason in found.skipped:
        print(printable(f"Left out: {reason}"))
    if not found.values:
        raise MidlineError(f"{path} has no setting that Midline can take. Nothing was changed.")
    with editing_alone():
        is_own = config_path().exists() and path.samefile(config_path())
        if is_own:
            print(f"Tabby's file is now {back_up('config.tabby')}.")
        elif "repo" in found.values and (given := given_settings({}).get("repo")):
            earlier = map(as_stored, parsed("repo", given))
            found.values["repo"] = list(dict.fromkeys([*earlier, *found.values["repo"]]))
        change(found.values, keep_others=not is_own)
    _apply(found.values)


def _apply(values: dict[str, Any]) -> None:
    from completion.api.registry import running_names
    from completion.upkeep import control

    for name, value in values.items():
        done = "is unset" if value is None else f"= {_words(_shown(name, value))}"
        print(printable(f"{name} {done} in {config_path()}"))
        if os.environ.get(variable := f"MIDLINE_{name.upper()}"):
            print(f"{variable} is set, and comes before the file.")
    load_settings({})
    if restarted := control.restart(only_automatic=True):
        print("Restarted the editors' server with it.")
    if len(running_names()) > len(restarted):
        print("`midline restart` applies it to the running server, unless a flag overrides it.")


def _shown(name: str, value: Any) -> Any:
    if name in SECRET_SETTINGS:
        return "(hidden)" if value else ""
    if isinstance(value, list):
        return [_shown(name, each) for each in value]
    return without_logins(value) if isinstance(value, str) else value


def _words(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
