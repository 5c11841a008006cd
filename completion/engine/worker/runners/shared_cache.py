"""CPU and CUDA: all slots in one `[slots, heads, length, size]` tensor, so decoding can batch."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from completion.base import system
from completion.devices.provider import Provider
from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.runners.captured import ALIGNMENT, CapturedPass
from completion.engine.worker.runners.runner import Array, Runner, RunnerSpec


class SharedCacheRunner(Runner):
    # Most keys begin with a pass of a few tokens. Padded to one of these, it can be captured.
    padded_lengths: tuple[int, ...] = (4, 8, 16)

    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        self._row_bytes = self.head_size * np.dtype(self.cache_dtype).itemsize
        self._slot_bytes = self.n_kv_heads * self.capacity * self._row_bytes
        self._memory = provider.raw_memory()
        n_bytes = self.n_slots * self._slot_bytes
        # One block, as a driver rounds each allocation up.
        spacing = n_bytes + -n_bytes % ALIGNMENT
        first = self._memory.allocate(spacing * len(self.cache_names))
        self._addresses = [first + index * spacing for index in range(len(self.cache_names))]
        self._memory.synchronize()
        self._bindings: dict[range, Any] = {}
        # By the slots, and the tokens in each.
        self._captured: dict[tuple[range, int], CapturedPass] = {}

    def extend(
        self, slot: int, start: int, tokens: Sequence[int], n_logits: int, whole: bool = True
    ) -> list[Prediction]:
        slots = range(slot, slot + 1)
        if length := self._padded_length(start, len(tokens)):
            # No token attends to later ones, and their rows lie beyond what the slot holds.
            padded = np.array([[*tokens] + [0] * (length - len(tokens))])
            found = self._replay(slots, padded, np.array([start]), whole)
            return found[len(tokens) - n_logits : len(tokens)]
        wanted = self.wanted(len(tokens), n_logits)
        inputs = self.fused_inputs(np.array([tokens]), np.array([start]), wanted)
        return self.run(self.session, self._binding(slots), inputs, whole)[:n_logits]

    def decode(
        self, tokens: dict[int, int], lengths: Sequence[int], whole: bool = True
    ) -> list[Prediction]:
        # A batch is a run of neighbours. Idle ones in it write just past what they hold.
        slots = range(min(tokens), max(tokens) + 1)
        column = np.array([[tokens.get(slot, 0)] for slot in slots])
        starts = np.array([lengths[slot] for slot in slots])
        rows = [slot - slots.start for slot in tokens]
        if self.provider.captures_passes:
            found = self._replay(slots, column, starts, whole)
            return [found[row] for row in rows]
        inputs = self.fused_inputs(column, starts, rows)
        return self.run(self.session, self._binding(slots), inputs, whole)

    def _padded_length(self, start: int, n_tokens: int) -> int | None:
        """The length of the captured pass that these tokens fit, if there is one."""
        if not self.provider.captures_passes or not self.padded_lengths:
            return None
        room = self.capacity - start
        return next((each for each in (1, *self.padded_lengths) if n_tokens <= each <= room), None)

    def _replay(self, slots: range, tokens: Array, starts: Array, whole: bool) -> list[Prediction]:
        inputs = self.fused_inputs(tokens, starts, range(tokens.size))
        key = slots, tokens.shape[1]
        if key not in self._captured:
            graph_id = len(self._captured) + 1
            self._captured[key] = CapturedPass(self, self._bind(slots), inputs, graph_id)
        return self._captured[key].run(inputs, whole)

    def copy(self, source: int, target: int, length: int) -> int:
        for address in self._addresses:
            for head in range(self.n_kv_heads):
                base = address + head * self.capacity * self._row_bytes
                places = (base + slot * self._slot_bytes for slot in (target, source))
                self._memory.copy(next(places), next(places), length * self._row_bytes)
        self._memory.synchronize()
        return length

    def save(self, slot: int, length: int) -> Any:
        shape = len(self._addresses), self.n_kv_heads, length * self._row_bytes
        # Mapped apart from the heap, so that dropping it gives the memory back.
        rows = np.frombuffer(system.untouched_zeros(math.prod(shape)), np.uint8).reshape(shape)
        for saved, address in self._heads(slot, rows):
            self._memory.copy(saved, address, length * self._row_bytes)
        return rows

    def restore(self, slot: int, rows: Any, length: int) -> None:
        for saved, address in self._heads(slot, rows):
            self._memory.copy(address, saved, length * self._row_bytes)

    def _heads(self, slot: int, rows: Array) -> Iterator[tuple[int, int]]:
        """Where each head of each tensor starts, in a saved copy and in a slot."""
        saved = count(rows.ctypes.data, rows.shape[2])
        for address in self._addresses:
            for head in range(self.n_kv_heads):
                offset = slot * self._slot_bytes + head * self.capacity * self._row_bytes
                yield next(saved), address + offset

    def wipe(self, slot: int) -> None:
        for address in self._addresses:
            self._memory.zero(address + slot * self._slot_bytes, self._slot_bytes)
        self._memory.synchronize()

    def _binding(self, slots: range) -> Any:
        if slots not in self._bindings:
            self._bindings[slots] = self._bind(slots)
        return self._bindings[slots]

    def _bind(self, slots: range) -> Any:
        binding = self.session.io_binding()
        shape = [len(slots), self.n_kv_heads, self.capacity, self.head_size]
        for (past, present), address in zip(self.cache_names, self._addresses, strict=True):
            start = address + slots.start * self._slot_bytes
            binding.bind_input(past, self.provider.memory_type, 0, self.cache_type, shape, start)
            binding.bind_output(
                present, self.provider.memory_type, 0, self.cache_type, shape, start
            )
        return binding
