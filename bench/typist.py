"""A typist who re-types lines of real files in an editor that closes brackets and quotes."""

import os
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'"}
_LIBRARY_FILES = ("argparse.py", "tarfile.py", "http/cookiejar.py", "mailbox.py", "configparser.py")
# In seconds. The gap between keys is log-normal around its median.
_KEY_GAP, _GAP_SPREAD, _LINE_PAUSE, _JUMP_PAUSE = 0.16, 0.45, 0.6, 1.5
_TYPO_CHANCE, _ACCEPT_CHANCE, _SWITCH_CHANCE = 0.04, 0.03, 0.5


@dataclass(frozen=True, slots=True)
class Key:
    # "key", "enter", "backspace", "accept", or "jump", which only moves the cursor.
    kind: str
    file: str
    prefix: str
    suffix: str
    # Seconds since the one before.
    gap: float


def library_sources() -> dict[str, str]:
    """Real code that is on every machine: some of Python's own library."""
    library = Path(os.__file__).parent
    return {name: (library / name).read_text(encoding="utf-8") for name in _LIBRARY_FILES}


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


def episodes(sources: dict[str, str], seed: int) -> Iterator[list[Key]]:
    """Without end: a jump, half the time to another file, and then one to three lines."""
    chance, names = random.Random(seed), list(sources)
    file = chance.choice(names)
    while True:
        states = list(keystrokes(sources[file], chance.randint(1, 3), chance.getrandbits(32)))
        yield list(_as_a_person(file, states, chance))
        if len(names) > 1 and chance.random() < _SWITCH_CHANCE:
            file = chance.choice([name for name in names if name != file])


def trace(sources: dict[str, str], n_keys: int, seed: int) -> list[list[Key]]:
    """Episodes with this many keys in all, besides their jumps."""
    chosen: list[list[Key]] = []
    endless = episodes(sources, seed)
    while missing := n_keys - sum(len(episode) - 1 for episode in chosen):
        chosen.append(next(endless)[: missing + 1])
    return chosen


def _as_a_person(
    file: str, states: Sequence[tuple[str, str]], chance: random.Random
) -> Iterator[Key]:
    def key(kind: str, prefix: str, suffix: str, pause: float = _KEY_GAP) -> Key:
        return Key(kind, file, prefix, suffix, pause * chance.lognormvariate(0, _GAP_SPREAD))

    def starts_line(at: int) -> bool:
        return at == len(states) or not states[at][0].rpartition("\n")[2].strip()

    yield key("jump", states[0][0].rpartition("\n")[0], states[0][1], _LINE_PAUSE)
    at = 0
    while at < len(states):
        if starts_line(at):
            yield key("enter", *states[at], _LINE_PAUSE if at else _JUMP_PAUSE)
        elif chance.random() < _ACCEPT_CHANCE:
            while not starts_line(at + 1):
                at += 1
            yield key("accept", *states[at], _LINE_PAUSE)
        else:
            if chance.random() < _TYPO_CHANCE:
                prefix, suffix = states[at - 1]
                yield key("key", prefix + chance.choice("asdfjkl"), suffix)
                yield key("backspace", prefix, suffix, 2 * _KEY_GAP)
            yield key("key", *states[at])
        at += 1
