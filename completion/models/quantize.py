"""Block quantisation in the layout of ONNX Runtime's MatMulNBits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from completion.models.variant import BLOCK

Array = NDArray[Any]


def quantize(rows: Array, bits: int, scale_type: np.dtype[Any]) -> tuple[Array, Array]:
    """Returns packed codes `[rows, blocks, bytes]` and scales `[rows, blocks]`."""
    blocks = rows.reshape(len(rows), -1, BLOCK)
    middle = 1 << (bits - 1)
    highest, lowest = blocks.max(axis=-1), blocks.min(axis=-1)
    # The extreme value takes the one code that has no opposite.
    scales = (np.where(highest > -lowest, highest, lowest) / -middle).astype(scale_type)
    codes: Array = (_levels(blocks, scales.astype(np.float32), middle) + middle).astype(np.uint8)
    if bits == 4:
        codes = codes[..., 0::2] | (codes[..., 1::2] << 4)
    return codes, scales


def _levels(blocks: Array, scales: Array, middle: int) -> Array:
    levels: Array = blocks / np.where(scales == 0, np.float32(1), scales)[..., None]
    return np.clip(np.rint(levels, out=levels), -middle, middle - 1, out=levels)


def dequantize(codes: Array, scales: Array, bits: int) -> Array:
    if bits == 4:
        codes = np.stack([codes & 15, codes >> 4], axis=-1).reshape(len(codes), -1, BLOCK)
    levels = codes.astype(np.float32) - (1 << (bits - 1))
    weights: Array = levels * scales.astype(np.float32)[..., None]
    return weights.reshape(len(codes), -1)
