"""One request's tokens, and what each prediction does to them."""

import math
import time
from dataclasses import replace

from completion.engine.protocol import Finish, Generate, Priority, Token, Usage
from completion.engine.worker.cache.prompt_cache import Slot
from completion.engine.worker.decoding.drafting import Drafter, DraftStatistics
from completion.engine.worker.decoding.healing import Healer, Vocabulary, first_line
from completion.engine.worker.decoding.loops import LoopMeter
from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.decoding.sampling import Sampler


class BadLogits(Exception):
    """The model produced NaN or infinity."""


class Sequence:
    def __init__(
        self, call_id: int, request: Generate, vocabulary: Vocabulary, statistics: DraftStatistics
    ) -> None:
        self.id = call_id
        self.role = request.role
        self.user = request.user
        self.priority = request.priority
        self.max_tokens = request.max_tokens
        self._stop_ids = {each for each in request.stop_ids if each < len(vocabulary.token_bytes)}
        self._vocabulary = vocabulary
        self._sampler = Sampler(request.sampling)
        self._request = request

        self._n_prompt = len(request.tokens)
        self._n_kept = self._n_prompt - request.n_healed
        self.tokens = request.tokens[: self._n_kept]
        # A guess at the next tokens, checked in the same pass: first, the tail as it was typed.
        self.draft = request.tokens[self._n_kept :]
        tail = b"".join(vocabulary.token_bytes[token] for token in self.draft)
        self._healer = Healer(vocabulary, tail) if tail else None
        self.draft = request.first_draft or self.draft
        self.drafter = Drafter(statistics, request.hints) if request.drafts else None

        self.slot: Slot | None = None
        # Its place in the queue for a slot, and when it came or last had a turn.
        self.round = 0
        self.last_turn = 0
        self.written: list[int] = []
        self.finish: Finish | None = None
        self.stop_logprob = 0.0
        # The log-probability of the last token among the other spellings of its line.
        self._spelling_logprob = 0.0
        self.repetition = 0
        self._loops = LoopMeter()
        self._arrived_at = time.perf_counter()
        self._first_logits_at: float | None = None
        self.n_cached = 0
        self._n_prefilled = 0
        # Its share of the device so far.
        self.n_computed = 0
        self.seconds = 0.0

    def computed(self, n_tokens: int) -> None:
        self.n_computed += n_tokens
        if self._first_logits_at is None:
            self._n_prefilled += n_tokens

    def guess(self, most: int) -> None:
        """Never before the first token, which a wider pass would delay."""
        if self.drafter and self.written:
            most = min(most, self.max_tokens - len(self.written) - 1)
            self.draft = self.drafter.propose(self.tokens, most)
        if self.written and self.priority != Priority.CHAT:
            # Most suggestions are ended at a line's end, by rules that the worker does not know.
            token_bytes = self._vocabulary.token_bytes
            ends = (at for at, token in enumerate(self.draft) if b"\n" in token_bytes[token])
            del self.draft[next(ends, len(self.draft)) :]

    @property
    def needs_all_logits(self) -> bool:
        """Healing and sampling may choose a token that is not among the best few."""
        return self._healer is not None or not self._sampler.is_greedy

    def accept(self, prediction: Prediction) -> Token | None:
        """Chooses the next token, and returns it as a message if it adds to the text."""
        if not prediction.is_sound:
            raise BadLogits
        self._first_logits_at = self._first_logits_at or time.perf_counter()
        if self._healer:
            healed = self._healer.advance(prediction.all_logprobs(), self._sampler)
            self.tokens[self._n_kept :] = healed.tokens if healed else self._healer.path
            if healed is None:
                return None
            self._healer = None
            if not healed.new_bytes:
                self._spelling_logprob = healed.logprob
                return None
            self._spelling_logprob = healed.logprob - healed.line_logprob
            return self._write(healed.new_bytes, healed.line_logprob)
        if self._sampler.is_greedy:
            # A score must not depend on whether another request in the batch needed whole rows.
            prediction = replace(prediction, logits=None)
            token = int(prediction.best_tokens[0])
        else:
            token = self._sample(prediction)
        logprob = self._line_logprob(token, prediction)
        if self.drafter:
            self.drafter.chosen(token)
        if token in self._stop_ids:
            self.finish = "stop"
            self.stop_logprob = logprob
            return None
        self.tokens.append(token)
        return self._write(self._vocabulary.token_bytes[token], logprob)

    def _sample(self, prediction: Prediction) -> int:
        # Embedding tables have more rows than there are tokens.
        logits = prediction.all_logits()[: len(self._vocabulary.token_bytes)]
        scores = self._sampler.penalised(logits, self.tokens, self.written)
        if self._request.sampling.ignore_eos:
            scores = scores.copy()
            scores[list(self._stop_ids)] = -math.inf
        return self._sampler.pick(scores)

    def _line_logprob(self, token: int, prediction: Prediction) -> float:
        """The log-probability that the line goes on as `token` has it, however that is spelt.

        `)`, `)\\n` and `)\\n\\n` agree about the line, as do a newline and every stop token. The
        choice among them says what comes next, so it is charged to the next text.
        """
        text = b"" if token in self._stop_ids else first_line(self._vocabulary.token_bytes[token])
        spellings = {token, *self._vocabulary.spelling_line(text)}
        if not text:
            spellings |= self._stop_ids
        summed = min(0.0, prediction.logprob(spellings))
        carried = self._spelling_logprob if text else 0.0
        self._spelling_logprob = prediction.logprob([token]) - summed
        return summed + carried

    def _write(self, raw: bytes, logprob: float) -> Token:
        token = self.tokens[-1]
        self.written.append(token)
        self._sampler.n_written += 1
        self.repetition = self._loops.add(token)
        if len(self.written) >= self.max_tokens:
            self.finish = "length"
        return Token(token, raw, logprob, self.usage())

    def usage(self) -> Usage:
        now = time.perf_counter()
        first = self._first_logits_at or now
        return Usage(
            prompt_tokens=self._n_prompt,
            cached_tokens=self.n_cached,
            prefilled_tokens=self._n_prefilled,
            generated_tokens=len(self.written),
            prefill_ms=1000 * (first - self._arrived_at),
            decode_ms=1000 * (now - first),
        )
