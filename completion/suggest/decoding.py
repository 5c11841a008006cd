"""Reading text as it comes through the gate and clean-up, and stopping once more is wasted."""

import re
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing

from completion.base.text import with_lf
from completion.engine.model import Piece
from completion.suggest.cleanup import Cleaner, Site
from completion.suggest.confidence import Gate
from completion.suggest.missing_members import missing_member
from completion.suggest.request import Suggestion
from indexers.context import Members

UNSURE = "The model was too unsure of it."
MISSING = "It named a member that does not exist."
CANCELLED = "a request took its place"
_STOPPED_BY = {
    "stop": "the model ended it",
    "length": "it reached the token limit",
    "repetition": "the model was repeating itself",
    "rule": "a clean-up rule ended it",
    "unsure": "the model became unsure",
    "missing": "it named a member that does not exist",
    "cancelled": CANCELLED,
}
_WORD_CHARACTER = re.compile(r"\w")
_OPEN_WORD = re.compile(r"\w*\Z")
_NEARBY_CHARS = 4000


async def decode(
    pieces: AsyncGenerator[Piece],
    site: Site,
    threshold: float,
    streaming: bool = False,
    shown: Callable[[], str] | None = None,
    members: Mapping[str, Members] | None = None,
) -> AsyncGenerator[str | Suggestion]:
    """With `streaming`, texts that add up to the suggestion; then the suggestion.

    With `shown`, ever longer partial suggestions come first. It tells what the typist has been
    given of them, which stays whatever follows.
    """
    in_parts = shown is not None
    cleaner = Cleaner(site, streaming or in_parts, is_eager=in_parts)
    gate = Gate(threshold)
    words = _WholeWords(site)
    raw = settled = ""
    doubts: list[tuple[float, int]] = []
    async with aclosing(pieces):
        async for piece in pieces:
            ending = piece.finish
            if gate.on_first_line and piece.logprob and piece.text:
                doubts.append((piece.logprob, piece.usage.generated_tokens - 1))
            # A line that has begun to stream is finished, not left in half.
            if not streaming and missing_member(site.prefix, raw + piece.text, members or {}):
                ending = "missing"
                break
            n_whole = len(words.text)
            words.close(raw + piece.text)
            if not gate.admits(piece.text, piece.logprob):
                # A first line that has begun to stream is finished, not left in half.
                if not (gate.on_first_line and streaming and settled):
                    ending = "unsure"
                    break
                gate.accept(piece.text)
            raw += piece.text
            settled += (new := cleaner.feed(piece.text))
            if streaming and new:
                yield new
            if cleaner.done:
                ending = "rule"
                break
            if in_parts:
                words.settle(settled, gate.confidence)
                words.close(raw)
            if len(words.text) > n_whole and not piece.finish:
                yield words.suggestion(piece, raw)
    is_cut = ending in ("unsure", "missing")
    held_back = is_cut and gate.on_first_line
    if in_parts and held_back and words.text:
        yield words.suggestion(piece, raw)
        return
    finish = "stop" if ending in ("stop", "rule") else "length"
    clean = cleaner.finish(finish, with_lf(shown()) if shown else None)
    text = "" if held_back else clean.text
    why_held_back = MISSING if ending == "missing" else UNSURE
    if streaming and text[len(settled) :]:
        yield text[len(settled) :]
    yield Suggestion(
        text=text,
        replaces=clean.replaces if text else 0,
        finish="stop" if is_cut else finish,
        empty_reason=why_held_back if held_back else clean.empty_reason,
        usage=piece.usage,
        confidence=gate.confidence,
        stopped_by=_STOPPED_BY[ending or "stop"],
        rules=clean.rules,
        raw=raw,
        doubts=tuple(index for _, index in sorted(doubts)),
    )


class _WholeWords:
    """The start of a suggestion that has passed the gate, up to the end of a word."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._likely = ""
        self._confidence = 1.0
        self.text = ""

    def settle(self, settled: str, confidence: float) -> None:
        self._likely = settled
        self._confidence = confidence

    def close(self, raw: str) -> None:
        """Takes in the likely words that `raw` shows to have ended."""
        if len(self._likely) > len(self.text):
            following = raw.lstrip()[len(self._likely.lstrip()) :]
            is_open = _WORD_CHARACTER.match(following) if following else not self._is_known_word()
            whole = _OPEN_WORD.sub("", self._likely).rstrip() if is_open else self._likely
            self.text = max(self.text, whole, key=len)

    def suggestion(self, piece: Piece, raw: str) -> Suggestion:
        return Suggestion(
            self.text,
            finish="length",
            usage=piece.usage,
            confidence=self._confidence,
            stopped_by="the next key was due",
            raw=raw,
            is_partial=True,
        )

    def _is_known_word(self) -> bool:
        """Whether the last one occurs above. Seeing what follows it would cost another pass."""
        *earlier, last = re.split(r"\W+", self._site.prefix[-_NEARBY_CHARS:] + self._likely)
        return last.isidentifier() and last in earlier
