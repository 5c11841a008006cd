"""Guessing the rest of a line from what followed the same text elsewhere, with no model."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from completion.base.text import shared_length
from completion.engine.model import Piece
from completion.engine.protocol import Usage

_OWN_FILE_CHARS = 40_000
_CONTEXT_CHARS = 120
_MAX_MATCHES_PER_KEY = 16
_MAX_WORDS = 24
# An operator such as `=>` is one word, so that no suggestion ends in half of it.
_WORD = re.compile(r"[ \t]*(?:\w+|[-+*/=!&|:?<]+>?|[^\w\s]|\n)")
_LAST_WORD = re.compile(r"(?:\w+|[^\w\s]{1,2})\s*\Z")
# Fitted on the typing benchmark's tuning packages. A match's vote grows with the number of
# characters that match before it, and competes with the chance that none of them is right.
_GROWTH = 1.5
_NONE_OF_THEM = 16.0
_OTHER_FILES_SHARE = 0.4
_LONGEST_MATCH = 40
_MIN_CHANCE = 0.2


@dataclass(slots=True)
class _Match:
    text: str
    at: int
    n_matched: int
    share: float

    @property
    def vote(self) -> float:
        return self.share * math.pow(min(self.n_matched, _LONGEST_MATCH), _GROWTH)


def guess_line(prefix: str, suffix: str, other_files: Iterable[str]) -> list[Piece]:
    """Returns the likeliest words, one a piece. A newline ends them, if they get that far."""
    matches = _matches(prefix, suffix, other_files)
    words: list[Piece] = []
    chance = 1.0
    while matches and len(words) < _MAX_WORDS:
        backers: dict[str, list[_Match]] = defaultdict(list)
        for match in matches:
            if found := _WORD.match(match.text, match.at):
                backers[found[0]].append(match)
        votes = {word: sum(each.vote for each in backing) for word, backing in backers.items()}
        if not votes:
            break
        best = max(votes, key=votes.__getitem__)
        probability = votes[best] / (sum(votes.values()) + _NONE_OF_THEM)
        if (chance := chance * probability) < _MIN_CHANCE:
            break
        words.append(Piece(best, Usage(), math.log(probability)))
        if best.endswith("\n"):
            break
        matches = backers[best]
        for match in matches:
            match.at += len(best)
            match.n_matched += len(best.strip())
    if words and not words[-1].text.endswith("\n"):
        # The last word is whole, and nothing is known of what follows it.
        words.append(Piece(" ", Usage(), -math.inf))
    return words


def _matches(prefix: str, suffix: str, other_files: Iterable[str]) -> list[_Match]:
    near = prefix[-_CONTEXT_CHARS:]
    # At a line's start there is nothing to match, and the user pauses long enough for the model.
    line = near.rpartition("\n")[2].lstrip()
    if not (last_word := _LAST_WORD.search(line)):
        return []
    keys = {last_word[0], line[-len(last_word[0]) - 4 :], line[-len(last_word[0]) - 12 :]}
    # Less the last character, so that the cursor is not found as a precedent for itself.
    above = prefix[-_OWN_FILE_CHARS : len(prefix) - len(near) + len(near.rstrip()) - 1]
    texts = [(above, 1.0), (suffix[:_OWN_FILE_CHARS], 1.0)]
    texts.append(("\0".join(other_files), _OTHER_FILES_SHARE))
    context = _backwards(near)
    matches = []
    for text, share in texts:
        for end in {end for key in keys for end in islice(_ends(key, text), _MAX_MATCHES_PER_KEY)}:
            start = end - len(last_word[0])
            if _splits_a_word(text, start):
                continue
            before = text[max(0, end - _CONTEXT_CHARS) : end]
            n_matched = shared_length(context, _backwards(before))
            matches.append(_Match(text, end, n_matched, share))
    return matches


def _ends(key: str, text: str) -> Iterator[int]:
    """Yields the end of each occurrence of `key`, from the last to the first."""
    at = len(text)
    while (at := text.rfind(key, 0, at)) >= 0:
        yield at + len(key)


def _splits_a_word(text: str, at: int) -> bool:
    return at > 0 and text[at - 1 : at + 1].replace("_", "a").isalnum()


def _backwards(text: str) -> str:
    return "".join(text.split())[::-1]
