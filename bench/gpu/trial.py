"""One graph on one device, in a process of its own. Its last line of output is JSON."""

import json
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path
from timeit import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.gpu import CONTEXT_SIZE, LONG_TEXT, N_SLOTS, THREADS
from completion.base.system import read_system_file
from completion.devices import PROVIDERS
from completion.devices.cuda import slices_matrices
from completion.devices.provider import Provider, placement
from completion.devices.report import Report
from completion.engine.worker.loaded_model import open_runner
from completion.engine.worker.timing import time_passes

if TYPE_CHECKING:
    from completion.engine.worker.runners.runner import Runner

# Tighter than the canary's. The reference has the same rounded weights, so little is left.
_KL_LIMIT = 0.03
_IDLE_SHARE_LIMIT = 0.05
_NEW_LENGTH = 77


def trial(provider: Provider, folder: Path, graph: dict[str, Any]) -> dict[str, Any]:
    # Imported here, so that a runtime that does not load is a finding and not a crash.
    from bench.gpu.requests import cancel_and_idle
    from completion.engine.worker.canary import accurate_chunk, divergence, run_canary

    before = provider.inspect()
    runner = open_runner(provider, folder, graph["plain"], N_SLOTS, CONTEXT_SIZE, THREADS)
    with np.load(folder / LONG_TEXT) as stored:
        tokens = stored["tokens"].tolist()
        expected = stored["logits"]
    runner.chunk = accurate_chunk(runner, folder)
    found = run_canary(runner, folder, range(N_SLOTS), [0] * N_SLOTS)
    for start in range(0, len(tokens), runner.chunk):
        (last,) = runner.extend(0, start, tokens[start : start + runner.chunk], 1)
    found["several chunks"] = divergence(expected, last.all_logits())
    new_length = time_new_length(runner)
    timed = time_passes(runner)
    use_every_shape(runner)
    expansion = "sliced" if slices_matrices(before.facts["runtime"]) else "whole"
    memory = {"planned_bytes": graph["planned_bytes"][expansion], **_used(provider, before)}
    nodes = placement(runner.session)
    chunk = runner.chunk
    del runner
    with np.load(folder / "canary.npz") as stored:
        n_tokens = int(stored["n_tokens"])
    served = cancel_and_idle(provider.kind, folder, graph, tokens, expected[:n_tokens])
    return {
        "passed": {
            "logits": all(kl <= _KL_LIMIT for check, kl in found.items() if check != "a rewind"),
            "rewinding": found["a rewind"] <= _KL_LIMIT,
            "cancelling": served.pop("cancelled_cleanly"),
            "idling": served["idle"]["processor_share"] <= _IDLE_SHARE_LIMIT,
        },
        "nodes": nodes,
        "tokens_per_pass": chunk,
        # JSON has no infinity.
        "kl_from_cpu": {check: min(kl, 1e9) for check, kl in found.items()},
        "prefill_tokens_per_second": round(timed.prefill_speed, 1),
        "decoding_tokens_per_second": round(1 / timed.step_seconds, 1),
        "short_pass_ms": round(1000 * timed.short_pass_seconds, 2),
        "new_length": new_length,
        "memory": memory,
        **served,
    }


def time_new_length(runner: "Runner") -> dict[str, float]:
    """A pass of a length that none has had, twice. Some kernels build a plan for each length."""
    tokens = [0] * min(_NEW_LENGTH, runner.chunk - 2)
    first, again = repeat(lambda: runner.extend(0, 0, tokens, 1), repeat=2, number=1)
    return {"first_ms": round(1000 * first, 2), "again_ms": round(1000 * again, 2)}


def use_every_shape(runner: "Runner") -> None:
    """Prefill, drafts and batches at full depth, which bring memory to its peak."""
    for slot in range(runner.n_slots):
        runner.wipe(slot)
    depth = runner.capacity - runner.chunk - 1
    for n_tokens in (runner.chunk // 4, runner.chunk):
        runner.extend(0, depth, [0] * n_tokens, 1)
    for n_tokens in (2, 6, 16):
        runner.extend(0, depth, [0] * n_tokens, min(n_tokens, runner.max_logits), whole=False)
    runner.decode(dict.fromkeys(range(runner.n_slots), 0), [depth] * runner.n_slots)


def _used(provider: Provider, before: Report) -> dict[str, Any]:
    free = provider.inspect().free_bytes
    if before.free_bytes is not None and free is not None:
        return {"used_bytes": before.free_bytes - free, "counted_as": "the fall in free VRAM"}
    status = read_system_file(Path("/proc/self/status"))
    if peak := re.search(r"VmHWM:\s*(\d+)", status):
        return {"used_bytes": 1024 * int(peak[1]), "counted_as": "peak resident memory"}
    return {"used_bytes": None, "counted_as": None}


if __name__ == "__main__":
    device = PROVIDERS[sys.argv[1]]
    if len(sys.argv) > 2:
        result = trial(device, Path(sys.argv[2]), json.loads(sys.argv[3]))
    else:
        result = asdict(device.inspect())
    print(f"\n{json.dumps(result)}", flush=True)
    # The worker's thread never ends.
    os._exit(0)
