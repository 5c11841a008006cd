"""The memory that one model takes on one device, worked out from its config alone."""

import math
from dataclasses import dataclass
from functools import lru_cache

from completion.base.units import MIB
from completion.devices import PROVIDERS
from completion.devices.cuda import slices_matrices
from completion.devices.operators import missing_operator
from completion.devices.provider import SNAPSHOTS_PER_SLOT
from completion.devices.report import Report
from completion.models.architectures.network import Attention, Layer, Network
from completion.models.layout import Layout
from completion.models.sources.catalogue import CatalogueEntry
from completion.models.variant import FLOAT_BYTES, Variant

# One program for prefill and one for decoding, each with its own copy of the weights.
COMPILED_SHAPES = 2
# The processes themselves on a CPU; the libraries' workspaces and kernels on a GPU.
RUNTIME_BYTES = {"cpu": 170 * MIB, "cuda": 300 * MIB, "rocm": 400 * MIB, "webgpu": 200 * MIB}
_HOST_BYTES_PER_TOKEN = 900
_CUDA_PARTIAL_SUMS = 64 * MIB
# CUDA expands a larger quantised matrix this many rows at a time.
_SLICED_ABOVE = 256 * MIB
_SLICE_ROWS = 32768
# Passes of up to 64 tokens, which the canary begins with, then of 128, 256 and 512.
_TUNED_LENGTHS = 4
_CUDA_BYTES_PER_MIXTURE = 6 * MIB
# A buffer is kept for each size of pass. CUDA's few sizes are rounded up to powers of two.
_ROWS_OF_LOGITS = {"cpu": 16, "cuda": 64, "rocm": 1, "webgpu": sum(range(1, 17))}
_layout = lru_cache(maxsize=64)(Layout)


@dataclass(frozen=True, slots=True)
class Footprint:
    weights_bytes: int
    # With a hybrid's recurrent states.
    kv_bytes: int
    scratch_bytes: int

    @property
    def total(self) -> int:
        return self.weights_bytes + self.kv_bytes + self.scratch_bytes


def footprint(
    network: Network,
    variant: Variant,
    device: str,
    context_size: int,
    n_slots: int,
    runtime: str = "",
) -> Footprint:
    """`runtime` is the version of ONNX Runtime; without it, the current one."""
    layout = _layout(network, variant)
    head = layout.network.head
    cache = token_bytes(network, variant) * context_size * n_slots
    cache += state_bytes(network) * _n_states(device, n_slots)
    scratch = _activations(layout, device, context_size)
    weights = _weights(layout, device)
    if device == "cpu":
        weights += _beside_blocks(layout)
        # Loading holds a matrix twice while it is repacked, before any cache is in use.
        scratch = max(scratch, layout.matrix_bytes(head) - cache)
        # The tokenizer, in the server and in the worker.
        scratch += network.embedding.n_out * _HOST_BYTES_PER_TOKEN
    elif variant.bits:
        scratch += _expanded(layout, device, runtime)
    if device == "cuda":
        scratch += _tuning_experts(layout)
    scratch += _ROWS_OF_LOGITS[device] * head.n_out * 4
    return Footprint(weights, cache, scratch)


def token_bytes(network: Network, variant: Variant) -> int:
    """What one token takes in the KV cache."""
    heads = network.heads
    return 2 * len(network.attentions()) * heads.n_kv * heads.size * FLOAT_BYTES[variant.floats]


def state_bytes(network: Network) -> int:
    """One snapshot of a hybrid's recurrent state, which is in fp32."""
    shapes = [shape for each in network.recurrences() for shape in each.state_shapes.values()]
    return 4 * sum(map(math.prod, shapes))


def step_bytes(network: Network, variant: Variant) -> int:
    """The weights that one decoding step reads, which leaves out the experts not chosen."""
    layout = _layout(network, variant)
    total = _weights(layout, "cpu")
    for experts in network.mixtures():
        stacked = layout.matrix_bytes(experts.up) + layout.matrix_bytes(experts.down)
        total -= stacked * (experts.count - experts.n_chosen) // experts.count
    return total


def _beside_blocks(layout: Layout) -> int:
    """With repacked blocks, the CPU keeps their scales mapped and a sum for each block."""
    network = layout.network
    multiplied = [each for each in network.matrices() if each is not network.embedding]
    multiplied += [network.head] if network.tied else []
    in_blocks = [each for each in multiplied if layout.bits(each) and not layout.is_rotated(each)]
    return 2 * sum(layout.tensors[f"{each.name}.scales"].n_bytes for each in in_blocks)


def _tuning_experts(layout: Layout) -> int:
    """CUDA tries its kernels on a dummy layer for each length of pass, and the arena keeps them."""
    mixtures = layout.network.mixtures()
    sizes = [layout.matrix_bytes(each.up) + layout.matrix_bytes(each.down) for each in mixtures]
    return _TUNED_LENGTHS * max(sizes, default=0) + len(mixtures) * _CUDA_BYTES_PER_MIXTURE


def _n_states(device: str, n_slots: int) -> int:
    """Each slot's snapshots, the empty state, and the two sides of a batch."""
    batched = 2 * n_slots if PROVIDERS[device].binds_at_offsets else 0
    return SNAPSHOTS_PER_SLOT * n_slots + 1 + batched


def _weights(layout: Layout, device: str) -> int:
    network = layout.network
    table = layout.matrix_bytes(network.embedding)
    weights = layout.n_bytes
    # The CPU maps the embedding table and reads few of its rows. A GPU holds it beside the head.
    if device == "cpu" and not network.tied:
        weights -= table
    elif device != "cpu" and network.tied and not layout.shares_table:
        weights += table
    return weights * COMPILED_SHAPES if layout.variant.attention == "plain" else weights


def _activations(layout: Layout, device: str, context_size: int) -> int:
    network = layout.network
    variant = layout.variant
    chunk = PROVIDERS[device].chunk
    rows = chunk * 4 * max(_row_bytes(layer, variant) for layer in network.layers)
    scores = 2 * network.heads.n_query * chunk * context_size * 4
    if device == "cuda" and variant.attention == "fused":
        # Its kernels hold no whole table of scores, but partial sums for each multiprocessor.
        return rows + scores // 4 + _CUDA_PARTIAL_SUMS
    return rows + scores


def _row_bytes(layer: Layer, variant: Variant) -> int:
    """Of a layer's widest activations, for one token."""
    width = FLOAT_BYTES[variant.floats]
    if isinstance(layer.mixer, Attention):
        total = layer.mixer.qkv.n_out * width
    else:
        # In fp32, and split and transposed several times over.
        total = 2 * layer.mixer.inputs.n_out * 4
    if layer.mlp:
        total += layer.mlp.up.n_out * width
    if experts := layer.experts:
        total += experts.n_chosen * (experts.up.n_in + experts.down.n_in) * width
    return total


def _expanded(layout: Layout, device: str, runtime: str) -> int:
    """Room for quantised matrices as floats, which a pass of several tokens needs."""
    width = FLOAT_BYTES[layout.variant.floats]
    matrices = [each for each in layout.network.matrices() if each.role in ("qkv", "up")]
    head = layout.network.head
    layer_bytes = max(each.n_out * each.n_in for each in matrices) * width
    if device != "cuda":
        return min(layer_bytes, _SLICED_ABOVE)
    # The arena lends its first block to small tensors, and then takes another.
    layer_bytes *= 2
    # Checking a draft wants several rows of logits, so the head is expanded too.
    head_bytes = head.n_out * head.n_in * width
    if not slices_matrices(runtime):
        return layer_bytes + 2 * head_bytes
    if head_bytes > _SLICED_ABOVE and head.n_out > 2 * _SLICE_ROWS:
        return layer_bytes + _SLICE_ROWS * head.n_in * width
    return layer_bytes + head_bytes


def rough_fit(entry: CatalogueEntry, device: Report) -> str | None:
    """The precision that `auto` is likely to give a model of this size, without its config."""
    if missing_operator(device, entry.has_experts, entry.is_hybrid):
        return None
    bytes_a_weight = {"int8": 1.15, "int4": 0.72}
    if device.kind == "cpu" and entry.has_experts:
        bytes_a_weight = {"int8": 1.38, "int4": 0.88}
    elif device.kind == "rocm":
        bytes_a_weight = {"fp16": 4.0, "int4": 1.6}
    elif device.kind == "cuda":
        bytes_a_weight = {"16-bit": 2.0} | bytes_a_weight
    room = ((device.free_bytes or 0) - RUNTIME_BYTES[device.kind] - 300 * MIB) / 1.15
    fitting = (name for name, size in bytes_a_weight.items() if entry.billions * 1e9 * size <= room)
    return next(fitting, None)
