"""How fast a user types: how soon an answer must come to be seen, and what counts as a pause."""

import math
from collections import deque
from statistics import median

from completion.suggest.request import Delivery, SuggestRequest

_USUAL_GAP = 0.16
# A longer gap ends a burst of keys, and says nothing about how fast someone types.
_BURST_SECONDS = 1.0
_HABIT_SECONDS = 600
# In median gaps. The deadline leaves time for the editor's own delay, which in VS Code is 50 ms.
_DEADLINE_GAPS = 0.4
_PAUSE_GAPS = 2.5
_OVERLAP_CHARS = 60


class TypingPace:
    def __init__(self) -> None:
        self._gaps = deque([_USUAL_GAP] * 3, maxlen=15)
        self._last_text = ""
        self._last_at = -math.inf
        self._was_answered = True
        # When a key last came before the previous one had its answer.
        self._outran_at = -math.inf

    def asked(self, request: SuggestRequest, now: float) -> None:
        gap = now - self._last_at
        earlier = request.prefix[-4 * _OVERLAP_CHARS : -1]
        is_in_burst = gap < _BURST_SECONDS and self._last_text in earlier
        if is_in_burst and earlier.endswith(self._last_text):
            self._gaps.append(gap)
            if not self._was_answered:
                self._outran_at = now
        # A user's HTTP programs share a workspace, so one's hurry must not outlast its burst.
        is_one_editor = request.workspace.document(request.location or "") is not None
        if not (is_in_burst or is_one_editor):
            self._outran_at = -math.inf
        self._last_text = request.prefix[-_OVERLAP_CHARS:]
        self._last_at = now
        self._was_answered = False

    def answered(self) -> None:
        self._was_answered = True

    def is_hurried(self, request: SuggestRequest, now: float) -> bool:
        """Whether part of an answer soon is worth more to this client than all of it later."""
        if request.is_manual or request.is_sampled:
            return False
        return request.delivery is Delivery.GROWING or now - self._outran_at < _HABIT_SECONDS

    @property
    def deadline(self) -> float:
        """Seconds from a key to the answer that a hurried client needs."""
        return max(0.03, _DEADLINE_GAPS * median(self._gaps))

    @property
    def pause(self) -> float:
        """Seconds from a key until the user is taken to be waiting."""
        return max(0.3, _PAUSE_GAPS * median(self._gaps))
