"""The form of each matrix in a graph, which keeps a quantised file's own blocks if it can."""

import math
import re
from dataclasses import dataclass, replace

from completion.models.architectures.network import EXPERT_ROLES, Layer, Matrix, Network
from completion.models.variant import BLOCK, Variant

# The GGML types whose levels and scales MatMulNBits takes unchanged, and the bits that they need.
EXACT_BITS = {"Q4_0": 4, "Q4_1": 4, "Q4_K": 4, "Q5_0": 8, "Q8_0": 8}
# These also add a constant to each block, which takes a small product of its own.
_WITH_OFFSETS = frozenset({"Q4_1", "Q4_K"})
_FOUR_BITS_AT_MOST = re.compile(r"[IT]Q|Q[1-4]|..FP4")
# Mixing more inputs tames outliers better, and costs a longer product in floats.
_MIXED = 64


@dataclass(frozen=True, slots=True)
class Form:
    # None for floats.
    bits: int | None
    # The weights that share a scale or, in a rotated matrix, the inputs that are mixed.
    block: int
    # The modules whose blocks are copied. The others are rounded.
    copied: frozenset[str] = frozenset()
    has_offsets: bool = False
    is_rotated: bool = False


def arranged_for_rotation(network: Network) -> Network:
    """The same network, in which every product has a matrix and an input of its own."""
    head = replace(network.head, role="head", alias="head")
    return replace(network, head=head, layers=tuple(map(_with_gate_in_up, network.layers)))


def _with_gate_in_up(layer: Layer) -> Layer:
    mlp = layer.mlp
    if not mlp or not mlp.gate:
        return layer
    both = replace(mlp.up, modules=mlp.gate.modules + mlp.up.modules, n_out=2 * mlp.up.n_out)
    return replace(layer, mlp=replace(mlp, gate=None, up=both))


def forms_of(network: Network, variant: Variant) -> dict[str, Form]:
    """The form in which each matrix is stored, by its name."""
    types = dict(network.stored_types)
    # The two matrices of a layer's experts share their bits.
    pairs = {m.name: (e.up, e.down) for e in network.mixtures() for m in (e.up, e.down)}
    forms = {}
    for matrix in network.matrices():
        if variant.rotates(matrix):
            forms[matrix.name] = Form(8, math.gcd(matrix.n_in, _MIXED), is_rotated=True)
            continue
        bits = variant.bits_of(matrix, network)
        together = pairs.get(matrix.name, (matrix,))
        needed = {
            module: _exact_bits(each, types.get(module, ""))
            for each in together
            for module in each.modules
        }
        if bits and set(needed.values()) == {4} and variant.takes_four_bits(matrix):
            bits = 4
        copied = frozenset(each for each in matrix.modules if bits and 0 < needed[each] <= bits)
        # At 4 bits the other modules need calibrating, which is done to a whole matrix.
        if copied and (bits == 8 or len(copied) == len(matrix.modules)):
            has_offsets = any(types[each] in _WITH_OFFSETS for each in copied)
            forms[matrix.name] = Form(bits, BLOCK, copied, has_offsets)
        else:
            forms[matrix.name] = Form(bits, variant.block_of(matrix))
    return forms


def _exact_bits(matrix: Matrix, kind: str) -> int:
    """The bits that hold a GGML type exactly, or zero. Experts cannot have offsets."""
    is_lost = matrix.role in EXPERT_ROLES and kind in _WITH_OFFSETS
    return 0 if is_lost else EXACT_BITS.get(kind, 0)


def doubles_a_small_file(network: Network, variant: Variant) -> bool:
    """Whether most weights have 4 bits at most in the file, but more in this variant."""
    small = {module for module, kind in network.stored_types if _FOUR_BITS_AT_MOST.match(kind)}
    forms = forms_of(network, variant)
    widened = [m for m in network.matrices() if m.name in small and forms[m.name].bits != 4]
    return 2 * sum(matrix.n_out * matrix.n_in for matrix in widened) > network.n_parameters
