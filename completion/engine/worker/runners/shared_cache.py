"""CPU and CUDA: all slots in one `[slots, heads, length, size]` tensor, so decoding can batch."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnxruntime import OrtValue, RunOptions

from completion.base import system
from completion.devices.provider import Provider
from completion.engine.worker.runners.runner import Array, Runner, RunnerSpec


class SharedCacheRunner(Runner):
    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        self._row_bytes = self.head_size * np.dtype(self.cache_dtype).itemsize
        self._slot_bytes = self.n_kv_heads * self.capacity * self._row_bytes
        self._memory = provider.raw_memory()
        n_bytes = self.n_slots * self._slot_bytes
        self._addresses = [self._memory.allocate(n_bytes) for _ in self.cache_names]
        self._memory.synchronize()
        self._bindings: dict[range, Any] = {}
        self._captured: dict[range, _CapturedStep] = {}

    def extend(self, slot: int, start: int, tokens: Sequence[int], n_logits: int) -> Array:
        wanted = self.wanted(len(tokens), n_logits)
        inputs = self.fused_inputs(np.array([tokens]), np.array([start]), wanted)
        logits = self.run(self.session, self._binding(range(slot, slot + 1)), inputs)
        return logits[len(logits) - n_logits :]

    def decode(self, tokens: dict[int, int], lengths: Sequence[int]) -> Sequence[Array]:
        # A batch is a run of neighbours. Idle ones in it write just past what they hold.
        slots = range(min(tokens), max(tokens) + 1)
        column = np.array([[tokens.get(slot, 0)] for slot in slots])
        starts = np.array([lengths[slot] for slot in slots])
        rows = [slot - slots.start for slot in tokens]
        if not self.provider.captures_decoding:
            inputs = self.fused_inputs(column, starts, rows)
            return list(self.run(self.session, self._binding(slots), inputs))
        inputs = self.fused_inputs(column, starts, range(len(slots)))
        if slots not in self._captured:
            graph_id = len(self._captured) + 1
            self._captured[slots] = _CapturedStep(self, self._bind(slots), inputs, graph_id)
        return list(self._captured[slots].run(inputs)[rows])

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


class _CapturedStep:
    """A decoding step whose buffers never move, so that CUDA can replay it as one graph."""

    def __init__(self, runner: Runner, binding: Any, inputs: dict[str, Array], graph_id: int):
        self._session = runner.session
        self._binding = binding
        self._options = RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(graph_id))
        device = runner.provider.memory_type
        self._inputs = {
            name: OrtValue.ortvalue_from_numpy(value.copy(), device, 0)
            for name, value in inputs.items()
            if name != "total_length"
        }
        for name, value in self._inputs.items():
            binding.bind_ortvalue_input(name, value)
        # Read on the host and frozen at capture; the true lengths are in `last_positions`.
        binding.bind_cpu_input("total_length", np.array([runner.capacity], np.int32))
        shape = [len(inputs["wanted"]), runner.n_logits]
        self._logits = OrtValue.ortvalue_from_shape_and_type(shape, np.float32, device, 0)
        binding.bind_ortvalue_output("logits", self._logits)

    def run(self, inputs: dict[str, Array]) -> Array:
        for name, value in self._inputs.items():
            value.update_inplace(inputs[name])
        # The runtime computes on a stream of its own, which does not wait for these copies.
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding, self._options)
        return np.array(self._logits.numpy())
