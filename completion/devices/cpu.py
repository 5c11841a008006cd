"""The CPU provider."""

import ctypes
from pathlib import Path
from typing import Any

from completion.base import system
from completion.devices.provider import Provider, RawMemory
from completion.devices.report import Report
from completion.models.architectures.network import Network
from completion.models.variant import Variant


class HostMemory:
    def __init__(self) -> None:
        self._blocks: list[Any] = []

    def allocate(self, n_bytes: int) -> int:
        self._blocks.append(ctypes.c_char.from_buffer(system.untouched_zeros(n_bytes)))
        return ctypes.addressof(self._blocks[-1])

    def copy(self, target: int, source: int, n_bytes: int) -> None:
        ctypes.memmove(target, source, n_bytes)

    def zero(self, target: int, n_bytes: int) -> None:
        ctypes.memset(target, 0, n_bytes)

    def synchronize(self) -> None:
        """The CPU's writes are done when they return."""


class Cpu(Provider):
    kind = memory_type = "cpu"
    runtime_name = "CPUExecutionProvider"
    chunk = 128
    # A batch also computes the idle slots between its busy ones.
    most_parallelism = 8

    def precisions(self, report: Report, network: Network, bits: int | None) -> list[Variant]:
        if not bits:
            return [Variant(None)]
        in_blocks = [Variant(bits, int8_compute=True), Variant(bits)]
        return [Variant(8, int8_compute=True, rotated=True), *in_blocks] if bits == 8 else in_blocks

    def examine(self, report: Report) -> None:
        report.name = system.processor_name()
        report.present = True
        report.shares_ram = True

    def attach(self, options: Any, compile_cache: Path) -> list[Any]:
        return [self.runtime_name]

    def raw_memory(self) -> RawMemory:
        return HostMemory()
