"""A typist who only ever presses Tab, as most people do."""

import random

from bench.real_typing.script import Visit
from bench.real_typing.typist import ACCEPT_GAP, Typist

# Medians in seconds, of the pause at the start of a visit and of any other line.
_FIRST_LINE_GAP = 2.0
_LINE_GAP = 0.8
_READING_SECONDS_PER_CHARACTER = 0.02


class TabTypist(Typist):
    """They read all new ghost text, and take it only if every character of it is right."""

    # The document as far as the end of the ghost text that was last read.
    _read_up_to = ""

    async def type_lines(self, visit: Visit, name: str) -> None:
        text = "".join(f"\n{line}" for line in visit.lines)
        at = 0
        while at < len(text):
            # By the character, so that every editor meets the same gaps and typos.
            chance = random.Random(f"{name} {at}")
            wanted = text[at:]
            ghost = await self._read() if at else ""
            self.look(wanted)
            if len(ghost.strip()) > 1 and wanted.startswith(ghost):
                taken = ghost
                self.count_key(is_against=False)
                await self.insert(taken, ACCEPT_GAP, chance, is_key=False)
            elif wanted.startswith("\n"):
                taken = wanted.removesuffix(wanted.lstrip())
                await self.press_enter(taken, _LINE_GAP if at else _FIRST_LINE_GAP, chance)
            else:
                taken = wanted[0]
                await self.press(taken, chance)
            at += len(taken)
        self.look("")

    async def _read(self) -> str:
        """Returns the ghost text once all of it has been read, with what it grew by meanwhile."""
        while ghost := self.editor.ghost:
            ending = self.prefix + ghost
            seen = self._read_up_to if ending.startswith(self._read_up_to) else ""
            unread = ending[max(len(seen), len(self.prefix)) :]
            self._read_up_to = ending
            if not unread:
                break
            await self.editor.wait(_READING_SECONDS_PER_CHARACTER * len(" ".join(unread.split())))
        return ghost
