"""Health and models, and what `midline status` and `midline doctor` ask of a running server."""

from typing import Any

import psutil
from litestar import get, post
from litestar.exceptions import PermissionDeniedException
from msgspec import Struct

from completion.api.access import caller_of
from completion.api.health import Health, health_of
from completion.api.http.replies import AnyRequest
from completion.api.same_settings import comparable
from completion.base.remotes import folder_of, label_of
from completion.service.diagnosis import exercise
from completion.service.service import Service


class ListedModel(Struct):
    id: str
    role: str
    created: int = 0
    owned_by: str = "midline"
    object: str = "model"


class ModelList(Struct):
    data: list[ListedModel]
    object: str = "list"


@get("/v1/health", summary="What runs where, and any problem. Answers at once while loading")
async def health(request: AnyRequest) -> Health:
    await request.app.state.service.check_models()
    return health_of(request.app.state.service, caller_of(request))


@get("/v1/models", summary="The completion and chat models")
async def models(request: AnyRequest) -> ModelList:
    engine = request.app.state.service.engine
    return ModelList([ListedModel(model.name, role) for role, model in engine.models.items()])


@get("/status.json", include_in_schema=False)
async def status(request: AnyRequest) -> dict[str, Any]:
    service = _service_for_owner(request)
    await service.check_models(within=1)
    return {
        "health": health_of(service, caller_of(request)),
        "clients": [describe() for describe in request.app.state.connections.editors],
        "started": psutil.Process().create_time(),
        "resident_bytes": _resident_bytes(),
        "plans": service.engine.memory_plans(),
        "repos": {str(folder_of(each)): label_of(each) for each in service.settings.repo},
        "settings": comparable(service.settings),
    }


@post("/doctor.json", status_code=200, include_in_schema=False)
async def doctor(request: AnyRequest) -> dict[str, Any]:
    return await exercise(_service_for_owner(request))


ROUTES = [health, models, status, doctor]


def _service_for_owner(request: AnyRequest) -> Service:
    if not caller_of(request).local:
        raise PermissionDeniedException("This is for the server's own machine")
    service: Service = request.app.state.service
    return service


def _resident_bytes() -> int:
    server = psutil.Process()
    total = 0
    for process in [server, *server.children(recursive=True)]:
        try:
            total += process.memory_info().rss
        except psutil.Error:
            continue
    return total
