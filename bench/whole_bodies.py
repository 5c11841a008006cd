"""How much of a right function body a pause shows, from a model that is 96% sure of each token.

The model is a stand-in upstream that knows the body. The server is a real one, with defaults.
"""

import argparse
import asyncio
import json
import math
import random
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.blocks import bodies_in
from bench.context.corpora import RECENT_HELD_OUT, RECENT_TUNING, Corpus, fetch
from bench.real_typing.lsp_editor import lsp_editor
from bench.real_typing.script import LANGUAGE_IDS
from bench.served import move_to_own_home, served
from bench.timing_models import SMOL
from completion.models.sources.download import download_model
from completion.models.tokenizers.tokenizer import Tokenizer

_PAUSE_SECONDS = 0.9
_LINES = range(4, 15)


@dataclass(frozen=True)
class Task:
    file: Path
    prefix: str
    body: str
    suffix: str


class Oracle(ThreadingHTTPServer):
    def __init__(self, chance: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tokenizer = Tokenizer(download_model(SMOL))
        self.logprob = math.log(chance)
        self.task = Task(Path(), "", "", "")

    def tokens_after(self, prompt: str) -> list[str]:
        """The rest of the body, from wherever the prompt's prefix has got to in it."""
        before = prompt.partition("<|fim_suffix|>")[0]
        lead, body = self.task.prefix[-40:], self.task.body
        n_typed = next((n for n in range(len(body), 0, -1) if before.endswith(lead + body[:n])), 0)
        tokens = self.tokenizer.encode(body[n_typed:])
        return [self.tokenizer.token_bytes[token].decode() for token in tokens]


class _Handler(BaseHTTPRequestHandler):
    server: Oracle

    def do_GET(self) -> None:
        self.send_response(200 if self.path.endswith("/v1/models") else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "qwen2.5-coder"}]}).encode())

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/v1/completions"):
            self.send_error(404)
            return
        tokens = self.server.tokens_after(request["prompt"])
        scores = {"token_logprobs": [self.server.logprob]}
        limit = request["max_tokens"]
        choices = [{"text": token, "logprobs": scores} for token in tokens[:limit]]
        choices.append({"text": "", "finish_reason": "length" if tokens[limit:] else "stop"})
        events = "".join(f"data: {json.dumps({'choices': [each]})}\n\n" for each in choices)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"{events}data: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged."""


def make_tasks(corpus: Corpus, n_tasks: int) -> list[Task]:
    tasks = []
    files = sorted(file for file in fetch(corpus).rglob("*") if file.suffix in LANGUAGE_IDS)
    for file in files:
        text = file.read_text(encoding="utf-8")
        lines = text.split("\n")
        for found in bodies_in(file.name, text):
            rows = found.rows
            code = "\n".join(lines[rows.start : rows.stop])
            if found.is_function and len(rows) in _LINES and code.isascii():
                above = "\n".join([*lines[: rows.start], code.removesuffix(code.lstrip())])
                tasks.append(Task(file, above, code.lstrip(), "\n".join(["", *lines[rows.stop :]])))
    return random.Random(0).sample(tasks, min(n_tasks, len(tasks)))


async def shown_after_a_pause(oracle: Oracle, tasks: list[Task], python: str) -> list[str]:
    shown = []
    with served(["--model", f"http://127.0.0.1:{oracle.server_port}/v1"], python) as server:
        async with lsp_editor(server.url, [], grows=True) as editor:
            for task in tasks:
                oracle.task = task
                await editor.jump(task.file, task.prefix.rpartition("\n")[0], task.suffix)
                await editor.change(task.prefix, task.suffix)
                await asyncio.wait_for(editor.answered(), 30)
                await asyncio.sleep(_PAUSE_SECONDS)
                shown.append(editor.ghost)
    return shown


async def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.whole_bodies", description=__doc__)
    parser.add_argument("--tasks", type=int, default=15, help="from each of six packages")
    parser.add_argument("--chance", type=float, default=0.96)
    parser.add_argument("--baseline", help="the Python of another installation of Midline")
    parser.add_argument("--tuning", action="store_true", help="use the packages for tuning")
    parser.add_argument("--failures", action="store_true", help="print what was not shown")
    options = parser.parse_args()
    corpora = RECENT_TUNING if options.tuning else RECENT_HELD_OUT
    tasks = [task for corpus in corpora for task in make_tasks(corpus, options.tasks)]
    oracle = Oracle(options.chance)
    threading.Thread(target=oracle.serve_forever, daemon=True).start()
    move_to_own_home()
    for name, python in {"Midline": sys.executable, "Baseline": options.baseline}.items():
        if not python:
            continue
        pairs = list(zip(tasks, await shown_after_a_pause(oracle, tasks, python), strict=True))
        n_whole = sum(shown == task.body for task, shown in pairs)
        share = sum(len(shown) / len(task.body) for task, shown in pairs) / len(pairs)
        print(f"{name}: {n_whole} of {len(pairs)} whole, and {share:.0%} of a body on average")
        for task, shown in pairs:
            if options.failures and shown != task.body:
                print(f"{task.file.name}:\n{shown}▮{task.body.removeprefix(shown)}\n")


if __name__ == "__main__":
    asyncio.run(main())
