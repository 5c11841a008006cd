"""Which device, default size and precision `auto` takes, by measuring them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from completion.base.background import Progress, in_thread
from completion.base.errors import MidlineError, Unavailable
from completion.base.home import explaining_disk_errors, home
from completion.base.roles import Role
from completion.devices import PROVIDERS
from completion.devices.plan import ModelRequest, Placement, make_plan
from completion.devices.report import Report
from completion.devices.timings import Timing, remember, remembered, timing_key
from completion.engine.probing import Devices
from completion.engine.protocol import Time
from completion.engine.supervisor import WorkerError
from completion.models.layout import Layout
from completion.models.variant import Variant

# Keys that are answered within this factor of each other feel alike, and prefill decides.
_ALIKE = 1.25
# A smaller model is quick at any precision, and its times say more about overheads.
_TELLING_PARAMETERS = 200_000_000


@dataclass(frozen=True, slots=True)
class TimedPlacement:
    placement: Placement
    timing: Timing


class Comparison:
    def __init__(
        self, devices: Devices, threads: int, progress: Progress, note: Callable[[str], None]
    ) -> None:
        self._devices = devices
        self._threads = threads
        self._progress = progress
        self._note = note
        self._entries: list[TimedPlacement] = []
        self._chosen: dict[Role, dict[str, Any]] = {}
        self._faults: list[tuple[Placement, str]] = []

    async def settle(self, request: ModelRequest, any_device: bool) -> ModelRequest:
        """The request on its best device and precision, without the sizes that are too slow."""
        return await self._settle_precision(await self._settle_place(request, any_device))

    async def _settle_precision(self, request: ModelRequest) -> ModelRequest:
        """Which kernels are quicker depends on the processor, its memory and the model's file."""
        other = replace(request, prefers_rival=True)
        rivals = [*_fitting(request, request.device)[:1], *_fitting(other, request.device)[:1]]
        if len(rivals) < 2 or not _differ_only_in_precision(*rivals):
            return request
        if rivals[0].network.n_parameters < _TELLING_PARAMETERS:
            return request
        entries = await self._time_each(rivals)
        if len(entries) < 2:
            return request
        chosen = best_of(entries)
        self._record(entries, chosen)
        return request if chosen is entries[0] else other

    def _record(self, entries: list[TimedPlacement], chosen: TimedPlacement) -> None:
        known = [_describe(each.placement) for each in self._entries]
        self._entries += [each for each in entries if _describe(each.placement) not in known]
        self._chosen[chosen.placement.role] = _describe(chosen.placement)

    async def _settle_place(self, request: ModelRequest, any_device: bool) -> ModelRequest:
        has_choice = any_device or len(request.candidates) > 1
        # What does not fit on the GPU is refused with advice, and not quietly run on the CPU.
        if request.device.kind == "cpu" or not has_choice or not _fitting(request, request.device):
            return request
        if any_device:
            entries = await self._time_everywhere(request)
        else:
            entries = await self._time_each(_fitting(request, request.device))
        if not entries:
            return request
        chosen = best_of(entries)
        self._record(entries, chosen)
        if chosen is not entries[0]:
            self._note(_explanation(chosen, entries[0]))
        device = chosen.placement.device
        for kind in {each.placement.device.kind for each in entries} - {device.kind}:
            await self._devices.release(kind)
        too_slow = [
            each.placement.source
            for each in entries[: entries.index(chosen)]
            if each.placement.device is device
        ]
        sizes = [each for each in _on(request, device).candidates if each[0] not in too_slow]
        return replace(request, device=await self._devices.choose(device.kind), candidates=sizes)

    def describe(self) -> list[dict[str, Any]]:
        rows = [
            _describe(each.placement)
            | asdict(each.timing)
            | {"key_ms": round(each.timing.key_ms, 2), "keeps_up": each.timing.keeps_up}
            | {"chosen": _describe(each.placement) in self._chosen.values(), "fault": None}
            for each in self._entries
        ]
        failed = [_describe(each) | {"chosen": False, "fault": why} for each, why in self._faults]
        return rows + failed

    async def _time_everywhere(self, request: ModelRequest) -> list[TimedPlacement]:
        entries: list[TimedPlacement] = []
        async for device in self._devices.usable():
            found = await self._time_each(_fitting(request, device))
            entries += found
            # Nothing later in the order would beat a graphics card that keeps up.
            if found and found[0].timing.keeps_up and not device.shares_ram:
                break
        return entries

    async def _time_each(self, placements: list[Placement]) -> list[TimedPlacement]:
        entries = []
        for placement in placements:
            key = timing_key(placement, self._threads)
            timing = remembered().get(key)
            if timing is None:
                try:
                    timing = await self._measure(placement)
                except Unavailable as error:
                    # Not remembered, as the cause may pass.
                    fault = str(error)[:400].rstrip(". ")
                    self._faults.append((placement, fault))
                    self._note(f"Could not time {_name(placement)}: {fault}.")
                    continue
                remember(key, timing)
            entries.append(TimedPlacement(placement, timing))
        return entries

    async def _measure(self, placement: Placement) -> Timing:
        """In the first precision that loads, as the model itself would run."""
        label = f"Timing {_name(placement)}, once"
        self._progress(label, 0, 1)
        try:
            for variant in placement.variants[:-1]:
                try:
                    return await self._time_sample(placement, variant)
                except WorkerError:
                    continue
            return await self._time_sample(placement, placement.variants[-1])
        finally:
            self._progress(label, 1, 1)

    async def _time_sample(self, placement: Placement, variant: Variant) -> Timing:
        # Imported here, as a start from the cache has no use for the onnx package.
        from completion.models.export.sample import sample_of, write_random_graph

        kind = placement.device.kind
        sample = sample_of(placement.network)
        with explaining_disk_errors("time the device"):
            (home() / "graphs").mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory("", "timing-", home() / "graphs", True) as folder:
                await in_thread(lambda: write_random_graph(Path(folder), Layout(sample, variant)))
                plain = variant.attention == "plain"
                request = Time(Path(folder), plain, sample.max_positions, self._threads)
                # A worker of its own, as a runtime keeps memory that it once used.
                supervisor = self._devices.new_supervisor(kind)
                try:
                    timed = await supervisor.ask(request, PROVIDERS[kind].load_timeout)
                finally:
                    await supervisor.close()
        n_layers = len(placement.network.layers)
        n_sampled = len(sample.layers)
        share = n_sampled / n_layers
        # Prefill skips nearly all of the last layer.
        prefill_share = max(n_sampled - 1, 1) / max(n_layers - 1, 1)
        return Timing(
            step_ms=round(1000 * timed.step_seconds / share, 2),
            short_pass_ms=round(1000 * timed.short_pass_seconds / share, 2),
            prefill_tokens_per_second=round(timed.prefill_speed * prefill_share, 1),
        )


def best_of(entries: list[TimedPlacement]) -> TimedPlacement:
    """The largest model that keeps up, or else any, on the device that is quickest for it."""
    if quick := [each for each in entries if each.timing.keeps_up]:
        largest = max(each.placement.network.n_parameters for each in quick)
        entries = [each for each in quick if each.placement.network.n_parameters == largest]
    quickest = min(each.timing.key_ms for each in entries)
    alike = [each for each in entries if each.timing.key_ms <= quickest * _ALIKE]
    return max(alike, key=lambda each: each.timing.prefill_tokens_per_second)


def _on(request: ModelRequest, device: Report) -> ModelRequest:
    """A CPU is offered only the smallest default, as on a machine with nothing else."""
    sizes = request.candidates[-1:] if device.kind == "cpu" else request.candidates
    return replace(request, device=device, candidates=sizes)


def _fitting(request: ModelRequest, device: Report) -> list[Placement]:
    placements = []
    for candidate in _on(request, device).candidates:
        try:
            plan = make_plan([replace(request, device=device, candidates=[candidate])])
        except MidlineError:
            # These settings cannot be had on this device.
            continue
        if plan.fits:
            placements += plan.models
    return placements


def _differ_only_in_precision(first: Placement, second: Placement) -> bool:
    is_other_precision = first.variants[0] != second.variants[0] and second.variants[0].bits == 8
    return is_other_precision and first.source == second.source


def _name(placement: Placement) -> str:
    return f"{placement.source.name} on {placement.device.kind}"


def _explanation(chosen: TimedPlacement, first: TimedPlacement) -> str:
    return (
        f"For speed, {chosen.placement.role} uses {_name(chosen.placement)} "
        f"({chosen.timing.key_ms:.0f} ms a key) instead of {_name(first.placement)} "
        f"({first.timing.key_ms:.0f} ms). `midline doctor` shows the comparison."
    )


def _describe(placement: Placement) -> dict[str, Any]:
    return {
        "role": placement.role,
        "model": placement.source.name,
        "device": placement.device.kind,
        "device_name": placement.device.name,
        "precision": placement.variants[0].label,
    }
