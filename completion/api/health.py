"""The state of the server, in the shape that HTTP and LSP clients both get."""

import os
import platform
from dataclasses import asdict
from pathlib import Path
from typing import Any

from msgspec import Struct

from completion import __version__
from completion.api.access import Caller
from completion.base.remotes import folder_of, label_of
from completion.base.roles import Role
from completion.service.service import Service, Status

# Tabby's agent switches features by this number, its own telemetry among them.
_TABBY_VERSION = "v0.26.0"


class Version(Struct):
    midline: str
    git_describe: str


class Health(Struct):
    status: Status
    problems: list[str]
    notes: list[str]
    model: str | None
    chat_model: str | None
    device: str
    chat_device: str | None
    placement: dict[Role, dict[str, Any]]
    activity: dict[str, Any] | None
    indexes: list[dict[str, Any]]
    clones: list[dict[str, Any]]
    empty_results: dict[str, int]
    cuda_devices: list[str]
    arch: str
    cpu_info: str
    cpu_count: int
    version: Version


def health_of(service: Service, caller: Caller) -> Health:
    engine = service.engine
    placement = {role: model.describe() for role, model in engine.models.items()}
    names = {role: name for role, name in engine.names.items() if role not in engine.missing}
    # Until a model is placed, no device is claimed for it; and a URL may hold a password.
    models = {
        r: placement[r]["name"] if r in placement else n.rpartition("@")[2]
        for r, n in names.items()
    }
    devices = {role: placement.get(role, {}).get("device", "unknown") for role in names}
    reports = engine.devices.reports
    served = set(map(folder_of, service.settings.repo))
    shared = {str(root) for root in served if caller.may_see(root)}
    clones = [each for each in service.clones if caller.may_see(each.remote.folder)]
    indexes = service.repositories.status()
    hidden = [each for each in indexes if not caller.local and each.root not in shared]
    hidden_problems = {problem for index in hidden for problem in index.problems}
    hidden_problems |= {each.problem for each in service.clones if each not in clones}
    problems = [each for each in service.problems() if each not in hidden_problems]
    return Health(
        status=service.status(),
        problems=problems + _unserved_limits(caller, served),
        notes=engine.notes,
        model=models.get(Role.COMPLETION),
        chat_model=models.get(Role.CHAT),
        device=devices.get(Role.COMPLETION) or devices.get(Role.CHAT) or "none",
        chat_device=devices.get(Role.CHAT),
        placement=placement,
        activity=asdict(service.activity) if service.activity else None,
        indexes=[asdict(each) for each in indexes if each not in hidden],
        clones=[each.describe() for each in clones],
        empty_results=dict(service.monitor.empty_reasons),
        cuda_devices=[reports["cuda"].name] if "cuda" in devices.values() else [],
        arch=platform.machine(),
        cpu_info=reports["cpu"].name if "cpu" in reports else "",
        cpu_count=os.cpu_count() or 1,
        version=Version(__version__, f"{_TABBY_VERSION}+midline.{__version__}"),
    )


def _unserved_limits(caller: Caller, served: set[Path]) -> list[str]:
    return [
        f"Your token is for {label_of(repo)}, which this server does not serve, so you get no "
        "context from it. Ask the server's owner for another token."
        for repo in (caller.token.limits if caller.token else ())
        if folder_of(repo) not in served
    ]
