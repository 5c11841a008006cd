"""llama-server's dialect, as llama.vim, llama.vscode and Continue use it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any

from litestar import Response, get, post
from litestar.params import JSONBody
from msgspec import Meta, Struct, field

from completion import __version__
from completion.api.http.chat import SentMessage
from completion.api.http.options import Options
from completion.api.http.prompts import answer_prompt, gathered, suggested
from completion.api.http.replies import AnyRequest, event_stream, workspace_of
from completion.base.background import in_thread
from completion.base.errors import NotConfigured, Unavailable
from completion.base.roles import Role
from completion.engine.model import Model, Piece
from completion.models.tokenizers.tokenizer import Tokenizer, spelt_out
from completion.service.service import Service
from completion.suggest.request import SuggestRequest
from completion.workspace.workspace import Workspace
from indexers import Snippet


class Extra(Struct):
    text: str
    filename: str = "other"


class LlamaCompletion(Options):
    prompt: str = ""
    # Zero only warms the cache, and a negative number means the server's own limit.
    n_predict: Annotated[int, Meta(le=1 << 30)] = -1
    response_fields: list[str] = field(default_factory=list)

    def as_request(self, workspace: Workspace) -> SuggestRequest:
        limit = self.n_predict if self.n_predict > 0 else self.max_tokens
        return replace(self.suggest_request(workspace), max_tokens=limit)


class LlamaInfill(LlamaCompletion, kw_only=True):
    input_prefix: str
    input_suffix: str
    input_extra: list[Extra] = field(default_factory=list)


class Tokenize(Struct):
    content: str = ""
    add_special: bool = False
    parse_special: bool = True
    with_pieces: bool = False


class ApplyTemplate(Struct):
    messages: Annotated[list[SentMessage], Meta(min_length=1)]


@post("/infill", status_code=200, summary="llama-server: complete code")
async def infill(data: JSONBody[LlamaInfill], request: AnyRequest) -> Response[Any]:
    service: Service = request.app.state.service
    wanted = replace(
        data.as_request(workspace_of(request)),
        prefix=data.input_prefix + data.prompt,
        suffix=data.input_suffix,
        snippets=[Snippet(e.filename, e.text, "sent by the client") for e in data.input_extra],
    )
    pieces = suggested(service, wanted) if data.n_predict else _warmed(service, wanted)
    return await _respond(pieces, data, service.suggester.model)


@post(["/completion", "/completions"], status_code=200, summary="llama-server: continue a prompt")
async def completion(data: JSONBody[LlamaCompletion], request: AnyRequest) -> Response[Any]:
    service: Service = request.app.state.service
    wanted = data.as_request(workspace_of(request))
    if data.n_predict:
        pieces = answer_prompt(service, wanted, data.prompt, None)
    else:
        pieces = _warmed(service, replace(wanted, prefix=data.prompt))
    return await _respond(pieces, data, service.suggester.model)


@get("/health", summary="llama-server: 200 once requests can be answered")
async def health(request: AnyRequest) -> dict[str, str]:
    service: Service = request.app.state.service
    # Anyone may ask, so the reasons are left to /v1/health.
    if (status := service.status()) in ("loading", "failed"):
        raise Unavailable("Loading model" if status == "loading" else "Failed; see /v1/health.")
    return {"status": "ok"}


@get("/props", summary="llama-server: the model and its context size")
async def props(request: AnyRequest) -> dict[str, Any]:
    service: Service = request.app.state.service
    model = _main_model(service)
    planned = (each.parallelism for each in service.engine.planned.models)
    return {
        "default_generation_settings": {"n_ctx": model.context_size},
        "total_slots": service.settings.parallelism or next(planned, 1),
        "model_path": model.name,
        "build_info": f"midline {__version__}",
    }


@post("/tokenize", status_code=200, summary="llama-server: token ids")
async def tokenize(data: JSONBody[Tokenize], request: AnyRequest) -> dict[str, Any]:
    tokenizer = _tokenizer_of(_main_model(request.app.state.service))
    parts = tokenizer.split_at_markers(data.content) if data.parse_special else [data.content]
    ids = await in_thread(lambda: tokenizer.encode_prompt(parts, with_bos=data.add_special))
    if not data.with_pieces:
        return {"tokens": ids}
    spellings = {token: spelling.encode() for spelling, token in tokenizer.markers.items()}
    raws = [spellings.get(token) or tokenizer.token_bytes[token] for token in ids]
    return {
        "tokens": [
            {"id": token, "piece": _piece(raw)} for token, raw in zip(ids, raws, strict=True)
        ]
    }


@post("/apply-template", status_code=200, summary="llama-server: a conversation as a prompt")
async def apply_template(data: JSONBody[ApplyTemplate], request: AnyRequest) -> dict[str, str]:
    service: Service = request.app.state.service
    template = await service.chat.template()
    _tokenizer_of(service.chat.model)
    assert template
    return {"prompt": spelt_out(template.render([message.plain() for message in data.messages]))}


ROUTES = [infill, completion, health, props, tokenize, apply_template]


def _main_model(service: Service) -> Model:
    return (
        service.suggester.model if Role.COMPLETION in service.engine.names else service.chat.model
    )


def _tokenizer_of(model: Model) -> Tokenizer:
    if not model.capabilities.takes_tokens:
        raise NotConfigured("The model is an upstream, which has its own tokenizer. Ask it there.")
    if not model.tokenizer:
        raise Unavailable("The model has not been loaded yet. Ask it something first.")
    return model.tokenizer


def _piece(raw: bytes) -> str | list[int]:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return list(raw)


async def _warmed(service: Service, request: SuggestRequest) -> AsyncGenerator[Piece]:
    yield Piece("", await service.suggester.warm(request), finish="length")


async def _respond(
    pieces: AsyncGenerator[Piece], data: JSONBody[LlamaCompletion], model: Model
) -> Response[Any]:
    async def events() -> AsyncGenerator[dict[str, Any]]:
        async with aclosing(pieces):
            async for piece in pieces:
                yield (
                    _reply(piece, model) if piece.finish else {"content": piece.text, "stop": False}
                )

    if data.stream:
        return await event_stream(events(), ending=b"")
    reply = _reply(await gathered(pieces), model)
    return Response(_only(data.response_fields, reply) if data.response_fields else reply)


def _reply(piece: Piece, model: Model) -> dict[str, Any]:
    usage = piece.usage
    phases = {
        "prompt": (usage.prefilled_tokens, usage.prefill_ms, usage.prefilled_tokens),
        # The first token comes out of the prompt's own pass.
        "predicted": (usage.generated_tokens, usage.decode_ms, usage.generated_tokens - 1),
    }
    timings: dict[str, float] = {"cache_n": usage.cached_tokens}
    for name, (n_tokens, ms, n_timed) in phases.items():
        timings |= {f"{name}_n": n_tokens, f"{name}_ms": ms}
        timings[f"{name}_per_token_ms"] = ms / n_timed if n_timed > 0 else 0.0
        timings[f"{name}_per_second"] = 1000 * n_timed / ms if n_timed > 0 and ms else 0.0
    return {
        "content": piece.text,
        "stop": True,
        "stop_type": "eos" if piece.finish == "stop" else "limit",
        "model": model.name,
        "tokens_predicted": usage.generated_tokens,
        "tokens_evaluated": usage.prompt_tokens,
        "tokens_cached": usage.prompt_tokens + usage.generated_tokens,
        "truncated": False,
        "timings": timings,
        "generation_settings": {"n_ctx": model.context_size},
    }


def _only(paths: list[str], reply: dict[str, Any]) -> dict[str, Any]:
    """A path such as `timings/prompt_n` comes back as that very key."""
    nested = {
        f"{outer}/{inner}": value
        for outer, group in reply.items()
        if isinstance(group, dict)
        for inner, value in group.items()
    }
    return {path: value for path, value in (reply | nested).items() if path in paths}
