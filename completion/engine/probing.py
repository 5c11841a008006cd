"""Choosing a device. Drivers are only ever touched in a worker, which may hang or crash."""

from collections.abc import AsyncIterator, Callable

from completion.base.background import in_thread
from completion.base.errors import Unavailable
from completion.base.home import home
from completion.base.settings import Settings
from completion.devices import PROVIDERS
from completion.devices.host import free_ram
from completion.devices.report import Finding, Report
from completion.engine.protocol import Inspect, Multiply
from completion.engine.supervisor import Supervisor, WorkerError

_PROBE_TIMEOUT = 120


class Devices:
    """Probes each device at most once, and keeps the workers of those that are chosen."""

    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self._settings = settings
        self._note = note
        self.reports: dict[str, Report] = {}
        self.supervisors: dict[str, Supervisor] = {}

    async def choose(self, wanted: str) -> Report:
        """A named device is used or refused, never swapped. `auto` is the first usable one."""
        report = await anext(self.usable(), None) if wanted == "auto" else await self.probe(wanted)
        if report is None or report.fault:
            raise (report or self.reports["cpu"]).refusal()
        for warning in report.warnings:
            self._note(str(warning))
        return report

    async def usable(self) -> AsyncIterator[Report]:
        """What `auto` may take, each probed only when it is asked for."""
        for kind in PROVIDERS:
            report = await self.probe(kind)
            if report.fault:
                reason = str(report.fault) if report.present else report.fault.cause
            elif report.facts.get("software"):
                reason = report.warnings[0].cause
            else:
                yield report
                continue
            self._note(f"Not using {kind}: {reason}")
            await self.release(kind)

    async def probe(self, kind: str) -> Report:
        if kind not in self.reports:
            report = self.reports[kind] = await _examine(self.supervisor(kind))
            if kind != "cpu" and self._settings.vram is not None:
                report.free_bytes = self._settings.vram
                report.shares_ram = False
            elif report.free_bytes is None:
                report.free_bytes = free_ram()
        return self.reports[kind]

    def supervisor(self, kind: str) -> Supervisor:
        if kind not in self.supervisors:
            self.supervisors[kind] = self.new_supervisor(kind)
        return self.supervisors[kind]

    def new_supervisor(self, kind: str) -> Supervisor:
        return Supervisor(kind, self._settings.worker_timeout, self._settings.unload_after)

    async def release(self, kind: str) -> None:
        if supervisor := self.supervisors.pop(kind, None):
            await supervisor.close()

    async def close(self) -> None:
        for kind in list(self.supervisors):
            await self.release(kind)


def imagined(kind: str, vram: int) -> Report:
    """A card that is not there, for planning."""
    kind = "cuda" if kind == "auto" else kind
    if kind == "cpu":
        return Report(kind, "a CPU", free_bytes=free_ram(), shares_ram=True)
    return Report(kind, "a GPU that was not probed", free_bytes=vram, halves=["fp16", "bf16"])


async def _examine(supervisor: Supervisor) -> Report:
    report = Report(supervisor.device)
    try:
        report = (await supervisor.ask(Inspect(), _PROBE_TIMEOUT)).report
        if report.fault is None and report.kind != "cpu":
            await _multiply(supervisor, "float32")
            try:
                await _multiply(supervisor, "float16")
            except WorkerError:
                report.halves = []
    except Unavailable as error:
        log = supervisor.process.last_words if supervisor.process else ""
        cause = f"A first test on the device failed: {str(error)[:400].rstrip('. ')}."
        fix = "Update or reinstall the driver, and report this with `midline doctor`."
        report.fault = Finding("runtime-failed", cause, fix)
        report.present = True
        report.facts["runtime_log"] = log
    return report


async def _multiply(supervisor: Supervisor, dtype: str) -> None:
    graph = await in_thread(lambda: _doubling_graph(dtype))
    compile_cache = home() / "graphs" / f"probe-{dtype}"
    await supervisor.ask(Multiply(graph, dtype, compile_cache), _PROBE_TIMEOUT)


def _doubling_graph(dtype: str) -> bytes:
    import numpy as np
    from onnx import helper, numpy_helper

    twice = numpy_helper.from_array(2 * np.eye(32, dtype=dtype), "twice")
    x, y = (helper.make_tensor_value_info(name, twice.data_type, [32, 32]) for name in "xy")
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "twice"], ["y"])], "probe", [x], [y], [twice]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return bytes(model.SerializeToString())
