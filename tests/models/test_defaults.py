"""No node may lean on an operator's default, unless it is listed here with the reason."""

from functools import cache

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from completion.devices.operators import has_plain_form
from completion.models.architectures import ARCHITECTURES
from completion.models.export.build import build_graph
from completion.models.graph_cache import ensure_graph
from completion.models.layout import Layout
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.support.checkpoints import CONFIGS, MORE_CONFIGS

# Biases, a separate up matrix, and where to apply a limit that is never reached.
_NOT_IN_AN_EXPERT = (
    "fc1_experts_bias fc2_experts_bias fc3_experts_weights fc3_experts_bias "
    "swiglu_limit_after_activation"
)
LEFT_OUT = {
    # An absent term is not added.
    "FastGelu": "bias",
    "Gemm": "C",
    "SkipSimplifiedLayerNormalization": "bias",
    # The weights' levels are signed. Only the CPU runs these two.
    "MatMulIntegerToFloat": "b_zero_point bias",
    # One scale for all, so there is no axis.
    "QuantizeLinear": "axis",
    "MatMulNBits": (
        # The CPU, CUDA, WebGPU and MIGraphX all take the middle level; see `matrices.project`.
        "zero_points "
        # Features that are off when absent. Older runtimes refuse the last by name.
        "g_idx bias weight_prepacked"
    ),
    "GroupQueryAttention": (
        # Packed with the query, and absent without rotary positions.
        "key value cos_cache sin_cache "
        # Features that are off when absent.
        "position_ids attention_bias head_sink k_scale v_scale q_norm_weight k_norm_weight "
        "query_seqlens "
        # Settings for those features, or for an output that is not asked for.
        "k_quant_type v_quant_type kv_cache_bit_width qk_output "
        "q_norm_epsilon k_norm_epsilon qk_norm_epsilon "
        # 1.26 refuses these by name, and always does what their defaults say.
        "causal sliding_window_cache"
    ),
    "CausalConvWithState": (
        "bias "
        # 1.26 refuses these by name. Each turns on a later layout or output.
        "channels_last dilation input_channel_offset input_channels state_channels_last "
        "state_length state_update_capacity state_window"
    ),
    # Mamba's rule has no `beta`, and 1.26 refuses the other by name.
    "LinearAttention": "beta state_window",
    "MoE": _NOT_IN_AN_EXPERT,
    "QMoE": (
        f"{_NOT_IN_AN_EXPERT} fc3_scales "
        # The operator's own text gives the middle level.
        "fc1_zero_points fc2_zero_points fc3_zero_points "
        # Overrides, and inputs for other kinds of router or of weight.
        "fc1_expert_weight_bits fc2_expert_weight_bits fc3_expert_weight_bits router_weights "
        "fc1_global_scale fc2_global_scale fc1_act_scale fc2_act_scale "
        "fc1_act_block_scale fc2_act_block_scale"
    ),
}
VARIANTS = [
    Variant(bits, floats, form)
    for bits in (None, 8, 4)
    for floats in ("fp32", "fp16")
    for form in ("fused", "plain")
] + [Variant(8, int8_compute=True, rotated=True)]


@cache
def all_schemas():
    return sorted(get_all_operator_schema(), key=lambda each: each.since_version)


def implicit(model):
    """Each operator's attributes and inputs that some node of the model does not give."""
    opsets = {each.domain: each.version for each in model.opset_import}
    schemas = {
        (schema.domain, schema.name): schema
        for schema in all_schemas()
        if schema.since_version <= opsets.get(schema.domain, 0)
    }
    found = set()
    for node in model.graph.node:
        schema = schemas[node.domain, node.op_type]
        inputs = [each.name for each in schema.inputs]
        given = {name for name, value in zip(inputs, node.input, strict=False) if value}
        given |= {each.name for each in node.attribute}
        found |= {(node.op_type, name) for name in {*inputs, *schema.attributes} - given}
    return found


@pytest.mark.parametrize("name", CONFIGS | MORE_CONFIGS)
def test_every_default_that_a_node_leans_on_has_been_reviewed(name):
    config = (CONFIGS | MORE_CONFIGS)[name]
    network = ARCHITECTURES[config["model_type"]](config)
    reviewed = {(kind, name) for kind, names in LEFT_OUT.items() for name in names.split()}
    for variant in VARIANTS:
        if variant.attention == "plain" and not has_plain_form(network):
            continue
        assert implicit(build_graph(Layout(network, variant))) - reviewed == set(), variant


@pytest.mark.parametrize(("bits", "byte"), [(8, 0x80), (4, 0x88)])
def test_every_zero_point_of_the_embedding_is_the_middle_level(tiny, bits, byte):
    graph = ensure_graph(tiny, Variant(bits, "fp16"), Tokenizer(tiny))
    model = onnx.load(graph / "model.onnx")
    (node,) = [each for each in model.graph.node if each.op_type == "GatherBlockQuantized"]
    (stored,) = [each for each in model.graph.initializer if each.name == node.input[3]]
    assert np.unique(onnx.numpy_helper.to_array(stored)).tolist() == [byte]
