"""`POST /v1/next-edit`: the caller brings the history, and nothing is kept."""

from contextlib import closing
from typing import Annotated

from litestar import post
from litestar.params import JSONBody
from msgspec import Meta, Struct

from completion.api.access import caller_of
from completion.api.assist_wire import Json, Position, Range, described
from completion.api.http.assist import SentDocument
from completion.api.http.replies import AnyRequest
from completion.base.background import in_thread, stop_if_cancelled
from completion.base.text import well_formed, with_lf
from completion.next_edit.history import History
from completion.service.service import Service
from completion.workspace.document import Document
from completion.workspace.workspace import Workspace


class PastEdit(Struct):
    """A whole file, on either side of one change."""

    before: str
    after: str
    uri: str | None = None


class DismissedEdit(Struct, rename="camel"):
    range: Range
    new_text: str


class NextEditRequest(Struct, rename="camel"):
    document: SentDocument
    position: Position
    history: Annotated[list[PastEdit], Meta(max_length=64)]
    dismissed: Annotated[list[DismissedEdit], Meta(max_length=64)] = []
    git_url: str | None = None


@post("/v1/next-edit", status_code=200, summary="Predict the next edit from the latest ones")
async def next_edit(data: JSONBody[NextEditRequest], request: AnyRequest) -> Json:
    service: Service = request.app.state.service
    caller = caller_of(request)
    document = data.document.opened()
    uri = data.document.uri or "untitled"
    workspace = Workspace(caller.user, caller.local, roots=caller.roots)
    workspace.git_url = data.git_url
    with closing(workspace), closing(service.next_edits(workspace, is_counted=False)) as session:
        workspace.open(uri, document)
        await in_thread(lambda: _remember(data, uri, document, session.history))
        offer = await session.offer(uri, document.offset(data.position))
        if offer is None:
            return {"edit": None}
        target = workspace.document(offer.location)
        edit = described(offer, target, data.document.position_encoding)
        return {"edit": {"uri": offer.location} | edit}


def _remember(
    data: JSONBody[NextEditRequest], uri: str, document: Document, history: History
) -> None:
    for each in data.history:
        stop_if_cancelled()
        language = document.language if each.uri in (None, uri) else ""
        before, after = well_formed(each.before), well_formed(each.after)
        history.record_typed(each.uri or uri, language, before, after)
    for refused in data.dismissed:
        changed = document.prepare([(refused.range, refused.new_text)])
        history.refusals.add(uri, with_lf(document.text), with_lf(changed.text))
