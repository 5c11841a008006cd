"""Tracks the lengths at which a slot's recurrent state was saved, and which to evict.

Attention can go back to any token, but a recurrence only to a state that was put aside. Each pass
reads one buffer and writes another, so every pass leaves a snapshot and a broken one harms none.
"""

from itertools import pairwise

# A prefill stops this far before its prompt's end, for the sake of a snapshot: where the next key
# will go on from, even if it joins a token or is a backspace, and where a deleted word would.
_MARGINS = (16, 2)
# A stop costs a pass, so a key rather computes a few tokens again.
_SLACK = 4


class Snapshots:
    def __init__(self, buffers: range) -> None:
        self._buffers = buffers
        # The buffer for each length, shortest first. The empty state needs none.
        self.held: dict[int, int] = {}
        # The length of the prompt, near which rewinds are likeliest.
        self.goal = 0

    def latest(self, length: int) -> int:
        """The length of the last snapshot at or before `length`."""
        return max((each for each in self.held if each <= length), default=0)

    def rewind(self, length: int) -> int:
        self.held = {each: buffer for each, buffer in self.held.items() if each <= length}
        return self.latest(length)

    def spare(self) -> int:
        """Returns a free buffer. It may evict a snapshot, but never the last."""
        if len(self.held) == len(self._buffers):
            del self.held[self._least_useful()]
        return next(each for each in self._buffers if each not in self.held.values())

    def most_at_once(self, start: int, chunk: int) -> int:
        """How many tokens the pass from `start` may take."""
        for margin in _MARGINS:
            n_tokens = self.goal - margin - start
            if n_tokens > max(margin, _SLACK):
                return min(n_tokens, chunk)
        return chunk

    def _least_useful(self) -> int:
        """The length of the snapshot to evict. Those near the goal are kept closer together."""
        lengths = [0, *self.held]
        if answered := [each for each in lengths[:-1] if each > self.goal]:
            return answered[0]

        def distance(length: int) -> int:
            return max(self.goal - length, 0) + _SLACK

        # The last one in the prompt is where the next key begins.
        needed = self.latest(self.goal)
        gaps = {
            length: distance(before) / distance(after)
            for (before, length), (_, after) in pairwise(pairwise(lengths))
            if length != needed
        }
        return min(gaps, key=gaps.__getitem__)
