"""`POST /v1/completions`, for Tabby's and OpenAI's clients. One reply satisfies both."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any

from litestar import Response, post
from msgspec import Meta, Struct

from completion.api.http.gate import is_local
from completion.api.http.options import Options, TokenUsage, envelope, finish_reason, token_usage
from completion.api.http.replies import AnyRequest, event_stream
from completion.api.http.tabby import Segments
from completion.engine.model import Generation, Piece, Usage
from completion.errors import BadRequest
from completion.prompt.parsing import parse_template
from completion.service import Service
from completion.suggest.request import SuggestRequest

_PLAIN_MAX_TOKENS = 128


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


class Completion(Struct):
    id: str
    created: int
    model: str
    choices: list[Choice]
    usage: TokenUsage | None = None
    object: str = "text_completion"


@post("/v1/completions", status_code=200, summary="Complete code or continue a prompt")
async def completions(data: CompletionRequest, request: AnyRequest) -> Response[Completion]:
    service: Service = request.app.state.service
    pieces = _pieces(service, data, is_local(request.scope))
    head = envelope("cmpl", service.suggester.model.name)
    if data.stream:
        return await event_stream(_events(pieces, head, data.wants_usage_event()))  # type: ignore[return-value]
    async with aclosing(pieces):
        gathered = [piece async for piece in pieces]
    choice = Choice("".join(piece.text for piece in gathered), finish_reason(gathered[-1].finish))
    return Response(Completion(**head, choices=[choice], usage=token_usage(gathered[-1].usage)))


def _pieces(service: Service, data: CompletionRequest, local: bool) -> AsyncGenerator[Piece]:
    prompt = data.prompt[0] if isinstance(data.prompt, list) else data.prompt
    request = SuggestRequest(
        prefix=prompt or "",
        suffix=data.suffix or "",
        language=data.language,
        local=local,
        streaming=data.stream,
        max_tokens=data.max_tokens,
        sampling=data.sampling(),
        stop=data.stops(),
    )
    if data.segments:
        return _suggested(service, data.segments.applied_to(request))
    if prompt is None:
        raise BadRequest("Send either `prompt` (OpenAI's form) or `segments` (Tabby's form).")
    if data.suffix is not None:
        return _suggested(service, request)
    if fill := parse_template(prompt):
        parsed = replace(request, prefix=fill.prefix + fill.middle, suffix=fill.suffix)
        return _suggested(service, replace(parsed, location=fill.path, snippets=fill.snippets))
    limit = data.max_tokens or _PLAIN_MAX_TOKENS
    return service.suggester.model.generate(
        Generation([prompt], limit, request.sampling, request.stop)
    )


async def _suggested(service: Service, request: SuggestRequest) -> AsyncGenerator[Piece]:
    async with aclosing(service.suggester.stream(request)) as events:
        async for event in events:
            if isinstance(event, str):
                yield Piece(event, Usage())
            else:
                yield Piece(
                    "" if request.streaming else event.text, event.usage, finish=event.finish
                )


async def _events(
    pieces: AsyncGenerator[Piece], head: dict[str, Any], with_usage: bool
) -> AsyncGenerator[Completion]:
    async with aclosing(pieces):
        async for piece in pieces:
            yield Completion(**head, choices=[Choice(piece.text, finish_reason(piece.finish))])
    if with_usage:
        yield Completion(**head, choices=[], usage=token_usage(piece.usage))
