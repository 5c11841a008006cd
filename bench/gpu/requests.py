"""Cancelling and idling, through the worker's own loop."""

import queue
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.gpu import CONTEXT_SIZE, N_SLOTS, THREADS
from completion.base.roles import Role
from completion.base.system import read_system_file
from completion.devices.cuda import ask_nvidia_smi
from completion.engine.protocol import (
    Alive,
    Cancel,
    Failed,
    Finished,
    Generate,
    Load,
    Loaded,
    Notice,
    Priority,
    Reply,
    Request,
    Token,
)
from completion.engine.worker.decoding.sampling import log_sum
from completion.engine.worker.main import Worker
from completion.engine.worker.runners.runner import Array

_IDLE_SECONDS = 0.5
# In nats. Garbage misses by several.
_LOGPROB_LIMIT = 0.5


class _Client:
    def __init__(self, device: str) -> None:
        self._worker = Worker(device, self._hear)
        self._replies: queue.SimpleQueue[Reply] = queue.SimpleQueue()
        self._call_id = 0
        self._cancel_on: type[Token | Alive] | None = None
        self.cancelled_at = 0.0
        threading.Thread(target=self._run, daemon=True).start()

    def ask(
        self, request: Request[Reply], cancel_on: type[Token | Alive] | None = None
    ) -> list[Reply]:
        self._call_id += 1
        self._cancel_on = cancel_on
        self._worker.post(self._call_id, request)
        replies = [self._replies.get()]
        while isinstance(replies[-1], Token):
            replies.append(self._replies.get())
        return replies

    def _run(self) -> None:
        try:
            self._worker.run()
        except Exception as error:
            self._replies.put(Failed(repr(error)))

    def _hear(self, call_id: int, message: Reply | Notice) -> None:
        # From the worker's thread, so that even the quickest device is still at work.
        if type(message) is self._cancel_on:
            self._cancel_on = None
            self.cancelled_at = time.perf_counter()
            self._worker.post(self._call_id, Cancel())
        if isinstance(message, Reply):
            self._replies.put(message)


def cancel_and_idle(
    device: str, folder: Path, graph: dict[str, Any], tokens: list[int], expected: Array
) -> dict[str, Any]:
    client = _Client(device)
    (loaded,) = client.ask(
        Load(
            role=Role.COMPLETION,
            graph=folder,
            plain=graph["plain"],
            n_slots=N_SLOTS,
            parallelism=1,
            context_size=CONTEXT_SIZE,
            threads=THREADS,
            vocabulary=[b"%d " % token for token in range(len(expected))],
            markers=[],
            weights_bytes=1,
            token_bytes=1,
            has_vram=False,
        )
    )
    problems = []
    milliseconds = {}
    if isinstance(loaded, Loaded) and not loaded.fault:
        request = Generate(Role.COMPLETION, "check", Priority.COMPLETION, tokens, 64)
        for stage, sign, n_tokens in (("prefill", Alive, 0), ("decoding", Token, 1)):
            *written, last = client.ask(request, sign)
            milliseconds[stage] = round(1000 * (time.perf_counter() - client.cancelled_at), 2)
            stopped = isinstance(last, Finished) and last.reason == "cancelled"
            if not stopped or len(written) > n_tokens:
                problems.append(f"{stage} went on for {len(written)} tokens, to {last}")
        first = client.ask(replace(request, max_tokens=1))[0]
        if not _is_expected(first, expected):
            problems.append(f"the next request got {first}")
    else:
        problems.append(f"the worker did not take the model: {loaded}")
    return {
        "cancelled_cleanly": not problems,
        "cancel": {"milliseconds": milliseconds, "problems": problems},
        "idle": _idle_load(device),
    }


def _is_expected(reply: Reply, expected: Array) -> bool:
    logprobs = expected - log_sum(expected)
    return isinstance(reply, Token) and bool(
        abs(logprobs[reply.id] - reply.logprob) <= _LOGPROB_LIMIT
    )


def _idle_load(device: str) -> dict[str, Any]:
    started = time.process_time()
    time.sleep(_IDLE_SECONDS)
    share = (time.process_time() - started) / _IDLE_SECONDS
    # Each card's own figure includes other programs, so it is reported and not judged.
    busy = []
    if device != "cpu":
        amd = Path("/sys/class/drm").glob("card*/device/gpu_busy_percent")
        busy += [f"{read_system_file(path)} %" for path in amd]
        busy += ask_nvidia_smi("utilization.gpu").splitlines()
    return {"processor_share": round(share, 4), "gpus_busy": busy}
