"""Answering a conversation."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from completion.chat.template import ChatTemplate
from completion.engine.model import LOCAL_USER, Generation, Message, Model, Piece
from completion.engine.protocol import Priority, Sampling
from completion.models.files import CorruptModel, read_json

DEFAULT_MAX_TOKENS = 1024
# About what a template wraps around each message.
TOKENS_PER_TURN = 8


@dataclass(frozen=True, slots=True)
class ChatRequest:
    messages: Sequence[Message]
    # Zero only fills the cache.
    max_tokens: int | None = None
    # The fields of `Sampling` that the caller chose. The rest are the model's own.
    sampling: Mapping[str, Any] = field(default_factory=dict)
    stop: tuple[str, ...] = ()
    user: str = LOCAL_USER
    # Put in the model's mouth, and not repeated in the stream. An upstream does without.
    opening: str = ""


class Chat:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._template: ChatTemplate | None = None
        self._own_sampling = Sampling()

    async def template(self) -> ChatTemplate | None:
        """Loads the model if need be. None for an upstream, which has its own."""
        await self.model.load()
        if self.model.tokenizer and not self._template:
            self._own_sampling = own_sampling(self.model.tokenizer.folder)
            self._template = ChatTemplate(self.model.tokenizer, self.model.name)
        return self._template

    def size(self, messages: Sequence[Message]) -> int:
        """The tokens in the prompt for these messages, once `template` has been awaited."""
        if self._template and self.model.tokenizer:
            return len(self.model.tokenizer.encode_prompt(self._template.render(messages)))
        return sum(self.model.count(each.content) + TOKENS_PER_TURN for each in messages)

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Piece]:
        template = await self.template()
        generation = Generation(
            prompt=(),
            max_tokens=DEFAULT_MAX_TOKENS if request.max_tokens is None else request.max_tokens,
            sampling=replace(self._own_sampling, **request.sampling),
            stop=request.stop,
            user=request.user,
            priority=Priority.CHAT,
        )
        if template:
            prompt = template.render(request.messages)
            if request.opening:
                prompt.append(request.opening)
            generation = replace(generation, prompt=prompt)
        else:
            generation = replace(generation, messages=request.messages)
        async with aclosing(self.model.generate(generation)) as pieces:
            async for piece in pieces:
                yield piece


class _GenerationConfig(Struct):
    do_sample: bool = False
    temperature: Annotated[float, Meta(ge=0)] = 1.0
    top_p: Annotated[float, Meta(ge=0, le=1)] = 1.0
    top_k: int = 0
    repetition_penalty: Annotated[float, Meta(gt=0)] = 1.0


def own_sampling(folder: Path) -> Sampling:
    """Greedy, unless `generation_config.json` says otherwise."""
    path = folder / "generation_config.json"
    stated = {k: value for k, value in read_json(path, required=False).items() if value is not None}
    try:
        config = msgspec.convert(stated, _GenerationConfig)
    except msgspec.ValidationError as error:
        raise CorruptModel(path, error) from error
    return Sampling(
        temperature=config.temperature if config.do_sample else 0.0,
        top_p=config.top_p,
        top_k=max(config.top_k, 0),
        repetition_penalty=config.repetition_penalty,
    )
