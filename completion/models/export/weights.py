"""Writing a graph's weights file, and reading it back as floats."""

import math
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from completion.models.architectures.network import Experts, Matrix
from completion.models.checkpoint import VALUES_AT_ONCE, Checkpoint
from completion.models.layout import Layout
from completion.models.weights.quantize import (
    Array,
    Blocks,
    dequantize,
    packed,
    quantize,
    zero_code,
)
from completion.models.weights.rotation import balance, dequantize_rotated, quantize_rotated


class WeightsFile:
    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file = file
        self.layout = layout

    def fill(self, checkpoint: Checkpoint, advance: Callable[[Matrix], None]) -> None:
        """Writes every tensor, except the matrices that calibration writes."""
        network = self.layout.network
        for matrix in network.matrices():
            if matrix.bias:
                names = [f"{module}.bias" for module in matrix.modules]
                self._write(f"{matrix.name}.bias", checkpoint.vector(names, matrix.n_out))
            if not self.layout.is_calibrated(matrix):
                self._write_matrix(matrix, checkpoint)
                advance(matrix)
        for experts in network.mixtures():
            self._alternate_gate_and_up(experts)
        if bits := self.layout.bits(network.embedding):
            name = f"{network.embedding.name}.zero_points"
            self._write(name, np.full(self.layout.tensors[name].shape, zero_code(bits), np.uint8))
        for norm in network.norms():
            for part in ("weight", "bias") if norm.centred else ("weight",):
                name = f"{norm.name}.{part}"
                self._write(name, checkpoint.vector([name], norm.size) + norm.offset)
        for vector in network.vectors():
            self._write(vector.name, checkpoint.vector([vector.name], vector.size))
        for rotary, (cos, sin) in self.layout.rotary_tables.items():
            frequencies = np.array(rotary.frequencies)
            if checkpoint.rope_divisors is not None:
                frequencies /= checkpoint.rope_divisors
            # In fp32, as the models were trained.
            positions = np.arange(self.layout.n_positions, dtype=np.float32)
            angles = np.outer(positions, frequencies.astype(np.float32))
            self._write(cos, np.cos(angles) * rotary.scale)
            self._write(sin, np.sin(angles) * rotary.scale)

    def _alternate_gate_and_up(self, experts: Experts) -> None:
        """ONNX Runtime wants each row of an expert's gate followed by that row of its up."""
        height = experts.up.n_out // experts.count
        order = np.arange(height).reshape(2, -1).T.ravel()
        for name in self.layout.tensors:
            if name.startswith(f"{experts.up.name}."):
                for start in range(0, experts.up.n_out, height):
                    self._write(name, self._read(name, start, start + height)[order], start)

    def _write_matrix(self, matrix: Matrix, checkpoint: Checkpoint) -> None:
        layout = self.layout
        weight = f"{matrix.name}.weight"
        if bits := layout.bits(matrix):
            self._write_blocks(matrix, checkpoint, bits)
            return
        if layout.transposed(matrix):
            whole = np.empty((matrix.n_in, matrix.n_out), layout.floats)
        start = 0
        for rows in checkpoint.rows(matrix):
            if layout.transposed(matrix):
                whole[:, start : start + len(rows)] = rows.T
            else:
                self._write(weight, rows, start)
            start += len(rows)
        if layout.transposed(matrix):
            self._write(weight, whole)

    def _write_blocks(self, matrix: Matrix, checkpoint: Checkpoint, bits: int) -> None:
        layout = self.layout
        form = layout.forms[matrix.name]
        if form.has_offsets:
            offsets = np.zeros((matrix.n_out, matrix.n_in // form.block), layout.floats)
        start = 0
        for rows in checkpoint.rows_or_blocks(matrix, form.copied):
            if isinstance(rows, Blocks):
                codes, scales = packed(rows.levels, bits), rows.scales
                if rows.offsets is not None:
                    offsets[start : start + len(codes)] = rows.offsets
            else:
                codes, scales = quantize(rows, bits, form.block, layout.floats)
            self.write_quantized(matrix, codes, scales, start)
            start += len(codes)
        if form.has_offsets:
            transposed = layout.offsets_transposed(matrix)
            self._write(f"{matrix.name}.offsets", offsets.T if transposed else offsets)

    def write_quantized(self, matrix: Matrix, codes: Array, scales: Array, first_row: int) -> None:
        self._write(f"{matrix.name}.weight", codes, first_row)
        self._write(f"{matrix.name}.scales", scales, first_row)

    def write_rotated(self, matrix: Matrix, checkpoint: Checkpoint, inputs: Array) -> None:
        """`inputs` are what the matrix sees of some real text, a row for each token."""
        factors = balance(inputs, checkpoint.rows(matrix))
        levels = np.empty((matrix.n_in, matrix.n_out), np.int8)
        start = 0
        for rows in checkpoint.rows(matrix):
            some, scales = quantize_rotated(rows, factors, self.layout.block(matrix))
            levels[:, start : start + len(rows)] = some.T
            self._write(f"{matrix.name}.scales", scales, start)
            start += len(rows)
        self._write(f"{matrix.name}.weight", levels)
        self._write(f"{matrix.name}.balance", factors)

    def _seek(self, name: str, row: int) -> None:
        stored = self.layout.tensors[name]
        self._file.seek(stored.offset + row * (stored.n_bytes // stored.shape[0]))

    def _write(self, name: str, rows: Array, first_row: int = 0) -> None:
        self._seek(name, first_row)
        typed = np.ascontiguousarray(rows, self.layout.tensors[name].dtype)
        self._file.write(typed.view(np.uint8).data)

    def _read(self, name: str, start: int, stop: int) -> Array:
        stored = self.layout.tensors[name]
        shape = (min(stop, stored.shape[0]) - start, *stored.shape[1:])
        self._seek(name, start)
        raw = self._file.read(math.prod(shape) * stored.dtype.itemsize)
        return np.frombuffer(raw, stored.dtype).reshape(shape)

    def floats(self, name: str, start: int = 0, stop: int = 1 << 62) -> Array:
        return self._read(name, start, stop).astype(np.float32)

    def rows(self, matrix: Matrix, start: int, stop: int) -> Array:
        """Rows of a matrix that is not transposed, as the device will see them."""
        weight = f"{matrix.name}.weight"
        form = self.layout.forms[matrix.name]
        if not form.bits:
            return self.floats(weight, start, stop)
        scales = self._read(f"{matrix.name}.scales", start, stop)
        rows = dequantize(self._read(weight, start, stop), scales, form.bits)
        if form.has_offsets:
            by_block = rows.reshape(*scales.shape, -1)
            by_block += self._offsets(matrix, start, stop)[..., None]
        return rows

    def _offsets(self, matrix: Matrix, start: int, stop: int) -> Array:
        name = f"{matrix.name}.offsets"
        if self.layout.offsets_transposed(matrix):
            return self._read(name, 0, matrix.n_in)[:, start:stop].T.astype(np.float32)
        return self.floats(name, start, stop)

    def columns(self, matrix: Matrix) -> Iterator[Array]:
        """The matrix as `[in, some outputs]` pieces, so that it is never whole in floats."""
        if self.layout.transposed(matrix):
            yield self.floats(f"{matrix.name}.weight")
            return
        step = max(1, 4 * VALUES_AT_ONCE // matrix.n_in)
        if self.layout.is_rotated(matrix):
            yield from self._rotated_columns(matrix, step)
            return
        for start in range(0, matrix.n_out, step):
            yield self.rows(matrix, start, start + step).T

    def _rotated_columns(self, matrix: Matrix, step: int) -> Iterator[Array]:
        levels = self._read(f"{matrix.name}.weight", 0, matrix.n_in).T
        scales = self.floats(f"{matrix.name}.scales")
        factors = self.floats(f"{matrix.name}.balance")
        size = self.layout.block(matrix)
        for start in range(0, matrix.n_out, step):
            some = slice(start, start + step)
            yield dequantize_rotated(levels[some], scales[some], factors, size).T
