"""The real CUDA provider over stand-in drivers."""

import json
import os
import subprocess
import sys

import pytest

from bench.gpu import ROOT
from completion.base.units import MIB
from completion.devices.cuda_faults import diagnose
from completion.devices.footprint import footprint
from completion.devices.report import Report
from completion.models.architectures import ARCHITECTURES, read_network
from completion.models.export.build import write_graph
from completion.models.export.sample import write_random_graph
from completion.models.layout import Layout
from completion.models.variant import Variant
from tests.devices.conftest import with_libraries
from tests.support.checkpoints import CONFIGS
from tests.support.running import load_each, midline, serving
from tests.support.servers import fake_hub

pytestmark = pytest.mark.tools

EVERY_VARIANT = [Variant(bits, floats) for bits in (None, 8, 4) for floats in ("fp16", "bf16")]
EVERY_VARIANT += [Variant(bits, "fp32", "plain") for bits in (None, 4)]


@pytest.mark.parametrize("wheel", ["cuda13", "cuda12"])
async def test_the_provider_has_a_kernel_for_every_node_of_every_graph(
    request, wheel, tiny_models, monkeypatch, tmp_path
):
    found = request.getfixturevalue(wheel)
    python, folders = found[1:] if wheel == "cuda12" else (None, found)
    for name, value in (with_libraries(*folders) | {"REPLAYED": tmp_path / "replayed"}).items():
        monkeypatch.setenv(name, str(value))
    async for graph, _, reply in load_each("cuda", tiny_models.values(), EVERY_VARIANT, python):
        assert list(reply.nodes) == ["CUDAExecutionProvider"], graph
        assert reply.fault, "kernels that do nothing must not pass the canary"
    assert (tmp_path / "replayed").exists(), "decoding must go through a CUDA graph"


async def test_a_worker_runs_from_the_cuda12_runtime(cuda12, tiny_models):
    """The oldest that `setup` installs. The canary compares it with numpy, in both graph forms."""
    variants = [Variant(None), Variant(8, int8_compute=True), Variant(4, int8_compute=True)]
    variants += [Variant(None, "fp16"), Variant(8, "fp16"), Variant(4, "fp32", "plain")]
    async for graph, report, reply in load_each("cpu", tiny_models.values(), variants, cuda12[1]):
        assert report.facts["wheels"] == ["onnxruntime-gpu 1.26.0"]
        assert reply.fault is None, graph


ON_THE_CARD = """
import json, os, pathlib, sys
from completion.devices import PROVIDERS
from completion.engine.worker.loaded_model import open_runner
cuda = PROVIDERS["cuda"]
free = cuda.inspect().free_bytes
memory = cuda.raw_memory()
memory.allocate(33 << 20)
found = {"taken": free - cuda.inspect().free_bytes}
del memory
found["kept"] = free - cuda.inspect().free_bytes
runner = open_runner(cuda, pathlib.Path(sys.argv[1]), False, 2, 256, 1)
found["options"] = runner.session.get_provider_options()["CUDAExecutionProvider"]
found["replayed"] = []
for length in range(1, 20):
    runner.extend(0, 30, [0] * length, 1, whole=False)
    pathlib.Path(os.environ["REPLAYED"]).unlink(missing_ok=True)
    (prediction,) = runner.extend(0, 30, [0] * length, 1, whole=False)
    assert prediction.logits is None
    found["replayed"] += [length] * os.path.exists(os.environ["REPLAYED"])
print(json.dumps(found))
"""


@pytest.mark.parametrize("wheel", ["cuda13", "cuda12"])
def test_short_passes_are_replayed_from_exact_memory_with_safe_kernels(
    request, wheel, tiny, tmp_path
):
    found = request.getfixturevalue(wheel)
    python, folders = found[1:] if wheel == "cuda12" else (sys.executable, found)
    write_random_graph(tmp_path, Layout(read_network(tiny), Variant(None, "fp16")))
    env = os.environ | with_libraries(*folders) | {"CARD": "90", "REPLAYED": tmp_path / "replayed"}
    output = subprocess.check_output([python, "-c", ON_THE_CARD, tmp_path], env=env, cwd=ROOT)
    found = json.loads(output.splitlines()[-1])
    assert found["replayed"] == list(range(1, 17))
    assert (found["taken"] // MIB, found["kept"]) == (33, 0)
    assert found["options"]["sdpa_kernel"] == "3"
    if wheel == "cuda12":
        assert found["options"]["enable_skip_layer_norm_strict_mode"] == "1"


ALLOCATED = """
import json, pathlib, sys
from bench.gpu.trial import use_every_shape
from completion.devices import PROVIDERS
from completion.engine.worker.loaded_model import open_runner
cuda = PROVIDERS["cuda"]
before = cuda.inspect()
runner = open_runner(cuda, pathlib.Path(sys.argv[1]), False, 2, 4096, 1)
runner.extend(0, 0, [0] * 16, 4)
use_every_shape(runner)
print(json.dumps([before.facts["runtime"], before.free_bytes - cuda.inspect().free_bytes]))
"""


@pytest.mark.parametrize("wheel", ["cuda13", "cuda12"])
@pytest.mark.parametrize(("bits", "card"), [(None, "86"), (8, "75"), (4, "86")])
def test_the_plan_covers_what_the_provider_allocates(request, wheel, bits, card, tmp_path):
    """For a few layers of the default model, in a weights file that is all holes."""
    found = request.getfixturevalue(wheel)
    python, folders = found[1:] if wheel == "cuda12" else (sys.executable, found)
    shape = {"hidden_size": 1536, "num_attention_heads": 12, "intermediate_size": 8960}
    network = ARCHITECTURES["qwen2"](CONFIGS["qwen2"] | shape | {"vocab_size": 151_936})
    layout = Layout(network, Variant(bits, "fp16"))
    write_graph(tmp_path, layout)
    with (tmp_path / "weights.bin").open("wb") as file:
        file.truncate(layout.n_bytes)
    env = os.environ | with_libraries(*folders) | {"CARD": card}
    output = subprocess.check_output([python, "-c", ALLOCATED, tmp_path], env=env, cwd=ROOT)
    runtime, allocated = json.loads(output.splitlines()[-1])
    planned = footprint(network, layout.variant, "cuda", 4096, 2, runtime).total
    # Whether 1.26 takes a second block for the expanded head depends on the order of the passes.
    second_head = 2 * 151_936 * 1536 if bits and wheel == "cuda12" else 0
    # So does whether either takes one for an expanded layer.
    second_layer = 2 * 8960 * 1536 if bits else 0
    assert 0 <= planned - allocated < 200 * MIB + second_head + second_layer


def doctor(tiny, env):
    flags = "--device", "cuda", "--model", tiny, "--chat-model", "none"
    done = midline("doctor", "--json", *flags, env=env)
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    return report["devices"][0], report["error"]


@pytest.mark.parametrize(
    ("driver_says", "code", "fix"),
    [
        ({"CUINIT": "500"}, "cuinit-failed", "Container Toolkit 1.14.4"),
        ({"DRIVER": "12070"}, "driver-too-old", "midline setup cuda12"),
        ({"CARD": "61"}, "unsupported-card", "midline setup cuda12"),
        ({"CARD": "35"}, "unsupported-card", "--device webgpu"),
        ({}, "missing-libraries", "midline setup cuda`"),
    ],
)
def test_doctor_tells_driver_faults_apart(cuda13, tiny, driver_says, code, fix):
    cuda, error = doctor(tiny, with_libraries(cuda13[0]) | driver_says)
    assert cuda["fault"]["code"] == code
    assert fix in error
    assert "--device cpu" in error


def test_doctor_finds_compat_libraries_on_the_path(cuda13, tiny, tmp_path):
    (tmp_path / "compat").symlink_to(cuda13[0])
    cuda, error = doctor(tiny, with_libraries(tmp_path / "compat") | {"CUINIT": "803"})
    assert cuda["fault"]["code"] == "compat-libraries"
    assert "LD_LIBRARY_PATH" in error


def test_doctor_finds_a_container_without_access(cuda13, tiny, tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(cuda13[0] / "libcuda.so.1")
    (tmp_path / "nvidia-smi").touch(0o755)
    docker = {"container": "docker", "NVIDIA_VISIBLE_DEVICES": "all", "CUINIT": "100"}
    cuda, error = doctor(tiny, with_libraries(tmp_path) | docker)
    assert cuda["fault"]["code"] == "container-without-gpu"
    assert "--gpus all" in error


@pytest.mark.parametrize(("card_on_bus", "code"), [(False, "no-gpu"), (True, "no-driver")])
def test_no_gpu_is_told_from_no_driver(card_on_bus, code):
    absent = [
        "compat_folders",
        "cuinit",
        "nvidia_smi",
        "wsl",
        "container",
        "NVIDIA_VISIBLE_DEVICES",
    ]
    report = Report("cuda", facts=dict.fromkeys(absent) | {"card_on_bus": card_on_bus})
    diagnose(report, "CUDAExecutionProvider")
    assert report.fault.code == code


def test_doctor_finds_clashing_wheels_and_still_generates(tiny, tmp_path):
    (other := tmp_path / "onnxruntime_directml-1.24.0.dist-info").mkdir()
    (other / "METADATA").write_text("Name: onnxruntime-directml\nVersion: 1.24.0\n")
    flags = "--model", tiny, "--chat-model", "none", "--device", "cpu"
    done = midline("doctor", *flags, env={"PYTHONPATH": str(tmp_path)})
    assert "[clashing-wheels]" in done.stdout
    assert "Generated at" in done.stdout
    assert done.returncode == 0


def test_a_named_device_fails_before_any_download(cuda13, tiny, home):
    with fake_hub({"acme/tiny": tiny}) as hub:
        env = with_libraries(cuda13[0]) | {"CUINIT": "500", "HF_ENDPOINT": hub.url}
        done = midline("serve", "--port", 0, "--device", "cuda", "--model", "acme/tiny", env=env)
    assert done.returncode == 1
    assert "nvidia-smi works, but CUDA does not start" in done.stderr
    assert hub.requests == []


def test_auto_says_why_it_passed_over_a_gpu(cuda13, tiny):
    env = with_libraries(cuda13[0]) | {"DRIVER": "12040"}
    with serving("--model", tiny, "--chat-model", "none", env=env) as server:
        health, log = server.health(), server.log
    assert health["device"] != "cuda"
    assert "Not using cuda: The driver supports CUDA 12.4" in health["notes"][0]
    assert "midline setup cuda12" in log


def test_after_setup_the_old_driver_is_accepted(cuda12, tiny):
    home, _, folders = cuda12
    cuda, _ = doctor(
        tiny, with_libraries(*folders) | {"DRIVER": "12040", "MIDLINE_HOME": str(home)}
    )
    assert cuda["facts"]["runtime"] == "1.26.0"
    # The stand-in cannot multiply, which the probe's last step notices.
    assert cuda["fault"]["code"] == "runtime-failed"
    assert "came out wrong" in cuda["fault"]["cause"]


def test_a_failed_setup_changes_nothing(home):
    done = midline("setup", "cuda", "--wheel", home / "onnxruntime_gpu-9-py3-none-any.whl")
    assert done.returncode == 1
    assert "Setup failed and changed nothing" in done.stderr
    assert not list(home.glob("runtimes/*/"))
