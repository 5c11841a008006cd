"""Reads the text ahead through clean-up, and notes each place where a suggestion could end."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from completion.engine.model import Piece
from completion.engine.protocol import Usage
from completion.suggest.cleanup import Cleaned, Cleaner, Site
from completion.suggest.request import Delivery, Suggestion, SuggestRequest
from completion.suggest.showing.missing_members import missing_member
from completion.suggest.showing.policy import Candidate, Policy, choose
from indexers.context import Members

UNSURE = "The model was too unsure of it."
MISSING = "It named a member that does not exist."
_HELD_BACK: dict[str | None, str] = {"unsure": UNSURE, "missing": MISSING}
_STOPPED_BY = {
    None: "the next key was due",
    "stop": "the model ended it",
    "length": "it reached the token limit",
    "repetition": "the model was repeating itself",
    "cancelled": "a request took its place",
    "rule": "a clean-up rule ended it",
    "unsure": "the model became unsure",
    "missing": "it named a member that does not exist",
}
_OPEN_WORD = re.compile(r"\w*\Z")
_NEARBY_CHARS = 4000


@dataclass(slots=True)
class _Line:
    chance: float = 1.0
    # The same, leaving out near-certain tokens.
    lenient_chance: float = 1.0


class Reading:
    """It ends as soon as no more of the text could be shown."""

    def __init__(
        self,
        site: Site,
        request: SuggestRequest,
        policy: Policy,
        members: Mapping[str, Members],
        in_words: bool,
    ) -> None:
        """With `in_words` a suggestion may end at any word, and otherwise only as a whole."""
        self.candidates: list[Candidate] = []
        # The start of the text that clean-up will not change.
        self.settled = ""
        # Why reading has ended, if it has: a key of `_STOPPED_BY`.
        self.ending: str | None = None
        self.n_pieces = 0
        self._site = site
        self._policy = policy
        self._minimum = policy.thresholds(request.trigger)
        self._in_words = in_words
        self._is_streamed = request.delivery is Delivery.STREAMED
        is_checked = policy.checks_members and not (request.is_manual or self._is_streamed)
        self._members = members if is_checked else {}
        self._cleaner = Cleaner(site, streaming=self._is_streamed, in_words=in_words)
        self._cleaned = Cleaned("")
        self._raw = ""
        self._lines = [_Line()]
        self._doubts: list[tuple[float, int]] = []
        self._usage = Usage()

    def feed(self, piece: Piece) -> None:
        self.n_pieces += 1
        self._usage = piece.usage
        if missing_member(
            self._site.prefix, self._raw + piece.text, self._members, self._cleaner.dialect
        ):
            self._end("missing")
            return
        self._add_words(upcoming=piece.text)
        self._weigh(piece)
        if self._is_hopeless():
            self._end("unsure")
            return
        self._raw += piece.text
        self._lines += [_Line() for _ in range(piece.text.count("\n"))]
        self.settled += self._cleaner.feed(piece.text)
        self._add_words(upcoming="")
        if self._in_words and "\n" in piece.text:
            self._add(self._cleaner.statements, is_statement=True)
        if self._cleaner.done or piece.finish:
            self._end("rule" if self._cleaner.done else piece.finish)

    def choose(self, shown: str, is_paused: bool) -> Candidate | None:
        if self._in_words:
            return choose(self.candidates, shown, is_paused, self._minimum)
        return self.candidates[-1] if self.candidates else None

    def suggestion(self, chosen: Candidate | None) -> Suggestion:
        """Describes a candidate, or why there is none."""
        text = chosen.text if chosen else ""
        is_final = self.ending is not None and text == self._cleaned.text
        is_cut_off = self.ending in ("length", "repetition", "cancelled") or (text and not is_final)
        reason = _HELD_BACK.get(self.ending) or self._cleaned.empty_reason or UNSURE
        return Suggestion(
            text=text,
            replaces=chosen.replaces if chosen else 0,
            finish="length" if is_cut_off else "stop",
            empty_reason=None if text else reason,
            usage=self._usage,
            confidence=self._lines[0].chance,
            doubts=tuple(index for _, index in sorted(self._doubts)),
            is_partial=not is_final or self.ending == "cancelled",
            stopped_by=_STOPPED_BY[self.ending],
            rules=self._cleaned.rules,
            raw=self._raw,
        )

    def _weigh(self, piece: Piece) -> None:
        if piece.logprob is None:
            return
        chance = self._policy.chance(math.exp(piece.logprob))
        self._lines[-1].chance *= chance
        if chance < self._minimum.near_certain:
            self._lines[-1].lenient_chance *= chance
        if len(self._lines) == 1 and piece.text:
            self._doubts.append((piece.logprob, piece.usage.generated_tokens - 1))

    def _is_hopeless(self) -> bool:
        is_first_line = len(self._lines) == 1
        chance = self._lines[-1].chance
        if self._in_words:
            is_sure = min(line.lenient_chance for line in self._lines) >= self._minimum.block_line
            return not is_sure and not (is_first_line and chance >= self._minimum.words)
        # A first line that has begun to stream is finished, not left in half.
        is_streaming = is_first_line and self._is_streamed and bool(self.settled)
        is_sure = self._lines[-1].lenient_chance >= self._minimum.block_line
        return chance < self._minimum.line and not (is_sure or is_streaming)

    def _add_words(self, upcoming: str) -> None:
        """Adds the first line's settled text, as far as its words are known to have ended."""
        if not self._in_words or len(self._lines) > 1:
            return
        text = self.settled
        following = (self._raw + upcoming).lstrip()[len(text.lstrip()) :]
        may_go_on = re.match(r"\w", following) if following else not self._ends_in_known_word()
        if may_go_on:
            text = _OPEN_WORD.sub("", text).rstrip()
        # Accepted text gets no closers from the editor, so it must bring its own.
        if not self._cleaner.leaves_open(text):
            self._add(text, is_statement=False)

    def _ends_in_known_word(self) -> bool:
        """Whether the last word occurs above. Seeing what follows it would cost another pass."""
        *earlier, last = re.split(r"\W+", self._site.prefix[-_NEARBY_CHARS:] + self.settled)
        return last.isidentifier() and last in earlier

    def _add(self, text: str, is_statement: bool, replaces: int = 0) -> None:
        is_known = any(
            (each.text, each.is_statement) == (text, is_statement) for each in self.candidates
        )
        if text and not is_known:
            lines = self._lines[: text.count("\n") + 1]
            chance = math.prod(line.chance for line in lines)
            weakest = min(line.lenient_chance for line in lines)
            self.candidates.append(Candidate(text, chance, weakest, is_statement, replaces))

    def _end(self, ending: str | None) -> None:
        self.ending = ending
        if ending in _HELD_BACK and len(self._lines) == 1:
            return
        is_complete = ending in ("stop", "rule")
        cleaned = self._cleaner.finish("stop" if is_complete else "length")
        if is_complete and self._in_words:
            cleaned = self._cleaner.past_closers(cleaned)
        self._cleaned = cleaned
        # The last rules see the whole text, and may overrule what was settled on the way.
        self.candidates = [
            each
            for each in self.candidates
            if (cleaned.text.startswith(each.text) and cleaned.text != each.text)
            or not (is_complete or each.is_statement)
        ]
        self._add(cleaned.text, is_statement=True, replaces=cleaned.replaces)
