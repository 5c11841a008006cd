"""Quantised GGUF tensors in a graph: which are copied, and what they then take in memory."""

import gguf
import numpy as np
import pytest

from bench.gguf.shapes import LLAMA_8B, q4_k_m, write_shape
from bench.to_gguf import write_gguf
from completion.base.roles import Role
from completion.base.units import GIB
from completion.devices.plan import ModelRequest, make_plan
from completion.engine.probing import imagined
from completion.engine.worker.canary import divergence, run_canary
from completion.models.architectures import read_network
from completion.models.checkpoint import Checkpoint
from completion.models.export.weights import WeightsFile
from completion.models.graph_cache import ensure_graph
from completion.models.layout import Layout
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.support.checkpoints import CONFIGS
from tests.support.gguf_files import folder_of, some_logits
from tests.support.running import runner_for

# K types need rows of 256.
WIDE = CONFIGS["llama"] | {
    "hidden_size": 256,
    "intermediate_size": 256,
    "max_position_embeddings": 256,
}
EXACT = {"Q8_0": 8, "Q5_0": 8, "Q4_0": 4, "Q4_1": 4, "Q4_K": 4}
ROUNDED = sorted({kind.name for kind in gguf.quants._type_traits} - set(EXACT))


def converted(folder, variant, tmp_path):
    """Each matrix with its bits, its weights in the graph and its weights by the package."""
    layout, checkpoint = Layout(read_network(folder), variant), Checkpoint(folder)
    with (tmp_path / "weights.bin").open("w+b") as file:
        weights = WeightsFile(file, layout)
        weights.fill(checkpoint, lambda matrix: None)
        for matrix in layout.network.matrices():
            expected = np.concatenate(list(checkpoint.rows(matrix)))
            yield layout.bits(matrix), weights.rows(matrix, 0, matrix.n_out), expected


@pytest.mark.parametrize("kind", EXACT)
def test_these_types_are_copied_exactly(tiny, tmp_path, kind):
    folder = folder_of(write_shape(tmp_path / "a.gguf", WIDE, tiny, lambda *_: kind))
    for bits, ours, expected in converted(folder, Variant(8), tmp_path):
        assert bits == EXACT[kind]
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("kind", ROUNDED)
def test_every_other_type_is_rounded_to_eight_bits(tiny, tmp_path, kind):
    path = write_shape(tmp_path / "a.gguf", WIDE | {"num_hidden_layers": 1}, tiny, lambda *_: kind)
    (bits, ours, _), *_ = converted(folder_of(path), Variant(8), tmp_path)
    table = next(each for each in gguf.GGUFReader(path).tensors if each.name == "token_embd.weight")
    expected = gguf.dequantize(table.data, table.tensor_type)
    assert bits == 8
    assert np.abs(ours - expected).max() <= np.abs(expected).max() / 127


@pytest.mark.parametrize(
    ("name", "variant", "limit"),
    [
        ("llama", Variant(8), 1e-4),
        ("llama", Variant(4, "fp32", "plain"), 1e-4),
        ("llama", Variant(8, "fp16"), 0.1),
        ("qwen2", Variant(8), 1e-4),
        ("gpt_bigcode", Variant(4), 1e-4),
    ],
    ids=lambda value: getattr(value, "key", value),
)
def test_a_graph_with_offsets_computes_the_files_own_weights(
    tiny_models, tmp_path, name, variant, limit
):
    folder = folder_of(write_gguf(tiny_models[name], tmp_path / "a.gguf", "Q4_1"))
    expected = some_logits(folder, Variant(None))
    found = some_logits(folder, variant)
    # The plain graph gives only the last position's.
    np.testing.assert_allclose(found, expected[-len(found) :], atol=limit)


@pytest.mark.parametrize("bits", [8, 4])
def test_a_mixture_of_types_passes_the_canary(tiny, tmp_path, bits):
    """Its last layer stacks Q and K in Q4_K with V in Q6_K."""
    folder = folder_of(write_shape(tmp_path / "a.gguf", WIDE, tiny))
    variant = Variant(bits)
    graph = ensure_graph(folder, variant, Tokenizer(folder))
    assert max(run_canary(runner_for(folder, variant), graph, [0, 1], [0, 0]).values()) < 1e-4
    pairs = some_logits(folder, Variant(None)), some_logits(folder, variant)
    assert np.mean(list(map(divergence, *pairs))) < {8: 0.002, 4: 0.05}[bits]


def planned(path, kind, free):
    source = named_source(str(path))
    candidates = [(source, read_network(source.with_config()))]
    return make_plan([ModelRequest(Role.CHAT, candidates, imagined(kind, free))])


def test_llama_8b_in_q4_k_m_is_planned_near_its_size(tiny, tmp_path):
    path = write_shape(tmp_path / "a.gguf", LLAMA_8B, tiny, q4_k_m, hollow=True)
    assert path.stat().st_size == pytest.approx(4.92e9, rel=0.005)
    (model,) = planned(path, "cuda", 24 * GIB).models
    assert model.variants[0].label == "Q4_K_M with fp16 activations"
    assert 1 < model.needs.weights_bytes / path.stat().st_size < 1.25
    tight = planned(path, "cuda", 6 * GIB)
    assert tight.fits
    assert "int4 from Q4_K_M" in tight.advice[0]
    assert not planned(path, "cuda", 5 * GIB).fits


@pytest.mark.parametrize(
    ("kind", "device", "label"),
    [
        ("F16", "cuda", "fp16"),
        ("Q8_0", "cuda", "Q8_0 with fp16 activations"),
        ("Q8_0", "rocm", "fp16"),
        ("Q4_0", "rocm", "int4 from Q4_0 with fp16 activations"),
        ("Q6_K", "cpu", "rotated int8 from Q6_K"),
        ("IQ4_XS", "cpu", "int4 from IQ4_XS"),
    ],
)
def test_auto_stays_near_the_files_size(tiny, tmp_path, kind, device, label):
    path = write_shape(tmp_path / "a.gguf", WIDE, tiny, lambda *_: kind, hollow=True)
    assert planned(path, device, 8 * GIB).models[0].variants[0].label == label
