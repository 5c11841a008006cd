"""Whether a command can use the running server, and spare the memory for a second model."""

from collections.abc import Collection
from typing import Any

from completion.api.registry import DamagedRecord, running_server
from completion.api.same_settings import comparable
from completion.base.settings import Settings, flag_of
from completion.cli.terminal import console
from completion.upkeep.client import Client, NoAnswer

_ROLES = {"model": "completion", "chat_model": "chat"}


def suitable_server(
    settings: Settings, names: Collection[str], roles: Collection[str]
) -> Client | None:
    """It has a model for one of `roles`, and whatever was asked for among the settings `names`."""
    try:
        if (server := running_server()) is None:
            return None
        client = Client(server)
        status = client.status()
        if status["health"]["status"] == "loading":
            console.print(f"Waiting for the server at {server.url} to load.")
            status = client.status_once_loaded()
    except (NoAnswer, DamagedRecord) as error:
        console.print(f"{error} Loading a private copy.", style="yellow")
        return None
    placed = status["health"]["placement"]
    used = [placed[role] for role in roles if role in placed]
    ours, defaults = comparable(settings), comparable(Settings())
    differing = [
        name
        for name in names
        if ours[name] not in (defaults[name], status["settings"].get(name))
        and not _is_so_in_effect(name, ours[name], placed, used)
    ]
    if differing or not used:
        lack = f"another {flag_of(differing[0])}" if differing else "no model for this"
        console.print(f"The running server has {lack}, so this loads a private copy.")
        return None
    console.print(f"Using the server at {server.url}. --private loads another copy.")
    return client


def _is_so_in_effect(
    name: str, wanted: str, placed: dict[str, Any], used: list[dict[str, Any]]
) -> bool:
    """The server's `auto` may have come to the same."""
    if name in _ROLES:
        actual = placed.get(_ROLES[name], {}).get("name", "none").lower()
        return wanted in (actual, actual.rpartition("/")[2])
    if name in ("device", "chat_device"):
        return all(about["device"] == wanted for about in used)
    precisions = [(about.get("precision") or "").removeprefix("rotated ") for about in used]
    return name == "quantize" and all(each == wanted for each in precisions)
