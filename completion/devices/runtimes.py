"""Separate environments for the worker, since two ONNX Runtime builds cannot share one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from completion.base import system
from completion.base.errors import MidlineError
from completion.base.home import explaining_disk_errors, home, read_record
from completion.devices import amd_packages

# The device that each runtime serves.
RUNTIMES = {"cuda": "cuda", "cuda12": "cuda", "rocm": "rocm"}
_WHEELS = {"cuda": "onnxruntime-gpu==1.32.*", "cuda12": "onnxruntime-gpu==1.26.0"}
# Neither of the wheel's extras names cuBLAS, which the provider links.
_CUBLAS = {"cuda": "nvidia-cublas>=13,<14", "cuda12": "nvidia-cublas-cu12"}
_RECORD = "runtime.json"
_RECORD_VERSION = 1


def own_python(device: str) -> Path | None:
    """The interpreter that `midline setup` made for this device, if it did."""
    environment = home() / "runtimes" / device
    is_there = read_record(environment / _RECORD, _RECORD_VERSION)
    return system.python_of(environment) if is_there else None


def pip_steps(runtime: str, wheels: list[str], libraries: bool) -> list[list[str]]:
    if runtime == "rocm":
        return [[*wheels, "numpy"]] if wheels else amd_packages.pip_steps()
    if not libraries:
        return [wheels or [_WHEELS[runtime]]]
    if wheels:
        return [[f"{wheels[0]}[cuda,cudnn]", *wheels[1:], _CUBLAS[runtime]]]
    return [[_WHEELS[runtime].replace("=", "[cuda,cudnn]=", 1), _CUBLAS[runtime]]]


def install(runtime: str, wheels: list[str], libraries: bool, python: str | None) -> Path:
    """Replaces the device's environment, and leaves the old one as it was on any failure."""
    environment = home() / "runtimes" / RUNTIMES[runtime]
    read_record(environment / _RECORD, _RECORD_VERSION)  # Refuses to replace a newer release's.
    steps = pip_steps(runtime, wheels, libraries)
    if runtime == "rocm" and not wheels and not python:
        python = amd_packages.interpreter()
    draft = environment.with_suffix(".partial")
    with explaining_disk_errors("install the runtime"), FileLock(environment.with_suffix(".lock")):
        try:
            _run([python or sys.executable, "-m", "venv", "--clear", "--without-pip", str(draft)])
            pip = [sys.executable, "-P", "-m", "pip", "--python", str(system.python_of(draft))]
            for step in steps:
                _run([*pip, "install", "--only-binary", ":all:", *step])
            check = "import sys, numpy, onnxruntime; sys.exit(sys.version_info < (3, 11))"
            _run([str(system.python_of(draft)), "-I", "-c", check])
            record = {"version": _RECORD_VERSION, "runtime": runtime}
            (draft / _RECORD).write_text(json.dumps(record))
            shutil.rmtree(environment, ignore_errors=True)
            draft.rename(environment)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return environment


def _run(command: list[str]) -> None:
    try:
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as error:
        raise MidlineError(
            "Setup failed and changed nothing; the output above has the details. If no wheel "
            "matched, name one with --wheel, or another interpreter (3.11 or later) with --python."
            + (f" ({error})" if isinstance(error, OSError) else "")
        ) from error
