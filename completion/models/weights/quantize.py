"""Block quantisation in the layout of ONNX Runtime's MatMulNBits.

Both quantisers return packed codes `[rows, blocks, bytes]` and scales `[rows, blocks]`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# Inputs are related to each other this many at a time, which keeps the cost linear in a matrix.
_GROUP = 1024
# The calibration text is short, so its correlations are only partly believed.
_DAMPING = 0.3
_SCALE_SHIFTS = (-1.0, -0.5, 0.0, 0.5, 1.0)


class Blocks(NamedTuple):
    """Rows in blocks of 32, in which a weight is its level times the scale, plus any offset."""

    levels: Array
    scales: Array
    offsets: Array | None = None


def quantize(rows: Array, bits: int, block: int, scale_type: np.dtype[Any]) -> tuple[Array, Array]:
    """Rounds to the nearest level, which is good enough at 8 bits."""
    blocks = rows.reshape(len(rows), -1, block)
    middle = 1 << (bits - 1)
    scales = (_peaks(blocks, axis=-1) / -middle).astype(scale_type)
    return packed(_levels(blocks, scales.astype(np.float32)[..., None], middle), bits), scales


class Compensator:
    """4-bit rounding that passes each weight's error on to those not yet rounded, as GPTQ does.

    It is fitted to inputs that the matrix really sees, so errors cancel in its output.
    """

    def __init__(self, inputs: Array, block: int, scale_type: np.dtype[Any]) -> None:
        self._block = block
        self._scale_type = scale_type
        self._factors = [
            _factor(inputs[:, at : at + _GROUP]) for at in range(0, inputs.shape[1], _GROUP)
        ]

    def quantize(self, rows: Array) -> tuple[Array, Array]:
        columns = rows.T.copy()
        scales = []
        for index, factor in enumerate(self._factors):
            group = columns[index * _GROUP :][:_GROUP]
            errors = np.empty_like(group)
            for start in range(0, len(group), self._block):
                block = slice(start, start + self._block)
                group[block] -= factor[:start, block].T @ errors[:start]
                scales.append(self._round(group[block], factor[block, block], errors[block]))
        return packed(columns.T.reshape(len(rows), -1, self._block), 4), np.stack(scales, axis=1)

    def _round(self, block: Array, factor: Array, errors: Array) -> Array:
        """Replaces the block's weights by their levels, fills in `errors`, and returns scales."""
        stored = _best_scales(block, factor.diagonal() ** -2).astype(self._scale_type)
        scales = stored.astype(np.float32)
        for at in range(len(block)):
            wanted = block[at] - factor[:at, at] @ errors[:at]
            block[at] = _levels(wanted, scales, 8)
            errors[at] = (wanted - block[at] * scales) / factor[at, at]
        return stored


def _factor(inputs: Array) -> Array:
    """The upper Cholesky factor of the inverse of the inputs' second moments."""
    moments = (inputs.T @ inputs).astype(np.float64)
    energy = moments.diagonal()
    damped = moments + np.diag(_DAMPING * energy + 0.01 * np.median(energy) + 1e-12)
    return np.linalg.cholesky(np.linalg.inv(damped)).T.astype(np.float32)


def _best_scales(block: Array, importance: Array) -> Array:
    """Of a few candidates for each row, the scale with the least weighted error."""
    peaks = _peaks(block, axis=0)
    importance = importance / importance.max()
    best = np.zeros_like(peaks)
    best_gain = np.zeros_like(peaks)
    for shift in _SCALE_SHIFTS:
        levels = _levels(block, peaks / -(8 + shift), 8)
        overlap = importance @ (levels * block)
        scales = overlap / np.maximum(importance @ (levels * levels), 1e-30)
        better = scales * overlap > best_gain
        best = np.where(better, scales, best)
        best_gain = np.where(better, scales * overlap, best_gain)
    return best


def _peaks(blocks: Array, axis: int) -> Array:
    """The value furthest from zero, which takes the one level that has no opposite."""
    highest = blocks.max(axis=axis)
    lowest = blocks.min(axis=axis)
    result: Array = np.where(highest > -lowest, highest, lowest)
    return result


def _levels(values: Array, scales: Array, middle: int) -> Array:
    levels: Array = values / np.where(scales == 0, np.float32(1), scales)
    return np.clip(np.rint(levels, out=levels), -middle, middle - 1, out=levels)


def packed(levels: Array, bits: int) -> Array:
    codes: Array = levels.astype(np.int8).view(np.uint8) + (1 << (bits - 1))
    if bits == 4:
        codes = codes[..., 0::2] | (codes[..., 1::2] << 4)
    return codes


def zero_code(bits: int) -> int:
    """A byte of codes that all stand for zero."""
    return int(packed(np.zeros(2), bits)[0])


def dequantize(codes: Array, scales: Array, bits: int) -> Array:
    if bits == 4:
        codes = np.stack([codes & 15, codes >> 4], axis=-1).reshape(*scales.shape, -1)
    levels = codes.astype(np.float32) - (1 << (bits - 1))
    weights: Array = levels * scales.astype(np.float32)[..., None]
    return weights.reshape(len(codes), -1)
