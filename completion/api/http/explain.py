"""`POST /v1/explain`: a suggestion, with the context and the prompt behind it."""

from pathlib import Path

from litestar import post
from litestar.params import JSONBody
from msgspec import Struct

from completion.api.explanation import Explanation, explanation_of
from completion.api.http.replies import AnyRequest, Folders, workspace_of
from completion.service.service import Service
from completion.suggest.request import SuggestRequest, Trigger


class ExplainRequest(Struct):
    prefix: str
    suffix: str = ""
    filepath: str | None = None
    git_url: str | None = None
    language: str | None = None
    folders: Folders = []


@post("/v1/explain", status_code=200, summary="A suggestion and the prompt behind it")
async def explain(data: JSONBody[ExplainRequest], request: AnyRequest) -> Explanation:
    service: Service = request.app.state.service
    suggester = service.suggester
    workspace = workspace_of(request)
    await service.take_folders(workspace, list(map(Path, data.folders)), data.filepath)
    wanted = SuggestRequest(
        data.prefix,
        data.suffix,
        whole=True,
        location=data.filepath or None,
        language=data.language,
        git_url=data.git_url,
        workspace=workspace,
        trigger=Trigger.MANUAL,
    )
    return explanation_of(await suggester.suggest(wanted), suggester)
