"""`POST /v1/completions`, for Tabby's and OpenAI's clients. One reply satisfies both."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any

from litestar import Response, post
from litestar.params import JSONBody
from msgspec import Meta, Struct, field

from completion.api.access import caller_of
from completion.api.http.options import Options, TokenUsage, envelope, finish_reason, token_usage
from completion.api.http.prompts import answer_prompt, gathered, suggested
from completion.api.http.replies import AnyRequest, event_stream, workspace_of
from completion.api.http.tabby import Segments
from completion.base.errors import BadRequest
from completion.engine.model import Piece
from completion.service.service import Service
from completion.suggest.request import new_id
from completion.workspace.workspace import Workspace


class CompletionRequest(Options):
    prompt: str | Annotated[list[str], Meta(min_length=1, max_length=1)] | None = None
    suffix: str | None = None
    language: str | None = None
    segments: Segments | None = None


class Choice(Struct):
    text: str
    finish_reason: str | None
    index: int = 0
    logprobs: None = None
    empty_reason: str | None = None
    notes: list[str] = field(default_factory=list)


class Completion(Struct):
    id: str
    created: int
    model: str
    choices: list[Choice]
    usage: TokenUsage | None = None
    object: str = "text_completion"


@post("/v1/completions", status_code=200, summary="Complete code or continue a prompt")
async def completions(
    data: JSONBody[CompletionRequest], request: AnyRequest
) -> Response[Completion]:
    service: Service = request.app.state.service
    pieces = _pieces(service, data, workspace_of(request))
    head = envelope("cmpl", service.suggester.model.name)
    head["id"] = new_id(data.segments.filepath if data.segments else None, data.language)
    if data.stream:
        return await event_stream(_events(pieces, head, data.wants_usage_event()))  # type: ignore[return-value]
    whole = await gathered(pieces)
    service.monitor.offered(head["id"], caller_of(request).user, whole.text)
    return Response(Completion(**head, choices=[_choice(whole)], usage=token_usage(whole.usage)))


def _pieces(
    service: Service, data: JSONBody[CompletionRequest], workspace: Workspace
) -> AsyncGenerator[Piece]:
    request = replace(data.suggest_request(workspace), language=data.language)
    if data.segments:
        return suggested(service, data.segments.applied_to(request))
    if data.prompt is None:
        raise BadRequest("Send either `prompt` (OpenAI's form) or `segments` (Tabby's form).")
    prompt = data.prompt[0] if isinstance(data.prompt, list) else data.prompt
    return answer_prompt(service, request, prompt, data.suffix)


def _choice(piece: Piece) -> Choice:
    finish = finish_reason(piece.finish)
    return Choice(piece.text, finish, empty_reason=piece.empty_reason, notes=list(piece.notes))


async def _events(
    pieces: AsyncGenerator[Piece], head: dict[str, Any], with_usage: bool
) -> AsyncGenerator[Completion]:
    async with aclosing(pieces):
        async for piece in pieces:
            yield Completion(**head, choices=[_choice(piece)])
    if with_usage:
        yield Completion(**head, choices=[], usage=token_usage(piece.usage))
