"""The page at `/`, and the figures that it draws."""

import contextlib
from importlib.resources import files
from typing import Any

from litestar import Response, get

from completion.api.access import caller_of
from completion.api.health import health_of
from completion.api.http.replies import AnyRequest
from completion.base.errors import MidlineError
from completion.service.service import Service
from completion.store.usage import Grouping, Total

ASSETS = {
    "/": ("index.html", "text/html"),
    "/dashboard.css": ("dashboard.css", "text/css"),
    "/dashboard.js": ("dashboard.js", "text/javascript"),
    "/charts.js": ("charts.js", "text/javascript"),
    "/playground.js": ("playground.js", "text/javascript"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}
_DAYS = 30


@get(list(ASSETS), include_in_schema=False)
async def asset(request: AnyRequest) -> Response[bytes]:
    name, media_type = ASSETS[request.scope["path"]]
    content = (files(__name__) / name).read_bytes()
    return Response(content, media_type=media_type, headers=_HEADERS)


@get("/dashboard.json", include_in_schema=False)
async def figures(request: AnyRequest) -> dict[str, Any]:
    service: Service = request.app.state.service
    await service.check_models(within=1)
    caller = caller_of(request)
    sees_all = caller.local or bool(caller.token and caller.token.sees_all_usage)
    acceptance: list[Total] = []
    usage: dict[Grouping, list[dict[str, str | int]]] = {}
    with contextlib.suppress(MidlineError):  # Health says why.
        events = service.monitor.events
        acceptance = await events.totals([Grouping.LANGUAGE], _DAYS)
        for grouping in Grouping:
            found = await events.totals([grouping], _DAYS, None if sees_all else caller.user)
            usage[grouping] = [each.as_row() for each in found]
    return {
        "health": health_of(service, caller),
        "plans": service.engine.memory_plans(),
        "samples": list(service.monitor.samples),
        "acceptance": {each.group[Grouping.LANGUAGE]: each.as_row() for each in acceptance},
        "usage": usage,
        "sees_all_usage": sees_all,
        "acceptance_days": min(_DAYS, service.settings.keep_events / 86400),
        "n_editors": len(request.app.state.connections.editors),
        "is_local": caller.local,
        "is_limited": caller.roots is not None,
        "started": service.monitor.started,
        "edits": {kind: dict(counts) for kind, counts in service.monitor.edits.items()},
    }


ROUTES = [asset, figures]
