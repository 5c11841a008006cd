"""Rounding weights while real code runs through the model, a matrix at a time."""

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
# Balancing needs only the size of each input, and not how inputs go together.
_LENGTH_TO_BALANCE = 64
_VALUES_AT_ONCE = 1 << 23


def write_calibrated(
    weights: WeightsFile,
    checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    advance: Callable[[Matrix], None],
) -> None:
    """Writes 4-bit or rotated matrices, each fitted to the output of the rounded ones before it."""
    layout = weights.layout

    def write(matrix: Matrix, inputs: Array) -> None:
        if layout.is_rotated(matrix):
            weights.write_rotated(matrix, checkpoint, inputs)
            advance(matrix)
        elif layout.is_calibrated(matrix):
            compensator = Compensator(inputs, layout.block(matrix), layout.floats)
            start = 0
            for rows in checkpoint.rows(matrix, _VALUES_AT_ONCE):
                weights.write_quantized(matrix, *compensator.quantize(rows), start)
                start += len(rows)
            advance(matrix)

    length = min(_LENGTH_TO_BALANCE if layout.variant.rotated else _LENGTH, layout.n_positions)
    hidden = Reference(weights, write).hidden(_calibration_tokens(tokenizer, length))
    write(layout.network.head, hidden.reshape(-1, hidden.shape[-1]))


def _calibration_tokens(tokenizer: Tokenizer, length: int) -> Array:
    """Midline's own source, which is real code that every installation has."""
    paths = sorted(Path(completion.__file__).parent.rglob("*.py"))
    texts = [text for path in paths if len(text := path.read_text(encoding="utf-8")) > 4000]
    middles = [text[len(text) // 2 :] for text in texts[:: len(texts) // _N_TEXTS][:_N_TEXTS]]
    return np.array([tokenizer.encode_prompt([text])[:length] for text in middles])
