"""A pass whose buffers never move, so that CUDA can replay it as one graph."""

from typing import Any

import numpy as np
from onnxruntime import OrtValue, RunOptions

from completion.engine.worker.decoding.prediction import Prediction
from completion.engine.worker.runners.runner import Array, Runner, predictions_of

# Kernels expect each tensor to start on such a boundary.
ALIGNMENT = 256


class _Bundle:
    """Small tensors side by side on the device, so that one copy moves them all."""

    def __init__(self, examples: dict[str, Array], device: str) -> None:
        offsets = [0]
        for example in examples.values():
            offsets.append(offsets[-1] + example.nbytes + -example.nbytes % ALIGNMENT)
        self._record = np.dtype(
            {
                "names": list(examples),
                "formats": [(each.dtype, each.shape) for each in examples.values()],
                "offsets": offsets[:-1],
                "itemsize": offsets[-1],
            }
        )
        self._on_device = OrtValue.ortvalue_from_shape_and_type([offsets[-1]], np.uint8, device, 0)
        address = self._on_device.data_ptr()
        # The arguments that bind each tensor.
        self.places = [
            (name, device, 0, example.dtype.type, example.shape, address + offset)
            for (name, example), offset in zip(examples.items(), offsets, strict=False)
        ]

    def send(self, tensors: dict[str, Array]) -> None:
        record = np.zeros(1, self._record)
        for name, value in tensors.items():
            record[name] = value
        self._on_device.update_inplace(record.view(np.uint8))

    def fetch(self) -> Any:
        return np.array(self._on_device.numpy()).view(self._record)[0]


class CapturedPass:
    """`inputs` give the shapes, which all later ones must have."""

    def __init__(self, runner: Runner, binding: Any, inputs: dict[str, Array], graph_id: int):
        self._session = runner.session
        self._binding = binding
        self._options = RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(graph_id))
        device = runner.provider.memory_type
        n_rows = len(inputs["wanted"])
        self._inputs = _Bundle(_on_device(inputs), device)
        self._best = _Bundle(runner.empty_best(n_rows), device)
        self._logits = runner.logits_on_device(n_rows)
        for place in self._inputs.places:
            binding.bind_input(*place)
        for place in self._best.places:
            binding.bind_output(*place)
        binding.bind_ortvalue_output("logits", self._logits)
        # Read on the host and frozen at capture; the true lengths are in `last_positions`.
        self._total_length = np.array([runner.capacity], np.int32)
        binding.bind_cpu_input("total_length", self._total_length)

    def run(self, inputs: dict[str, Array], whole: bool) -> list[Prediction]:
        self._inputs.send(_on_device(inputs))
        # The runtime computes on a stream of its own, which does not wait for that copy.
        self._binding.synchronize_inputs()
        self._session.run_with_iobinding(self._binding, self._options)
        return predictions_of(self._best.fetch(), np.array(self._logits.numpy()) if whole else None)


def _on_device(inputs: dict[str, Array]) -> dict[str, Array]:
    return {name: value for name, value in inputs.items() if name != "total_length"}
