"""Runners for hybrids, which have a recurrent state beside their KV cache.

All slots' snapshots are numbered buffers, of which the first is the empty state.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from completion.base import system
from completion.devices.provider import SNAPSHOTS_PER_SLOT, Provider
from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.runners.runner import Runner, RunnerSpec
from completion.engine.worker.runners.shared_cache import SharedCacheRunner
from completion.engine.worker.runners.slot_buffers import PerSlotRunner
from completion.engine.worker.runners.snapshots import Snapshots

_EMPTY = 0


def state_shapes(session: Any) -> dict[str, list[int]]:
    """The shape of each part of one slot's recurrent state, by the name of its input."""
    inputs = session.get_inputs()
    return {each.name: each.shape[1:] for each in inputs if each.name.startswith("before")}


def _output_of(name: str) -> str:
    return name.replace("before", "after")


class _Hybrid(Runner):
    """A mixin that adds recurrent state to a runner, which holds the KV cache."""

    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        self._shapes = state_shapes(session)
        self._sizes = [4 * math.prod(shape) for shape in self._shapes.values()]
        self.state_bytes = sum(self._sizes)
        self._n_buffers = 1 + self.n_slots * SNAPSHOTS_PER_SLOT
        firsts = range(1, self._n_buffers, SNAPSHOTS_PER_SLOT)
        self._snapshots = [Snapshots(range(first, first + SNAPSHOTS_PER_SLOT)) for first in firsts]

    @abstractmethod
    def _bind_state(self, slot: int, before: int, after: int) -> None: ...

    @abstractmethod
    def _copy_state(self, source: int, target: int) -> None: ...

    def extend(
        self, slot: int, start: int, tokens: Sequence[int], n_logits: int, whole: bool = True
    ) -> list[Prediction]:
        before, after = self._buffers_for(slot, start)
        self._bind_state(slot, before, after)
        found = super().extend(slot, start, tokens, n_logits, whole)  # type: ignore[safe-super]
        self._snapshots[slot].held[start + len(tokens)] = after
        return found

    def resumable(self, slot: int, length: int) -> int:
        return self._snapshots[slot].latest(length)

    def rewind(self, slot: int, length: int) -> int:
        return self._snapshots[slot].rewind(length)

    def expect(self, slot: int, length: int) -> None:
        self._snapshots[slot].goal = length

    def most_at_once(self, slot: int, start: int, chunk: int) -> int:
        return self._snapshots[slot].most_at_once(start, chunk)

    def pretend(self, slot: int, length: int) -> None:
        self._copy_state(_EMPTY, self._start_anew(slot, length))

    def copy(self, source: int, target: int, length: int) -> int:
        snapshots = self._snapshots[target]
        snapshots.rewind(0)
        for each, buffer in self._snapshots[source].held.items():
            if each <= length:
                snapshots.held[each] = snapshots.spare()
                self._copy_state(buffer, snapshots.held[each])
        return super().copy(source, target, snapshots.latest(length))  # type: ignore[safe-super]

    def wipe(self, slot: int) -> None:
        self.rewind(slot, 0)
        super().wipe(slot)  # type: ignore[safe-super]

    def _buffers_for(self, slot: int, start: int) -> tuple[int, int]:
        """The state buffer that a pass from `start` reads, and the one that it writes."""
        snapshots = self._snapshots[slot]
        if snapshots.rewind(start) != start:
            raise ValueError(f"slot {slot} has no snapshot after {start} tokens")
        return snapshots.held.get(start, _EMPTY), snapshots.spare()

    def _start_anew(self, slot: int, length: int) -> int:
        """Drops the slot's snapshots, and returns the buffer for a new one at `length`."""
        snapshots = self._snapshots[slot]
        snapshots.rewind(0)
        snapshots.held[length] = snapshots.spare()
        return snapshots.held[length]


class SharedHybridRunner(_Hybrid, SharedCacheRunner):
    # Padding would go into the recurrent state.
    padded_lengths = ()

    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        self._offsets = [0, *accumulate(self._sizes)][:-1]
        self._states = [self._memory.allocate(self.state_bytes) for _ in range(self._n_buffers)]
        # A batch needs its slots side by side, and a CUDA graph needs them where they were.
        self._batch_before = self._memory.allocate(self.n_slots * self.state_bytes)
        self._batch_after = self._memory.allocate(self.n_slots * self.state_bytes)
        self._memory.synchronize()

    def decode(
        self, tokens: dict[int, int], lengths: Sequence[int], whole: bool = True
    ) -> list[Prediction]:
        if len(tokens) == 1 and not self.provider.captures_passes:
            return Runner.decode(self, tokens, lengths, whole)
        # Idle slots in the batch compute from whatever is there, and their result is not taken.
        buffers = {slot: self._buffers_for(slot, lengths[slot]) for slot in tokens}
        for slot, (before, _) in buffers.items():
            self._copy_parts(self._parts(before), self._batch_parts(self._batch_before, slot))
        self._memory.synchronize()
        rows = super().decode(tokens, lengths, whole)
        for slot, (_, after) in buffers.items():
            self._copy_parts(self._batch_parts(self._batch_after, slot), self._parts(after))
            self._snapshots[slot].held[lengths[slot] + 1] = after
        self._memory.synchronize()
        return rows

    def save(self, slot: int, length: int) -> Any:
        state = np.frombuffer(system.untouched_zeros(self.state_bytes), np.uint8)
        address = self._states[self._snapshots[slot].held[length]]
        self._memory.copy(state.ctypes.data, address, self.state_bytes)
        return super().save(slot, length), state

    def restore(self, slot: int, rows: Any, length: int) -> None:
        keys_and_values, state = rows
        super().restore(slot, keys_and_values, length)
        address = self._states[self._start_anew(slot, length)]
        self._memory.copy(address, state.ctypes.data, self.state_bytes)

    def _bind(self, slots: range) -> Any:
        binding = super()._bind(slots)
        before = self._batch_parts(self._batch_before, slots.start)
        after = self._batch_parts(self._batch_after, slots.start)
        self._bind_parts(binding, len(slots), before, after)
        return binding

    def _bind_state(self, slot: int, before: int, after: int) -> None:
        binding = self._binding(range(slot, slot + 1))
        self._bind_parts(binding, 1, self._parts(before), self._parts(after))

    def _bind_parts(self, binding: Any, batch: int, before: list[int], after: list[int]) -> None:
        device = self.provider.memory_type
        for (name, shape), old, new in zip(self._shapes.items(), before, after, strict=True):
            binding.bind_input(name, device, 0, np.float32, [batch, *shape], old)
            binding.bind_output(_output_of(name), device, 0, np.float32, [batch, *shape], new)

    def _copy_state(self, source: int, target: int) -> None:
        self._memory.copy(self._states[target], self._states[source], self.state_bytes)
        self._memory.synchronize()

    def _copy_parts(self, sources: list[int], targets: list[int]) -> None:
        for source, target, size in zip(sources, targets, self._sizes, strict=True):
            self._memory.copy(target, source, size)

    def _parts(self, buffer: int) -> list[int]:
        return [self._states[buffer] + offset for offset in self._offsets]

    def _batch_parts(self, address: int, slot: int) -> list[int]:
        places = zip(self._offsets, self._sizes, strict=True)
        return [address + self.n_slots * offset + slot * size for offset, size in places]


class PerSlotHybridRunner(_Hybrid, PerSlotRunner):
    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        zeros = [np.zeros((1, *shape), np.float32) for shape in self._shapes.values()]
        self._states = [list(map(self.allocate, zeros)) for _ in range(self._n_buffers)]

    def _bind_state(self, slot: int, before: int, after: int) -> None:
        parts = zip(self._shapes, self._states[before], self._states[after], strict=True)
        for name, old, new in parts:
            self._bindings[slot].bind_ortvalue_input(name, old)
            self._bindings[slot].bind_ortvalue_output(_output_of(name), new)

    def _copy_state(self, source: int, target: int) -> None:
        for old, new in zip(self._states[source], self._states[target], strict=True):
            new.update_inplace(old)
