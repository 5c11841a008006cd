import json
import sys

import onnx
import pytest

from completion.base.errors import MidlineError
from completion.devices import PROVIDERS, amd_packages
from completion.devices.report import Report
from completion.devices.rocm import diagnose
from completion.devices.runtimes import pip_steps
from completion.models.architectures import read_network
from completion.models.graph_cache import ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant
from tests.devices.conftest import with_libraries
from tests.support.checkpoints import CONFIGS
from tests.support.drivers import hip_stand_in
from tests.support.running import midline

pytestmark = pytest.mark.slow

# From `mgx_supported_ops` and `IsTypeSupported` in ONNX Runtime's migraphx_execution_provider.cc,
# less the fused attention and norms, which MIGraphX accepts but gets wrong.
_OPERATORS = """Add Cast Concat Div Equal Erf Exp Expand Gather Gemm Greater Identity Less MatMul
MatMulNBits Mul Neg Pow ReduceMean ReduceSum Reshape ScatterND Sigmoid Slice Softmax Split Sqrt
Squeeze Sub Tanh TopK Transpose Unsqueeze Where"""
_TYPES = {"FLOAT", "FLOAT16", "UINT8", "INT32", "INT64", "BOOL"}


@pytest.mark.parametrize("bits", [None, 4])
@pytest.mark.parametrize("name", CONFIGS)
def test_every_graph_stays_within_what_migraphx_gets_right(tiny_models, name, bits):
    folder = tiny_models[name]
    variants = PROVIDERS["rocm"].variants(Report("rocm"), read_network(folder), bits)
    assert variants
    for variant in variants:
        path = ensure_graph(folder, variant, Tokenizer(folder)) / "model.onnx"
        graph = onnx.shape_inference.infer_shapes(onnx.load(path, load_external_data=False)).graph
        constants = {tensor.name: tensor.data_type for tensor in graph.initializer}
        values = [each.type.tensor_type.elem_type for each in [*graph.input, *graph.value_info]]
        assert (
            set(map(onnx.TensorProto.DataType.Name, {*constants.values(), *values} - {0})) <= _TYPES
        )
        assert {node.op_type for node in graph.node} <= set(_OPERATORS.split())
        shapes = [node.input[1] for node in graph.node if node.op_type in ("Reshape", "Split")]
        assert shapes and set(shapes) <= set(constants)
        quantised = {
            (onnx.helper.get_node_attr_value(node, "bits"), len(node.input))
            for node in graph.node
            if node.op_type == "MatMulNBits"
        }
        assert quantised == ({(4, 3)} if bits else set())


def test_an_amd_gpu_gets_one_queue_and_is_pointed_to_setup(tiny, tmp_path):
    env = with_libraries(hip_stand_in(tmp_path)) | {"GPU_MAX_HW_QUEUES": "4"}
    report = json.loads(
        midline("doctor", "--json", "--device", "rocm", "--model", tiny, env=env).stdout
    )
    rocm = report["devices"][1]
    assert (rocm["name"], rocm["facts"]["hardware_queues"]) == ("Stand-in GPU", "1")
    assert "midline setup rocm" in report["error"]


@pytest.mark.parametrize(
    ("facts", "code"),
    [
        ({"hip_devices": None, "kfd": False, "card_on_bus": False}, "no-gpu"),
        ({"hip_devices": 0, "kfd": False, "container": True}, "container-without-gpu"),
        ({"hip_devices": 0, "kfd_open_to_user": False}, "no-permission"),
        ({"hip_devices": None}, "missing-libraries"),
        ({"targets": ["gfx1030"]}, "unsupported-card"),
        ({"providers": []}, "wrong-runtime"),
        ({"providers": [], "plugin_devices": 0}, "no-driver"),
        ({"providers": [], "plugin_devices": 1}, None),
        ({}, None),
    ],
)
def test_rocm_faults_are_told_apart(facts, code):
    healthy = dict.fromkeys(["hip_devices", "kfd", "card_on_bus", "kfd_open_to_user"], True)
    healthy |= {"container": False, "targets": ["gfx1100"], "providers": ["MIGraphX"]}
    assert getattr(diagnose(healthy | facts, "MIGraphX"), "code", None) == code


@pytest.fixture
def rocm(tmp_path, monkeypatch):
    """Lays out a release as AMD's packages do, and gives its folder."""
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))

    def install(version):
        folder = tmp_path / "rocm" / ("" if version.startswith("7.2") else "core")
        (folder / ".info").mkdir(parents=True)
        (folder / ".info" / "version").write_text(f"{version}\n")
        return folder

    return install


@pytest.mark.parametrize(
    ("version", "words"),
    [
        (
            "7.2.0-43",
            "--no-index --find-links https://repo.radeon.com/rocm/manylinux/rocm-rel-7.2/",
        ),
        ("7.2.4-61", "rocm-rel-7.2.4/ onnxruntime-migraphx"),
        ("7.14.1", "onnxruntime-migraphx/onnxruntime_migraphx-1.23.2%2Brocm7.14.1-cp312-cp312-"),
        ("10.0.0", "migraphx==2.17.0+rocm10.0.0 migraphx-libs==2.17.0+rocm10.0.0"),
        ("10.2.0", "rocm/onnxruntime/whl-next/ onnxruntime-ep-migraphx==1.0.0+rocm10.2.0"),
    ],
)
def test_setup_takes_amds_packages_for_the_installed_rocm(rocm, version, words):
    rocm(version)
    assert any(words in " ".join(step) for step in pip_steps("rocm", [], True))


@pytest.mark.parametrize("version", [None, "6.4.1", "11.0.0"])
def test_setup_says_what_to_do_about_any_other_rocm(rocm, home, version):
    if version:
        rocm(version)
    done = midline("setup", "rocm")
    assert done.returncode == 1
    assert (version or "No ROCm installation") in done.stderr
    assert "--wheel" in done.stderr


def test_setup_looks_for_the_python_that_amd_builds_for(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "version_info", (3, 13, 0))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MidlineError, match=r"uv python install 3\.12"):
        amd_packages.interpreter()
    (tmp_path / "python3.12").touch(0o755)
    assert amd_packages.interpreter() == str(tmp_path / "python3.12")


def plugin_stand_in(folder, library):
    """A package like AMD's, around some other library."""
    (folder / "onnxruntime_ep_migraphx.py").write_text(
        "import onnxruntime_ep_webgpu as webgpu\n"
        "get_ep_names = lambda: ['MIGraphXExecutionProvider']\n"
        f"get_library_paths = lambda: [{library}]\n"
    )
    return {"PYTHONPATH": str(folder)}


def test_a_plugin_that_does_not_load_is_named(rocm, tiny, tmp_path):
    # HIP is found in ROCm's own folder, with nothing on the library path.
    hip_stand_in(rocm("10.1.0") / "lib")
    env = plugin_stand_in(tmp_path, "'/absent/libmigraphx-ep.so'")
    done = midline("doctor", "--json", "--device", "rocm", "--model", tiny, env=env)
    found = json.loads(done.stdout)["devices"][1]
    assert (found["facts"]["rocm"], found["fault"]["code"]) == ("10.1.0", "missing-libraries")
    assert "libmigraphx-ep.so" in found["fault"]["cause"]


def test_a_session_is_opened_through_the_plugin(software_vulkan, tiny, tmp_path):
    """With WebGPU's plugin in the place of AMD's, as ONNX Runtime takes both the same way."""
    graph = ensure_graph(tiny, Variant(None), Tokenizer(tiny)) / "model.onnx"
    code = """
import pathlib, sys
from completion.devices.rocm import Rocm
Rocm.runtime_name = "WebGpuExecutionProvider"
print(Rocm().open_session(sys.argv[1], 1, pathlib.Path(sys.argv[2]), {}).get_providers()[0])
"""
    env = plugin_stand_in(tmp_path, "webgpu.get_library_path()")
    done = midline("-c", code, graph, tmp_path / "compiled", command=[sys.executable], env=env)
    assert done.stdout == "WebGpuExecutionProvider\n"
