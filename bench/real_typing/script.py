"""Where the typist goes and what they type there, with those lines cut from the files."""

import io
import random
import shutil
import tokenize
from dataclasses import dataclass, field
from pathlib import Path

from bench.blocks import bodies_in
from bench.context.corpora import RECENT_HELD_OUT, RECENT_TUNING, Corpus, fetch

_LANGUAGES = ("python", "typescript")
TUNING = tuple(each for each in RECENT_TUNING if each.language in _LANGUAGES)
HELD_OUT = tuple(each for each in RECENT_HELD_OUT if each.language in _LANGUAGES)
LANGUAGE_IDS = {".py": "python", ".ts": "typescript", ".go": "go", ".rs": "rust", ".java": "java"}
LINES_A_VISIT = 3
_BACK_CHANCE = 0.25
_SAME_FILE_CHANCE = 0.35
_PLACES_REMEMBERED = 8
_LEAST_LINES = 120
_LINES_APART = 20
_BODY_LINES = range(2, 9)


@dataclass(eq=False)
class Place:
    file: Path
    # Of the first line to type, in the whole file.
    row: int
    n_lines: int = 0


@dataclass(frozen=True)
class Visit:
    file: Path
    row: int
    lines: list[str]
    is_return: bool


@dataclass
class Script:
    roots: list[Path]
    visits: list[Visit] = field(default_factory=list)
    # Each file's lines before any were cut.
    whole: dict[Path, list[str]] = field(default_factory=dict)

    def around(self, number: int) -> tuple[str, str]:
        """The text on either side of the cursor as a visit starts, with the earlier ones typed."""
        visit = self.visits[number]
        kept = self._kept(visit.file, self.visits[number:])
        above = [line for row, line in kept if row < visit.row]
        below = [line for row, line in kept if row > visit.row]
        return "\n".join(above), "\n" + "\n".join(below)

    def cut_from_disk(self) -> None:
        for file in self.whole:
            lines = [line for _, line in self._kept(file, self.visits)]
            file.write_text("\n".join(lines), encoding="utf-8", newline="\n")

    def _kept(self, file: Path, untyped: list[Visit]) -> list[tuple[int, str]]:
        cut = {
            visit.row + offset
            for visit in untyped
            if visit.file == file
            for offset in range(len(visit.lines))
        }
        return [(row, line) for row, line in enumerate(self.whole[file]) if row not in cut]


def make_script(
    corpora: tuple[Corpus, ...], n_visits: int, seed: int, folder: Path, with_bodies: bool = False
) -> Script:
    """It works on copies of the packages, in `folder`.

    With bodies, visits take turns: some lines, a function's body, and another block's.
    """
    chance = random.Random(seed)
    script = Script(
        [shutil.copytree(fetch(each), folder.resolve() / each.name) for each in corpora]
    )
    sources = [
        sorted(file for file in root.rglob("*") if file.suffix in LANGUAGE_IDS)
        for root in script.roots
    ]
    places: list[Place] = []
    while len(script.visits) < n_visits:
        if with_bodies and (turn := len(script.visits) % 3):
            file = chance.choice(chance.choice(sources))
            if rows := _free_body(file, places, chance, is_function=turn == 1):
                places.append(Place(file, rows.start))
                lines = script.whole.setdefault(file, _read(file).split("\n"))
                script.visits.append(Visit(file, rows.start, lines[rows.start : rows.stop], False))
            continue
        last = script.visits[-1] if script.visits else None
        earlier = [each for each in places[-_PLACES_REMEMBERED:-1] if each.n_lines == LINES_A_VISIT]
        if earlier and chance.random() < _BACK_CHANCE:
            place = chance.choice(earlier)
        else:
            is_same_file = last and chance.random() < _SAME_FILE_CHANCE
            file = last.file if last and is_same_file else chance.choice(chance.choice(sources))
            if (row := _free_row(file, places, chance)) is None:
                continue
            places.append(place := Place(file, row))
        lines = script.whole.setdefault(place.file, _read(place.file).split("\n"))
        row = place.row + place.n_lines
        to_type = lines[row : row + LINES_A_VISIT]
        script.visits.append(Visit(place.file, row, to_type, is_return=place.n_lines > 0))
        place.n_lines += LINES_A_VISIT
    script.cut_from_disk()
    return script


def _free_row(file: Path, places: list[Place], chance: random.Random) -> int | None:
    """The start of enough lines of code for two visits, away from the other places."""
    text = _read(file)
    lines = text.split("\n")
    prose = _rows_in_long_strings(text) if file.suffix == ".py" else set()
    is_code = [row not in prose and _is_typable(line) for row, line in enumerate(lines)]
    taken = [each.row for each in places if each.file == file]
    rows = [
        row
        for row in range(_LINES_APART, len(lines) - _LINES_APART)
        if all(is_code[row : row + 2 * LINES_A_VISIT])
        and all(abs(row - other) > _LINES_APART for other in taken)
    ]
    return chance.choice(rows) if rows and len(lines) >= _LEAST_LINES else None


def _free_body(
    file: Path, places: list[Place], chance: random.Random, is_function: bool
) -> range | None:
    """The rows of a body that has only code, away from the other places."""
    text = _read(file)
    lines = text.split("\n")
    taken = [each.row for each in places if each.file == file]
    found = [
        body.rows
        for body in bodies_in(file.name, text)
        if body.is_function == is_function
        and len(body.rows) in _BODY_LINES
        and all(_is_typable(lines[row]) or not lines[row] for row in body.rows)
        and all(abs(body.rows.start - other) > _LINES_APART for other in taken)
    ]
    return chance.choice(found) if found else None


def _is_typable(line: str) -> bool:
    code = line.strip()
    return 0 < len(code) <= 100 and code.isascii() and not code.startswith(("#", "//", "/*", "*"))


def _rows_in_long_strings(text: str) -> set[int]:
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    strings = [each for each in tokens if each.string.endswith(('"""', "'''"))]
    return {row for each in strings for row in range(each.start[0] - 1, each.end[0])}


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
