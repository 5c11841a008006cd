"""Deciding what the device does next: one prefill chunk or one decoding step at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import numpy as np

from completion.engine.priority import Priority
from completion.engine.worker.drafting import LONGEST_MATCH
from completion.engine.worker.hosted import Hosted, Message, Send
from completion.engine.worker.interruption import Interrupted, Interrupter
from completion.engine.worker.loops import HOPELESS, SUSPICIOUS
from completion.engine.worker.sampling import Array
from completion.engine.worker.sequence import BadLogits, Sequence
from completion.engine.worker.slots import Slot, choose_slot, shared_length

# Work that others are waiting behind, or may interrupt, goes in smaller chunks.
_YIELDING_SHARE = 4
# A team can type without a break, so chat gets one step in this many all the same.
_CHAT_PATIENCE = 16
_PROMPT_PATIENCE = 3
_SECONDS_BETWEEN_CANARIES = 60


class Scheduler:
    def __init__(self, send: Send) -> None:
        self._send = send
        self.models: dict[str, Hosted] = {}
        self._sequences: list[Sequence] = []
        self._clock = count(1)
        # The latest round of requests to have begun, at each priority.
        self._round: dict[int, int] = dict.fromkeys(Priority, 0)
        self._decoded_last, self._n_prefills = False, 0
        self._n_chat_passed_over, self._turn_seconds = 0, 0.0
        self.interrupter = Interrupter()
        self.n_model_calls = 0

    @property
    def idle(self) -> bool:
        return not self._sequences

    def add(self, request: Message) -> None:
        if hosted := self.models.get(request["model"]):
            sequence = Sequence(request, hosted.vocabulary, hosted.odds)
            # Every user's first request comes before anyone's second.
            own = (e for e in self._sequences if e.user == sequence.user)
            rounds = (each.round for each in own if each.priority == sequence.priority)
            sequence.round = 1 + max(rounds, default=self._round[sequence.priority])
            sequence.last_turn = next(self._clock)
            self._sequences.append(sequence)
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
        first = self._whose_turn(running)
        peers = [e for e in running if (e.priority, e.model) == (first.priority, first.model)]
        hosted = self.models[first.model]
        waiting = {each: self._rewind(each) for each in peers}
        # A draft needs a pass of its own, and a batch gains more.
        if len(peers) == 1 and waiting[first] == 1:
            room = hosted.runner.capacity - 1 - len(first.tokens)
            first.guess(min(room, hosted.runner.max_logits - 1))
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
                    # A keystroke goes first, but not always, or a team's would starve a new prompt.
                    short = hosted.runner.chunk // _YIELDING_SHARE
                    self._n_prefills += 1
                    long_first = not self._n_prefills % _PROMPT_PATIENCE
                    chosen = min(
                        prefilling, key=lambda e: ((waiting[e] > short) != long_first, e.last_turn)
                    )
                    self._prefill(hosted, chosen, shared=bool(decoding))
        except Interrupted:
            pass
        except _Unhealthy as fault:
            self._send({"event": "unhealthy", "model": first.model, "message": str(fault)})
            self.drop(first.model, f"the device went wrong: {fault}")

    def _whose_turn(self, running: list[Sequence]) -> Sequence:
        first = min(running, key=lambda each: each.priority)
        chat = next((each for each in running if each.priority == Priority.CHAT), None)
        users = {each.user for each in self._sequences if each.priority == Priority.COMPLETION}
        is_passed_over = chat is not None and len(users) > 1
        self._n_chat_passed_over = (self._n_chat_passed_over + 1) * is_passed_over
        if chat and self._n_chat_passed_over >= _CHAT_PATIENCE:
            self._n_chat_passed_over = 0
            return chat
        return first

    @contextmanager
    def _turn(self, hosted: Hosted, sequences: list[Sequence]) -> Iterator[None]:
        # A GPU's passes are short, and its provider has queued them whole before one could stop.
        on_cpu = hosted.runner.provider.kind == "cpu"
        is_owed = any(each.priority < sequences[0].priority for each in self._sequences)
        priority = sequences[0].priority if on_cpu and not is_owed else Priority.COMPLETION
        # A prompt is worth finishing for the next key, but an answer is not.
        is_one_answer = on_cpu and len(sequences) == 1 and sequences[0].written
        only_for, started = sequences[0].id if is_one_answer else None, time.perf_counter()
        try:
            with self.interrupter.during(priority, hosted.runner.uncaptured, only_for):
                yield
        finally:
            self._turn_seconds = time.perf_counter() - started
            for sequence in sequences:
                sequence.seconds += self._turn_seconds / len(sequences)
                sequence.last_turn = next(self._clock)

    def _admit(self) -> None:
        for sequence in sorted(self._sequences, key=lambda each: (each.priority, each.round)):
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
        if sequence.drafter and source.user == sequence.user:
            sequence.drafter.previous = source.tokens[max(0, source.n_asked - LONGEST_MATCH) :]
        if slot is not source:
            shared = shared and hosted.runner.copy(source.index, slot.index, shared)
        slot.tokens, slot.user, slot.n_asked = prompt[:shared], sequence.user, len(prompt)
        slot.last_used = slot.last_used if warming else next(self._clock)
        sequence.slot, sequence.n_cached = slot, shared
        self._round[sequence.priority] = max(self._round[sequence.priority], sequence.round)

    def _rewind(self, sequence: Sequence) -> int:
        """Drops what the slot holds beyond the sequence, and counts the tokens still to compute."""
        held, tokens = _slot_of(sequence).tokens, sequence.tokens
        del held[len(tokens) - 1 :]
        if held != tokens[: len(held)]:
            del held[shared_length(held, tokens) :]
        return len(tokens) - len(held)

    def _prefill(self, hosted: Hosted, sequence: Sequence, shared: bool) -> None:
        runner, slot = hosted.runner, _slot_of(sequence)
        yielding = shared or sequence.priority != Priority.COMPLETION
        yielding &= runner.provider.kind == "cpu"
        chunk, start = runner.chunk // (_YIELDING_SHARE if yielding else 1), len(slot.tokens)
        tokens = sequence.tokens[start : start + chunk]
        reaches_end, n_logits = start + len(tokens) == len(sequence.tokens), 0
        if reaches_end and sequence.max_tokens:
            room = min(runner.max_logits - 1, chunk - len(tokens))
            draft = sequence.draft[:room]
            tokens, n_logits = tokens + draft, 1 + len(draft)
        with self._turn(hosted, [sequence]):
            logits = runner.extend(slot.index, start, tokens, n_logits)
        if n_logits:
            sequence.draft = []
        if sequence.written and n_logits == len(tokens):
            hosted.odds.timed(n_logits - 1, self._turn_seconds)
        slot.tokens += tokens
        sequence.n_computed += len(tokens)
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
        warning = hosted.speed.warning
        with self._turn(hosted, sequences):
            rows = hosted.runner.decode(tokens, hosted.lengths())
        if len(sequences) == 1:
            hosted.speed.record(self._turn_seconds, len(sequences[0].tokens))
            hosted.odds.timed(0, self._turn_seconds)
        if (now := hosted.speed.warning) != warning:
            self._send({"event": "slow", "model": sequences[0].model, "message": now})
        for sequence in sequences:
            _slot_of(sequence).tokens.append(sequence.tokens[-1])
            sequence.n_prefilled += sequence.first_logits is None
            sequence.n_computed += 1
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
        # Said apart, as nobody is listening for the end of a cancelled request.
        work = {"tokens": sequence.n_computed, "seconds": sequence.seconds}
        self._send({"event": "work", "model": sequence.model, "kind": sequence.priority, **work})
        self._send({"id": sequence.id, **message})


class _Unhealthy(Exception):
    """The canary failed on a model that had passed it."""


def _slot_of(sequence: Sequence) -> Slot:
    assert sequence.slot
    return sequence.slot
