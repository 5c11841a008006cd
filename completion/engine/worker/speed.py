"""Noticing when decoding slows to a crawl, as it does when VRAM spills into system memory."""

from collections import deque
from statistics import median

_WINDOW = 24
_COLLAPSE = 5
# Nobody notices steps quicker than this, however much quicker they were before.
_NOTICEABLE_SECONDS = 0.03
# No graphics card reads its own memory this slowly, but PCIe is about this fast.
_PCIE_BYTES_PER_SECOND = 25e9
# Below this size, the time of a step says more about overheads than about memory.
_TELLING_BYTES = 1e9


class SpeedWatch:
    def __init__(self, weights_bytes: int, token_bytes: int, has_vram: bool) -> None:
        self._weights_bytes = weights_bytes
        self._token_bytes = token_bytes
        self._has_vram = has_vram
        self._rates: deque[float] = deque(maxlen=_WINDOW)
        self._best = 0.0
        self.warning = ""

    def record(self, seconds: float, depth: int) -> None:
        """Updates the warning from a step's bytes per second, which allows for a long prompt."""
        self._rates.append((self._weights_bytes + depth * self._token_bytes) / max(seconds, 1e-9))
        if len(self._rates) < _WINDOW:
            return
        rate = median(self._rates)
        self._best = max(self._best, rate)
        if rate * _COLLAPSE < self._best and self._weights_bytes / rate > _NOTICEABLE_SECONDS:
            self.warning = self.warning or f"has become {self._best / rate:.0f} times slower"
        elif (
            self._has_vram
            and self._weights_bytes > _TELLING_BYTES
            and rate < _PCIE_BYTES_PER_SECOND
        ):
            self.warning = self.warning or f"reads its weights at only {rate / 1e9:.0f} GB/s"
        else:
            self.warning = ""
