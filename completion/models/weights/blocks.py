"""GGML's blocks of 32 weights as levels, a scale and perhaps an offset, with nothing rounded."""

from collections.abc import Callable

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from gguf.quants import Q4_K

from completion.models.weights.quantize import Array, Blocks


def unpack(raw: Array, kind: str) -> Blocks:
    """Unpacks the bytes of some rows, whose type must be in `forms.EXACT_BITS`."""
    stored = raw.reshape(-1, GGML_QUANT_SIZES[GGMLQuantizationType[kind]][1])
    with np.errstate(all="ignore"):
        levels, scales, offsets = _UNPACKERS[kind](stored)
    n_rows = len(raw)
    return Blocks(
        levels.reshape(n_rows, -1, 32),
        scales.reshape(n_rows, -1),
        None if offsets is None else offsets.reshape(n_rows, -1),
    )


def _half(stored: Array, at: int) -> Array:
    return stored[:, at : at + 2].view(np.float16).astype(np.float32)


def _nibbles(packed: Array) -> Array:
    """Splits runs of bytes into 4-bit values: all the low halves, then all the high ones."""
    return np.concatenate([packed & 15, packed >> 4], axis=-1).view(np.int8)


def _q8_0(stored: Array) -> Blocks:
    return Blocks(stored[:, 2:].view(np.int8), _half(stored, 0))


def _q4_0(stored: Array) -> Blocks:
    return Blocks(_nibbles(stored[:, 2:]) - 8, _half(stored, 0))


def _q5_0(stored: Array) -> Blocks:
    fifth_bits = np.unpackbits(stored[:, 2:6], axis=-1, bitorder="little").view(np.int8)
    return Blocks(_nibbles(stored[:, 6:]) + 16 * fifth_bits - 16, _half(stored, 0))


def _q4_1(stored: Array) -> Blocks:
    scales = _half(stored, 0)
    return Blocks(_nibbles(stored[:, 4:]) - 8, scales, _half(stored, 2) + 8 * scales)


def _q4_k(stored: Array) -> Blocks:
    """Eight blocks, whose scales and least values are themselves quantised."""
    scale_levels, least_levels = Q4_K.get_scale_min(stored[:, 4:16])
    scales = _half(stored, 0) * scale_levels
    offsets = 8 * scales - _half(stored, 2) * least_levels
    return Blocks(_nibbles(stored[:, 16:].reshape(-1, 4, 32)) - 8, scales, offsets)


_UNPACKERS: dict[str, Callable[[Array], Blocks]] = {
    "Q8_0": _q8_0,
    "Q4_0": _q4_0,
    "Q5_0": _q5_0,
    "Q4_1": _q4_1,
    "Q4_K": _q4_k,
}
