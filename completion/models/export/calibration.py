"""Rounding weights to 4 bits while real code runs through the model, a matrix at a time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import completion
from completion.models.architectures.network import Matrix
from completion.models.checkpoint import Checkpoint
from completion.models.export.reference import Reference
from completion.models.export.weights import WeightsFile
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.weights.quantize import Array, Compensator

_N_TEXTS = 4
_LENGTH = 256
_VALUES_AT_ONCE = 1 << 23


def write_calibrated(
    weights: WeightsFile,
    checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    advance: Callable[[Matrix], None],
) -> None:
    """Writes the 4-bit matrices, each fitted to the output of the rounded ones before it."""
    layout = weights.layout

    def write(matrix: Matrix, inputs: Array) -> None:
        if layout.is_calibrated(matrix):
            compensator = Compensator(inputs, layout.block(matrix), layout.floats)
            start = 0
            for rows in checkpoint.rows(matrix, _VALUES_AT_ONCE):
                weights.write_quantized(matrix, *compensator.quantize(rows), start)
                start += len(rows)
            advance(matrix)

    hidden = Reference(weights, write).hidden(_calibration_tokens(tokenizer, layout.n_positions))
    write(layout.network.head, hidden.reshape(-1, hidden.shape[-1]))


def _calibration_tokens(tokenizer: Tokenizer, n_positions: int) -> Array:
    """Midline's own source, which is real code that every installation has."""
    paths = sorted(Path(completion.__file__).parent.rglob("*.py"))
    texts = [text for path in paths if len(text := path.read_text(encoding="utf-8")) > 4000]
    middles = [text[len(text) // 2 :] for text in texts[:: len(texts) // _N_TEXTS][:_N_TEXTS]]
    return np.array(
        [tokenizer.encode_prompt([text])[: min(_LENGTH, n_positions)] for text in middles]
    )
