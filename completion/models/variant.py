"""The choices that decide which graph is built from a checkpoint."""

from dataclasses import dataclass
from typing import Literal

from completion.models.architectures.network import EXPERT_ROLES, UNROUNDED_ROLES, Matrix, Network

BLOCK = 32
_KEPT_AS_STORED = ("Q8_0", "Q5_0", "Q4_0", "Q4_1", "Q4_K_S", "Q4_K_M")
Floats = Literal["fp32", "fp16", "bf16"]
FLOAT_BYTES = {"fp32": 4, "fp16": 2, "bf16": 2}


@dataclass(frozen=True, slots=True)
class Variant:
    # 8 or 4, or None for unquantised weights.
    bits: int | None
    # The type of activations, scales and the KV cache.
    floats: Floats = "fp32"
    # "fused" uses ONNX Runtime's own operators; "plain" uses standard ones at fixed shapes.
    attention: Literal["fused", "plain"] = "fused"
    # Lets quantised kernels round their activations to 8 bits as well.
    int8_compute: bool = False
    # Eight bits with one scale an output, in place of blocks. See weights/rotation.py.
    rotated: bool = False
    # What a quantised file calls itself. Only the label depends on it.
    stored_as: str = ""

    @property
    def label(self) -> str:
        if self.bits is None:
            return self.floats
        weights = "rotated int8" if self.rotated else f"int{self.bits}"
        if self.bits == 8 and not self.rotated and self.stored_as in _KEPT_AS_STORED:
            weights = self.stored_as
        elif self.stored_as:
            weights += f" from {self.stored_as}"
        return weights + ("" if self.int8_compute else f" with {self.floats} activations")

    @property
    def key(self) -> str:
        weights = f"int{self.bits}" if self.bits else "float"
        key = f"{weights}-{self.floats}-{self.attention}"
        if self.rotated:
            return f"{key}-rotated"
        return f"{key}-fast" if self.int8_compute else key

    @property
    def calibrated(self) -> bool:
        """Whether rounding is fitted to real text, as plain 4-bit rounding ruins a small model."""
        return self.bits == 4

    def rotates(self, matrix: Matrix) -> bool:
        """The embedding is looked up, and the experts' operator takes only blocks."""
        is_plain_product = matrix.role not in ("embedding", *EXPERT_ROLES, *UNROUNDED_ROLES)
        return self.rotated and is_plain_product and matrix.n_in % BLOCK == 0

    def block_of(self, matrix: Matrix) -> int:
        """Weights per scale. At 4 bits, a scale of any type costs half a bit a weight."""
        wide = self.calibrated and self.floats == "fp32" and matrix.n_in % (2 * BLOCK) == 0
        return 2 * BLOCK if wide and matrix.role not in EXPERT_ROLES else BLOCK

    def bits_of(self, matrix: Matrix, network: Network) -> int | None:
        if self.bits is None or matrix.n_in % BLOCK or matrix.role in UNROUNDED_ROLES:
            return None
        if self.attention == "plain":
            # MIGraphX has neither a quantised Gather nor an 8-bit MatMulNBits.
            return None if matrix.role == "embedding" else self.bits
        # WebGPU refuses rows of 4-bit zero points that end in half a byte.
        if matrix.role == "embedding" and matrix.n_in // self.block_of(matrix) % 2:
            return 8
        return 8 if matrix is network.head else self.bits

    def takes_four_bits(self, matrix: Matrix) -> bool:
        """In a file's blocks of 32, and with the same limit as above."""
        return matrix.role != "embedding" or matrix.n_in // BLOCK % 2 == 0
