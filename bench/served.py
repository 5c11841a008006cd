"""Real servers for a benchmark to talk to."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

from completion.base.home import home
from completion.store.tokens import Tokens

_MIDLINE = [sys.executable, "-m", "completion"]
_DEFAULTS = {"MIDLINE_CHAT_MODEL": "none", "MIDLINE_DEVICE": "cpu", "MIDLINE_PORT": "0"}
NO_LLAMA_SERVER = (
    "llama-server is not on the path. Build llama.cpp for this processor: "
    "`cmake -B build -DGGML_NATIVE=ON && cmake --build build --config Release`."
)


@dataclass(frozen=True)
class Served:
    url: str
    http: httpx2.Client
    process: psutil.Process
    log: Path

    def tree(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def resident_bytes(self) -> int:
        return sum(each.memory_info().rss for each in self.tree())

    async def indexed(self, n_roots: int) -> None:
        while True:
            indexes = self.http.get("/v1/health").json()["indexes"]
            if sum(each["finished"] for each in indexes) == n_roots == len(indexes):
                return
            await asyncio.sleep(0.05)

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self.tree())

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.http.get("/metrics").text)
            for sample in family.samples
            if sample.name == f"midline_{name}" and labels.items() <= sample.labels.items()
        )


def move_to_own_home() -> None:
    """Keeps a benchmark apart from the user's settings, tokens and usage events."""
    os.environ["MIDLINE_HOME"] = str(home() / "bench" / "home")


def new_user() -> dict[str, str]:
    """The header that makes a client a user of its own."""
    with closing(Tokens()) as tokens:
        return {"Authorization": f"Bearer {tokens.create(uuid.uuid4().hex)}"}


def planned(flags: Sequence[object]) -> Any:
    command = [*_MIDLINE, "plan", "--json", *map(str, flags)]
    return json.loads(subprocess.check_output(command, env=_DEFAULTS | os.environ))


@contextmanager
def served(flags: Sequence[object], python: str = sys.executable) -> Iterator[Served]:
    with _started([python, "-P", "-m", "completion", "serve", *flags], r"Ready on (\S+)") as server:
        yield server


@contextmanager
def llama_server(model: Path, flags: Sequence[object]) -> Iterator[Served]:
    if not (program := shutil.which("llama-server")):
        raise SystemExit(NO_LLAMA_SERVER)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", model, "--port", port, "--offline", "--no-webui", *flags]
    with _started(command, r"listening on (http\S+)") as server:
        # It drops a connection after a stream without saying so.
        server.http.headers["Connection"] = "close"
        while server.http.get("/health").is_error:
            time.sleep(0.1)
        yield server


@contextmanager
def timed_llama_server(model: Path, flags: Sequence[object]) -> Iterator[Served]:
    """Refuses a build that is too slow to be a fair peer."""
    with llama_server(model, flags) as server:
        log = server.log.read_text(errors="replace")
        if "SSE3 = 1" in log and "AVX2 = 1" not in log:
            raise SystemExit(
                "This llama-server was built without AVX2, as conda-forge's is, which would "
                "flatter Midline. Put one built with -DGGML_NATIVE=ON first on the path."
            )
        yield server


@contextmanager
def _started(command: Sequence[object], ready: str) -> Iterator[Served]:
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=_DEFAULTS | os.environ
        )
        try:
            while not (found := re.search(ready + r"\s", log.read_text(errors="replace"))):
                if process.poll() is not None:
                    raise SystemExit(log.read_text(errors="replace"))
                time.sleep(0.1)
            with httpx2.Client(base_url=found[1], timeout=900, trust_env=False) as client:
                yield Served(found[1], client, psutil.Process(process.pid), log)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
            process.wait()
