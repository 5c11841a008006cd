"""A typist who re-types lines of a real file in an editor that closes brackets and quotes."""

import random
from collections.abc import Iterator

_CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'"}


def keystrokes(source: str, n_lines: int, seed: int) -> Iterator[tuple[str, str]]:
    """The text before and after the cursor at each key, for lines from the file's middle."""
    lines = source.split("\n")
    first = random.Random(seed).randrange(len(lines) // 3, 2 * len(lines) // 3)
    chosen = [at for at in range(first, len(lines)) if lines[at].strip()][:n_lines]
    prefix, suffix = "\n".join(lines[: chosen[0]]), "\n" + "\n".join(lines[chosen[-1] + 1 :])
    for line in lines[chosen[0] : chosen[-1] + 1]:
        # Enter brings the indentation with it.
        prefix, pending = prefix + "\n" + line[: len(line) - len(line.lstrip())], ""
        yield prefix, suffix
        for key in line.lstrip():
            if pending.startswith(key):
                pending = pending[1:]
            elif key in _CLOSERS and not (key in "\"'" and prefix[-1].isalnum()):
                pending = _CLOSERS[key] + pending
            prefix += key
            yield prefix, pending + suffix
