"""Prompts that are held still while the user types on, and which of them fits a request."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from completion.prompt.anchor import Window, typed_since
from completion.prompt.budget import Count
from completion.suggest.request import SuggestRequest
from indexers import Context

_KEPT = 32
_TRIED = 8


@dataclass(eq=False, slots=True)
class HeldPrompt:
    # See `SuggestRequest.file`.
    file: tuple[object, ...]
    window: Window
    context: Context
    # The quoted lines that were found in their files when the context was chosen.
    confirmed: frozenset[tuple[str, str]] = frozenset()
    # The state of the workspace and the indexes when they were last looked for.
    revision: tuple[int, int] = (0, 0)
    # Whether it was cut down so as to answer soon after a jump.
    is_short: bool = False
    # A better one that the model has computed, and that is waiting to take over.
    successor: "HeldPrompt | None" = None
    # Lines between here and where the context was chosen.
    drift: int = 0
    # What had been typed when better context was last looked for, and when that was.
    checked: str | None = None
    checked_at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True, slots=True)
class Prompt:
    held: HeldPrompt
    # The text between the held prompt's anchor and the cursor.
    typed: str


class HeldPrompts:
    def __init__(self, count: Count) -> None:
        self._count = count
        self._recent: list[HeldPrompt] = []

    def find(self, request: SuggestRequest) -> Prompt | None:
        """The latest that still shows the truth around the cursor."""
        fitted = (self.fit(held, request) for held in islice(self.in_file(request), _TRIED))
        return next(filter(None, fitted), None)

    def fit(self, held: HeldPrompt, request: SuggestRequest) -> Prompt | None:
        typed = typed_since(held.window, request.prefix, request.suffix, request.whole, self._count)
        return None if typed is None else Prompt(held, typed)

    def in_file(self, request: SuggestRequest) -> Iterator[HeldPrompt]:
        """The latest first."""
        return (held for held in self._recent if held.file == request.file)

    def is_latest(self, held: HeldPrompt) -> bool:
        return self._recent[:1] == [held]

    def hold(self, held: HeldPrompt) -> None:
        self.drop(held)
        self._recent = [held, *self._recent[: _KEPT - 1]]

    def drop(self, held: HeldPrompt) -> None:
        if held in self._recent:
            self._recent.remove(held)
