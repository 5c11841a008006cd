"""Any GPU with Vulkan, Direct3D 12 or Metal, through the WebGPU plugin."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from completion.base import system
from completion.base.units import GIB, MIB
from completion.devices import cuda, rocm, vulkan
from completion.devices.provider import Provider
from completion.devices.report import Finding, Report
from completion.models.architectures.network import Network
from completion.models.variant import Variant

# Only ever set by the person running Midline, to test with no GPU.
SOFTWARE_SWITCH = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"
_VENDORS = {cuda.VENDOR_ID: "NVIDIA", rocm.VENDOR_ID: "AMD", 0x8086: "Intel", 0x106B: "Apple"}
_VENDORS |= {0x5143: "Qualcomm", 0x4D4F4351: "Qualcomm", 0x13B5: "Arm"}
_DRIVER_FIX = (
    "Install your GPU's Vulkan driver, and check that this user may open /dev/dri "
    "(the `render` group; in a container, `--device /dev/dri`)."
)


@cache
def _listed() -> list[Any]:
    """The GPUs that the system lists. The runtime needs one named, then picks for itself."""
    import onnxruntime
    import onnxruntime_ep_webgpu as plugin

    onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    found = [each for each in onnxruntime.get_ep_devices() if each.ep_name == plugin.get_ep_name()]
    # A server's management chip or a virtual display is listed too, but computes nothing.
    real = [each for each in found if each.device.vendor_id in _VENDORS]
    # The order in which Direct3D offers them for high performance.
    real.sort(key=lambda each: int(each.device.metadata.get("DxgiHighPerformanceIndex", 99)))
    if _software_allowed():
        return real or found
    return real


def _software_allowed() -> bool:
    return os.environ.get(SOFTWARE_SWITCH, "0") not in ("", "0")


class WebGpu(Provider):
    kind = memory_type = "webgpu"
    runtime_name = "WebGpuExecutionProvider"
    binds_at_offsets = False
    # From 32 tokens on, attention takes another kernel, which is wrong on some adapters.
    short_chunk = 31

    def __init__(self) -> None:
        # The runtime opens its adapter once in a process, so that can be watched only once.
        self._opened: str | None = None

    def precisions(self, report: Report, network: Network, bits: int | None) -> list[Variant]:
        # Its attention sums scores in the activations' type, and it has no bf16.
        if "fp16" in report.halves and not network.overflows_fp16:
            return [Variant(bits, "fp16"), Variant(bits, "fp32")]
        return [Variant(bits, "fp32")]

    def attach(self, options: Any, compile_cache: Path) -> None:
        options.add_provider_for_devices(_listed()[:1], {"powerPreference": "high-performance"})

    def examine(self, report: Report) -> None:
        try:
            listed = _listed()
        except ImportError:
            cause = "The WebGPU plugin is not installed."
            fix = "Install onnxruntime-ep-webgpu, if it has a wheel for this platform."
            report.fault = Finding("wrong-runtime", cause, fix)
            return
        if not listed:
            fix = "If this machine has one, install its driver (on Linux, its Vulkan driver)."
            report.fault = Finding("no-gpu", "No GPU was found for WebGPU.", fix)
            return
        report.present = True
        report.halves = ["fp16"]
        report.facts["plugin"] = listed[0].ep_metadata.get("version")
        report.facts["listed"] = [_name_of(each.device) for each in listed]
        report.facts["software"] = False
        if system.LINUX:
            self._examine_vulkan(report)
        else:
            report.name = _name_of(listed[0].device)
            report.free_bytes = _free_bytes(listed[0].device)
        report.shares_ram = report.free_bytes is None

    def _examine_vulkan(self, report: Report) -> None:
        if self._opened is None:
            self._opened = vulkan.opened_during(self._open_any_graph)
        adapters = vulkan.adapters()
        if adapters is None:
            fix = "Install libvulkan1 and your GPU's Vulkan driver."
            report.fault = Finding("missing-libraries", "The Vulkan loader is missing.", fix)
            return
        if not adapters:
            report.fault = Finding("no-driver", "Vulkan offers no adapter.", _DRIVER_FIX)
            return
        seen = [each for each in adapters if each.name == self._opened]
        taken = (seen or adapters)[0]
        report.name = taken.name
        report.free_bytes = taken.free_bytes
        report.facts |= {"adapter_seen": bool(seen), "driver": taken.driver}
        if not taken.is_software:
            return
        report.name = f"the CPU, through {taken.name}"
        report.facts["software"] = True
        cause = f"WebGPU runs on the CPU here: it took the software renderer {taken.name}."
        if _software_allowed():
            fix = f"Unset {SOFTWARE_SWITCH} outside tests."
            report.warnings.append(Finding("software-adapter", cause, fix))
        else:
            report.fault = Finding("software-adapter", cause, _DRIVER_FIX)

    def _open_any_graph(self) -> None:
        from onnxruntime import datasets

        # Only the adapter matters here. The probe's own graph reports what else is wrong.
        with suppress(Exception):
            self.open_session(Path(datasets.get_example("sigmoid.onnx")), 1, Path(), {})


def _name_of(device: Any) -> str:
    if device.type.name == "CPU":
        return "CPU"
    return str(device.metadata.get("Description") or f"{_VENDORS.get(device.vendor_id, 'A')} GPU")


def _free_bytes(device: Any) -> int | None:
    """On Windows and macOS, as WebGPU does not tell. None for a GPU that works out of RAM."""
    sizes = device.metadata.get("DxgiVideoMemory", "")
    if device.vendor_id == cuda.VENDOR_ID:
        sizes = f"{cuda.ask_nvidia_smi('memory.free')} {sizes}"
        least = 0
    else:
        # An integrated GPU reports a small carve-out and borrows the rest.
        least = GIB
    found = re.search(r"(\d+) ?Mi?B", sizes)
    if found and int(found[1]) * MIB > least:
        return int(found[1]) * MIB
    return None
