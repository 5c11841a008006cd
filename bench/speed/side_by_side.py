"""Midline against llama-server on one GGUF file. The servers take turns, so noise hits all."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from bench.editor import editor_at
from bench.served import Served, served, timed_llama_server
from bench.speed import replay
from bench.speed.report import paired_row, row
from bench.typist import keystrokes, library_sources
from completion.models.sources.source import named_source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.prompt.budget import first_tokens, last_tokens

_DEPTH = 1024
_N_DECODED = 24
_DECODES_A_PROMPT = 3
_SHORT_PASSES = (2, 4, 8)
_N_KEYS = 8
_ATTENTION_CHOICES = ("-fa off", "-fa on", "-fa off -ctk f32 -ctv f32")
# Its `--cache-ram` is the counterpart of Midline's kept prompts, which are off too.
_PEER_FLAGS = f"-c {replay.CONTEXT} -np 1 --cache-reuse 256 --cache-ram 0"
_MB = 1e6


@contextmanager
def peer_server(gguf: Path, threads: int, flags: str) -> Iterator[Served]:
    with timed_llama_server(gguf, f"-t {threads} {_PEER_FLAGS} {flags}".split()) as server:
        yield server


def timed_post(server: Served, route: str, body: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    """The seconds that a client waits, and the answer."""
    started = time.perf_counter()
    reply = server.http.post(route, json=body | replay.GREEDY).raise_for_status()
    return time.perf_counter() - started, reply.json()


class SideBySide:
    """`baseline` is the Python of another installation of Midline, to be timed as well."""

    def __init__(self, gguf: Path, threads: int, baseline: str | None = None) -> None:
        self._gguf = gguf
        self._threads = threads
        self._baseline = baseline
        self._tokenizer = Tokenizer(named_source(str(gguf)).with_weights())
        self._tokens = self._tokenizer.encode("".join(library_sources().values()))

    async def run(self, n_runs: int) -> None:
        flags = [*replay.typing_flags(self._gguf, self._threads), "--drafts", "off"]
        # The first start converts the model, which is not the memory that is measured.
        with served(flags) as first:
            if "safer precision" in (log := first.log.read_text()):
                raise SystemExit(log)
        with ExitStack() as stack:
            ours = stack.enter_context(served(flags))
            prefills, decodes = self._best_peers(stack)
            rivals = {"llama-server": (prefills, decodes)}
            if self._baseline:
                older = stack.enter_context(served(flags, self._baseline))
                rivals["the baseline"] = older, older
            servers = [ours, *{id(s): s for pair in rivals.values() for s in pair}.values()]
            times = {id(server): _Times() for server in servers}
            for run in range(1, n_runs + 1):
                self._take_turns(servers, times, run)
            self._type_keys([ours, prefills], times)
            # The first editor loads the language server, whose memory counts.
            async with editor_at(ours.url, {}):
                pass
            for name, (for_prefill, for_decoding) in rivals.items():
                _report(name, times[id(ours)], times[id(for_prefill)], times[id(for_decoding)])
            resident = ours.resident_bytes() / _MB, decodes.resident_bytes() / _MB
            row("Resident memory, against llama-server", resident, "MB")

    def _best_peers(self, stack: ExitStack) -> tuple[Served, Served]:
        """The llama-servers whose attention prefills quickest, and decodes quickest."""
        trials = []
        for flags in _ATTENTION_CHOICES:
            peer = stack.enter_context(peer_server(self._gguf, self._threads, flags))
            trials.append((self._prefill(peer, 0), self._decode(peer, 0), flags, peer))
        prefills = max(trials, key=lambda trial: trial[0])
        decodes = max(trials, key=lambda trial: trial[1])
        print(f"| llama-server prefills with `{prefills[2]}`, decodes with `{decodes[2]}` | | | |")
        return prefills[3], decodes[3]

    def _take_turns(self, servers: list[Served], times: dict[int, "_Times"], run: int) -> None:
        for server in servers:
            times[id(server)].prefill.append(self._prefill(server, run))
        for _ in range(_DECODES_A_PROMPT):
            for server in servers:
                times[id(server)].decoding.append(self._decode(server, run))
        for n_tokens in _SHORT_PASSES * _DECODES_A_PROMPT:
            for server in servers:
                times[id(server)].short[n_tokens].append(self._short_pass(server, run, n_tokens))

    def _complete(self, server: Served, run: int, length: int, n_predict: int) -> tuple[float, Any]:
        tokens = self._tokens[2 * _DEPTH * run :][:length]
        prompt = b"".join(self._tokenizer.token_bytes[token] for token in tokens)
        body = {"prompt": prompt.decode(), "n_predict": n_predict, "ignore_eos": True}
        seconds, reply = timed_post(server, "/completion", body)
        return seconds, reply["timings"]

    def _prefill(self, server: Served, run: int) -> float:
        seconds, timings = self._complete(server, run, _DEPTH, 1)
        return float(timings["prompt_n"] / seconds)

    def _decode(self, server: Served, run: int) -> float:
        seconds, timings = self._complete(server, run, _DEPTH, _N_DECODED)
        return float(timings["predicted_n"] / seconds)

    def _short_pass(self, server: Served, run: int, n_tokens: int) -> float:
        self._complete(server, run, _DEPTH, 1)
        return 1000 * self._complete(server, run, _DEPTH + n_tokens, 1)[0]

    def _type_keys(self, servers: list[Served], times: dict[int, "_Times"]) -> None:
        """Each key's first token through `/infill`, in a window that the first key warms."""
        count: Callable[[str], int] = self._tokenizer.count
        keys = list(islice(keystrokes(library_sources()["tarfile.py"], 3, seed=0), _N_KEYS + 1))
        first_prefix = keys[0][0]
        start = len(first_prefix) - len(last_tokens(first_prefix, replay.PREFIX_TOKENS - 32, count))
        for index, (prefix, suffix) in enumerate(keys):
            lines, _, typed = prefix[start:].rpartition("\n")
            body = {
                "input_prefix": f"{lines}\n",
                "prompt": typed,
                "input_suffix": first_tokens(suffix, replay.SUFFIX_TOKENS, count),
                "n_predict": 1,
            }
            for server in servers:
                seconds, _ = timed_post(server, "/infill", body)
                if index:
                    times[id(server)].infill.append(1000 * seconds)


class _Times:
    """One server's figures, a turn each."""

    def __init__(self) -> None:
        self.prefill: list[float] = []
        self.decoding: list[float] = []
        self.short: dict[int, list[float]] = {n_tokens: [] for n_tokens in _SHORT_PASSES}
        self.infill: list[float] = []


def _report(rival: str, ours: _Times, prefills: _Times, decodes: _Times) -> None:
    against = f", against {rival}"
    paired_row(
        f"Cold prefill of {_DEPTH:,} tokens{against}", ours.prefill, prefills.prefill, "tokens/s"
    )
    paired_row(f"Decoding after them{against}", ours.decoding, decodes.decoding, "tokens/s")
    for n_tokens, waits in ours.short.items():
        theirs = min(prefills.short[n_tokens], decodes.short[n_tokens], key=sum)
        paired_row(f"A prompt that is {n_tokens} tokens longer{against}", waits, theirs, "ms")
    if prefills.infill:
        measure = f"First token of a warm key through `/infill`: {rival} against Midline"
        paired_row(measure, prefills.infill, ours.infill, "ms")
