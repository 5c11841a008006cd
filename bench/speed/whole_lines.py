"""The wait for a whole line, with each server's own speculation, on real weights."""

import random
from contextlib import ExitStack
from pathlib import Path

from bench.served import Served, served
from bench.speed import replay
from bench.speed.report import paired_row
from bench.speed.side_by_side import peer_server, timed_post
from bench.typist import library_sources

# Those that need no second model. Its own lengths suit long answers, so short ones are tried too.
_SPECULATIONS = (
    "--spec-type none",
    "--spec-default",
    "--spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 4",
    "--spec-type ngram-map-k --spec-ngram-map-k-size-n 3 --spec-ngram-map-k-size-m 8",
)
_LINES_ABOVE = 50
_N_PLACES = 3
_LINES_A_PLACE = 10
_LONGEST_LINE = 32


def whole_lines(gguf: Path, threads: int, seed: int) -> None:
    """The prompt is warm up to the line's first word, and the answer ends with the line."""
    with ExitStack() as stack:
        ours = stack.enter_context(served(replay.typing_flags(gguf, threads)))
        peers = {
            flags: stack.enter_context(peer_server(gguf, threads, flags)) for flags in _SPECULATIONS
        }
        waits: dict[str, list[float]] = {name: [] for name in ("", *peers)}
        for above, start in _line_starts(seed):
            for name, server in ({"": ours} | peers).items():
                waits[name].append(_wait_for_line(server, above, start))
    best = min(peers, key=lambda flags: sum(waits[flags]))
    paired_row(f"A whole line, against llama-server with `{best}`", waits[""], waits[best], "ms")


def _line_starts(seed: int) -> list[tuple[str, str]]:
    """Runs of lines, each as the text above it, and itself up to the end of its first word."""
    chance = random.Random(seed)
    starts = []
    for source in chance.sample(list(library_sources().values()), _N_PLACES):
        lines = source.splitlines(keepends=True)
        first = chance.randrange(len(lines) // 3, 2 * len(lines) // 3)
        worded = [at for at in range(first, len(lines)) if len(lines[at].split()) > 1]
        for at in worded[:_LINES_A_PLACE]:
            word = lines[at].split()[0]
            above = "".join(lines[first - _LINES_ABOVE : at])
            starts.append((above, lines[at][: lines[at].index(word) + len(word)]))
    return starts


def _wait_for_line(server: Served, above: str, start: str) -> float:
    timed_post(server, "/completion", {"prompt": above + start[:-1], "n_predict": 1})
    body = {"prompt": above + start, "n_predict": _LONGEST_LINE, "stop": ["\n"]}
    return 1000 * timed_post(server, "/completion", body)[0]
