"""`POST /v1/chat/completions`, in OpenAI's dialect."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated, Any, Literal

from litestar import Response, post
from litestar.params import JSONBody
from msgspec import Meta, Struct, field

from completion.api.access import caller_of
from completion.api.http.options import (
    MaxTokens,
    Options,
    TokenUsage,
    envelope,
    finish_reason,
    token_limit,
    token_usage,
)
from completion.api.http.prompts import gathered
from completion.api.http.replies import AnyRequest, event_stream
from completion.base.errors import BadRequest
from completion.chat.chat import ChatRequest
from completion.engine.model import Message, Piece
from completion.service.service import Service

# Tabby's inline edit drops whatever comes outside this tag, which small models forget to write.
_TABBY_TAG = "<GENERATEDCODE>"


class ContentPart(Struct):
    type: str
    text: str = ""


class SentMessage(Struct):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[ContentPart] | None = None
    # Ollama's.
    images: list[Any] | None = None

    def plain(self) -> Message:
        parts = (
            self.content
            if isinstance(self.content, list)
            else [ContentPart("text", self.content or "")]
        )
        if self.images or any(part.type != "text" for part in parts):
            raise BadRequest("Messages can hold only text. Leave out images, audio and files.")
        role = "system" if self.role == "developer" else self.role
        return Message(role, "\n".join(part.text for part in parts))


class ChatCompletionRequest(Options, kw_only=True):
    messages: Annotated[list[SentMessage], Meta(min_length=1, max_length=10_000)]
    max_completion_tokens: MaxTokens | None = None
    tools: list[Any] = field(default_factory=list)
    tool_choice: Any = None
    # llama-server's. Zero only warms the cache, and a negative number asks for nothing.
    n_predict: Annotated[int, Meta(le=1 << 30)] = -1

    def __post_init__(self) -> None:
        self.max_tokens = token_limit(self.max_completion_tokens) or token_limit(self.max_tokens)
        if self.n_predict >= 0:
            self.max_tokens = self.n_predict


class Said(Struct):
    role: str
    content: str


class ChatChoice(Struct):
    message: Said
    finish_reason: str | None
    index: int = 0


class ChatCompletion(Struct):
    id: str
    created: int
    model: str
    choices: list[ChatChoice]
    usage: TokenUsage
    object: str = "chat.completion"


@post(
    ["/v1/chat/completions", "/v1beta/chat/completions"],
    status_code=200,
    summary="Answer a conversation",
)
async def chat_completions(
    data: JSONBody[ChatCompletionRequest], request: AnyRequest
) -> Response[ChatCompletion]:
    service: Service = request.app.state.service
    if data.tools and data.tool_choice not in (None, "auto", "none"):
        raise BadRequest("Midline does not call tools. Leave out `tool_choice`.")
    messages = [message.plain() for message in data.messages]
    user = caller_of(request).user
    pieces = _answer(
        service, ChatRequest(messages, data.max_tokens, data.sampling(), data.stops(), user)
    )
    head = envelope("chatcmpl", service.chat.model.name)
    if data.stream:
        return await event_stream(_events(pieces, head, data.wants_usage_event()))  # type: ignore[return-value]
    whole = await gathered(pieces)
    choice = ChatChoice(Said("assistant", whole.text), finish_reason(whole.finish))
    return Response(ChatCompletion(**head, choices=[choice], usage=token_usage(whole.usage)))


async def _answer(service: Service, request: ChatRequest) -> AsyncGenerator[Piece]:
    opening = ""
    if _TABBY_TAG in request.messages[-1].content and await service.chat.template():
        opening = _TABBY_TAG
    async with aclosing(service.chat.stream(replace(request, opening=opening))) as pieces:
        async for piece in pieces:
            yield replace(piece, text=opening + piece.text)
            opening = ""


async def _events(
    pieces: AsyncGenerator[Piece], head: dict[str, Any], with_usage: bool
) -> AsyncGenerator[dict[str, Any]]:
    head = head | {"object": "chat.completion.chunk"}
    opening = {"role": "assistant"}
    async with aclosing(pieces):
        async for piece in pieces:
            delta = opening | {"content": piece.text}
            opening = {}
            choice = {"index": 0, "delta": delta, "finish_reason": finish_reason(piece.finish)}
            yield head | {"choices": [choice]}
    if with_usage:
        yield head | {"choices": [], "usage": token_usage(piece.usage)}
