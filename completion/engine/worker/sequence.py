"""One request's tokens, and what each row of logits does to them."""

import math
import time
from typing import Any

from completion.engine.priority import Priority
from completion.engine.worker.drafting import Drafter, Odds
from completion.engine.worker.healing import Healer, Vocabulary
from completion.engine.worker.loops import LoopMeter
from completion.engine.worker.sampling import Array, Sampler, log_sum
from completion.engine.worker.slots import Slot


class BadLogits(Exception):
    """The model produced NaN or infinity."""


class Sequence:
    def __init__(self, request: dict[str, Any], vocabulary: Vocabulary, odds: Odds) -> None:
        self.id: int = request["id"]
        self.model: str = request["model"]
        self.user: str = request["user"]
        self.priority: int = request["priority"]
        self.max_tokens: int = request["max_tokens"]
        self._stop_ids = set(request["stop_ids"])
        self._vocabulary, self._sampler = vocabulary, Sampler(**request["sampling"])

        prompt, n_healed = request["tokens"], request["n_healed"]
        self.tokens: list[int] = prompt[: len(prompt) - n_healed]
        # A guess at the next tokens, checked in the same pass: first, the tail as it was typed.
        self.draft: list[int] = prompt[len(self.tokens) :]
        tail = b"".join(vocabulary.token_bytes[token] for token in self.draft)
        self._healer = Healer(vocabulary, tail) if tail else None
        self._n_kept = len(self.tokens)
        self.drafter = Drafter(odds, request["hints"]) if request["drafts"] else None

        self.slot: Slot | None = None
        # Its place in the queue for a slot.
        self.round = 0
        self.written: list[int] = []
        self.finish: str | None = None
        self.repetition = 0
        self._loops = LoopMeter()
        self.n_prompt, self.n_cached, self.n_prefilled = len(prompt), 0, 0
        self.arrived = time.perf_counter()
        self.first_logits: float | None = None
        # Its share of the device so far, and when it came or last had a turn.
        self.n_computed, self.seconds, self.last_turn = 0, 0.0, 0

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

    def accept(self, logits: Array) -> dict[str, Any] | None:
        """Chooses the next token, and returns it as a message if it adds to the text."""
        # Embedding tables have more rows than there are tokens.
        logits = logits[: len(self._vocabulary.token_bytes)]
        if not math.isfinite(total := log_sum(logits)):
            raise BadLogits
        self.first_logits = self.first_logits or time.perf_counter()
        scores = logits - total
        if self._healer:
            healed = self._healer.advance(scores, self._sampler)
            self.tokens[self._n_kept :] = healed.tokens if healed else self._healer.path
            if healed is None:
                return None
            self._healer = None
            return self._write(healed.new_bytes, healed.logprob) if healed.new_bytes else None
        token = self._sampler.pick(self._sampler.penalised(scores, self.written))
        if self.drafter:
            self.drafter.chosen(token)
        if token in self._stop_ids:
            self.finish = "stop"
            return None
        self.tokens.append(token)
        return self._write(self._vocabulary.token_bytes[token], float(scores[token]))

    def _write(self, raw: bytes, logprob: float) -> dict[str, Any]:
        token = self.tokens[-1]
        self.written.append(token)
        self._sampler.n_written += 1
        self.repetition = self._loops.add(token)
        if len(self.written) >= self.max_tokens:
            self.finish = "length"
        text = raw.decode("latin-1")
        return {"id": self.id, "event": "token", "token": token, "bytes": text, "logprob": logprob}

    def usage(self) -> dict[str, Any]:
        now = time.perf_counter()
        first = self.first_logits or now
        return {
            "prompt_tokens": self.n_prompt,
            "cached_tokens": self.n_cached,
            "prefilled_tokens": self.n_prefilled,
            "generated_tokens": len(self.written),
            "prefill_ms": 1000 * (first - self.arrived),
            "decode_ms": 1000 * (now - first),
        }
