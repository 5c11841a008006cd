"""Eight-bit matrices with one scale an output, which a CPU's integer kernels multiply quickest.

One scale is too coarse for a language model as it is trained: a few inputs are hundreds of times
larger than the rest. Two changes that cancel in the product remove those outliers. Balancing
scales each input down and its weights up (SmoothQuant), and a Hadamard rotation then mixes each
run of inputs (QuaRot).
"""

import math
from collections.abc import Iterable
from functools import cache

import numpy as np

from completion.models.weights.quantize import Array

TOP_LEVEL = 127
# Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, with inputs up to
# 255. Two levels whose sum is within this cannot overflow that.
_TOP_PAIR = 128
# Calibration sees little text, so no input is believed to be much smaller than the usual one.
_FLOOR = 0.1
_TINY = 1e-20


@cache
def hadamard(size: int) -> Array:
    """An orthogonal matrix of ±1/√size. Seeded signs keep it from favouring any pattern."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # RandomState's numbers are promised never to change, and converted models depend on them.
    row_signs, column_signs = np.random.RandomState(0).choice([-1, 1], (2, size))
    signed: Array = matrix * np.outer(row_signs, column_signs) / math.sqrt(size)
    return signed.astype(np.float32)


def balance(inputs: Array, weights: Iterable[Array]) -> Array:
    """The factor for each input that makes it as large as the weights that it meets.

    `inputs` has a row for each token of some real text, and `weights` yields the matrix's rows.
    """
    input_sizes = np.sqrt(_energy_shares(inputs))
    weight_sizes = np.sqrt(sum(map(_energy_shares, weights)))
    factors: Array = np.sqrt(_floored(weight_sizes) / _floored(input_sizes))
    factors /= np.median(factors)
    return factors.astype(np.float32)


def _energy_shares(rows: Array) -> Array:
    """Each column's share of a row's squares, summed. Every row has its own scale, so one vote."""
    squares = np.square(rows)
    shares: Array = (1 / (squares.sum(axis=1) + _TINY)) @ squares
    return shares


def _floored(sizes: Array) -> Array:
    result: Array = sizes + _FLOOR * sizes.mean() + _TINY
    return result


def quantize_rotated(rows: Array, factors: Array, size: int) -> tuple[Array, Array]:
    """Returns int8 levels in the shape of `rows`, and a scale for each row."""
    rotated = ((rows / factors).reshape(-1, size) @ hadamard(size)).reshape(rows.shape)
    largest = np.abs(rotated).max(axis=1)
    largest_pair = np.abs(rotated[:, 0::2] + rotated[:, 1::2]).max(axis=1)
    # Less one, as both levels of a pair may be rounded up.
    scales = np.maximum(largest / TOP_LEVEL, largest_pair / (_TOP_PAIR - 1))
    rotated /= np.maximum(scales, _TINY)[:, None]
    return np.rint(rotated, out=rotated).astype(np.int8), scales


def dequantize_rotated(levels: Array, scales: Array, factors: Array, size: int) -> Array:
    """The rows that `quantize_rotated` stands for, in the checkpoint's own terms."""
    rotated = np.ascontiguousarray(levels) * scales[:, None]
    rows: Array = (rotated.reshape(-1, size) @ hadamard(size).T).reshape(levels.shape)
    rows *= factors
    return rows
