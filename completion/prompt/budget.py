"""Sharing a slot's tokens between the parts of a prompt, and cutting text to fit."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

from completion.base.errors import MidlineError
from completion.base.settings import Settings

Count = Callable[[str], int]
# For markers and the open file's path.
_OVERHEAD = 48
_ROOM_TO_TYPE = 256
_LEAST_ROOM_TO_TYPE = 16
# A whole prompt is built between keys, and a short one in the pause after a jump.
_WHOLE_SECONDS = 4.0
_SHORT_SECONDS = 0.9
_WORTH_SHORTENING = 1.5
_LEAST_TOKENS = 512
_MOST_TOKENS = 2048
_STEP = 64
# With --max-tokens on auto, an answer has room for a statement, and gets more if the slot has it.
_STATEMENT_TOKENS = 64
_BLOCK_TOKENS = 256
_MANUAL_TOKENS = 1024
# Text is never looked at further than this from the cursor, however long the file.
CHARS_PER_TOKEN = 12


@dataclass(frozen=True, slots=True)
class Budget:
    prefix: int
    suffix: int
    repo: int
    # How far the prompt may grow while it is held still.
    typed: int
    answer: int
    manual_answer: int
    # For the first answers after a jump, where the whole prompt would take too long.
    short: "Budget | None" = None


def least_context(settings: Settings) -> int:
    """What the explicit budgets need. Raises if --context-size cannot hold them."""
    explicit = (settings.prefix_tokens, settings.suffix_tokens, settings.repo_tokens)
    needed = sum(filter(None, explicit)) + _OVERHEAD + _LEAST_ROOM_TO_TYPE
    if settings.context_size is None:
        return needed + (settings.max_tokens or _BLOCK_TOKENS) + _ROOM_TO_TYPE
    needed += settings.max_tokens or _STATEMENT_TOKENS
    if needed > settings.context_size:
        raise MidlineError(
            f"--max-tokens and the prefix, suffix and repo budgets need {needed} tokens with "
            f"their markers, but --context-size is {settings.context_size}. Raise it or lower them."
        )
    return needed


def make_budget(settings: Settings, context_size: int, speed: float | None, fills: bool) -> Budget:
    """Budgets on `auto` follow the measured prefill speed, in tokens a second."""
    total = _tokens_in(_WHOLE_SECONDS, speed, _LEAST_TOKENS)
    given = (settings.prefix_tokens, settings.suffix_tokens if fills else 0, settings.repo_tokens)
    spare = min(_BLOCK_TOKENS, context_size // 8) if None in given else 0
    reserved = settings.max_tokens or max(_STATEMENT_TOKENS, spare)
    room = context_size - reserved - _OVERHEAD - sum(filter(None, given))
    typed = max(_LEAST_ROOM_TO_TYPE, min(_ROOM_TO_TYPE, room // 4 if None in given else room))
    shares = (total * 3 // 8, total // 8, total // 2)
    wanted = sum(share for share, fixed in zip(shares, given, strict=True) if fixed is None)
    scale = min(1.0, max(0, room - typed) / max(wanted, 1))
    prefix, suffix, repo = (
        int(share * scale) if fixed is None else fixed
        for share, fixed in zip(shares, given, strict=True)
    )
    left = max(_STATEMENT_TOKENS, context_size - _OVERHEAD - prefix - suffix - repo - typed)
    answer = settings.max_tokens or min(_BLOCK_TOKENS, left)
    manual_answer = settings.max_tokens or min(_MANUAL_TOKENS, left)
    whole = Budget(prefix, suffix, repo, typed, answer, manual_answer)
    return replace(whole, short=_shortened(whole, _tokens_in(_SHORT_SECONDS, speed, _STEP)))


def _tokens_in(seconds: float, speed: float | None, least: int) -> int:
    """In steps, so that noise in the speed seldom changes the prompts."""
    if speed is None:
        return _MOST_TOKENS
    return min(_MOST_TOKENS, max(least, _STEP * round(seconds * speed / _STEP)))


def _shortened(whole: Budget, total: int) -> Budget | None:
    if whole.prefix + whole.suffix + whole.repo <= _WORTH_SHORTENING * total:
        return None
    # In so few tokens, the lines above tell a model more than any other file does.
    suffix = min(whole.suffix, total // 6)
    return replace(whole, prefix=min(whole.prefix, total - suffix), suffix=suffix, repo=0)


def last_tokens(text: str, limit: int, count: Count) -> str:
    """The end of `text` within `limit` tokens, from a line start if there is one."""
    near = text[max(0, len(text) - limit * CHARS_PER_TOKEN) :]
    if len(near) == len(text) and count(text) <= limit:
        return text
    line_starts = [at + 1 for at, char in enumerate(near[:-1]) if char == "\n"]
    for starts in (line_starts, range(len(near))):
        found = bisect_left(starts, True, key=lambda start: count(near[start:]) <= limit)
        if found < len(starts):
            return near[starts[found] :]
    return ""


def first_tokens(text: str, limit: int, count: Count) -> str:
    """The start of `text` within `limit` tokens, up to a line end if there is one."""
    near = text[: limit * CHARS_PER_TOKEN]
    if len(near) == len(text) and count(text) <= limit:
        return text
    line_ends = [at + 1 for at, char in enumerate(near) if char == "\n"]
    for ends in (line_ends[::-1], range(len(near), 0, -1)):
        found = bisect_left(ends, True, key=lambda end: count(near[:end]) <= limit)
        if found < len(ends):
            return near[: ends[found]]
    return ""
