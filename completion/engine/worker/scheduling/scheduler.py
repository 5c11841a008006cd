"""Running requests on the device, one prefill chunk or one decoding step at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from completion.base.roles import Role
from completion.engine.protocol import (
    NO_CALL,
    Alive,
    Failed,
    Finish,
    Finished,
    Generate,
    Notice,
    Overflowed,
    Priority,
    Reply,
    SpeedChanged,
    Unhealthy,
    Worked,
)
from completion.engine.worker.cache.prompt_cache import Slot
from completion.engine.worker.decoding.drafting import LONGEST_MATCH
from completion.engine.worker.decoding.loops import HOPELESS, SUSPICIOUS
from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.decoding.sequence import BadLogits, Sequence
from completion.engine.worker.loaded_model import LoadedModel
from completion.engine.worker.scheduling.interruption import Interrupted, Interrupter
from completion.engine.worker.scheduling.policy import TurnOrder

Send = Callable[[int, Reply | Notice], None]
# Work that others are waiting behind, or may interrupt, goes in smaller chunks.
_YIELDING_SHARE = 4
# A pass that a key cuts short is lost, so it should fit between two. Fewer tokens cost more each.
_YIELDING_SECONDS = 0.1
_MIN_CHUNK = 12
_KEYSTROKE_TOKENS = 3
_SECONDS_BETWEEN_CANARIES = 60
_RELOADING = "it is being reloaded"


class Scheduler:
    def __init__(self, send: Send) -> None:
        self._send = send
        self.models: dict[Role, LoadedModel] = {}
        self._sequences: list[Sequence] = []
        self._policy = TurnOrder()
        self._turn_seconds = 0.0
        self.interrupter = Interrupter()
        self.n_model_calls = 0

    @property
    def idle(self) -> bool:
        return not self._sequences

    def add(self, call_id: int, request: Generate) -> None:
        if model := self.models.get(request.role):
            sequence = Sequence(call_id, request, model.vocabulary, model.draft_statistics)
            self._policy.arrived(sequence, self._sequences)
            self._sequences.append(sequence)
        else:
            self._send(call_id, Failed(_RELOADING))

    def cancel(self, call_id: int) -> None:
        for sequence in [each for each in self._sequences if each.id == call_id]:
            self._finish(sequence, "cancelled")

    def drop(self, role: Role, why: str = _RELOADING) -> None:
        self.models.pop(role, None)
        for sequence in [each for each in self._sequences if each.role == role]:
            self._end(sequence, Failed(why))

    def step(self) -> None:
        for sequence in self._policy.waiting_for_slots(self._sequences):
            self._give_slot(sequence, self.models[sequence.role])
        group = self._policy.next_group(self._sequences)
        role = group[0].role
        self.n_model_calls += 1
        try:
            with np.errstate(all="ignore"):
                self._serve(self.models[role], group)
        except Interrupted:
            pass
        except _CanaryFailed as fault:
            self._send(NO_CALL, Unhealthy(role, str(fault)))
            self.drop(role, f"the device went wrong: {fault}")

    def _give_slot(self, sequence: Sequence, model: LoadedModel) -> None:
        holders = {
            each.slot: each for each in self._sequences if each.slot and each.role == sequence.role
        }
        warming = sequence.priority == Priority.WARMING
        # A request may take over the slot that is being warmed, and what is in it.
        busy = [
            slot
            for slot, holder in holders.items()
            if warming or holder.priority != Priority.WARMING
        ]
        if len(busy) >= (len(model.cache.slots) if warming else model.parallelism):
            return
        free = [slot for slot in model.cache.slots if slot not in busy]
        prompt = sequence.tokens[:-1]
        if sequence.drafter:
            previous = model.cache.last_answer(prompt, sequence.user, LONGEST_MATCH)
            sequence.drafter.previous = previous
        sequence.slot = model.cache.take(prompt, sequence.user, free, warming)
        sequence.n_cached = len(sequence.slot.tokens)
        if sequence.slot in holders:
            self._finish(holders[sequence.slot], "cancelled")
        self._policy.admitted(sequence)

    def _serve(self, model: LoadedModel, group: list[Sequence]) -> None:
        runner = model.runner
        tokens_left = {each: model.cache.rewind(_slot_of(each), each.tokens) for each in group}
        # A draft needs a pass of its own, and a batch gains more.
        if len(group) == 1 and tokens_left[group[0]] == 1:
            room = runner.capacity - 1 - len(group[0].tokens)
            group[0].guess(min(room, runner.max_logits - 1))
        # Several typists' keys share passes, a token each, which costs less than a pass apiece.
        most_left = _KEYSTROKE_TOKENS if len(group) > 1 else 1
        decoding = [
            each
            for each in group
            if tokens_left[each] <= most_left
            and each.max_tokens
            and (len(group) > 1 or not each.draft)
        ]
        prefilling = {each: tokens_left[each] for each in group if each not in decoding}
        if self._policy.decodes_next(bool(decoding), bool(prefilling)):
            self._decode(model, decoding)
        else:
            chosen = self._policy.next_prefill(prefilling, runner.chunk // _YIELDING_SHARE)
            self._prefill(model, chosen, others_wait=bool(decoding))

    @contextmanager
    def _turn(self, model: LoadedModel, sequences: list[Sequence]) -> Iterator[None]:
        # A GPU's passes are short, and its provider has queued them whole before one could stop.
        on_cpu = model.runner.provider.kind == "cpu"
        first = sequences[0]
        is_owed = any(each.priority < first.priority for each in self._sequences)
        priority = first.priority if on_cpu and not is_owed else Priority.COMPLETION
        # A prompt is worth finishing for the next key, but an answer is not.
        is_one_answer = on_cpu and len(sequences) == 1 and first.written
        only_for = first.id if is_one_answer else None
        started = time.perf_counter()
        try:
            with self.interrupter.during(priority, model.runner.uncaptured, only_for):
                yield
        finally:
            self._turn_seconds = time.perf_counter() - started
            for sequence in sequences:
                sequence.seconds += self._turn_seconds / len(sequences)
                self._policy.had_turn(sequence)

    def _prefill(self, model: LoadedModel, sequence: Sequence, others_wait: bool) -> None:
        runner = model.runner
        slot = _slot_of(sequence)
        chunk = runner.chunk
        if runner.provider.kind == "cpu" and (
            others_wait or sequence.priority != Priority.COMPLETION
        ):
            between_keys = max(_MIN_CHUNK, model.prefill_speed * _YIELDING_SECONDS)
            chunk = int(min(chunk // _YIELDING_SHARE, between_keys))
        start = len(slot.tokens)
        chunk = runner.most_at_once(slot.index, start, chunk)
        tokens = sequence.tokens[start : start + chunk]
        reaches_end = start + len(tokens) == len(sequence.tokens)
        n_logits = 0
        if reaches_end and sequence.max_tokens:
            draft = sequence.draft[: min(runner.max_logits - 1, chunk - len(tokens))]
            tokens += draft
            n_logits = 1 + len(draft)
        with self._turn(model, [sequence]):
            rows = runner.extend(slot.index, start, tokens, n_logits, sequence.needs_all_logits)
        if n_logits:
            sequence.draft = []
        if sequence.written and n_logits == len(tokens):
            model.draft_statistics.timed(n_logits - 1, self._turn_seconds)
        slot.tokens += tokens
        sequence.computed(len(tokens))
        if not reaches_end:
            self._send(NO_CALL, Alive())
        elif not sequence.max_tokens:
            self._finish(sequence, "length")
        for end, row in enumerate(rows, len(slot.tokens) - n_logits + 1):
            # A row counts only if the model has agreed with the draft up to it.
            if sequence.slot is None or sequence.tokens != slot.tokens[:end]:
                break
            self._accept(model, sequence, row)

    def _decode(self, model: LoadedModel, sequences: list[Sequence]) -> None:
        tokens = {
            _slot_of(each).index: each.tokens[len(_slot_of(each).tokens)] for each in sequences
        }
        warning = model.speed.warning
        whole = any(each.needs_all_logits for each in sequences)
        with self._turn(model, sequences):
            rows = model.runner.decode(tokens, model.cache.lengths(), whole)
        if len(sequences) == 1:
            model.speed.record(self._turn_seconds, len(sequences[0].tokens))
            model.draft_statistics.timed(0, self._turn_seconds)
        if model.speed.warning != warning:
            self._send(NO_CALL, SpeedChanged(sequences[0].role, model.speed.warning))
        for sequence in sequences:
            slot = _slot_of(sequence)
            slot.tokens.append(tokens[slot.index])
            sequence.computed(1)
        for sequence, row in zip(sequences, rows, strict=True):
            if len(_slot_of(sequence).tokens) == len(sequence.tokens):
                sequence.draft = []
                self._accept(model, sequence, row)

    def _accept(self, model: LoadedModel, sequence: Sequence, prediction: Prediction) -> None:
        try:
            token = sequence.accept(prediction)
        except BadLogits:
            slot = _slot_of(sequence)
            model.runner.wipe(slot.index)
            self._recheck(model, slot)
            self._send(NO_CALL, Overflowed(sequence.role))
            why = "it produced NaN for this prompt, though it passes its canary"
            self._end(sequence, Failed(why))
            return
        unchecked = time.monotonic() - model.last_checked > _SECONDS_BETWEEN_CANARIES
        if sequence.repetition >= (SUSPICIOUS if unchecked else HOPELESS):
            self._recheck(model, model.cache.least_recent())
        if token:
            self._send(sequence.id, token)
        if sequence.repetition >= HOPELESS:
            self._finish(sequence, "repetition")
        elif sequence.finish:
            self._finish(sequence, sequence.finish)
        elif len(sequence.tokens) >= model.runner.capacity:
            self._finish(sequence, "length")

    def _recheck(self, model: LoadedModel, slot: Slot) -> None:
        model.last_checked = time.monotonic()
        if fault := model.check([slot])[1]:
            raise _CanaryFailed(fault)

    def _finish(self, sequence: Sequence, reason: Finish) -> None:
        self._end(sequence, Finished(reason, sequence.usage(), sequence.stop_logprob))

    def _end(self, sequence: Sequence, reply: Reply) -> None:
        self._sequences.remove(sequence)
        sequence.slot = None
        work = Worked(sequence.role, sequence.priority, sequence.n_computed, sequence.seconds)
        self._send(NO_CALL, work)
        self._send(sequence.id, reply)


class _CanaryFailed(Exception):
    """A model that passed the canary when it was loaded has now failed it."""


def _slot_of(sequence: Sequence) -> Slot:
    assert sequence.slot
    return sequence.slot
