"""Ollama's dialect, as Continue and Zed use it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any

from litestar import Response, get, post
from litestar.params import JSONBody
from msgspec import Meta, Struct, field

from completion import __version__
from completion.api.access import caller_of
from completion.api.http.chat import SentMessage
from completion.api.http.options import Options, finish_reason
from completion.api.http.prompts import answer_prompt, gathered
from completion.api.http.replies import AnyRequest, json_lines, workspace_of
from completion.base.roles import Role
from completion.chat.chat import ChatRequest
from completion.engine.model import Message, Model, Piece
from completion.engine.protocol import Usage
from completion.service.service import Service
from completion.suggest.request import Delivery

# The oldest that Copilot Chat accepts. Clients switch features on by this number.
_OLLAMA_VERSION = "0.6.4"
_DETAILS = {"format": "onnx", "family": "midline", "parameter_size": "", "quantization_level": ""}


class OllamaOptions(Options):
    # A negative number means the server's own limit.
    num_predict: Annotated[int, Meta(le=1 << 30)] = -1

    def limit(self) -> int | None:
        return self.num_predict if self.num_predict > 0 else None


class OllamaRequest(Struct):
    model: str = ""
    stream: bool = True
    options: OllamaOptions = field(default_factory=OllamaOptions)


class OllamaGenerate(OllamaRequest):
    prompt: str = ""
    suffix: str | None = None
    system: str = ""
    raw: bool = False


class OllamaChat(OllamaRequest, kw_only=True):
    messages: Annotated[list[SentMessage], Meta(min_length=1)]


class OllamaShow(Struct):
    model: str = ""
    name: str = ""


@post("/api/generate", status_code=200, summary="Ollama: complete code or continue a prompt")
async def generate(data: JSONBody[OllamaGenerate], request: AnyRequest) -> Response[Any]:
    service: Service = request.app.state.service
    if not data.prompt and not data.suffix:  # Ollama's way of asking for a model to be loaded.
        pieces = _nothing()
    elif _is_chat(service, data.model) and not data.raw and data.suffix is None:
        system = [Message("system", data.system)] if data.system else []
        turns = [*system, Message("user", data.prompt)]
        pieces = _chat(request, turns, data.options)
    else:
        wanted = data.options.suggest_request(workspace_of(request))
        delivery = Delivery.STREAMED if data.stream else Delivery.WHOLE
        wanted = replace(wanted, max_tokens=data.options.limit(), delivery=delivery)
        pieces = answer_prompt(service, wanted, data.prompt, data.suffix)
    return await _respond(pieces, data)


@post("/api/chat", status_code=200, summary="Ollama: answer a conversation")
async def chat(data: JSONBody[OllamaChat], request: AnyRequest) -> Response[Any]:
    turns = [message.plain() for message in data.messages]
    return await _respond(_chat(request, turns, data.options), data)


@post("/api/show", status_code=200, summary="Ollama: what a model can do")
async def show(data: JSONBody[OllamaShow], request: AnyRequest) -> dict[str, Any]:
    service: Service = request.app.state.service
    chatting = _is_chat(service, data.model or data.name)
    model: Model = service.chat.model if chatting else service.suggester.model
    return {
        # Seeing `.Suffix`, Continue sends the suffix apart instead of guessing at markers.
        "template": "{{ .Prompt }}" if chatting else "{{ .Prompt }}{{ .Suffix }}",
        "parameters": f"num_ctx {model.context_size}",
        "capabilities": ["completion"] if chatting else ["completion", "insert"],
        "details": _DETAILS,
        "model_info": {
            "general.architecture": "midline",
            "midline.context_length": model.context_size,
        },
    }


@get("/api/tags", summary="Ollama: the models")
async def tags(request: AnyRequest) -> dict[str, Any]:
    names = dict.fromkeys(model.name for model in request.app.state.service.engine.models.values())
    about = {"modified_at": _now(), "size": 0, "digest": "", "details": _DETAILS}
    return {"models": [{"name": name, "model": name, **about} for name in names]}


@get("/api/version", summary="Ollama: the server's version")
async def version() -> dict[str, str]:
    return {"version": _OLLAMA_VERSION, "midline": __version__}


ROUTES = [generate, chat, show, tags, version]


def _is_chat(service: Service, name: str) -> bool:
    names = {role: model.name for role, model in service.engine.models.items()}
    return name == names.get(Role.CHAT) and name != names.get(Role.COMPLETION)


def _chat(
    request: AnyRequest, turns: list[Message], options: OllamaOptions
) -> AsyncGenerator[Piece]:
    service: Service = request.app.state.service
    return service.chat.stream(
        ChatRequest(
            turns, options.limit(), options.sampling(), options.stops(), caller_of(request).user
        )
    )


async def _nothing() -> AsyncGenerator[Piece]:
    yield Piece("", Usage(), finish="stop")


async def _respond(pieces: AsyncGenerator[Piece], data: JSONBody[OllamaRequest]) -> Response[Any]:
    async def lines() -> AsyncGenerator[dict[str, Any]]:
        async with aclosing(pieces):
            async for piece in pieces:
                yield _reply(piece, data)

    return (
        await json_lines(lines()) if data.stream else Response(_reply(await gathered(pieces), data))
    )


def _reply(piece: Piece, data: JSONBody[OllamaRequest]) -> dict[str, Any]:
    reply: dict[str, Any] = {"model": data.model, "created_at": _now(), "done": bool(piece.finish)}
    if isinstance(data, OllamaChat):
        reply["message"] = {"role": "assistant", "content": piece.text}
    else:
        reply["response"] = piece.text
    if piece.finish:
        usage = piece.usage
        reply |= {"done_reason": finish_reason(piece.finish), "eval_count": usage.generated_tokens}
        reply |= {
            "prompt_eval_count": usage.prompt_tokens,
            "eval_duration": int(1e6 * usage.decode_ms),
        }
        reply["prompt_eval_duration"] = int(1e6 * usage.prefill_ms)
        reply["total_duration"] = reply["prompt_eval_duration"] + reply["eval_duration"]
    return reply


def _now() -> str:
    return datetime.now(UTC).isoformat()
