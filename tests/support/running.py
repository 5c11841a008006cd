"""Midline as users run it, in this process or as a real process tree."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import aclosing, asynccontextmanager, closing, contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import mkstemp

import httpx2
import psutil
import pytest

from completion.base.background import no_progress
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.devices import PROVIDERS
from completion.devices.plan import Placement
from completion.engine.loading import Loader
from completion.engine.model import Generation
from completion.engine.protocol import Inspect
from completion.engine.supervisor import Supervisor
from completion.engine.worker.loaded_model import open_runner
from completion.models.architectures import read_network
from completion.models.graph_cache import ensure_graph
from completion.models.sources.source import Source
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.service.service import Service
from completion.store.tokens import Tokens

MIDLINE = [sys.executable, "-m", "completion"]


def need(condition, what):
    """Skips on a machine that lacks something, except in CI, which must have installed it."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def installed(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    need(found, f"{name}, which `.ci/run` installs")
    return found


def share_graphs(home, graphs):
    with suppress(OSError):  # Windows may not allow links, and then only time is lost.
        (home / "graphs").symlink_to(graphs, target_is_directory=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


async def background_work_ends():
    """Waits until no prompt is being warmed, and no text is being written ahead."""

    def is_at_work(task):
        return task.get_coro().__qualname__.startswith(("Warmer.", "Continuation."))

    await eventually(lambda: not any(map(is_at_work, asyncio.all_tasks())))


async def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.01)


def runner_for(folder, variant, n_slots=2, context_size=256, provider=PROVIDERS["cpu"]):
    graph = ensure_graph(folder, variant, Tokenizer(folder))
    return open_runner(provider, graph, variant.attention == "plain", n_slots, context_size, 1)


@asynccontextmanager
async def service_for(model, **settings):
    defaults = {"model": str(model), "chat_model": "none", "device": "cpu", "threads": 1}
    service = Service(Settings(**defaults | settings))
    try:
        await service.start()
        yield service
    finally:
        await service.close()


async def generate(model, prompt, max_tokens=12, **options):
    """The text and the last piece."""
    async with aclosing(model.generate(Generation([prompt], max_tokens, **options))) as stream:
        pieces = [piece async for piece in stream]
    return "".join(piece.text for piece in pieces), pieces[-1]


def midline(*arguments, env=None, command=MIDLINE, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=400,
        **({"stdin": subprocess.DEVNULL} if "input" not in options else {}) | options,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def bearer(name):
    """The header of a new token."""
    with closing(Tokens()) as tokens:
        return {"Authorization": f"Bearer {tokens.create(name)}"}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Server:
    def __init__(self, process, log_path):
        self.process, self._log_path = process, log_path
        self.url = self.wait_for_log(r"Listening on (\S+)")[1]
        self.http = httpx2.Client(base_url=self.url, timeout=300, trust_env=False)

    @property
    def log(self):
        return self._log_path.read_text(encoding="utf-8")

    def wait_for_log(self, pattern):
        wait_for(lambda: re.search(pattern, self.log) or self.process.poll() is not None, 400)
        found = re.search(pattern, self.log)
        assert found, self.log
        return found

    def health(self):
        return self.http.get("/v1/health").json()

    def worker_pid(self, role="completion"):
        return self.health()["placement"][role]["worker_pid"]

    def tree(self):
        server = psutil.Process(self.process.pid)
        return [server, *server.children(recursive=True)]

    def complete(self, prompt="def total(", **fields):
        return self.http.post("/v1/completions", json={"prompt": prompt, "max_tokens": 8} | fields)

    def chat(self, question="Hello", **fields):
        body = {"messages": [{"role": "user", "content": question}], "max_tokens": 8} | fields
        return self.http.post("/v1/chat/completions", json=body)


@contextmanager
def serving(*flags, env=None, ready=True, command=MIDLINE, cwd=None):
    handle, log_path = mkstemp(suffix=".log")
    environment = os.environ | {"MIDLINE_PORT": "0"} | (env or {})
    process = subprocess.Popen(
        [*command, "serve", *map(str, flags)],
        stdin=subprocess.DEVNULL,
        stdout=handle,
        stderr=handle,
        env=environment,
        cwd=cwd,
    )
    try:
        server = Server(process, Path(log_path))
        with server.http:
            if ready:
                server.wait_for_log("Ready on")
            yield server
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()
        os.close(handle)
        log = Path(log_path).read_text(encoding="utf-8")
        Path(log_path).unlink()
    assert "Traceback" not in log and "Choosing context failed" not in log, log


async def load_each(device, folders, variants, python=None):
    """Loads every graph into one real worker, and yields what the worker says of each."""
    supervisor = Supervisor(device, timeout=300)
    supervisor.python = python or supervisor.python
    try:
        report = (await supervisor.ask(Inspect())).report
        assert report.fault is None
        for folder, variant in product(folders, variants):
            source, tokenizer = Source(folder.name, folder), Tokenizer(folder)
            placed = Placement(
                Role.COMPLETION, source, read_network(folder), report, [variant], 128, 1
            )
            graph = ensure_graph(folder, variant, tokenizer)
            request = Loader(placed, supervisor, 2, no_progress).request(graph, variant, tokenizer)
            yield f"{folder.name} {variant.key}", report, await supervisor.ask(request)
    finally:
        await supervisor.close()
