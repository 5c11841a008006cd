"""How fast a model is on a device, remembered for as long as neither changes."""

import json
from dataclasses import asdict, dataclass

from completion.base.home import explaining_disk_errors, home, write_whole
from completion.devices.plan import Placement
from completion.models.graph_cache import BUILDER_VERSION

# Raise this whenever the same machine would give other figures.
_VERSION = 1
_FILE = "timings.json"
# Of a device's facts, those that name its hardware, driver and runtime.
_IDENTITY = ("runtime", "plugin", "driver", "nvidia_smi", "driver_cuda", "rocm", "targets")
_MS_BETWEEN_KEYS = 160
# Enough for a first word to show.
_STEPS_PER_KEY = 3


@dataclass(frozen=True, slots=True)
class Timing:
    step_ms: float
    short_pass_ms: float
    prefill_tokens_per_second: float

    @property
    def key_ms(self) -> float:
        return self.short_pass_ms + _STEPS_PER_KEY * self.step_ms

    @property
    def keeps_up(self) -> bool:
        return self.key_ms <= _MS_BETWEEN_KEYS


def timing_key(placement: Placement, threads: int) -> str:
    """A model is known by its shape, so its Instruct twin is not measured again."""
    device = placement.device
    network = placement.network
    parts = [device.kind, device.name]
    parts += [f"{fact} {device.facts[fact]}" for fact in _IDENTITY if device.facts.get(fact)]
    if device.kind == "cpu":
        parts.append(f"{threads} threads")
    parts.append(f"{network.n_parameters} weights in {len(network.layers)} layers")
    parts.append(f"{placement.variants[0].key}-v{BUILDER_VERSION}")
    return "; ".join(parts)


def remembered() -> dict[str, Timing]:
    """Nothing, if the file is damaged or of another version."""
    try:
        stored = json.loads((home() / _FILE).read_bytes())
        if stored["version"] != _VERSION:
            return {}
        return {
            key: Timing(**{name: float(value) for name, value in figures.items()})
            for key, figures in stored["timings"].items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def remember(key: str, timing: Timing) -> None:
    timings = {each: asdict(figures) for each, figures in (remembered() | {key: timing}).items()}
    with explaining_disk_errors("record the device's speed"):
        write_whole(home() / _FILE, json.dumps({"version": _VERSION, "timings": timings}, indent=1))
