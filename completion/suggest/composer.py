"""From text to suggestions: the model's whole, the model's as it grows, or a precedent's."""

import math
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace

from completion.engine.model import Piece
from completion.engine.protocol import Priority, Usage
from completion.suggest.decoding import decode
from completion.suggest.ghost_text import GhostText
from completion.suggest.held_prompts import Prompt
from completion.suggest.naming import new_id
from completion.suggest.precedents import Word, guess_line
from completion.suggest.prompter import Prompter
from completion.suggest.referee import Referee
from completion.suggest.request import Suggestion, SuggestRequest
from completion.suggest.writer import Writer
from indexers.reparse import Reparser

# The least chance of a precedent that is shown in the model's place.
_SURE_PRECEDENT = 0.4


class Composer:
    def __init__(
        self, prompter: Prompter, related_files: Callable[[], Sequence[str]], referee: Referee
    ) -> None:
        self._prompter = prompter
        self._related_files = related_files
        self.writer = Writer(prompter, self._guess, referee)
        self._reparser = Reparser()
        self._guessed_for: SuggestRequest | None = None
        self._guessed: list[Word] = []

    async def whole(
        self, prompt: Prompt, request: SuggestRequest, priority: Priority
    ) -> AsyncGenerator[str | Suggestion]:
        pieces = self.writer.pieces(prompt, request, None, priority)
        site = self._prompter.site(request, self._reparser)
        threshold = self._prompter.line_threshold(request)
        members = self._prompter.known_members(prompt, request)
        events = decode(pieces, site, threshold, request.streaming, members=members)
        async with aclosing(events):
            while isinstance(event := await anext(events), str):
                yield event
        yield self._described(event, prompt, request)

    async def in_parts(self, prompt: Prompt, ghost: GhostText) -> AsyncGenerator[Suggestion]:
        """The model goes on from the ghost text so far."""
        request = ghost.request
        pieces = self.writer.pieces(prompt, request, ghost.best, Priority.COMPLETION)
        site = self._prompter.site(request, self._reparser)
        threshold = self._prompter.word_threshold(request)
        members = self._prompter.known_members(prompt, request)
        events = decode(pieces, site, threshold, shown=lambda: ghost.shown, members=members)
        about = self._described(Suggestion(), prompt, request)
        async with aclosing(events):
            async for event in events:
                assert isinstance(event, Suggestion)
                yield replace(event, prompt=about.prompt, context=about.context, id=about.id)

    async def from_precedents(self, prompt: Prompt, request: SuggestRequest) -> Suggestion | None:
        if request.stop or not (words := self._guess(request)):
            return None
        threshold = max(_SURE_PRECEDENT, self._prompter.word_chance(request))
        site = self._prompter.site(request, self._reparser)
        members = self._prompter.known_members(prompt, request)
        events = decode(_as_pieces(words), site, threshold, shown=lambda: "", members=members)
        last = [event async for event in events][-1]
        assert isinstance(last, Suggestion)
        made = replace(last, finish="length", is_partial=True, from_precedent=True)
        return self._described(made, prompt, request) if made.text else None

    def _guess(self, request: SuggestRequest) -> list[Word]:
        """One key may need it twice: as a draft, and at the deadline."""
        if self._prompter.uses_precedents and request is not self._guessed_for:
            self._guessed = guess_line(request.prefix, request.suffix, self._related_files())
            self._guessed_for = request
        return self._guessed

    def _described(self, made: Suggestion, prompt: Prompt, request: SuggestRequest) -> Suggestion:
        parts = self._prompter.generation(prompt, request).prompt
        name = new_id(request.location, request.language)
        return replace(made, prompt=parts, context=prompt.held.context, id=name)


async def _as_pieces(words: list[Word]) -> AsyncGenerator[Piece]:
    for word in words:
        yield Piece(word.text, Usage(), word.logprob)
    if words[-1].text.endswith("\n"):
        yield Piece("", Usage(), finish="stop")
    else:
        # The last word is whole, and nothing is known of what follows it.
        yield Piece(" ", Usage(), -math.inf)
