"""A person at a keyboard, who looks at the ghost text only when the next key is due."""

import asyncio
import random
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from bench.real_typing.script import Script, Visit
from completion.evaluation.keys import right_part

# Medians in seconds. All but the pause after a jump are log-normal.
KEY_GAP = 0.16
NEW_LINE_GAP = 0.5
ACCEPT_GAP = 0.3
JUMP_PAUSE = 1.5
_SPREAD = 0.45
_TYPO_CHANCE = 0.03
_CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`"}


class Editor(ABC):
    def __init__(self) -> None:
        self.ghost = ""
        # When there last came to be ghost text after there was none.
        self.appeared_at = 0.0
        # Times that it shrank or changed though the typist had done nothing against it.
        self.n_retracted = 0

    @abstractmethod
    async def jump(self, file: Path, prefix: str, suffix: str) -> None: ...

    @abstractmethod
    async def change(self, prefix: str, suffix: str) -> None: ...

    @abstractmethod
    async def answered(self) -> None:
        """Returns once the last change has had its whole answer."""

    def now(self) -> float:
        return time.perf_counter()

    async def wait(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def show(self, ghost: str) -> None:
        if ghost and not self.ghost:
            self.appeared_at = self.now()
        self.ghost = ghost


@dataclass
class Tally:
    """Of one visit. Enter, indentation and typos are in neither count of keys."""

    is_return: bool
    n_characters: int = 0
    n_keys: int = 0
    # Keys typed against the ghost text that was showing.
    n_wrong: int = 0
    # The whole length of each ghost text that was wrong anywhere, without its indentation.
    n_wrong_characters: int = 0
    seconds: float = 0.0
    # Keys that were due while there was ghost text.
    n_with_ghost: int = 0
    # Seconds from a key that left no ghost text until there was some, if before the next key.
    waits: list[float] = field(default_factory=list)
    # Seconds from the visit's first key to its first ghost text.
    first_ghost: float | None = None


class Typist:
    """They take a right line or a right word with one key."""

    def __init__(self, editor: Editor, waits: bool, seed: int) -> None:
        self.editor = editor
        self.prefix = self._suffix = ""
        self._waits = waits
        self._seed = seed
        # What is open on the line: each closer, and whether the editor has put it in.
        self._open: list[tuple[str, bool]] = []
        self._tally = Tally(False)
        self._first_key_at = 0.0
        # The document as far as the end of the last ghost text that was counted as wrong.
        self._wrong_up_to = ""

    async def visit(self, script: Script, number: int) -> Tally:
        visit = script.visits[number]
        n_characters = sum(len(line.strip()) for line in visit.lines)
        self._tally = Tally(visit.is_return, n_characters)
        self.prefix, self._suffix = script.around(number)
        await self.editor.jump(visit.file, self.prefix, self._suffix)
        await self.editor.wait(JUMP_PAUSE)
        self._first_key_at = self.editor.now()
        await self.type_lines(visit, f"{self._seed} {number}")
        self._tally.seconds = self.editor.now() - self._first_key_at
        return self._tally

    async def type_lines(self, visit: Visit, name: str) -> None:
        for index, line in enumerate(visit.lines):
            below = "".join(f"\n{each}" for each in visit.lines[index + 1 :])
            await self._type_line(line, below, f"{name} {visit.row + index}")

    async def _type_line(self, line: str, below: str, name: str) -> None:
        code = line.strip()
        indent = line.removesuffix(line.lstrip())
        await self.press_enter(f"\n{indent}", NEW_LINE_GAP, random.Random(name))
        at = 0
        while at < len(code):
            # By the character, so that every editor meets the same gaps and typos.
            chance = random.Random(f"{name} {at}")
            self.look(code[at:] + below)
            if len(taken := right_part(self._ghost_line(), code[at:])) > 1:
                self.count_key(is_against=False)
                await self.insert(taken, ACCEPT_GAP, chance, is_key=False)
            else:
                taken = code[at]
                await self.press(taken, chance)
            at += len(taken)
        self.look(below)
        if self._ghost_line().strip():
            self._tally.n_wrong += 1

    def look(self, wanted: str) -> None:
        """Counts the ghost text if it is wrong, but no character of it twice."""
        if wanted.startswith(self.editor.ghost):
            return
        ending = self.prefix + self.editor.ghost
        n_counted = len(self._wrong_up_to) if ending.startswith(self._wrong_up_to) else 0
        new = ending[max(n_counted, len(self.prefix)) :]
        self._tally.n_wrong_characters += sum(len(line.strip()) for line in new.split("\n"))
        self._wrong_up_to = ending

    def count_key(self, is_against: bool) -> None:
        self._tally.n_keys += 1
        if self._ghost_line():
            self._tally.n_with_ghost += 1
        if is_against:
            self._tally.n_wrong += 1

    async def press(self, key: str, chance: random.Random) -> None:
        self.count_key(is_against=self._ghost_line()[:1] not in ("", key))
        if chance.random() < _TYPO_CHANCE:
            await self.insert(chance.choice("asdfjkl".replace(key, "")), 2 * KEY_GAP, chance)
            self.prefix = self.prefix[:-1]
            await self._changed(KEY_GAP, chance)
        await self.insert(key, KEY_GAP, chance)

    async def press_enter(self, white_space: str, gap: float, chance: random.Random) -> None:
        self._open = []
        await self.insert(white_space, gap, chance)

    async def insert(
        self, text: str, gap: float, chance: random.Random, is_key: bool = True
    ) -> None:
        for character in text:
            is_apostrophe = character in "\"'`" and self.prefix[-1:].isalnum()
            if self._open and character == self._open[-1][0]:
                self._open.pop()
            elif character in _CLOSERS and not is_apostrophe:
                self._open.append((_CLOSERS[character], is_key))
            self.prefix += character
        await self._changed(gap, chance)

    def _ghost_line(self) -> str:
        return self.editor.ghost.partition("\n")[0]

    async def _changed(self, median_gap: float, chance: random.Random) -> None:
        editor, tally = self.editor, self._tally
        closers = "".join(closer for closer, is_there in reversed(self._open) if is_there)
        pressed_at = editor.now()
        await editor.change(self.prefix, closers + self._suffix)
        if self._waits:
            await editor.answered()
        due = pressed_at + median_gap * chance.lognormvariate(0, _SPREAD)
        await editor.wait(max(0.0, due - editor.now()))
        if editor.appeared_at >= pressed_at:
            tally.waits.append(editor.appeared_at - pressed_at)
            if tally.first_ghost is None:
                tally.first_ghost = editor.appeared_at - self._first_key_at
