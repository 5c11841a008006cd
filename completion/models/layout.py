"""Where each converted tensor lies in a graph's weights file. Needs only the config."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from completion.models.architectures.network import EXPERT_ROLES, Matrix, Network, Rotary
from completion.models.forms import arranged_for_rotation, forms_of
from completion.models.variant import Variant

# Rotary tables stop here, and with them --context-size.
MAX_POSITIONS = 1 << 17
_PAGE = 4096
_BY_ROWS = ("embedding", "positions", "head", "convolution", *EXPERT_ROLES)


def _float_type(name: str) -> np.dtype[Any]:
    if name == "bf16":
        # Imported here, as it takes a second to load.
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype({"fp32": np.float32, "fp16": np.float16}[name])


@dataclass(frozen=True, slots=True)
class Stored:
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int

    @property
    def n_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class Layout:
    def __init__(self, network: Network, variant: Variant) -> None:
        if variant.rotated:
            network = arranged_for_rotation(network)
        self.network = network
        self.variant = variant
        self.floats = _float_type(variant.floats)
        self.n_positions = min(network.max_positions, MAX_POSITIONS)
        self.forms = forms_of(network, variant)
        self.tensors: dict[str, Stored] = {}
        self.n_bytes = 0
        for matrix in network.matrices():
            self._add_matrix(matrix)
        table = network.embedding
        if bits := self.bits(table):
            row_bytes = math.ceil(table.n_in // self.block(table) * bits / 8)
            self._add(f"{table.name}.zero_points", table.n_out, row_bytes, dtype=np.dtype(np.uint8))
        for norm in network.norms():
            self._add(f"{norm.name}.weight", norm.size)
            if norm.centred:
                self._add(f"{norm.name}.bias", norm.size)
        for vector in network.vectors():
            self._add(vector.name, vector.size, dtype=np.dtype(np.float32))
        # The names of each one's cosines and sines.
        self.rotary_tables: dict[Rotary, tuple[str, str]] = {}
        for index, rotary in enumerate(network.rotaries()):
            self.rotary_tables[rotary] = f"cos{index or ''}", f"sin{index or ''}"
            for name in self.rotary_tables[rotary]:
                self._add(name, self.n_positions, len(rotary.frequencies))

    @property
    def shares_table(self) -> bool:
        """Whether a tied head and the embedding are one tensor on the device too.

        Quantised, they need different shapes; in fp32, the CPU repacks the head.
        """
        variant = self.variant
        is_halves = variant.bits is None and variant.floats != "fp32"
        return self.network.tied and is_halves and variant.attention == "fused"

    def bits(self, matrix: Matrix) -> int | None:
        return self.forms[matrix.name].bits

    def block(self, matrix: Matrix) -> int:
        return self.forms[matrix.name].block

    def is_rotated(self, matrix: Matrix) -> bool:
        return self.forms[matrix.name].is_rotated

    def is_calibrated(self, matrix: Matrix) -> bool:
        if self.is_rotated(matrix):
            return True
        # An expert would see too few of the calibration's tokens.
        sees_inputs = matrix.role not in ("embedding", *EXPERT_ROLES)
        is_rounded = self.bits(matrix) == 4 and not self.forms[matrix.name].copied
        return self.variant.calibrated and is_rounded and sees_inputs

    def transposed(self, matrix: Matrix) -> bool:
        """Whether a matrix is stored as `[in, out]`, which only MatMul needs."""
        return not self.bits(matrix) and matrix.role not in _BY_ROWS

    def offsets_transposed(self, matrix: Matrix) -> bool:
        return matrix.role not in _BY_ROWS

    def matrix_bytes(self, matrix: Matrix) -> int:
        parts = ("weight", "scales", "offsets", "balance", "bias")
        names = (f"{matrix.name}.{part}" for part in parts)
        return sum(self.tensors[name].n_bytes for name in names if name in self.tensors)

    def _add_matrix(self, matrix: Matrix) -> None:
        name = matrix.name
        n_out = matrix.n_out
        n_in = matrix.n_in
        if self.is_rotated(matrix):
            self._add(f"{name}.weight", n_in, n_out, dtype=np.dtype(np.int8))
            self._add(f"{name}.scales", n_out)
            self._add(f"{name}.balance", n_in)
        elif bits := self.bits(matrix):
            codes = np.dtype(np.uint8)
            block = self.block(matrix)
            self._add(f"{name}.weight", n_out, n_in // block, block * bits // 8, dtype=codes)
            self._add(f"{name}.scales", n_out, n_in // block)
            if self.forms[name].has_offsets:
                shape = n_out, n_in // block
                self._add(
                    f"{name}.offsets", *shape[:: -1 if self.offsets_transposed(matrix) else 1]
                )
        elif self.transposed(matrix):
            self._add(f"{name}.weight", n_in, n_out)
        else:
            self._add(f"{name}.weight", n_out, n_in)
        if matrix.bias:
            self._add(f"{name}.bias", n_out)

    def _add(self, name: str, *shape: int, dtype: np.dtype[Any] | None = None) -> None:
        offset = -(-self.n_bytes // _PAGE) * _PAGE
        self.tensors[name] = Stored(self.floats if dtype is None else dtype, shape, offset)
        self.n_bytes = offset + self.tensors[name].n_bytes
