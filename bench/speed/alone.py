"""The rows that set Midline against itself."""

import ast
import asyncio
import json
import random
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median

import httpx2

from bench.editor import Editor, editor_at
from bench.served import Served, new_user, served
from bench.speed.replay import GREEDY, LINE_TOKENS, Answer, through_lsp, typing_flags
from bench.speed.report import row
from bench.typist import Key, episodes, library_sources, trace
from completion.evaluation.tasks import Task
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.prompt.budget import first_tokens

_INSTRUCTIONS = ("Add type hints.", "Add a short comment.", "Rename the variables clearly.")
_N_EDITS, _N_COMPLETIONS, _N_KEYS, _N_USERS = 9, 40, 100, 4


def drafts(model: Path, chat_model: Path, threads: int, seed: int) -> None:
    """With the real models, since a draft is only worth what the model agrees with."""
    chance, sources = random.Random(seed), list(library_sources().values())
    flags = ["--model", model, "--chat-model", chat_model, "--threads", threads, "--confidence", 0]
    with served([*flags, "--drafts", "on"]) as on, served([*flags, "--drafts", "off"]) as off:
        functions = chance.sample([f for s in sources for f in _short_functions(s)], _N_EDITS)
        edits = [
            [_edit(server, code, _INSTRUCTIONS[at % len(_INSTRUCTIONS)]) for server in (on, off)]
            for at, code in enumerate(functions)
        ]
        tasks = [_line_of(chance.choice(sources), chance) for _ in range(_N_COMPLETIONS)]
        lines = [[_completion(server, task) for server in (on, off)] for task in tasks]
    for name, runs in (("inline edit", edits), ("completion", lines)):
        for part, at in (("decoding", 1), ("whole request from cold", 2)):
            fast, slow = (
                sum(r[arm][0] for r in runs) / sum(r[arm][at] for r in runs) for arm in (0, 1)
            )
            label = f"Drafts against none, {name}, {part}"
            row(label, (fast, slow), "tokens/s")


def _short_functions(source: str) -> list[str]:
    lines = source.split("\n")
    return [
        "\n".join(lines[node.lineno - 1 : node.end_lineno]) + "\n"
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef) and 8 <= (node.end_lineno or 0) - node.lineno <= 16
    ]


def _line_of(source: str, chance: random.Random) -> Task:
    keys = next(episodes({"": source}, chance.getrandbits(32)))
    key = chance.choice(keys[1:])
    return Task(key.prefix[-600:].partition("\n")[2], key.suffix[:600], "")


def _edit(server: Served, code: str, instruction: str) -> tuple[int, float, float]:
    """Tokens written, and seconds from the first of them and from the request."""
    span = {"start": {"line": 0, "character": 0}, "end": {"line": code.count("\n"), "character": 0}}
    body = {"document": {"text": code, "languageId": "python"}, "range": span, "stream": True}
    started, times = time.perf_counter(), []
    with server.http.stream(
        "POST", "/v1/assist/edit", json=body | {"instruction": instruction}
    ) as reply:
        for line in reply.raise_for_status().iter_lines():
            if line.startswith("data: {") and "text" in json.loads(line[6:]):
                times.append(time.perf_counter())
                # A small model may ramble to its limit, and a loop would flatter the drafts.
                if len(times) >= len(code) // 3:
                    break
    times = times or [time.perf_counter()]
    return len(times) - 1, times[-1] - times[0], times[-1] - started


def _completion(server: Served, task: Task) -> tuple[int, float, float]:
    started, body = time.perf_counter(), {"input_prefix": task.prefix, "input_suffix": task.suffix}
    timings = server.http.post("/infill", json=body).raise_for_status().json()["timings"]
    n_tokens = max(0, timings["predicted_n"] - 1)
    return n_tokens, timings["predicted_ms"] / 1000, time.perf_counter() - started


async def overhead(model: Path, threads: int, seed: int) -> None:
    """With context from the open file, at the same places in two sizes of file."""
    sources = library_sources()
    name, source = sources.popitem()
    short = trace({name: "\n".join(source.split("\n")[:2000])}, _N_KEYS, seed)
    filler = ("".join(sources.values()) * 3).split("\n")
    for length, max_tokens in (("one token", 1), ("a line", LINE_TOKENS)):
        flags = [*typing_flags(model, threads), "--max-tokens", max_tokens, "--repo-tokens", 256]
        timed: dict[int, list[tuple[float, float]]] = {2000: [], 20_000: []}
        with served(flags) as server:
            async with editor_at(server.url, new_user()) as editor:
                for keys, n_lines in product(short, timed):
                    missing = n_lines - (keys[0].prefix + keys[0].suffix).count("\n")
                    padding = "\n".join(filler[: missing // 2]) + "\n"
                    for key in keys:
                        prefix, suffix = padding + key.prefix, key.suffix + padding
                        padded = replace(key, file=f"{n_lines}.py", prefix=prefix, suffix=suffix)
                        timed[n_lines] += await _wait_and_call(server, editor, padded)
        small, large = (median(wait for wait, _ in each) for each in timed.values())
        bare = median(call for _, call in timed[2000])
        label = f"Warm keystroke through LSP, against the bare model call, {length}"
        row(label, (small, bare), "ms")
        row("The same in 20,000 lines, against 2,000", (large, small), "ms")


async def _wait_and_call(server: Served, editor: Editor, key: Key) -> list[tuple[float, float]]:
    """The editor's wait and the runtime's share of it, if the prompt was warm."""
    before = server.metric("device_seconds_total", work="completion")
    answers = await through_lsp(editor, [key])
    await asyncio.sleep(0.02)
    spent = 1000 * (server.metric("device_seconds_total", work="completion") - before)
    return [(each.whole, spent) for each in answers if 0 < each.n_computed <= 8]


def streams(model: Path, threads: int) -> None:
    """Long answers to warm prompts of about a typist's size."""
    flags = [*typing_flags(model, threads), "--parallelism", _N_USERS, "--drafts", "off"]
    tokenizer, sources = Tokenizer(model), list(library_sources().values())[:_N_USERS]
    prompts = [first_tokens(each[5000:], 1024, tokenizer.count) for each in sources]
    with served(flags) as server, ThreadPoolExecutor(_N_USERS) as pool:
        callers = [new_user() for _ in prompts]

        def answer(number: int, length: int = 48) -> int:
            body = {"prompt": prompts[number], "n_predict": length, "ignore_eos": True}
            reply = server.http.post("/completion", json=body | GREEDY, headers=callers[number])
            return int(reply.raise_for_status().json()["timings"]["predicted_n"])

        def rate(each: Callable[..., Iterable[int]]) -> float:
            started = time.perf_counter()
            return sum(each(answer, range(_N_USERS))) / (time.perf_counter() - started)

        for number in range(_N_USERS):
            answer(number, 1)
        runs = [(rate(pool.map), rate(map)) for _ in range(3)]
    four, one = map(median, zip(*runs, strict=True))
    row("Four users against one, decoding, no drafts", (four, one), "tokens/s")


async def users(model: Path, threads: int, seed: int) -> None:
    """Typists who never pause, each in a file that is already warm."""
    flags = [*typing_flags(model, threads), "--parallelism", _N_USERS]
    endless = episodes(library_sources(), seed)
    traces = [next(keys for keys in endless if len(keys) > 70) for _ in range(_N_USERS)]
    with served(flags) as server:
        async with AsyncExitStack() as stack:

            async def warm_editors() -> list[tuple[Editor, list[Key]]]:
                pairs = []
                for keys in traces:
                    editor = await stack.enter_async_context(editor_at(server.url, new_user()))
                    await through_lsp(editor, keys[:2], paced=False)
                    pairs.append((editor, keys[2:42]))
                return pairs

            pairs, started = await warm_editors(), time.perf_counter()
            in_turn = [await through_lsp(*pair, paced=False) for pair in pairs]
            one = _n_written(in_turn) / (time.perf_counter() - started)
            pairs, started = await warm_editors(), time.perf_counter()
            at_once = await asyncio.gather(*(through_lsp(*pair, paced=False) for pair in pairs))
            four = _n_written(at_once) / (time.perf_counter() - started)
    row("Four users against one, typing", (four, one), "tokens/s")


def _n_written(answers: Sequence[Sequence[Answer]]) -> int:
    return sum(answer.n_written for own in answers for answer in own)


async def beside_chat(model: Path, chat_model: Path, threads: int, seed: int) -> None:
    waits: dict[bool, list[float]] = {False: [], True: []}
    with served([*typing_flags(model, threads), "--chat-model", chat_model]) as server:
        for keys in trace(library_sources(), _N_KEYS, seed):
            for is_chatting in waits:
                async with editor_at(server.url, new_user()) as editor:
                    chat = asyncio.create_task(
                        _chat_for_ever(server) if is_chatting else asyncio.sleep(0)
                    )
                    answers = await through_lsp(editor, keys)
                    chat.cancel()
                waits[is_chatting] += [each.whole for each in answers if each.n_computed]
        n_chat_tokens = server.metric("device_tokens_total", work="chat")
    if not n_chat_tokens:
        raise SystemExit("The chat never ran.")
    busy, quiet = median(waits[True]), median(waits[False])
    row(
        "Completion p50 while a chat streams, against quiet",
        (busy, quiet),
        "ms",
    )


async def _chat_for_ever(server: Served) -> None:
    body = {"messages": [{"role": "user", "content": "Write a long essay on compilers."}]}
    async with httpx2.AsyncClient(base_url=server.url, timeout=None, trust_env=False) as client:
        while True:
            await client.post("/v1/chat/completions", json=body | {"stream": True})
