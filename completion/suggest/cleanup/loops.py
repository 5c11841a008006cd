"""Tells a model stuck in a loop from code that repeats on purpose.

Only exact repetition counts, so tables survive. Less of it is needed when the output never ended.
"""

_LONGEST_CYCLE_LINES = 8
_LONGEST_CYCLE_CHARACTERS = 48
_DATA_ROWS = 24


def looping_lines(lines: list[str], suspect: bool) -> int | None:
    """If `lines` end in a loop, how many of them to keep: one turn of it."""
    rows = [row for row, line in enumerate(lines) if line.strip()]
    texts = [lines[row] for row in rows]
    for period in range(1, min(_LONGEST_CYCLE_LINES, len(texts) // 2) + 1):
        start = len(texts) - period
        while start > 0 and texts[start - 1] == texts[start - 1 + period]:
            start -= 1
        if (len(texts) - start) // period >= _turns_needed(texts[-period:], suspect):
            return rows[start + period - 1] + 1
    return None


def _turns_needed(cycle: list[str], suspect: bool) -> int:
    if all(line.endswith(",") or not any(map(str.isalpha, line)) for line in cycle):
        return 4 if suspect else _DATA_ROWS
    if suspect:
        return 3 if len(cycle) == 1 else 2
    return 7 if len(cycle) == 1 else 5


def is_looping_line(line: str, suspect: bool) -> bool:
    """Whether the line ends in many turns of a short phrase."""
    for period in range(1, min(_LONGEST_CYCLE_CHARACTERS, len(line) // 4) + 1):
        cycle = line[-period:]
        if not line.endswith(cycle * 4):
            continue
        # Rulers, padding and arrays of zeros are long on purpose.
        is_filler = len(set(cycle)) == 1 or not any(map(str.isalpha, cycle.replace("0x", "")))
        length = 32 if suspect else 320 if is_filler else 160
        if line.endswith(cycle * -(-length // period)):
            return True
    return False
