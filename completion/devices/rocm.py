"""AMD GPUs on Linux, through the MIGraphX provider."""

import ctypes
import os
import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from completion.base import system
from completion.devices.provider import Provider
from completion.devices.report import Finding, Report
from completion.models.architectures.network import Network
from completion.models.variant import Variant

VENDOR_ID = 0x1002
_KFD = Path("/dev/kfd")
_SUPPORTED = re.compile(r"gfx(90a|942|950|110[0-2]|115[0-3]|120[01])")
_WEBGPU = "Or use --device webgpu, which needs no ROCm."


def rocm_root() -> Path:
    root = Path(os.environ.get("ROCM_PATH") or "/opt/rocm")
    # Releases after 7.2 install side by side, with `core` linked to the one in use.
    return root / "core" if (root / "core" / ".info").is_dir() else root


def rocm_version() -> str:
    return system.read_system_file(rocm_root() / ".info" / "version").partition("-")[0]


def _has_plugin() -> bool:
    """From ROCm 10 on, the provider is a plugin to the ordinary ONNX Runtime."""
    return find_spec("onnxruntime_ep_migraphx") is not None


@cache
def _plugin_devices(provider: str) -> list[Any]:
    import onnxruntime

    # The plugin for ROCm 10.0 links to these by names that no search path leads to.
    needed = sorted(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))[:1]
    if libraries := find_spec("migraphx_libs"):
        for folder in libraries.submodule_search_locations or ():
            needed += sorted(Path(folder).glob("libmigraphx_c.so*"))[:1]
    for library in needed:
        ctypes.CDLL(str(library))
    if find_spec("migraphx"):
        import_module("migraphx")  # AMD's instructions have this start the ROCm runtime.
    import onnxruntime_ep_migraphx as plugin

    for name, path in zip(plugin.get_ep_names(), plugin.get_library_paths(), strict=True):
        onnxruntime.register_execution_provider_library(name, path)
    return [each for each in onnxruntime.get_ep_devices() if each.ep_name == provider]


class Rocm(Provider):
    kind = "rocm"
    runtime_name = "MIGraphXExecutionProvider"
    memory_type = "gpu"
    vendor_id = VENDOR_ID
    binds_at_offsets = False
    chunk = 64
    # Compiling a program takes minutes, the first time.
    load_timeout = 3600

    def precisions(self, report: Report, network: Network, bits: int | None) -> list[Variant]:
        if bits == 8:
            return []
        return [Variant(bits, "fp16", "plain"), Variant(bits, "fp32", "plain")]

    def environment(self, inherited: dict[str, str]) -> dict[str, str]:
        # These variables would override the precision and the compile cache chosen here.
        kept = {key: value for key, value in inherited.items() if "ORT_MIGRAPHX_" not in key}
        if (rocm_root() / "lib").is_dir():
            # ROCm's newer packages do not tell the loader where their libraries are.
            folders = [kept.get("LD_LIBRARY_PATH"), str(rocm_root() / "lib")]
            kept["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
        # A second hardware queue keeps an RDNA3 card at 100% while idle.
        return kept | {"GPU_MAX_HW_QUEUES": "1"}

    def attach(self, options: Any, compile_cache: Path) -> list[Any] | None:
        import onnxruntime

        # Fusions would bring back the operators that the plain graph avoids.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        compile_cache.mkdir(parents=True, exist_ok=True)
        if not _has_plugin():
            return [(self.runtime_name, {"migraphx_model_cache_dir": str(compile_cache)})]
        devices = _plugin_devices(self.runtime_name)[:1]
        options.add_provider_for_devices(devices, {"cache_dir": str(compile_cache)})
        return None

    def examine(self, report: Report) -> None:
        facts = report.facts
        facts |= {"rocm": rocm_version(), "targets": _targets(), "kfd": _KFD.exists()}
        facts["card_on_bus"] = system.has_display_card(VENDOR_ID)
        facts["kfd_open_to_user"] = os.access(_KFD, os.R_OK | os.W_OK)
        facts["hardware_queues"] = os.environ.get("GPU_MAX_HW_QUEUES")
        facts["hip_devices"] = _describe_card(report)
        if facts["hip_devices"] and _has_plugin():
            try:
                facts["plugin_devices"] = len(_plugin_devices(self.runtime_name))
            except Exception as error:  # ONNX Runtime's errors have no narrower base.
                facts["plugin_error"] = str(error).strip()
        report.present = bool(facts["card_on_bus"] or facts["hip_devices"])
        report.halves = ["fp16"]
        report.fault = diagnose(facts, self.runtime_name)


def diagnose(facts: dict[str, Any], provider: str) -> Finding | None:
    if not facts["hip_devices"]:
        if not facts["card_on_bus"] and not facts["kfd"]:
            fix = "ROCm needs Linux; here, use --device webgpu."
            if system.LINUX:
                fix = "If this machine has one, see that `lspci` lists it."
            return Finding("no-gpu", "No AMD GPU was found for ROCm.", fix)
        if not facts["kfd"] and facts["container"]:
            fix = "Start it with `--device /dev/kfd --device /dev/dri`."
            return Finding("container-without-gpu", "This container cannot reach the GPU.", fix)
        if facts["kfd"] and not facts["kfd_open_to_user"]:
            fix = "Join the `render` and `video` groups, then log in again."
            return Finding("no-permission", f"This user may not open {_KFD}.", fix)
        if facts["hip_devices"] is None:
            fix = f"Install ROCm, or set ROCM_PATH to it, then run `midline setup rocm`. {_WEBGPU}"
            return Finding("missing-libraries", "There is an AMD GPU, but no ROCm.", fix)
        fix = f"Check the amdgpu driver and HIP_VISIBLE_DEVICES. {_WEBGPU}"
        return Finding("no-driver", "ROCm is installed, but sees no GPU.", fix)
    targets = facts["targets"]
    overridden = "HSA_OVERRIDE_GFX_VERSION" in os.environ
    if targets and not overridden and not any(map(_SUPPORTED.fullmatch, targets)):
        cause = f"AMD does not support MIGraphX on this GPU ({', '.join(targets)})."
        return Finding("unsupported-card", cause, "Use --device webgpu.")
    if "plugin_error" in facts:
        cause = f"AMD's MIGraphX plugin does not load ({facts['plugin_error']})."
        fix = f"Run `midline setup rocm` again, as after every upgrade of ROCm. {_WEBGPU}"
        return Finding("missing-libraries", cause, fix)
    if facts.get("plugin_devices") == 0:
        fix = f"Check the amdgpu driver, and in a container, --device /dev/dri. {_WEBGPU}"
        return Finding("no-driver", "AMD's MIGraphX plugin finds no GPU.", fix)
    if not facts.get("plugin_devices") and provider not in facts["providers"]:
        cause = "There is an AMD GPU, but this ONNX Runtime was built without MIGraphX."
        return Finding("wrong-runtime", cause, f"Run `midline setup rocm`. {_WEBGPU}")
    return None


def _targets() -> list[str]:
    found = []
    for node in sorted(Path("/sys/class/kfd/kfd/topology/nodes").glob("*/properties")):
        if match := re.search(r"gfx_target_version ([1-9]\d*)", system.read_system_file(node)):
            number = int(match[1])
            found.append(f"gfx{number // 10000}{number // 100 % 100:x}{number % 100:x}")
    return found


def _describe_card(report: Report) -> int | None:
    """The number of GPUs that HIP sees, or None without HIP."""
    names = ("libamdhip64.so.7", "libamdhip64.so", str(rocm_root() / "lib" / "libamdhip64.so"))
    hip = next(filter(None, (system.load_library(name, "amdhip64_7.dll") for name in names)), None)
    if hip is None:
        return None
    count = ctypes.c_int()
    if hip.hipGetDeviceCount(ctypes.byref(count)) or not count.value:
        return 0
    blocking_sync = 4
    hip.hipSetDeviceFlags(blocking_sync)
    name = ctypes.create_string_buffer(256)
    hip.hipDeviceGetName(name, len(name), 0)
    report.name = name.value.decode(errors="replace")
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    if not hip.hipMemGetInfo(ctypes.byref(free), ctypes.byref(total)):
        report.free_bytes = free.value
        report.facts["total_bytes"] = total.value
    return count.value
