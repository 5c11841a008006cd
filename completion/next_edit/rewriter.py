"""The next edit from a model, which writes the lines around the cursor again."""

import math
from contextlib import aclosing

from completion.base.background import in_thread
from completion.base.errors import MidlineError, Unavailable
from completion.engine.model import Generation, Model
from completion.engine.protocol import Priority
from completion.next_edit.candidates import EditCandidate
from completion.next_edit.formats import RESERVED, Diff, EditFormat, EditWindow, format_for
from completion.next_edit.history import Change
from completion.next_edit.offer import EditOffer, offer_of
from completion.next_edit.predictor import Situation, is_allowed
from completion.next_edit.rule import Substitution
from completion.next_edit.tokens import line_end, line_start, tokens_of
from completion.workspace.visibility import masked
from indexers.files.locations import name_of
from indexers.files.secrets import adds_mask

# On each side of the cursor's line, and then as many again that are only shown.
_WINDOW_LINES = 10
_MAX_WINDOW_CHARS = 4000
_DIFFS = 6
_MAX_DIFF_CHARS = 1000
_NEW_TOKENS = 128
# Of the whole answer. No model has been at hand to fit it.
_MIN_CHANCE = 0.1


class Rewriter:
    def __init__(self, model: Model, wanted_format: str) -> None:
        self._model = model
        self._wanted_format = wanted_format
        self.problem = ""

    async def check(self) -> EditFormat | None:
        """Its format, unless there is a `problem`. An upstream may name another model later."""
        model = self._model
        try:
            await model.identify()
            format = format_for(model.name, self._wanted_format)
        except MidlineError as error:
            self.problem = str(error)
            return None
        markers = model.tokenizer.markers if model.tokenizer else format.markers
        lacking = [each for each in format.markers if each not in markers]
        self.problem = ""
        if lacking:
            self.problem = (
                f"{model.name} has no {lacking[0]}, which the {format.name} format needs. "
                "Pass another --edit-format or --edit-model."
            )
        return None if lacking else format

    async def offer(self, situation: Situation, user: str) -> EditOffer | None:
        file = situation.file
        start = _lines_up(file.text, situation.cursor, _WINDOW_LINES)
        end = _lines_down(file.text, situation.cursor, _WINDOW_LINES)
        window = file.text[start:end]
        if len(window) > _MAX_WINDOW_CHARS or RESERVED.search(window):
            return None
        try:
            written = await self._write(_excerpt(situation, start, end), user)
        except Unavailable:
            # Health tells of it, and nobody asked for this by hand.
            return None
        if written is None or tokens_of(written[0]) == tokens_of(window):
            return None
        if adds_mask(written[0], window):
            return None
        candidate = EditCandidate(file, Substitution(start, end, written[0]), "model", {})
        offer = offer_of(candidate, written[1])
        if any(_is_undone_by(offer, change) for change in situation.changes):
            return None
        return offer if await in_thread(lambda: is_allowed(candidate, situation.refusals)) else None

    async def _write(self, excerpt: EditWindow, user: str) -> tuple[str, float] | None:
        model = self._model
        if (format := await self.check()) is None:
            return None
        prompt = format.render(excerpt)
        max_tokens = model.count(excerpt.window) + _NEW_TOKENS
        n_tokens = sum(model.count(part) if isinstance(part, str) else 1 for part in prompt)
        if n_tokens + max_tokens > model.context_size:
            return None
        generation = Generation(
            prompt,
            max_tokens,
            stop=format.stop,
            stop_at_markers=True,
            user=user,
            priority=Priority.CHAT,
            expected=excerpt.window,
            document=excerpt.path,
        )
        text = ""
        logprob = 0.0
        async with aclosing(model.generate(generation)) as pieces:
            async for piece in pieces:
                text += piece.text
                logprob += piece.logprob or 0.0
                if logprob < math.log(_MIN_CHANCE):
                    return None
        window = format.read(text) if piece.finish == "stop" else None
        return None if window is None or RESERVED.search(window) else (window, math.exp(logprob))


def _excerpt(situation: Situation, start: int, end: int) -> EditWindow:
    file = situation.file
    text = file.text
    first = _lines_up(text, start, _WINDOW_LINES)
    below = text[end + 1 : _lines_down(text, end, _WINDOW_LINES) + 1]
    window = earlier = text[start:end]
    last = situation.changes[-1]
    if last.text == text and start <= last.start and last.end <= end:
        earlier = text[start : last.start] + last.old + text[last.end : end]
    diffs = [_diff_of(change) for change in situation.changes[-_DIFFS:]]
    return EditWindow(
        path=_as_text(name_of(file.location)),
        above=_as_text(text[first:start][-_MAX_WINDOW_CHARS:]),
        window=window,
        below=_as_text(below[:_MAX_WINDOW_CHARS]),
        cursor=situation.cursor - start,
        window_before_last_change=window if earlier == window else _as_text(earlier),
        is_at_file_start=first == 0,
        diffs=[each for each in diffs if len(each.old) + len(each.new) <= _MAX_DIFF_CHARS],
    )


def _diff_of(change: Change) -> Diff:
    text = change.text
    head = text[line_start(text, change.start) : change.start]
    tail = text[change.end : line_end(text, change.end)]
    texts = name_of(change.location), head + change.old + tail, head + change.new + tail
    return Diff(*map(_as_text, texts))


def _as_text(text: str) -> str:
    return RESERVED.sub(lambda found: f"{found[0][0]} {found[0][1:]}", masked(text))


def _is_undone_by(offer: EditOffer, change: Change) -> bool:
    if change.text != offer.text or offer.start > change.end or offer.end < change.start:
        return False
    start, end = line_start(change.text, change.start), line_end(change.text, change.end)
    old_lines = change.text[start : change.start] + change.old + change.text[change.end : end]
    after = f"\n{offer.text_after}\n"
    return after.count(f"\n{old_lines}\n") > f"\n{offer.text}\n".count(f"\n{old_lines}\n") or (
        not old_lines.strip() and change.new.strip() not in after
    )


def _lines_up(text: str, offset: int, n_lines: int) -> int:
    offset = line_start(text, offset)
    for _ in range(n_lines):
        offset = line_start(text, max(0, offset - 1))
    return offset


def _lines_down(text: str, offset: int, n_lines: int) -> int:
    """It stops before a file's final line end."""
    last = max(len(text.removesuffix("\n")), offset)
    offset = line_end(text, offset)
    for _ in range(n_lines):
        offset = line_end(text, min(offset + 1, last))
    return offset
