"""`POST /v1/repos/fetch`, for a push's web hook or `midline fetch`."""

import asyncio
from typing import Any

from litestar import post

from completion.api.access import caller_of
from completion.api.http.replies import AnyRequest
from completion.service.service import Service


@post("/v1/repos/fetch", status_code=200, summary="Fetch the repositories that have a git URL")
async def fetch(request: AnyRequest) -> dict[str, list[dict[str, Any]]]:
    service: Service = request.app.state.service
    caller = caller_of(request)
    clones = [each for each in service.clones if caller.may_see(each.remote.folder)]
    await asyncio.gather(*(each.fetch() for each in clones))
    return {"clones": [each.describe() for each in clones]}
