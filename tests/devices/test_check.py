"""`python -m bench.gpu`, the check that anyone with a card can run."""

import json
import os
import shutil
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import pytest

from bench.gpu import ROOT
from completion.base.system import python_of

pytestmark = pytest.mark.tools


def check(*flags, python=sys.executable, cwd=ROOT):
    command = [python, "-m", "bench.gpu", *map(str, flags)]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def assert_sound(report, provider):
    assert report["ok"]
    for result in report["precisions"].values():
        assert set(result["passed"]) == {"logits", "rewinding", "cancelling", "idling"}
        assert list(result["nodes"]) == [provider]
        assert result["memory"]["planned_bytes"] and result["memory"]["used_bytes"]
        assert result["new_length"]["first_ms"] and result["new_length"]["again_ms"]
        assert result["prefill_tokens_per_second"] and result["decoding_tokens_per_second"]


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """An environment with nothing but numpy and ONNX Runtime."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    packages = next(folder.rglob("site-packages"))
    installed = Path(metadata.distribution("numpy").locate_file(""))
    for name in ("numpy", "numpy.libs", "onnxruntime"):
        (packages / name).symlink_to(installed / name)
    return python_of(folder)


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit") / "for the CPU"
    assert check("--device", "cpu", "--quantize", "int8", "--pack", folder).returncode == 0
    return folder


def test_a_kit_runs_with_only_numpy_and_the_runtime(kit, bare_python):
    done = check("--device", "cpu", python=bare_python, cwd=kit)
    assert done.returncode == 0, done.stdout
    report = json.loads((kit / "gpu-report.json").read_text())
    assert list(report["precisions"]) == ["rotated int8", "int8", "int8 with fp32 activations"]
    assert_sound(report, "CPUExecutionProvider")


def test_wrong_logits_fail_the_check(kit, bare_python, tmp_path):
    """With zero points of 0, as CUDA once assumed."""
    copy = shutil.copytree(kit, tmp_path / "kit")
    manifest = json.loads((copy / "graphs" / "check.json").read_text())
    del manifest["graphs"][1:]
    (copy / "graphs" / "check.json").write_text(json.dumps(manifest))
    weights = copy / "graphs" / manifest["graphs"][0]["folder"] / "weights.bin"
    weights.write_bytes(weights.read_bytes().replace(b"\x80" * 8192, bytes(8192)))
    done = check("--device", "cpu", python=bare_python, cwd=copy)
    assert done.returncode == 1
    assert "int8: FAILED: logits" in done.stdout
    assert not json.loads((copy / "gpu-report.json").read_text())["ok"]


def test_software_vulkan_passes(software_vulkan, tiny_models, tmp_path):
    flags = "--quantize", "int8", "--model", tiny_models["qwen2"], "--report", tmp_path / "out"
    done = check("--device", "webgpu", *flags)
    assert done.returncode == 0, done.stdout
    report = json.loads((tmp_path / "out").read_text())
    assert report["device"]["facts"]["software"]
    assert_sound(report, "WebGpuExecutionProvider")


def test_mistakes_are_explained(kit, bare_python, tmp_path):
    assert "are for --device cpu" in check("--device", "cuda", cwd=kit).stderr
    assert "exists already" in check("--device", "cpu", "--pack", kit).stderr
    assert "--pack" in check("--device", "cpu", python=bare_python).stderr
    nowhere = tmp_path / "missing" / "out"
    assert "Check the paths" in check("--device", "cpu", "--report", nowhere, cwd=kit).stderr
