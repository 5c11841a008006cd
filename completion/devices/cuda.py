"""NVIDIA GPUs, through the CUDA provider."""

import ctypes
import os
import subprocess
import weakref
from ctypes import byref, c_int, c_size_t, c_uint64
from functools import cache
from pathlib import Path
from typing import Any

from completion.base import system
from completion.devices.cuda_faults import diagnose
from completion.devices.operators import has_plain_form, is_at_least
from completion.devices.provider import Provider, RawMemory
from completion.devices.report import Report
from completion.models.architectures.network import Network
from completion.models.variant import Floats, Variant

VENDOR_ID = 0x10DE
_CAPABILITY_ATTRIBUTES = (75, 76)
_OPTIONS = {
    "arena_extend_strategy": "kSameAsRequested",
    "enable_cuda_graph": "1",
    # Flash and memory-efficient attention. Left to itself, the runtime prefers cuDNN on H100 and
    # RTX 50, which builds a plan for every new length of pass.
    "sdpa_kernel": "3",
    # Without it, 1.26 sums a norm's squares in 16 bits, and an overflow gives a row of zeros.
    "enable_skip_layer_norm_strict_mode": "1",
}


@cache
def _driver() -> Any:
    return system.load_library("libcuda.so.1", "nvcuda.dll")


@cache
def _preload() -> None:
    """Libraries installed with pip are not on the loader's path."""
    import onnxruntime

    onnxruntime.preload_dlls()


def _check(status: int) -> None:
    if status:
        raise RuntimeError(f"the CUDA driver returned error {status}")


def slices_matrices(runtime: str) -> bool:
    """Whether this ONNX Runtime dequantises a large matrix in parts. 1.26 does not; 1.32 does."""
    return not runtime or is_at_least(runtime, (1, 32))


class CudaMemory:
    """Straight from the driver, as the runtime's arena for Python rounds up to powers of two."""

    def allocate(self, n_bytes: int) -> int:
        address = c_uint64()
        _check(_driver().cuMemAlloc_v2(byref(address), c_size_t(n_bytes)))
        weakref.finalize(self, _driver().cuMemFree_v2, address)
        self.zero(address.value, n_bytes)
        return address.value

    def copy(self, target: int, source: int, n_bytes: int) -> None:
        _check(_driver().cuMemcpyDtoD_v2(c_uint64(target), c_uint64(source), c_size_t(n_bytes)))

    def zero(self, target: int, n_bytes: int) -> None:
        _check(_driver().cuMemsetD8_v2(c_uint64(target), ctypes.c_ubyte(0), c_size_t(n_bytes)))

    def synchronize(self) -> None:
        _check(_driver().cuCtxSynchronize())


class Cuda(Provider):
    kind = memory_type = "cuda"
    runtime_name = "CUDAExecutionProvider"
    chunk = 512
    captures_passes = True
    auto_bits = (None, 8, 4)

    def precisions(self, report: Report, network: Network, bits: int | None) -> list[Variant]:
        halves: list[Floats] = ["fp16", "bf16"] if "bf16" in report.halves else ["fp16"]
        if network.overflows_fp16:
            halves.reverse()
        fused = [Variant(bits, floats) for floats in halves]
        if not has_plain_form(network):
            return fused
        # CUDA's fused attention has no fp32 kernel, so the last resort is the plain graph.
        last_resort = Variant(bits if bits == 4 else None, "fp32", "plain")
        return [*fused, last_resort]

    def attach(self, options: Any, compile_cache: Path) -> list[Any]:
        _preload()
        # Waits sleep instead of spinning. The runtime takes its flags from the primary context.
        blocking_sync = 4
        if _driver() and not _driver().cuInit(0):
            _driver().cuDevicePrimaryCtxSetFlags_v2(0, blocking_sync)
        return [(self.runtime_name, _OPTIONS)]

    def raw_memory(self) -> RawMemory:
        return CudaMemory()

    def examine(self, report: Report) -> None:
        import onnxruntime

        facts = report.facts
        facts["card_on_bus"] = system.has_display_card(VENDOR_ID)
        facts["nvidia_smi"] = ask_nvidia_smi("name,driver_version")
        facts["compat_folders"] = [
            folder
            for folder in system.library_path()
            if "compat" in Path(folder).parts and any(Path(folder).glob("libcuda.so*"))
        ]
        for variable in ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"):
            facts[variable] = os.environ.get(variable)
        facts["runtime_cuda"] = getattr(onnxruntime, "cuda_version", "")
        facts["cuinit"] = _driver().cuInit(0) if _driver() else None
        if facts["cuinit"] == 0:
            _describe_card(report)
            if self.runtime_name in facts["providers"]:
                facts["missing_libraries"] = _missing_libraries(facts["runtime_cuda"])
        report.present = bool(facts["card_on_bus"] or facts["nvidia_smi"] or facts["cuinit"] == 0)
        diagnose(report, self.runtime_name)


def ask_nvidia_smi(fields: str) -> str:
    """A line for each card, or nothing."""
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()


def _describe_card(report: Report) -> None:
    driver = _driver()
    card = c_int()
    number = c_int()
    driver.cuDriverGetVersion(byref(number))
    report.facts["driver_cuda"] = [number.value // 1000, number.value % 1000 // 10]
    _check(driver.cuDeviceGet(byref(card), 0))
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), card)
    report.name = name.value.decode(errors="replace")
    capability = report.facts["capability"] = []
    for attribute in _CAPABILITY_ATTRIBUTES:
        driver.cuDeviceGetAttribute(byref(number), attribute, card)
        capability.append(number.value)
    report.halves = ["fp16", "bf16"] if capability[0] >= 8 else ["fp16"]

    context = ctypes.c_void_p()
    free = c_size_t()
    total = c_size_t()
    _check(driver.cuDevicePrimaryCtxRetain(byref(context), card))
    _check(driver.cuCtxSetCurrent(context))
    _check(driver.cuMemGetInfo_v2(byref(free), byref(total)))
    report.free_bytes = free.value
    report.facts["total_bytes"] = total.value


def _missing_libraries(runtime_cuda: str) -> list[str]:
    _preload()
    major = runtime_cuda.partition(".")[0]
    # What each wheel's provider links against.
    linked = {"cudart": major, "cublasLt": major, "cublas": major}
    linked |= {"curand": "10"} if system.LINUX else {}
    linked |= {"cufft": "11", "cudnn": "9"} if major == "12" else {}
    return [
        name
        for name, version in linked.items()
        if not system.load_library(f"lib{name}.so.{version}", f"{name}64_{version}.dll")
    ]
