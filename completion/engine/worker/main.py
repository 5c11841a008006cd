"""The worker's loop: JSON lines in and out, one thread that computes, and no polling."""

import base64
import dataclasses
import json
import os
import queue
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from completion import system
from completion.devices import PROVIDERS
from completion.engine.worker.hosted import Hosted, Message, Send
from completion.engine.worker.scheduler import Scheduler


class Worker:
    def __init__(self, device: str, send: Send) -> None:
        self._provider, self._send = PROVIDERS[device], send
        self._scheduler = Scheduler(send)
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()

    def post(self, message: Message) -> None:
        """Called by the thread that reads requests."""
        self._inbox.put(message)
        if message["op"] == "generate":
            self._scheduler.interrupter.arrived(message["priority"])
        elif message["op"] == "cancel":
            self._scheduler.interrupter.cancelled(message["id"])

    def run(self) -> None:
        inbox = self._inbox
        while True:
            # Every waiting message first, so that a cancelled request never takes a step.
            while not inbox.empty() or self._scheduler.idle:
                self._handle(inbox.get())
            self._scheduler.step()

    def _handle(self, message: Message) -> None:
        match message["op"]:
            case "generate":
                self._scheduler.add(message)
            case "cancel":
                self._scheduler.cancel(message["id"])
            case op:
                try:
                    reply = {"event": "done", **getattr(self, f"_{op}")(message)}
                except Exception as error:
                    reply = {"event": "error", "message": str(error) or repr(error)}
                self._send({"id": message["id"], **reply})

    def _ping(self, message: Message) -> Message:
        return {"n_model_calls": self._scheduler.n_model_calls}

    def _inspect(self, message: Message) -> Message:
        return {"report": dataclasses.asdict(self._provider.inspect())}

    def _multiply(self, message: Message) -> Message:
        """Runs a graph that doubles its input, which proves the runtime and the driver together."""
        import onnxruntime

        graph = base64.b64decode(message["graph"])
        session = self._provider.open_session(graph, 1, Path(message["compile_cache"]), {})
        x = np.arange(1024, dtype=message["dtype"]).reshape(32, 32)
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("gpu_graph_id", "-1")
        if not np.allclose(session.run(None, {"x": x}, options)[0], 2 * x, rtol=0.01):
            raise RuntimeError("a small matrix product came out wrong")
        return {}

    def _load(self, message: Message) -> Message:
        self._scheduler.drop(message["model"])
        hosted = Hosted(self._provider, message)
        about = hosted.prove()
        if not about["fault"]:
            self._scheduler.models[message["model"]] = hosted
        system.release_freed_memory()
        return about


def main(device: str, parent_id: int) -> None:
    system.die_with_parent(parent_id)
    # Libraries print, so the pipe to the server gets a descriptor of its own.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(message: dict[str, Any]) -> None:
        pipe.write(json.dumps(message).encode() + b"\n")
        pipe.flush()

    # On Windows, loading a library blocks while another thread reads standard input.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    worker = Worker(device, send)

    def read() -> None:
        try:
            for line in requests:
                worker.post(json.loads(line))
        finally:
            os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    try:
        worker.run()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(1)
