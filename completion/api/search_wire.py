"""The shapes of a search, which the HTTP route and the command share."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from completion.api.access import Caller
from completion.api.assist_wire import focus_in
from completion.base.background import in_thread
from completion.base.errors import BadRequest
from completion.base.text import well_formed
from completion.chat.finding.references import references_of
from completion.service.service import Service


class SearchFields(Struct, kw_only=True, rename="camel"):
    question: Annotated[str, Meta(max_length=2000)]
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    # The repository: its top folder or that folder's name, or its remote.
    root_uri: str | None = None
    git_url: str | None = None


class SearchResult(Struct, rename="camel"):
    path: str
    # Counted from 1.
    line: int
    end_line: int
    # Of the definition or the section, if it is in one.
    name: str
    text: str
    # `rootUri` followed by the path. Empty if the request had none.
    uri: str


class SearchResults(Struct):
    results: list[SearchResult]
    notes: list[str]


async def results_of(asked: SearchFields, service: Service, caller: Caller) -> SearchResults:
    question = well_formed(asked.question)
    if not question.strip():
        raise BadRequest("The question is empty. Say what to look for.")
    focus = replace(focus_in(caller, asked.root_uri), git_url=asked.git_url)
    references = await in_thread(lambda: references_of([question], focus, service.visibility))
    sought = references.sought or question
    findings = await service.finder.find(sought, focus, asked.limit, references.folders)
    if findings is None:
        raise BadRequest(
            "No one indexed repository matches. Name one in `rootUri` or `gitUrl`, or from the "
            "server's own machine in `folders`. GET /v1/health lists them under `indexes`."
        )
    results = [
        SearchResult(
            path=hit.path,
            line=hit.passage.start + 1,
            end_line=hit.passage.end,
            name=hit.passage.name,
            text=hit.text,
            uri=findings.locations[hit.path],
        )
        for hit in findings.hits
    ]
    return SearchResults(results, references.notes + findings.notes)
