"""`midline status`."""

import json
import time
from collections import Counter
from typing import Any

import typer

from completion.api.registry import DamagedRecord, running_names, server_named, starting_process
from completion.base.errors import MidlineError
from completion.base.units import show_size
from completion.cli.flags import JsonFlag
from completion.cli.wording import NONE_RUNNING, clone_line, placement_line, printable
from completion.upkeep.client import Client

# As for a service that is not running.
_NOT_RUNNING = 3


def status(as_json: JsonFlag = False) -> None:
    """Say whether a server runs, and what it has. It exits with 3 if none does.

    Example: midline status --json
    """
    # Asked first, as it may record itself at any moment.
    starting = starting_process()
    servers = [each for each in map(_status_of, running_names()) if each["running"]]
    if starting and not servers:
        servers = [{"running": True, "pid": starting.pid, "status": "starting", "problems": []}]
    found, *others = servers or [{"running": False}]
    if as_json:
        print(json.dumps(found | ({"others": others} if others else {}), indent=2))
    else:
        print(printable("\n\n".join(map(status_text, [found, *others]))))
    if not found["running"]:
        raise typer.Exit(_NOT_RUNNING)
    raise typer.Exit(found["status"] in ("failed", "unreachable"))


def _status_of(name: str) -> dict[str, Any]:
    about: dict[str, Any] = {"running": True}
    try:
        if (server := server_named(name)) is None:
            return {"running": False}
        about |= {"url": server.url, "pid": server.pid, "version": server.version}
        told = Client(server).status()
    except MidlineError as error:
        if "url" not in about and not isinstance(error, DamagedRecord):
            raise
        return about | {"status": "unreachable", "problems": [str(error)]}
    health = told["health"]
    pools = [pool for plan in told["plans"].values() for pool in plan["memory"]]
    return about | {
        "status": health["status"],
        "started": told["started"],
        "activity": health["activity"],
        "models": health["placement"],
        "memory": {"resident_bytes": told["resident_bytes"], "planned": pools},
        "indexes": health["indexes"],
        "clones": health.get("clones", []),
        "clients": told["clients"],
        "problems": health["problems"],
    }


def status_text(found: dict[str, Any]) -> str:
    if not found["running"]:
        return NONE_RUNNING
    if found["status"] == "starting":
        return f"A server is starting (process {found['pid']})."
    problems = [f"Problem: {problem}" for problem in found["problems"]]
    if found["status"] == "unreachable":
        return "\n".join(problems)
    since = time.strftime("%Y-%m-%d %H:%M", time.localtime(found["started"]))
    lines = [
        f"Midline {found['version']} is {found['status']} on {found['url']} "
        f"(process {found['pid']}, since {since})"
    ]
    if doing := found["activity"]:
        lines.append(f"{doing['label']}: {100 * doing['done'] // doing['total']}%")
    lines += [placement_line(role, about) for role, about in found["models"].items()]
    memory = [f"{show_size(found['memory']['resident_bytes'])} of RAM in use"]
    memory += [
        f"{show_size(pool['needed_bytes'])} planned on {pool['name']}"
        for pool in found["memory"]["planned"]
        if pool["needed_bytes"]
    ]
    lines.append(f"Memory: {', '.join(memory)}")
    lines += map(clone_line, found["clones"])
    lines += list(map(_index_line, found["indexes"])) or ["Index: none"]
    names = Counter(client["name"] for client in found["clients"])
    clients = [name if count == 1 else f"{name} ({count})" for name, count in names.items()]
    return "\n".join([*lines, f"Editors: {', '.join(clients) or 'none'}", *problems])


def _index_line(index: dict[str, Any]) -> str:
    state = f"{index['n_indexed']} files, {index['n_definitions']} definitions"
    if not index["finished"]:
        state = f"reading {index['n_done']} of {index['n_total']} files"
    return f"Index: {index['root']}, {'failed' if index['problem'] else state}"
