"""A language model as plain data.

Each architecture describes itself in these terms. The ONNX exporter, the memory plan and the
canary's reference all work from the description, so none of them knows any architecture.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

Config = dict[str, Any]
Role = Literal[
    "embedding",
    "positions",
    "qkv",
    "output",
    "gate",
    "up",
    "down",
    "head",
    "experts_up",
    "experts_down",
    "router",
    "rates",
    "convolution",
]
# Every expert's rows, one expert after another. The two of a layer share their bits and block.
EXPERT_ROLES = ("experts_up", "experts_down")
# Small matrices whose rounding would cost much: they choose experts, or what a state forgets.
UNROUNDED_ROLES = ("positions", "router", "rates", "convolution")


@dataclass(frozen=True, slots=True)
class Matrix:
    """A weight of `n_out` rows, stacked from one or more of the checkpoint's modules.

    A tensor of three dimensions counts as its rows, in order.
    """

    role: Role
    modules: tuple[str, ...]
    n_out: int
    n_in: int
    bias: bool = False
    # Where in the stack of layers it sits, from 0 to 1.
    depth: float = 0.0
    # Tells apart a second copy of the same modules.
    alias: str = ""

    @property
    def name(self) -> str:
        return self.alias or self.modules[0]


@dataclass(frozen=True, slots=True)
class Norm:
    """RMSNorm, or LayerNorm with a bias when `centred`."""

    name: str
    size: int
    epsilon: float
    centred: bool = False
    # Added to the checkpoint's weight, which some architectures store less one.
    offset: float = 0.0


@dataclass(frozen=True, slots=True)
class Vector:
    """A tensor that is kept in fp32, under its full name in the checkpoint."""

    name: str
    size: int


Part = Matrix | Norm | Vector


@dataclass(frozen=True, slots=True)
class Rotary:
    # One for each pair of dimensions that turns. The rest of a head stays as it is.
    frequencies: tuple[float, ...]
    # Of both the cosines and the sines.
    scale: float = 1.0


@dataclass(frozen=True, slots=True)
class Attention:
    qkv: Matrix
    rotary: Rotary | None = None
    # How many tokens each position attends to, itself included.
    window: int | None = None
    query_norm: Norm | None = None
    key_norm: Norm | None = None
    # Each query head is followed by as many rows again, whose sigmoid scales that head's output.
    gated: bool = False

    def parts(self) -> Iterator[Part | None]:
        yield from (self.qkv, self.query_norm, self.key_norm)


@dataclass(frozen=True, slots=True)
class Recurrence:
    """In place of attention: a short convolution, then a state for each head, of a fixed size."""

    # "delta" is Gated DeltaNet, whose `inputs` give query, key, value and the output's gate.
    # "mamba" is Mamba-2, whose `inputs` give the gate, value, key, query and each head's step.
    rule: Literal["delta", "mamba"]
    inputs: Matrix
    # A row for each channel of the query, key and value.
    convolution: Matrix
    n_key_heads: int
    n_heads: int
    key_size: int
    value_size: int
    # A head's state shrinks by exp(-exp(log_decay) * softplus(step + step_bias)) at each token.
    log_decay: Vector
    step_bias: Vector
    norm: Norm
    # DeltaNet's: how strongly each head writes, then its step.
    rates: Matrix | None = None
    # Mamba's: how much of each head's value goes straight to its output.
    skip: Vector | None = None
    # Whether neighbouring heads take the key heads in turn, where they usually share one.
    takes_turns: bool = False

    @property
    def key_width(self) -> int:
        return self.n_key_heads * self.key_size

    @property
    def value_width(self) -> int:
        return self.n_heads * self.value_size

    @property
    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "recent": (self.convolution.n_out, self.convolution.n_in - 1),
            "memory": (self.n_heads, self.key_size, self.value_size),
        }

    def parts(self) -> Iterator[Part | None]:
        yield from (self.inputs, self.rates, self.convolution, self.norm)
        yield from (self.log_decay, self.step_bias, self.skip)


@dataclass(frozen=True, slots=True)
class Mlp:
    # With a gate it is activation(gate) * up, and without one activation(up).
    gate: Matrix | None
    up: Matrix
    down: Matrix
    # GELU is the tanh form.
    activation: Literal["silu", "gelu"] = "silu"
    # One row, whose sigmoid scales the output.
    share: Matrix | None = None

    @property
    def packed(self) -> bool:
        """Whether the first half of `up` is the gate."""
        return self.up.n_out == 2 * self.down.n_in

    def parts(self) -> Iterator[Part | None]:
        yield from (self.gate, self.up, self.down, self.share)


@dataclass(frozen=True, slots=True)
class Experts:
    """SwiGLU MLPs. A token takes the router's best few, mixed by the softmax of their scores."""

    router: Matrix
    # In the checkpoint, each expert's gate and then its up. Converted, their rows alternate.
    up: Matrix
    down: Matrix
    n_chosen: int

    @property
    def count(self) -> int:
        return self.router.n_out

    def parts(self) -> Iterator[Part | None]:
        yield from (self.router, self.up, self.down)


@dataclass(frozen=True, slots=True)
class Layer:
    mixer_norm: Norm
    mixer: Attention | Recurrence
    output: Matrix
    mlp_norm: Norm
    # With both, their outputs are added.
    mlp: Mlp | None
    experts: Experts | None = None

    def parts(self) -> Iterator[Part | None]:
        yield self.mixer_norm
        yield from self.mixer.parts()
        yield from (self.output, self.mlp_norm)
        if self.mlp:
            yield from self.mlp.parts()
        if self.experts:
            yield from self.experts.parts()


@dataclass(frozen=True, slots=True)
class Scales:
    """The constant factors by which some architectures multiply activations."""

    embedding: float = 1.0
    # Of all that a layer adds to the residual stream.
    update: float = 1.0
    # Of attention scores. None is the usual, one over the root of a head's size.
    scores: float | None = None
    logits: float = 1.0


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
    # A learned table, for a network that has no rotary positions.
    positions: Matrix | None = None
    scales: Scales = Scales()
    overflows_fp16: bool = False
    # Of a quantised file: what it calls itself, and each quantised module with its GGML type.
    stored_as: str = ""
    stored_types: frozenset[tuple[str, str]] = frozenset()

    @property
    def tied(self) -> bool:
        return self.head is self.embedding

    @property
    def score_scale(self) -> float:
        return self.scales.scores or float(self.heads.size**-0.5)

    def matrices(self) -> Iterator[Matrix]:
        yield self.embedding
        if self.positions:
            yield self.positions
        yield from (part for part in self._parts() if isinstance(part, Matrix))
        if not self.tied:
            yield self.head

    def norms(self) -> Iterator[Norm]:
        yield from (part for part in self._parts() if isinstance(part, Norm))
        yield self.final_norm

    def vectors(self) -> Iterator[Vector]:
        return (part for part in self._parts() if isinstance(part, Vector))

    def attentions(self) -> list[Attention]:
        return [layer.mixer for layer in self.layers if isinstance(layer.mixer, Attention)]

    def recurrences(self) -> list[Recurrence]:
        return [layer.mixer for layer in self.layers if isinstance(layer.mixer, Recurrence)]

    def mixtures(self) -> list[Experts]:
        return [layer.experts for layer in self.layers if layer.experts]

    def rotaries(self) -> list[Rotary]:
        """The distinct rotary embeddings of the layers."""
        return list(dict.fromkeys(each.rotary for each in self.attentions() if each.rotary))

    @property
    def n_parameters(self) -> int:
        return sum(matrix.n_out * matrix.n_in for matrix in self.matrices())

    def _parts(self) -> Iterator[Part | None]:
        for layer in self.layers:
            yield from layer.parts()


def size_of(config: Config, key: str, default: int | None = None) -> int:
    value = config.get(key)
    value = default if value is None else value
    if type(value) is not int or not 0 < value < 1 << 24:
        raise ValueError(f"{key} must be a positive whole number, not {value!r}")
    return value


def factor_of(config: Config, key: str) -> float:
    value = config.get(key)
    value = 1.0 if value is None else value
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise ValueError(f"{key} must be a positive number, not {value!r}")
    return float(value)


def kinds_of(config: Config, key: str, known: tuple[str, ...], default: list[str]) -> list[str]:
    """Reads the kind of each layer from the config. `default` has one entry per layer."""
    kinds = config.get(key) or default
    if len(kinds) != len(default) or not set(kinds) <= set(known):
        raise ValueError(f"{key} must list one of {', '.join(known)} for each layer")
    return list(kinds)
