"""`POST /v1/search`: the passages that chat would be shown for a question."""

from pathlib import Path

from litestar import post
from litestar.params import JSONBody
from msgspec import field

from completion.api.access import caller_of
from completion.api.http.replies import AnyRequest, Folders, workspace_of
from completion.api.search_wire import SearchFields, SearchResults, results_of
from completion.service.service import Service


class SearchRequest(SearchFields, kw_only=True):
    folders: Folders = field(default_factory=list)


@post("/v1/search", status_code=200, summary="Find the code that answers a question")
async def search(data: JSONBody[SearchRequest], request: AnyRequest) -> SearchResults:
    service: Service = request.app.state.service
    await service.take_folders(workspace_of(request), list(map(Path, data.folders)))
    if data.folders and not data.root_uri:
        data.root_uri = data.folders[0]
    return await results_of(data, service, caller_of(request))
