"""The rows that set Midline against llama-server. The two take turns, so noise hits both."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from bench.editor import editor_at
from bench.served import Served, served, timed_llama_server
from bench.speed import replay
from bench.speed.report import row
from bench.to_gguf import as_gguf
from bench.typist import library_sources
from completion.models.tokenizers.tokenizer import Tokenizer

_CONTEXT = 2048
_COLD_TOKENS, _DEPTH, _N_DECODED = 1024, 1500, 24
_PEER_CHOICES = (
    "-fa off",
    "-fa on",
    "-fa off -ctk f32 -ctv f32",
    "-fa on -ctk f32 -ctv f32",
)
_MB = 1e6


def typing_flags(model: Path, threads: int) -> list[object]:
    budgets = ["--prefix-tokens", replay.PREFIX_TOKENS, "--suffix-tokens", replay.SUFFIX_TOKENS]
    # The confidence gate would end most lines early.
    answers = ["--max-tokens", replay.LINE_TOKENS, "--confidence", 0, "--repo-tokens", 0]
    sizes = ["--threads", threads, "--context-size", _CONTEXT, "--quantize", "int8"]
    sizes += ["--kept-prompts", 0]
    return ["--model", model, *budgets, *answers, *sizes]


async def _greet(server: Served) -> None:
    """The first editor loads the language server, whose memory counts."""
    async with editor_at(server.url, {}):
        pass


class SideBySide:
    def __init__(self, model: Path, threads: int) -> None:
        self._model, self._threads, self._tokenizer = model, threads, Tokenizer(model)
        self._tokens = self._tokenizer.encode("".join(library_sources().values()))
        self._gguf = as_gguf(model)

    @contextmanager
    def _peer(self, flags: str) -> Iterator[Served]:
        fixed = f"-t {self._threads} -c {_CONTEXT} -np 1 --cache-reuse 256 {flags}"
        with timed_llama_server(self._gguf, fixed.split()) as peer:
            yield peer

    def _speeds(self, server: Served, run: int) -> tuple[float, float]:
        """Tokens a second, as a client sees them: a cold prompt, and decoding at depth."""

        def timed(length: int, n_predict: int) -> tuple[float, dict[str, int]]:
            tokens = self._tokens[2 * _DEPTH * (run + 1) :][:length]
            prompt = b"".join(self._tokenizer.token_bytes[token] for token in tokens).decode()
            body = {"prompt": prompt, "n_predict": n_predict, "ignore_eos": True} | replay.GREEDY
            started = time.perf_counter()
            reply = server.http.post("/completion", json=body).raise_for_status()
            return time.perf_counter() - started, reply.json()["timings"]

        prefill_seconds, prefill = timed(_COLD_TOKENS, 1)
        timed(_DEPTH, 1)
        decode_seconds, decode = timed(_DEPTH, _N_DECODED)
        return prefill["prompt_n"] / prefill_seconds, decode["predicted_n"] / decode_seconds

    def best_peer_flags(self) -> tuple[str, str]:
        """For prefill and for decoding."""
        speeds = {}
        for flags in _PEER_CHOICES:
            with self._peer(flags) as peer:
                prefill, decode = speeds[flags] = self._speeds(peer, 0)
            print(f"llama-server {flags}: prefill {prefill:.0f}/s, decoding {decode:.1f}/s")
        return max(speeds, key=lambda f: speeds[f][0]), max(speeds, key=lambda f: speeds[f][1])

    async def throughput(self, peer_flags: tuple[str, str], n_runs: int) -> None:
        flags = [*typing_flags(self._model, self._threads), "--drafts", "off"]
        with served(flags):
            pass  # Converts the model if need be, which is not the memory that is measured.
        with ExitStack() as stack:
            servers = {"": stack.enter_context(served(flags))}
            servers |= {each: stack.enter_context(self._peer(each)) for each in set(peer_flags)}
            runs = [
                {name: self._speeds(server, run) for name, server in servers.items()}
                for run in range(1, n_runs + 1)
            ]
            await _greet(servers[""])
            resident, peers = (servers[name].resident_bytes() for name in ("", peer_flags[1]))
        names = "Cold prefill of 1,024 tokens", "Decoding at depth 1,500, no drafts"
        for index, name in enumerate(names):
            ours, theirs = (
                median(run[who][index] for run in runs) for who in ("", peer_flags[index])
            )
            row(f"{name}, against llama-server", (ours, theirs), "tokens/s")
        row("Resident memory with no kept prompts, likewise", (resident / _MB, peers / _MB), "MB")
