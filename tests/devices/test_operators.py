"""Mixtures of experts and hybrids on each provider: run, planned, or refused with the reason."""

import json
import os
import subprocess
import sys

import pytest

from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.units import GIB, MIB
from completion.devices import PROVIDERS
from completion.devices.footprint import footprint, rough_fit, step_bytes
from completion.devices.plan import ModelRequest, make_plan
from completion.devices.report import Report
from completion.engine.worker.loaded_model import open_runner
from completion.models.architectures import ARCHITECTURES
from completion.models.export.build import write_graph
from completion.models.graph_cache import ensure_graph
from completion.models.layout import Layout
from completion.models.sources.catalogue import find
from completion.models.sources.source import Source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.devices.conftest import with_libraries
from tests.devices.test_cuda import ALLOCATED, ROOT
from tests.support.checkpoints import MORE_CONFIGS
from tests.support.running import load_each, midline, serving

QWEN3_CODER = MORE_CONFIGS["qwen3_moe"] | {
    "hidden_size": 2048,
    "num_hidden_layers": 48,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "head_dim": 128,
    "num_experts": 128,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 768,
    "vocab_size": 151_936,
}
QWEN35_SMALLEST = {
    "model_type": "qwen3_5_text",
    "hidden_size": 1024,
    "intermediate_size": 3584,
    "num_hidden_layers": 24,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "linear_num_value_heads": 16,
    "vocab_size": 248_320,
    "tie_word_embeddings": True,
}


def network_of(config):
    return ARCHITECTURES[config["model_type"]](config)


def plan_on(kind, runtime, name, quantize="auto"):
    device = Report(kind, free_bytes=GIB, facts={"runtime": runtime})
    candidates = [(Source(name), network_of(MORE_CONFIGS[name]))]
    return make_plan([ModelRequest(Role.COMPLETION, candidates, device, quantize)])


@pytest.mark.parametrize(
    ("kind", "runtime", "name", "quantize", "message"),
    [
        ("rocm", "1.32.0", "mellum", "auto", "MIGraphX lacks the operator QMoE.*--device cpu"),
        ("rocm", "1.23.2", "qwen3_5", "int4", "MIGraphX lacks the operator LinearAttention"),
        ("cuda", "1.26.0", "qwen3_moe", "auto", "QMoE of ONNX Runtime 1.32.*midline setup cuda"),
        (
            "cpu",
            "1.23.2",
            "granite4h",
            "auto",
            "LinearAttention of ONNX Runtime 1.26.*llama-server",
        ),
        ("cpu", "1.23.2", "mellum", "none", "this is 1.23.2"),
        ("webgpu", "1.32.0", "mellum", "int4", "QMoE now and then skips"),
    ],
)
def test_a_missing_operator_is_named_by_the_plan(kind, runtime, name, quantize, message):
    with pytest.raises(MidlineError, match=message):
        plan_on(kind, runtime, name, quantize)


def test_what_has_the_operators_is_planned():
    assert plan_on("rocm", "1.23.2", "granite4").fits
    on_cuda = plan_on("cuda", "1.26.0", "qwen3_5").models[0].variants
    assert {each.attention for each in on_cuda} == {"fused"}
    assert plan_on("webgpu", "1.32.0", "granite4h").fits
    assert plan_on("cuda", "1.32.0", "mellum").fits


def test_the_listing_does_not_promise_what_would_be_refused():
    rocm, webgpu = (Report(kind, free_bytes=99 * GIB) for kind in ("rocm", "webgpu"))
    assert rough_fit(find("CodeGemma-2B"), rocm) == "fp16"
    assert rough_fit(find("Qwen3.5-2B"), rocm) is None
    assert rough_fit(find("Mellum2-12B-A2.5B-Base"), webgpu) is None
    assert rough_fit(find("Qwen3.5-2B"), webgpu) == "int8"


def test_a_refusal_comes_before_the_weights_are_needed(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(QWEN3_CODER))
    done = midline(
        "plan", "--model", tmp_path, "--chat-model", "none", "--device", "rocm", "--vram", 99 * GIB
    )
    assert (done.returncode, "MIGraphX lacks" in done.stderr) == (1, True)


def test_the_published_shapes_have_their_published_sizes():
    assert network_of(QWEN3_CODER).n_parameters == pytest.approx(30.5e9, rel=0.002)
    assert network_of(QWEN35_SMALLEST).n_parameters == pytest.approx(752_393_024, rel=0.001)


def test_every_expert_takes_memory_but_a_step_reads_only_the_chosen():
    network, variant = network_of(QWEN3_CODER), Variant(4, "fp16")
    bytes_a_weight = 4.5 / 8
    weights = footprint(network, variant, "cuda", 4096, 2).weights_bytes
    assert weights == pytest.approx(30.5e9 * bytes_a_weight, rel=0.02)
    assert step_bytes(network, variant) == pytest.approx(3.3e9 * bytes_a_weight, rel=0.03)


def test_the_plan_counts_all_that_a_hybrids_cache_allocates(more_models):
    folder, variant = more_models["qwen3_5"], Variant(None)
    graph = ensure_graph(folder, variant, Tokenizer(folder))
    memory = PROVIDERS["cpu"].raw_memory()
    allocate, sizes = memory.allocate, []
    memory.allocate = lambda n_bytes: sizes.append(n_bytes) or allocate(n_bytes)
    provider = type(PROVIDERS["cpu"])()
    provider.raw_memory = lambda: memory
    open_runner(provider, graph, False, 3, 256, 1)
    planned = footprint(network_of(MORE_CONFIGS["qwen3_5"]), variant, "cpu", 256, 3)
    assert planned.kv_bytes == sum(sizes)


@pytest.mark.tools
async def test_hybrids_pass_the_canary_on_webgpu(software_vulkan, more_models):
    folders = [more_models["granite4h"], more_models["qwen3_5"]]
    async for graph, _, reply in load_each("webgpu", folders, [Variant(None)]):
        assert list(reply.nodes) == ["WebGpuExecutionProvider"], graph
        assert max(reply.canary.values()) < 1e-4, graph


@pytest.mark.tools
@pytest.mark.parametrize("wheel", ["cuda13", "cuda12"])
async def test_cuda_has_a_kernel_for_every_node(request, wheel, more_models, monkeypatch):
    found = request.getfixturevalue(wheel)
    python, libraries = found[1:] if wheel == "cuda12" else (None, found)
    for name, value in with_libraries(*libraries).items():
        monkeypatch.setenv(name, value)
    suffix = "" if wheel == "cuda12" else "-experts"
    folders = [more_models[f"granite4h{suffix}"], more_models[f"qwen3_5{suffix}"]]
    variants = [Variant(8, "fp16"), Variant(None, "bf16")]
    async for graph, _, reply in load_each("cuda", folders, variants, python):
        assert list(reply.nodes) == ["CUDAExecutionProvider"], graph


@pytest.mark.tools
def test_the_plan_covers_what_cuda_allocates_for_experts(cuda13, tmp_path):
    """In a weights file that is all holes, and with passes that grow, which is the worst order."""
    network = network_of(QWEN3_CODER | {"num_hidden_layers": 2, "vocab_size": 4096})
    layout = Layout(network, Variant(4, "fp16"))
    write_graph(tmp_path, layout)
    with (tmp_path / "weights.bin").open("wb") as file:
        file.truncate(layout.n_bytes)
    growing = "for n in (40, 128, 256, 512): runner.extend(0, 0, [0] * n, 1)"
    script = ALLOCATED.replace("runner.extend(0, 0, [0] * 16, 4)", growing)
    env = os.environ | with_libraries(*cuda13)
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], env=env, cwd=ROOT)
    _, allocated = json.loads(output.splitlines()[-1])
    planned = footprint(network, layout.variant, "cuda", 4096, 2).total
    assert 0 <= planned - allocated < 400 * MIB


@pytest.mark.tools
async def test_the_oldest_runtime_that_is_offered_hybrids_computes_them(cuda12, more_models):
    folders = [more_models["granite4h"], more_models["qwen3_5"]]
    async for graph, report, reply in load_each("cpu", folders, [Variant(None)], cuda12[1]):
        assert report.facts["runtime"] == "1.26.0"
        assert max(reply.canary.values()) < 1e-4, graph


def test_a_hybrid_and_a_mixture_are_served(more_models):
    models = "--model", more_models["qwen3_5-experts"], "--chat-model", more_models["granite4h"]
    with serving(*models, "--device", "cpu", "--quantize", "none") as server:
        prompt = "def total(parcels):\n    for parcel in parcels:\n" * 8
        cold, warm = (server.complete(prompt, temperature=0).json() for _ in range(2))
        assert warm["choices"][0]["text"] == cold["choices"][0]["text"] != ""
        usage = warm["usage"]
        assert usage["prompt_tokens"] - usage["prompt_tokens_details"]["cached_tokens"] <= 8
        assert server.chat().json()["usage"]["completion_tokens"] > 0
