"""Token healing: the prompt's last bytes are left out, and the model must write them again."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from completion.engine.worker.decoding.sampling import Array, Sampler, log_sum


def first_line(raw: bytes) -> bytes:
    return raw.partition(b"\n")[0].rstrip(b"\r") if b"\n" in raw else raw


class Vocabulary:
    def __init__(self, token_bytes: list[bytes], markers: set[int]) -> None:
        self.token_bytes = token_bytes
        text_ids = [token for token, raw in enumerate(token_bytes) if raw and token not in markers]
        self._ids = np.array(sorted(text_ids, key=token_bytes.__getitem__))
        self._sorted = [token_bytes[token] for token in self._ids]
        self._line_endings: dict[bytes, list[int]] = defaultdict(list)
        for token in text_ids:
            if b"\n" in token_bytes[token]:
                self._line_endings[first_line(token_bytes[token])].append(token)

    def spelling_line(self, text: bytes) -> list[int]:
        """The tokens that add just `text` to a line, with or without its end: `)`, `)\\n`, ..."""
        at = bisect_left(self._sorted, text)
        bare = [int(self._ids[at])] if self._sorted[at : at + 1] == [text] else []
        return bare + self._line_endings.get(text, [])

    def starting_with(self, start: bytes) -> Array:
        end = bisect_left(self._sorted, start + b"\xff" * 8)
        return self._ids[bisect_left(self._sorted, start) : end]

    def proper_prefixes(self, text: bytes) -> list[int]:
        places = ((bisect_left(self._sorted, text[:n]), text[:n]) for n in range(1, len(text)))
        return [int(self._ids[at]) for at, part in places if self._sorted[at : at + 1] == [part]]


@dataclass(frozen=True, slots=True)
class Healed:
    """A way to cover the tail: whole tokens inside it, then one that reaches its end or beyond."""

    tokens: list[int]
    new_bytes: bytes
    # Given the tail: of the last token, and of it together with other spellings of its line.
    logprob: float
    line_logprob: float
    # Of the tail itself, when it is covered in this way.
    likelihood: float


class Healer:
    """Follows a shorter token only while that could still beat covering the tail at once."""

    def __init__(self, vocabulary: Vocabulary, tail: bytes) -> None:
        self._vocabulary = vocabulary
        self._rest = tail
        self.path: list[int] = []
        self._path_logprob = 0.0
        self._best: Healed | None = None

    def advance(self, scores: Array, sampler: Sampler) -> Healed | None:
        """None means: run the model on the longer `path`, and call again."""
        token_bytes = self._vocabulary.token_bytes
        if len(covering := self._vocabulary.starting_with(self._rest)):
            mass = log_sum(scores[covering])
            if self._best is None or self._path_logprob + mass > self._best.likelihood:
                token = int(covering[sampler.pick(scores[covering] - mass)])
                spellings = [token]
                if b"\n" not in self._rest:
                    spellings = self._vocabulary.spelling_line(first_line(token_bytes[token]))
                self._best = Healed(
                    tokens=[*self.path, token],
                    new_bytes=token_bytes[token][len(self._rest) :],
                    logprob=float(scores[token]) - mass,
                    line_logprob=min(0.0, log_sum(scores[spellings]) - mass),
                    likelihood=self._path_logprob + mass,
                )
        to_beat = self._best.likelihood if self._best else -math.inf
        shorter = self._vocabulary.proper_prefixes(self._rest)
        step = max(shorter, key=scores.__getitem__, default=None)
        if step is None or self._path_logprob + scores[step] <= to_beat:
            return self._best or Healed(self.path, b"", 0.0, 0.0, 0.0)
        self.path.append(step)
        self._path_logprob += float(scores[step])
        self._rest = self._rest[len(token_bytes[step]) :]
        return None
