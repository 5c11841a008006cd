"""Where Midline installs from wheels alone, as docs/install.md says."""

import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from completion.base.system import python_of
from completion.models.variant import Variant
from tests.support.checkpoints import CONFIGS, write_checkpoint
from tests.support.running import installed, load_each

pytestmark = pytest.mark.tools

CHECKOUT = Path(__file__).parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]


@dataclass(frozen=True)
class Platform:
    # As uv names it.
    target: str
    system: str
    machine: str
    # The kernel's.
    release: str
    # The wheels that it can use.
    wheel_tags: tuple[str, ...]
    macos: str = "14.0"


def mac(machine, version):
    target = f"{machine.replace('arm64', 'aarch64')}-apple-darwin"
    wheel_tags = tuple(tags.mac_platforms((version, 0), machine))
    return Platform(target, "Darwin", machine, f"{version + 9}.6.0", wheel_tags, f"{version}.0")


def linux(machine, libc):
    glibcs = ["manylinux1", "manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, 29))]
    wheel_tags = tuple(f"{glibc}_{machine}" for glibc in glibcs)
    return Platform(f"{machine}-{libc}", "Linux", machine, "6.1.0-13-generic", wheel_tags)


def windows(target, machine):
    wheel_tags = (f"win_{machine.lower()}",)
    return Platform(f"{target}-pc-windows-msvc", "Windows", machine, "11", wheel_tags)


SUPPORTED = {
    "Linux x86-64": (linux("x86_64", "manylinux_2_28"), PYTHONS),
    "Linux Arm": (linux("aarch64", "manylinux_2_28"), PYTHONS),
    "Windows x86-64": (windows("x86_64", "AMD64"), PYTHONS),
    "Windows Arm": (windows("aarch64", "ARM64"), PYTHONS[1:]),
    "macOS 14 Apple": (mac("arm64", 14), PYTHONS),
    "macOS 13 Apple": (mac("arm64", 13), PYTHONS[:-1]),
    "macOS 15 Intel": (mac("x86_64", 15), PYTHONS[:-1]),
    "macOS 13 Intel": (mac("x86_64", 13), PYTHONS[:-1]),
}
UNSUPPORTED = {
    "Windows Arm with Python 3.11": (SUPPORTED["Windows Arm"][0], "3.11"),
    "macOS 12": (mac("arm64", 12), "3.12"),
    "macOS 13 with Python 3.14": (mac("arm64", 13), "3.14"),
    "Intel Mac with Python 3.14": (mac("x86_64", 15), "3.14"),
    "Alpine": (linux("x86_64", "unknown-linux-musl"), "3.12"),
    "glibc 2.17": (linux("x86_64", "manylinux_2_17"), "3.12"),
    "Python 3.15": (linux("x86_64", "manylinux_2_28"), "3.15"),
}


def uv(*arguments, **options):
    command = [installed("uv"), "--quiet", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@cache
def locked():
    """What `uv run` installs in a clone."""
    done = uv("export", "--locked", "--no-hashes", "--no-emit-project", cwd=CHECKOUT)
    assert done.returncode == 0, done.stderr
    return [line for line in done.stdout.splitlines() if line[:1].isalnum()]


@cache
def locked_wheel_tags():
    lock = tomllib.loads((CHECKOUT / "uv.lock").read_text(encoding="utf-8"))
    return {
        f"{package['name']}=={package.get('version')}": {
            tag
            for wheel in package.get("wheels", [])
            for tag in parse_wheel_filename(wheel["url"].rpartition("/")[2])[3]
        }
        for package in lock["package"]
    }


def applying(requirements, platform, python):
    """uv leaves `platform_release` empty for another machine, so markers are settled here."""
    markers = {
        "sys_platform": platform.system.lower().replace("windows", "win32"),
        "os_name": "nt" if platform.system == "Windows" else "posix",
        "platform_system": platform.system,
        "platform_machine": platform.machine,
        "platform_release": platform.release,
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    for line in requirements:
        marker = Requirement(line).marker
        if marker is None or marker.evaluate(markers):
            yield line.partition(";")[0].strip()


def resolve(platform, python, folder):
    return uv(
        "pip",
        "compile",
        "-",
        "--only-binary",
        ":all:",
        "--no-header",
        "--no-annotate",
        "--python",
        sys.executable,
        "--python-version",
        python,
        "--python-platform",
        platform.target,
        input="\n".join(applying(PROJECT["dependencies"], platform, python)),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": platform.macos},
        cwd=folder,
    )


def n_runtimes(pins):
    return sum(pin.startswith(("onnxruntime==", "onnxruntime-gpu==")) for pin in pins)


@pytest.mark.parametrize("name", SUPPORTED)
def test_the_package_resolves_to_wheels(name, tmp_path):
    platform, pythons = SUPPORTED[name]
    for python in (pythons[0], pythons[-1]):
        done = resolve(platform, python, tmp_path)
        assert done.returncode == 0, f"Python {python}: {done.stderr}"
        assert n_runtimes(done.stdout.splitlines()) == 1


@pytest.mark.parametrize("name", SUPPORTED)
def test_the_lock_has_a_wheel_for_everything(name):
    platform, pythons = SUPPORTED[name]
    for python in pythons:
        version = tuple(map(int, python.split(".")))
        abi = "cp" + python.replace(".", "")
        usable = {
            *tags.cpython_tags(version, [abi], platform.wheel_tags),
            *tags.compatible_tags(version, abi, platform.wheel_tags),
        }
        pins = list(applying(locked(), platform, python))
        assert [pin for pin in pins if usable.isdisjoint(locked_wheel_tags()[pin])] == [], python
        assert n_runtimes(pins) == 1


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_what_is_listed_as_unsupported_lacks_a_wheel(name, tmp_path):
    done = resolve(*UNSUPPORTED[name], tmp_path)
    assert "No solution found" in done.stderr


def test_the_declared_pythons_are_those_that_have_wheels():
    versions = [f"3.{minor}" for minor in range(8, 20)]
    assert list(SpecifierSet(PROJECT["requires-python"]).filter(versions)) == PYTHONS


async def test_every_cpu_graph_passes_the_canary_under_the_oldest_runtime(tmp_path):
    wanted = applying(PROJECT["dependencies"], mac("x86_64", 13), "3.12")
    (runtime,) = [each for each in wanted if Requirement(each).name == "onnxruntime"]
    environment = tmp_path / "environment"
    uv("venv", "--python", ">=3.11,<3.14", environment, cwd=tmp_path, check=True)
    uv("pip", "install", "--python", environment, runtime, cwd=tmp_path, check=True)
    # This runtime's sliding window is one token wider, which matters only to a tiny window.
    folders = [
        write_checkpoint(tmp_path / name, config | {"sliding_window": 4096})
        for name, config in CONFIGS.items()
    ]
    variants = [Variant(None), Variant(8, int8_compute=True), Variant(4, int8_compute=True)]
    variants += [Variant(8, int8_compute=True, rotated=True)]
    loads = [each async for each in load_each("cpu", folders, variants, python_of(environment))]
    for graph, report, reply in loads:
        assert report.facts["runtime"] == "1.23.2"
        assert reply.fault is None, graph
