"""One interface over the ways that providers can hold a KV cache.

The cache is allocated once, on the device, and bound as both past and present. Rewinding is
passing a smaller `start`, which for a hybrid must be one that `rewind` gave. The last row of every
slot is scratch, for padding and idle slots.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from completion.devices.operators import is_at_least
from completion.devices.provider import Provider
from completion.engine.worker.decoding.prediction import Prediction

Array = NDArray[Any]
# ONNX's number for each type of cache, and a numpy type of its size.
_CACHE_TYPES = {
    "tensor(float)": (1, np.float32),
    "tensor(float16)": (10, np.float16),
    "tensor(bfloat16)": (16, np.uint16),
}
# In 1.23 and 1.26, it divides by the number of rows and the process dies.
_TOP_K_TAKES_NO_ROWS = is_at_least(onnxruntime.__version__, (1, 32))


@dataclass(frozen=True, slots=True)
class RunnerSpec:
    graph: Path
    n_slots: int
    context_size: int
    threads: int


class Runner(ABC):
    # The most predictions that one `extend` can return.
    max_logits = 16
    # Of one snapshot, for a hybrid.
    state_bytes = 0

    def __init__(self, provider: Provider, spec: RunnerSpec, session: Any) -> None:
        self.provider = provider
        self.session = session
        self.n_slots = spec.n_slots
        self.capacity = spec.context_size
        self.chunk = provider.chunk
        inputs = {each.name: each for each in session.get_inputs()}
        self.input_names = set(inputs)
        self.cache_names = [
            (name, name.replace("past", "present")) for name in inputs if name.startswith("past")
        ]
        first = inputs[self.cache_names[0][0]]
        _, self.n_kv_heads, _, self.head_size = first.shape
        self.cache_type, self.cache_dtype = _CACHE_TYPES[first.type]
        outputs = {each.name: each.shape for each in session.get_outputs()}
        self.n_logits: int = outputs["logits"][1]
        self._n_best: int = outputs["best_tokens"][1]
        self._device_logits: dict[int, Any] = {}
        self.uncaptured = onnxruntime.RunOptions()
        self.uncaptured.add_run_config_entry("gpu_graph_id", "-1")

    @abstractmethod
    def extend(
        self, slot: int, start: int, tokens: Sequence[int], n_logits: int, whole: bool = True
    ) -> list[Prediction]:
        """Writes `tokens` from `start` on, and predicts what follows the last `n_logits` of them.

        Without `whole`, predictions have only the best tokens, and no row of logits.
        """

    def decode(
        self, tokens: dict[int, int], lengths: Sequence[int], whole: bool = True
    ) -> list[Prediction]:
        """One more token in each of some slots. `lengths` has what every slot holds so far."""
        return [
            self.extend(slot, lengths[slot], [token], 1, whole)[0] for slot, token in tokens.items()
        ]

    def resumable(self, slot: int, length: int) -> int:
        """The longest start of the slot, up to `length`, from which a pass can continue."""
        return length

    def rewind(self, slot: int, length: int) -> int:
        """Forgets what the slot holds beyond `length`, and returns how many tokens are left."""
        return length

    def expect(self, slot: int, length: int) -> None:  # noqa: B027
        """Says where the slot's prompt ends, near which it will be rewound."""

    def most_at_once(self, slot: int, start: int, chunk: int) -> int:
        """How many tokens the next pass of a prefill should take."""
        return chunk

    def pretend(self, slot: int, length: int) -> None:  # noqa: B027
        """Lets a pass start at `length` with nothing before it, to time it."""

    @abstractmethod
    def copy(self, source: int, target: int, length: int) -> int:
        """Copies the start of one slot to another, and returns how many tokens it could."""

    @abstractmethod
    def wipe(self, slot: int) -> None:
        """Zeroes a slot, because masking does not stop a NaN in an unused row."""

    def save(self, slot: int, length: int) -> Any:
        """A copy of the start of a slot, for `restore`. The plan allows it only on a CPU."""
        raise NotImplementedError

    def restore(self, slot: int, rows: Any, length: int) -> None:
        raise NotImplementedError

    def fused_inputs(self, tokens: Array, starts: Array, wanted: Sequence[int]) -> dict[str, Array]:
        positions = starts[:, None] + np.arange(tokens.shape[1])
        inputs = {
            "tokens": tokens,
            "positions": positions,
            "last_positions": positions[:, -1],
            "total_length": [positions.max() + 1],
            "wanted": wanted,
        }
        return {
            name: np.ascontiguousarray(value, np.int32)
            for name, value in inputs.items()
            if name in self.input_names
        }

    def run(
        self, session: Any, binding: Any, inputs: dict[str, Array], whole: bool
    ) -> list[Prediction]:
        for name, value in inputs.items():
            binding.bind_cpu_input(name, value)
        n_rows = len(inputs["wanted"])
        on_host = self.empty_best(n_rows)
        if whole or self.provider.kind == "cpu":
            on_host["logits"] = np.empty((n_rows, self.n_logits), np.float32)
        else:
            binding.bind_ortvalue_output("logits", self.logits_on_device(n_rows))
        for name, array in on_host.items():
            place = (0, array.dtype.type, array.shape, array.ctypes.data) if n_rows else ()
            binding.bind_output(name, "cpu", *place)
        session.run_with_iobinding(binding, self.uncaptured)
        return predictions_of(on_host, on_host["logits"] if whole else None)

    def empty_best(self, n_rows: int) -> dict[str, Array]:
        """Room for the graph's own choice of tokens, by the names of its outputs."""
        return {
            "best_tokens": np.empty((n_rows, self._n_best), np.int64),
            "best_probabilities": np.empty((n_rows, self._n_best), np.float32),
        }

    def logits_on_device(self, n_rows: int) -> Any:
        """Room for logits that may never be fetched, which all passes of that size share."""
        if n_rows not in self._device_logits:
            self._device_logits[n_rows] = self.allocate(
                np.zeros((n_rows, self.n_logits), np.float32)
            )
        return self._device_logits[n_rows]

    def allocate(self, values: Array) -> Any:
        """A copy of `values` on the device."""
        device = self.provider.memory_type
        if device != "webgpu":
            return onnxruntime.OrtValue.ortvalue_from_numpy(
                values, device, 0, self.provider.vendor_id
            )
        buffer = self.session.create_ortvalue_from_shape_and_type(
            values.shape, values.dtype, device
        )
        buffer.update_inplace(values)
        return buffer

    def wanted(self, n_tokens: int, n_logits: int) -> range:
        # GPU kernels are not relied on for empty tensors, and one spare row costs them little.
        takes_none = self.provider.kind == "cpu" and _TOP_K_TAKES_NO_ROWS
        n_rows = n_logits if takes_none else max(n_logits, 1)
        return range(n_tokens - n_rows, n_tokens)


def predictions_of(best: Any, logits: Array | None) -> list[Prediction]:
    """One for each row of a pass's outputs. `best` has those that `empty_best` names."""
    rows = zip(best["best_tokens"], best["best_probabilities"], strict=True)
    return [
        Prediction(tokens, probabilities, None if logits is None else logits[index])
        for index, (tokens, probabilities) in enumerate(rows)
    ]


def open_session(provider: Provider, spec: RunnerSpec, sizes: dict[str, int]) -> Any:
    # MIGraphX's own cache key ignores the weights and has confused shapes, so each gets a folder.
    shape = "-".join(map(str, [onnxruntime.__version__, *sizes.values()]))
    compile_cache = spec.graph / "compiled" / shape
    return provider.open_session(spec.graph / "model.onnx", spec.threads, compile_cache, sizes)
