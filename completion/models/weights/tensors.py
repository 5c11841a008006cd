"""A tensor that lies in a file row after row, as in GGUF and PyTorch files."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from completion.models.files import CorruptModel
from completion.models.weights.quantize import Array, Blocks


@dataclass(frozen=True, slots=True)
class Tensor:
    path: Path
    offset: int
    n_bytes: int
    shape: tuple[int, ...]
    # GGML's name for its type, such as F16 or Q4_K.
    kind: str
    # For each row that is wanted, the row of the file that has it.
    row_order: tuple[int, ...] = ()
    # Undoes what a converter did to the values.
    restore: Callable[[Array], Array] | None = None

    def part(self, index: int) -> "Tensor":
        """One of the tensors that are stacked along the first axis."""
        size = self.n_bytes // self.shape[0]
        return replace(self, offset=self.offset + index * size, n_bytes=size, shape=self.shape[1:])

    def raw(self, step: int) -> Iterator[Array]:
        """The bytes of `step` rows at a time. The file is read, as mapped pages would pile up."""
        n_rows = self.shape[0]
        row_bytes = self.n_bytes // n_rows
        order = np.array(self.row_order or range(n_rows))
        try:
            with self.path.open("rb") as file:
                for start in range(0, n_rows, step):
                    wanted = order[start : start + step]
                    first = int(wanted.min())
                    count = int(wanted.max()) + 1 - first
                    file.seek(self.offset + first * row_bytes)
                    rows = np.frombuffer(file.read(count * row_bytes), np.uint8)
                    yield rows.reshape(count, row_bytes)[wanted - first]
        except (OSError, ValueError) as error:
            raise CorruptModel(self.path, error) from error

    def floats(self, step: int) -> Iterator[Array]:
        # Imported here, as safetensors have no use for it.
        import gguf

        is_vector = math.prod(self.shape[1:]) == 1
        # A quantised block may span all of a vector's values.
        rows = replace(self, shape=(1,), row_order=()) if is_vector else self
        for raw in rows.raw(step):
            with np.errstate(all="ignore"):
                values = gguf.dequantize(raw, gguf.GGMLQuantizationType[self.kind])
            values = values.reshape(-1, *self.shape[1:])
            if is_vector and self.row_order:
                values = values[list(self.row_order)]
            yield self.restore(values) if self.restore else values

    def blocks(self, step: int) -> Iterator[Blocks]:
        from completion.models.weights.blocks import unpack

        rows = replace(self, shape=(math.prod(self.shape[:-1]), self.shape[-1]))
        for raw in rows.raw(step):
            blocks = unpack(raw, self.kind)
            if not all(part is None or np.isfinite(part).all() for part in blocks[1:]):
                raise CorruptModel(self.path, "a tensor holds NaN or infinity")
            yield blocks
