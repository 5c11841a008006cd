"""What a prompt means, whichever dialect carried it."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from completion.engine.model import Generation, Piece
from completion.engine.protocol import Usage
from completion.prompt.parsing import parse_context, parse_template
from completion.service.monitor import Monitor
from completion.service.service import Service
from completion.suggest.request import Delivery, SuggestRequest

_PLAIN_MAX_TOKENS = 128


def answer_prompt(
    service: Service, request: SuggestRequest, prompt: str, suffix: str | None
) -> AsyncGenerator[Piece]:
    """With a suffix or FIM markers it is a cursor in a file; otherwise text to continue."""
    # Beside a suffix, marker spellings are the file's own text.
    if fill := parse_context(prompt, suffix) if suffix else parse_template(prompt):
        request = replace(request, location=fill.path, snippets=fill.snippets)
        prompt = fill.prefix + fill.middle
        suffix = fill.suffix
    if suffix is not None:
        return suggested(service, replace(request, prefix=prompt, suffix=suffix))
    limit = request.max_tokens or _PLAIN_MAX_TOKENS
    user = request.workspace.user
    generation = Generation([prompt], limit, request.sampling, request.stop, user=user)
    return _counted(service.suggester.model.generate(generation), service.monitor)


async def _counted(pieces: AsyncGenerator[Piece], monitor: Monitor) -> AsyncGenerator[Piece]:
    started = time.perf_counter()
    async with aclosing(pieces):
        async for piece in pieces:
            if piece.finish:
                monitor.answered(piece.usage, time.perf_counter() - started)
            yield piece


async def suggested(service: Service, request: SuggestRequest) -> AsyncGenerator[Piece]:
    async with aclosing(service.suggester.stream(request)) as events:
        async for event in events:
            if isinstance(event, str):
                yield Piece(event, Usage())
            else:
                text = "" if request.delivery is Delivery.STREAMED else event.text
                last = Piece(text, event.usage, finish=event.finish, notes=event.context.notes)
                yield replace(last, empty_reason=event.empty_reason)


async def gathered(pieces: AsyncGenerator[Piece]) -> Piece:
    """The whole text, as one last piece."""
    async with aclosing(pieces):
        every = [piece async for piece in pieces]
    return replace(every[-1], text="".join(piece.text for piece in every))
