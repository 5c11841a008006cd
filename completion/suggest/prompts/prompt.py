"""A prompt that is held still while the user types on."""

import time
from dataclasses import dataclass, field

from completion.prompt.anchor import Window
from indexers import Context


@dataclass(eq=False, slots=True)
class HeldPrompt:
    """Only `PromptHolder` changes one."""

    file_key: tuple[object, ...]
    window: Window
    context: Context
    # The paths and lines of the context that were in their files when it was chosen.
    confirmed: frozenset[tuple[str, str]]
    # The revisions of the workspace and the indexes when those lines were last looked for.
    revision: tuple[int, int]
    # What had been typed when better context was last looked for, and when that was.
    checked: str | None
    checked_at: float = field(default_factory=time.monotonic)
    # Whether it was cut down so as to answer soon after a jump.
    is_short: bool = False
    # Whether the model has computed it.
    is_warm: bool = False
    # A better one that is warm, and waiting to take over.
    successor: "HeldPrompt | None" = None
    # Lines between its anchor and where the context was chosen.
    drift: int = 0


@dataclass(frozen=True, slots=True)
class Prompt:
    held: HeldPrompt
    # The text between the held prompt's anchor and the cursor.
    typed: str
