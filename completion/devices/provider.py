"""What every execution provider has in common."""

from abc import ABC, abstractmethod
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

from completion.base import system
from completion.devices.operators import check_operators
from completion.devices.report import Finding, Report
from completion.models.architectures.network import Network
from completion.models.variant import Variant

# Each of these installs the `onnxruntime` package, over whichever came before.
_RUNTIME_WHEELS = ("", "-gpu", "-migraphx", "-rocm", "-directml", "-openvino", "-qnn", "-webgpu")
# Of a hybrid's recurrent state. Two serve a pass, and the rest are places to rewind to.
SNAPSHOTS_PER_SLOT = 8


class RawMemory(Protocol):
    """Device memory by address, for providers that can bind part of a tensor."""

    def allocate(self, n_bytes: int) -> int: ...
    def copy(self, target: int, source: int, n_bytes: int) -> None: ...
    def zero(self, target: int, n_bytes: int) -> None: ...
    def synchronize(self) -> None: ...


class Provider(ABC):
    kind: str
    runtime_name: str
    # How ONNX Runtime names this device's memory: a type and a PCI vendor.
    memory_type: str
    vendor_id: int = -1
    binds_at_offsets = True
    # Tokens in one prefill step, which bounds the wait for a cancel or a completion.
    chunk: int = 256
    # The chunk to fall back to, if the canary finds that longer passes are less accurate.
    short_chunk: int | None = None
    # Whether short passes are recorded once, and replayed as a whole.
    captures_passes = False
    # The most slots that `--parallelism auto` gives completion.
    most_parallelism = 16
    load_timeout: float = 900
    # What `--quantize auto` takes, the first that fits. None is unquantised.
    auto_bits: tuple[int | None, ...] = (8, 4)

    # These run in the server.

    def variants(self, report: Report, network: Network, bits: int | None) -> list[Variant]:
        """The fastest first, then safer ones for when the canary fails."""
        check_operators(report, network)
        return self.precisions(report, network, bits)

    @abstractmethod
    def precisions(self, report: Report, network: Network, bits: int | None) -> list[Variant]:
        """`variants`, for a network that the device has the operators for."""

    def environment(self, inherited: dict[str, str]) -> dict[str, str]:
        return inherited

    # These run in the worker, where a driver may hang or crash.

    @abstractmethod
    def examine(self, report: Report) -> None:
        """Fills in the report, with a fault if the device cannot be used."""

    @abstractmethod
    def attach(self, options: Any, compile_cache: Path) -> list[Any] | None:
        """Returns `providers` for a session, unless it added itself to the options."""

    def raw_memory(self) -> RawMemory:
        raise TypeError(f"{self.kind} memory has no addresses")

    def inspect(self) -> Report:
        report = Report(self.kind)
        wheels = _installed_runtimes()
        report.facts |= {"wheels": wheels, "container": system.in_container()}
        report.facts["wsl"] = system.in_wsl()
        try:
            import onnxruntime

            report.facts["runtime"] = onnxruntime.__version__
            report.facts["providers"] = onnxruntime.get_available_providers()
        except (ImportError, AttributeError) as error:
            report.fault = import_fault(error)
        else:
            self.examine(report)
        if len(wheels) > 1:
            clash = Finding(
                "clashing-wheels",
                f"{' and '.join(wheels)} are both installed and overwrite each other's files.",
                "Uninstall all of them and reinstall Midline, or run `midline setup`.",
            )
            if report.fault and report.fault.code in ("broken-runtime", "wrong-runtime"):
                report.fault = clash
            else:
                report.warnings.append(clash)
        return report

    def open_session(
        self, model: Path | bytes, threads: int, compile_cache: Path, sizes: dict[str, int]
    ) -> Any:
        """A session wholly on this device, or an exception: every silent fallback is off."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.inter_op_num_threads = 1
        # Patterns are planned per input shape, and prompts have many.
        options.enable_mem_pattern = False
        entries = {"session.record_ep_graph_assignment_info": "1"}
        if self.kind == "cpu":
            options.intra_op_num_threads = threads
            entries["session.force_spinning_stop"] = "1"
        else:
            options.intra_op_num_threads = 1
            entries["session.intra_op.allow_spinning"] = "0"
            entries["session.disable_cpu_ep_fallback"] = "1"
            entries["session.use_device_allocator_for_initializers"] = "1"
        for key, value in entries.items():
            options.add_session_config_entry(key, value)
        for dimension, size in sizes.items():
            options.add_free_dimension_override_by_name(dimension, size)
        providers = self.attach(options, compile_cache)
        session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
        session.disable_fallback()
        if set(placed := placement(session)) != {self.runtime_name}:
            raise RuntimeError(f"ONNX Runtime placed the graph on {', '.join(placed)}")
        return session


def placement(session: Any) -> dict[str, int | None]:
    """Nodes by provider, read back from the runtime. Older runtimes give no counts."""
    counts: dict[str, int | None] = {}
    for part in getattr(session, "get_provider_graph_assignment_info", list)():
        counts[part.ep_name] = (counts.get(part.ep_name) or 0) + len(part.get_nodes())
    return counts or {session.get_providers()[0]: None}


def _installed_runtimes() -> list[str]:
    found = []
    for name in (f"onnxruntime{flavour}" for flavour in _RUNTIME_WHEELS):
        found += [f"{name} {each.version}" for each in metadata.distributions(name=name)][:1]
    return found


def import_fault(error: Exception) -> Finding:
    """Explains why ONNX Runtime cannot be imported, and what to do."""
    cause = f"ONNX Runtime does not load ({str(error).strip().rstrip('.')})."
    # Python's own words on Windows, in any language, for a library that is absent or too old.
    # The wheel holds all that it needs but the C++ runtime, which the other wheels do bring.
    if "DLL load failed" in str(error):
        fix = (
            "Install or update the Microsoft Visual C++ Redistributable, from "
            "https://learn.microsoft.com/cpp/windows/latest-supported-vc-redist"
        )
        return Finding("no-visual-cpp", cause, f"{fix} (x64, or ARM64 on an Arm PC).")
    return Finding("broken-runtime", cause, "Reinstall Midline.")
