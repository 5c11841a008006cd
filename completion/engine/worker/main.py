"""The worker's loop: messages in and out, one thread that computes, and no polling."""

import os
import pickle
import queue
import sys
import threading
import traceback

import numpy as np

from completion.base import system
from completion.devices import PROVIDERS
from completion.engine.protocol import (
    HEADER,
    Cancel,
    Embed,
    Failed,
    Generate,
    Inspect,
    Inspected,
    Load,
    Loaded,
    Multiplied,
    Multiply,
    Notice,
    Ping,
    Pong,
    Reply,
    Request,
    Time,
    Timed,
    framed,
)
from completion.engine.worker.embedding import embed
from completion.engine.worker.loaded_model import LoadedModel, open_runner
from completion.engine.worker.scheduling.scheduler import Scheduler, Send
from completion.engine.worker.timing import time_passes


class Worker:
    def __init__(self, device: str, send: Send) -> None:
        self._provider = PROVIDERS[device]
        self._send = send
        self._scheduler = Scheduler(send)
        self._inbox: queue.SimpleQueue[tuple[int, Request[Reply]]] = queue.SimpleQueue()

    def post(self, call_id: int, request: Request[Reply]) -> None:
        """Queues a request. It is called by the thread that reads them."""
        self._inbox.put((call_id, request))
        if isinstance(request, Generate):
            self._scheduler.interrupter.arrived(request.priority)
        elif isinstance(request, Cancel):
            self._scheduler.interrupter.cancelled(call_id)

    def run(self) -> None:
        while True:
            # Every waiting message first, so that a cancelled request never takes a step.
            while not self._inbox.empty() or self._scheduler.idle:
                self._handle(*self._inbox.get())
            self._scheduler.step()

    def _handle(self, call_id: int, request: Request[Reply]) -> None:
        if isinstance(request, Generate):
            self._scheduler.add(call_id, request)
        elif isinstance(request, Cancel):
            self._scheduler.cancel(call_id)
        else:
            try:
                reply = self._answer(request)
            except Exception as error:
                reply = Failed(str(error) or repr(error))
            self._send(call_id, reply)

    def _answer(self, request: Request[Reply]) -> Reply:
        match request:
            case Ping():
                return Pong(self._scheduler.n_model_calls)
            case Inspect():
                return Inspected(self._provider.inspect())
            case Multiply():
                return self._multiply(request)
            case Time():
                return self._time(request)
            case Load():
                return self._load(request)
            case Embed():
                return embed(self._provider, request)
        raise TypeError(f"{type(request).__name__} is not a request")

    def _multiply(self, request: Multiply) -> Multiplied:
        import onnxruntime

        session = self._provider.open_session(request.graph, 1, request.compile_cache, {})
        x = np.arange(1024, dtype=request.dtype).reshape(32, 32)
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("gpu_graph_id", "-1")
        if not np.allclose(session.run(None, {"x": x}, options)[0], 2 * x, rtol=0.01):
            raise RuntimeError("a small matrix product came out wrong")
        return Multiplied()

    def _time(self, request: Time) -> Timed:
        runner = open_runner(
            self._provider, request.graph, request.plain, 1, request.context_size, request.threads
        )
        return time_passes(runner)

    def _load(self, request: Load) -> Loaded:
        self._scheduler.drop(request.role)
        model = LoadedModel(self._provider, request)
        loaded = model.prove()
        if not loaded.fault:
            self._scheduler.models[request.role] = model
        system.release_freed_memory()
        return loaded


def main(device: str, parent_id: int) -> None:
    system.die_with_parent(parent_id)
    # Libraries print, so the pipe to the server gets a descriptor of its own.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(call_id: int, message: Reply | Notice) -> None:
        pipe.write(framed(call_id, message))
        pipe.flush()

    # On Windows, loading a library blocks while another thread reads standard input.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    worker = Worker(device, send)

    def read() -> None:
        try:
            while header := requests.read(HEADER.size):
                call_id, size = HEADER.unpack(header)
                worker.post(call_id, pickle.loads(requests.read(size)))
        finally:
            os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    try:
        worker.run()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
