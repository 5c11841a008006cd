"""Training examples: a passage of real code with several holes, laid out as Midline prompts."""

import random
import re
import sysconfig
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from bench.context.corpora import TUNING, fetch
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.prompt.formats import Fill, Format
from indexers.languages import is_source_file

_PYTHON_SHARE = 0.6
_HEAD_CHARS = (200, 700)
_SUFFIX_CHARS = (60, 420)
_MAX_MIDDLE_CHARS = 600
_MAX_BLOCK_LINES = 14
_MAX_LINE_CHARS = 130
# Holes begin in this many lines of a passage.
_LINES_WITH_HOLES = 10
_NOT_CODE = re.compile(r"\s*(#|//|/?\*|\"\"\"|'''|$)")


@dataclass(slots=True)
class Example:
    """Several prompts and their answers as a tree of tokens, so a shared start occurs once."""

    # The passage as plain text, which the untrained model reads.
    passage: list[int]
    tokens: list[int] = field(default_factory=list)
    # For each token, the index of the one before it, or -1.
    parents: list[int] = field(default_factory=list)
    # For each token of an answer: the index that predicts it, the token itself, and the index in
    # the passage that predicts the same text, or -1 where the two are tokenised differently.
    targets: list[tuple[int, int, int]] = field(default_factory=list)


def source_files() -> list[list[Path]]:
    """The Python files, then all others, of the tuning packages and Python's own library."""
    files = [path for corpus in TUNING for path in sorted(fetch(corpus).rglob("*"))]
    files += sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = [path for path in files if path.is_file() and is_source_file(str(path))]
    return [
        [path for path in code if path.suffix == ".py"],
        [path for path in code if path.suffix != ".py"],
    ]


class ExampleMaker:
    def __init__(self, tokenizer: Tokenizer, format: Format, n_holes: int) -> None:
        self._tokenizer = tokenizer
        self._format = format
        self._n_holes = n_holes
        self._groups = source_files()
        self._sizes = [[path.stat().st_size for path in group] for group in self._groups]

    def make(self, seed: int) -> Example:
        rng = random.Random(seed)
        group = 0 if rng.random() < _PYTHON_SHARE else 1
        while True:
            path = rng.choices(self._groups[group], self._sizes[group])[0]
            lines = path.read_text("utf-8", errors="replace").split("\n")
            first = rng.randrange(len(lines))
            nearby = lines[max(0, first - 20) : first + 30]
            rows = range(max(1, first), min(len(lines), first + _LINES_WITH_HOLES))
            code_rows = [row for row in rows if not _NOT_CODE.match(lines[row])]
            is_plain = all(line.isascii() and len(line) <= _MAX_LINE_CHARS for line in nearby)
            if is_plain and len(code_rows) > _LINES_WITH_HOLES // 2:
                holes = [_hole(lines, rng.choice(code_rows), rng) for _ in range(self._n_holes)]
                return self._example("\n".join(lines), holes, path, rng)

    def _example(
        self, text: str, holes: list[tuple[int, int]], path: Path, rng: random.Random
    ) -> Example:
        tokenizer = self._tokenizer
        top = text.rfind("\n", 0, max(0, min(holes)[0] - rng.randint(*_HEAD_CHARS))) + 1
        example = Example(tokenizer.encode(text[top : max(end for _, end in holes) + 20]))
        ending_at = {end: index for index, end in enumerate(self._ends(example.passage, top))}
        name = f"{path.parent.name}/{path.name}" if rng.random() < 0.6 else None
        children: dict[tuple[int, int], int] = {}

        def add(parent: int, token: int) -> int:
            if (parent, token) not in children:
                children[parent, token] = len(example.tokens)
                example.tokens.append(token)
                example.parents.append(parent)
            return children[parent, token]

        for start, end in holes:
            bottom = text.find("\n", end + rng.randint(*_SUFFIX_CHARS)) + 1 or len(text)
            fill = Fill(text[top:start], text[end:bottom], text[start:end], path=name)
            tokens = tokenizer.encode_prompt(self._format.render(fill))
            # Counted back from the hole's end, since markers and paths are not in the text.
            ends = self._ends(tokens, 0)
            starts = [end - (ends[-1] - each) for each in [0, *ends]]
            node = -1
            for token, offset in zip([*tokens, min(tokenizer.end_ids)], starts, strict=True):
                is_marker = token in tokenizer.marker_ids and token not in tokenizer.end_ids
                if offset >= start and not is_marker:
                    example.targets.append((node, token, ending_at.get(offset, -1)))
                node = add(node, token)
        return example

    def _ends(self, tokens: list[int], start: int) -> list[int]:
        lengths = (len(self._tokenizer.token_bytes[token]) for token in tokens)
        return list(accumulate(lengths, initial=start))[1:]


def _hole(lines: list[str], row: int, rng: random.Random) -> tuple[int, int]:
    """The offsets of a hole that begins at or in a line, as editors and anchors place them."""
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=0))
    line_start = offsets[row]
    end_of_code_above = len("\n".join(lines[:row]).rstrip())
    starts = [
        end_of_code_above,
        line_start,
        line_start + _indentation(lines[row]),
        line_start + rng.randint(_indentation(lines[row]), len(lines[row])),
    ]
    start = rng.choices(starts, [45, 20, 10, 25])[0]
    last_rows = [row, min(len(lines) - 1, row + rng.randint(1, 4)), _end_of_block(lines, row)]
    last = rng.choices(last_rows, [50, 15, 35])[0]
    while last > row and (not lines[last].strip() or offsets[last + 1] - start > _MAX_MIDDLE_CHARS):
        last -= 1
    end = offsets[last + 1] - 1
    if rng.random() < 0.08:
        end = rng.randint(max(start, offsets[last]), end)
    return start, end


def _end_of_block(lines: list[str], row: int) -> int:
    last = row
    for later in range(row + 1, min(len(lines), row + _MAX_BLOCK_LINES)):
        if lines[later].strip():
            if _indentation(lines[later]) < _indentation(lines[row]):
                break
            last = later
    return last


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
