"""Deciding what the device does next: one prefill chunk or one decoding step at a time."""

import time
from itertools import count

import numpy as np

from completion.engine.priority import Priority
from completion.engine.worker.hosted import Hosted, Message, Send
from completion.engine.worker.loops import HOPELESS, SUSPICIOUS
from completion.engine.worker.sampling import Array
from completion.engine.worker.sequence import BadLogits, Sequence
from completion.engine.worker.slots import Slot, choose_slot, shared_length

# Work that a keystroke may interrupt goes in smaller chunks.
_YIELDING_SHARE = 4
_SECONDS_BETWEEN_CANARIES = 60


class Scheduler:
    def __init__(self, send: Send) -> None:
        self._send = send
        self.models: dict[str, Hosted] = {}
        self._sequences: list[Sequence] = []
        self._clock = count(1)
        self._decoded_last = False
        self.n_model_calls = 0

    @property
    def idle(self) -> bool:
        return not self._sequences

    def add(self, request: Message) -> None:
        if hosted := self.models.get(request["model"]):
            self._sequences.append(Sequence(request, hosted.vocabulary))
        else:
            self._send({"id": request["id"], "event": "error", "message": "it is being reloaded"})

    def cancel(self, request_id: int) -> None:
        for sequence in [each for each in self._sequences if each.id == request_id]:
            self._finish(sequence, "cancelled")

    def drop(self, model: str, why: str = "it is being reloaded") -> None:
        self.models.pop(model, None)
        for sequence in [each for each in self._sequences if each.model == model]:
            self._fail(sequence, why)

    def step(self) -> None:
        self._admit()
        running = [each for each in self._sequences if each.slot]
        first = min(running, key=lambda each: each.priority)
        peers = [e for e in running if (e.priority, e.model) == (first.priority, first.model)]
        hosted = self.models[first.model]
        waiting = {each: self._rewind(each) for each in peers}
        decoding = [
            each for each in peers if waiting[each] == 1 and each.max_tokens and not each.draft
        ]
        prefilling = [each for each in peers if each not in decoding]
        # Taking turns keeps a long prompt from stalling those who are being answered.
        self._decoded_last = bool(decoding) and not (prefilling and self._decoded_last)
        self.n_model_calls += 1
        try:
            with np.errstate(all="ignore"):
                if self._decoded_last:
                    self._decode(hosted, decoding)
                else:
                    self._prefill(hosted, min(prefilling, key=waiting.__getitem__))
        except _Unhealthy as fault:
            self._send({"event": "unhealthy", "model": first.model, "message": str(fault)})
            self.drop(first.model, f"the device went wrong: {fault}")

    def _admit(self) -> None:
        for sequence in sorted(self._sequences, key=lambda each: each.priority):
            if sequence.slot is None and sequence in self._sequences:
                self._give_slot(sequence, self.models[sequence.model])

    def _give_slot(self, sequence: Sequence, hosted: Hosted) -> None:
        held = {e.slot: e for e in self._sequences if e.slot and e.model == sequence.model}
        warming = sequence.priority == Priority.WARMING
        # A request may take over the slot that is being warmed, and what is in it.
        busy = [
            slot for slot, holder in held.items() if warming or holder.priority != Priority.WARMING
        ]
        if len(busy) >= (len(hosted.slots) if warming else hosted.parallelism):
            return
        free = [slot for slot in hosted.slots if slot not in busy]
        prompt = sequence.tokens[:-1]
        slot, source, shared = choose_slot(hosted.slots, free, prompt, sequence.user, warming)
        if slot in held:
            self._finish(held[slot], "cancelled")
        if slot is not source:
            shared = shared and hosted.runner.copy(source.index, slot.index, shared)
        slot.tokens, slot.user = prompt[:shared], sequence.user
        slot.last_used = slot.last_used if warming else next(self._clock)
        sequence.slot, sequence.n_cached = slot, shared

    def _rewind(self, sequence: Sequence) -> int:
        """Drops what the slot holds beyond the sequence, and counts the tokens still to compute."""
        held, tokens = _slot_of(sequence).tokens, sequence.tokens
        del held[len(tokens) - 1 :]
        if held != tokens[: len(held)]:
            del held[shared_length(held, tokens) :]
        return len(tokens) - len(held)

    def _prefill(self, hosted: Hosted, sequence: Sequence) -> None:
        runner, slot = hosted.runner, _slot_of(sequence)
        yielding = sequence.priority != Priority.COMPLETION and runner.provider.kind == "cpu"
        chunk, start = runner.chunk // (_YIELDING_SHARE if yielding else 1), len(slot.tokens)
        tokens = sequence.tokens[start : start + chunk]
        reaches_end, n_logits = start + len(tokens) == len(sequence.tokens), 0
        if reaches_end and sequence.max_tokens:
            room = min(runner.max_logits - 1, chunk - len(tokens))
            draft, sequence.draft = sequence.draft[:room], []
            tokens, n_logits = tokens + draft, 1 + len(draft)
        logits = runner.extend(slot.index, start, tokens, n_logits)
        slot.tokens += tokens
        sequence.n_prefilled += len(tokens) * (sequence.first_logits is None)
        if reaches_end and not sequence.max_tokens:
            self._finish(sequence, "length")
            return
        for end, row in enumerate(logits, len(slot.tokens) - n_logits + 1):
            # A row counts only if the model has agreed with the draft up to it.
            if sequence.slot is None or sequence.tokens != slot.tokens[:end]:
                break
            self._accept(hosted, sequence, row)
        if not reaches_end:
            self._send({"event": "alive"})

    def _decode(self, hosted: Hosted, sequences: list[Sequence]) -> None:
        tokens = {_slot_of(each).index: each.tokens[-1] for each in sequences}
        started, warning = time.perf_counter(), hosted.speed.warning
        rows = hosted.runner.decode(tokens, hosted.lengths())
        if len(sequences) == 1:
            hosted.speed.record(time.perf_counter() - started, len(sequences[0].tokens))
        if (now := hosted.speed.warning) != warning:
            self._send({"event": "slow", "model": sequences[0].model, "message": now})
        for sequence in sequences:
            _slot_of(sequence).tokens.append(sequence.tokens[-1])
            sequence.n_prefilled += sequence.first_logits is None
        for sequence, row in zip(sequences, rows, strict=True):
            self._accept(hosted, sequence, row)

    def _accept(self, hosted: Hosted, sequence: Sequence, logits: Array) -> None:
        try:
            message = sequence.accept(logits)
        except BadLogits:
            slot = _slot_of(sequence)
            hosted.runner.wipe(slot.index)
            self._recheck(hosted, slot)
            self._send({"event": "overflow", "model": sequence.model})
            self._fail(sequence, "it produced NaN for this prompt, though it passes its canary")
            return
        unchecked = time.monotonic() - hosted.last_checked > _SECONDS_BETWEEN_CANARIES
        if sequence.repetition >= (SUSPICIOUS if unchecked else HOPELESS):
            self._recheck(hosted, min(hosted.slots, key=lambda slot: slot.last_used))
        if message:
            self._send(message | {"usage": sequence.usage()})
        if sequence.repetition >= HOPELESS:
            self._finish(sequence, "repetition")
        elif sequence.finish:
            self._finish(sequence, sequence.finish)
        elif len(sequence.tokens) >= hosted.runner.capacity:
            self._finish(sequence, "length")

    def _recheck(self, hosted: Hosted, slot: Slot) -> None:
        hosted.last_checked = time.monotonic()
        if fault := hosted.check([slot])[1]:
            raise _Unhealthy(fault)

    def _finish(self, sequence: Sequence, reason: str) -> None:
        self._end(sequence, {"event": "done", "reason": reason, "usage": sequence.usage()})

    def _fail(self, sequence: Sequence, why: str) -> None:
        self._end(sequence, {"event": "error", "message": why})

    def _end(self, sequence: Sequence, message: Message) -> None:
        self._sequences.remove(sequence)
        sequence.slot = None
        self._send({"id": sequence.id, **message})


class _Unhealthy(Exception):
    """The canary failed on a model that had passed it."""


def _slot_of(sequence: Sequence) -> Slot:
    assert sequence.slot
    return sequence.slot
