"""Providers that cannot bind at an offset: a set of buffers per slot, and no batching."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from completion.devices.provider import Provider
from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.runners.runner import Array, Runner, RunnerSpec, open_session


class _SlotBuffers(Runner):
    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        self._buffers = [
            [self.allocate(self._zeros()) for _ in self.cache_names] for _ in range(self.n_slots)
        ]

    def wipe(self, slot: int) -> None:
        for buffer in self._buffers[slot]:
            buffer.update_inplace(self._zeros())

    def _zeros(self) -> Array:
        return np.zeros((1, self.n_kv_heads, self.capacity, self.head_size), self.cache_dtype)

    def _bind_slots(self, session: Any) -> list[Any]:
        bindings = [session.io_binding() for _ in self._buffers]
        for binding, buffers in zip(bindings, self._buffers, strict=True):
            for (past, present), buffer in zip(self.cache_names, buffers, strict=True):
                binding.bind_ortvalue_input(past, buffer)
                binding.bind_ortvalue_output(present, buffer)
        return bindings


class PerSlotRunner(_SlotBuffers):
    """The fused graph, on WebGPU."""

    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        super().__init__(provider, spec, session)
        self._bindings = self._bind_slots(self.session)

    def extend(
        self, slot: int, start: int, tokens: Sequence[int], n_logits: int, whole: bool = True
    ) -> list[Prediction]:
        wanted = self.wanted(len(tokens), n_logits)
        inputs = self.fused_inputs(np.array([tokens]), np.array([start]), wanted)
        return self.run(self.session, self._bindings[slot], inputs, whole)[:n_logits]

    def copy(self, source: int, target: int, length: int) -> int:
        for old, new in zip(self._buffers[source], self._buffers[target], strict=True):
            new.update_inplace(old)
        return length


class FixedShapeRunner(_SlotBuffers):
    """The plain graph, as one program for a single token and one for a padded chunk."""

    max_logits = 1

    def __init__(self, provider: Provider, spec: RunnerSpec) -> None:
        sizes = {"capacity": spec.context_size, "n_wanted": 1}
        self._sessions = {
            length: open_session(provider, spec, sizes | {"length": length})
            for length in (1, provider.chunk)
        }
        super().__init__(provider, spec, self._sessions[1])
        self._bindings = {n: self._bind_slots(session) for n, session in self._sessions.items()}

    def extend(
        self, slot: int, start: int, tokens: Sequence[int], n_logits: int, whole: bool = True
    ) -> list[Prediction]:
        length = 1 if len(tokens) == 1 else self.chunk
        positions = np.minimum(start + np.arange(length, dtype=np.int32), self.capacity - 1)
        cache_rows = np.zeros((1, self.n_kv_heads, length, 3), np.int64)
        cache_rows[..., 1] = np.arange(self.n_kv_heads)[:, None]
        cache_rows[..., 2] = positions
        inputs = {
            "tokens": np.array([[*tokens] + [0] * (length - len(tokens))], np.int32),
            "positions": positions[None],
            "cache_rows": cache_rows,
            "cache_positions": np.arange(self.capacity, dtype=np.int32),
            "wanted": np.array([len(tokens) - 1], np.int32),
        }
        return self.run(self._sessions[length], self._bindings[length][slot], inputs, whole)[
            :n_logits
        ]

    def copy(self, source: int, target: int, length: int) -> int:
        # AMD's runtime has no copy from device to device, so the prefix is computed again.
        return 0
