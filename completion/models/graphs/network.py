"""A transformer as plain data.

Each architecture describes itself in these terms. The ONNX exporter, the memory plan and the
canary's reference all work from the description, so none of them knows any architecture.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

Config = dict[str, Any]
Role = Literal["embedding", "positions", "qkv", "output", "gate", "up", "down", "head"]


@dataclass(frozen=True, slots=True)
class Matrix:
    """A weight of `n_out` rows, stacked from one or more of the checkpoint's modules."""

    role: Role
    modules: tuple[str, ...]
    n_out: int
    n_in: int
    bias: bool = False
    # Where in the stack of layers it sits, from 0 to 1.
    depth: float = 0.0

    @property
    def name(self) -> str:
        return self.modules[0]


@dataclass(frozen=True, slots=True)
class Norm:
    """RMSNorm, or LayerNorm with a bias when `centred`."""

    name: str
    size: int
    epsilon: float
    centred: bool = False


@dataclass(frozen=True, slots=True)
class Layer:
    attention_norm: Norm
    qkv: Matrix
    output: Matrix
    mlp_norm: Norm
    # With a gate the MLP is SwiGLU; without one it is tanh-GELU.
    gate: Matrix | None
    up: Matrix
    down: Matrix
    query_norm: Norm | None = None
    key_norm: Norm | None = None


@dataclass(frozen=True, slots=True)
class Heads:
    n_query: int
    n_kv: int
    size: int

    @property
    def widths(self) -> tuple[int, int, int]:
        return self.n_query * self.size, self.n_kv * self.size, self.n_kv * self.size


@dataclass(frozen=True, slots=True)
class Network:
    embedding: Matrix
    layers: tuple[Layer, ...]
    final_norm: Norm
    # The embedding itself when the two are tied.
    head: Matrix
    heads: Heads
    max_positions: int
    # A network has either rotary frequencies or a learned table of positions.
    frequencies: tuple[float, ...] = ()
    positions: Matrix | None = None
    # How many tokens each position attends to, itself included.
    window: int | None = None
    overflows_fp16: bool = False

    @property
    def tied(self) -> bool:
        return self.head is self.embedding

    def matrices(self) -> Iterator[Matrix]:
        yield self.embedding
        if self.positions:
            yield self.positions
        for layer in self.layers:
            yield from filter(None, (layer.qkv, layer.output, layer.gate, layer.up, layer.down))
        if not self.tied:
            yield self.head

    def norms(self) -> Iterator[Norm]:
        for layer in self.layers:
            each = (layer.attention_norm, layer.query_norm, layer.key_norm, layer.mlp_norm)
            yield from filter(None, each)
        yield self.final_norm

    @property
    def n_parameters(self) -> int:
        return sum(matrix.n_out * matrix.n_in for matrix in self.matrices())


def size_of(config: Config, key: str, default: int | None = None) -> int:
    value = config.get(key)
    value = default if value is None else value
    if type(value) is not int or not 0 < value < 1 << 24:
        raise ValueError(f"{key} must be a positive whole number, not {value!r}")
    return value
