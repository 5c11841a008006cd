"""Playing a trace to one server.

A key waits for the answer to the one before, and then for what is left of the typist's gap.
Otherwise a slow server would have all its requests cancelled, and no figure at all.
"""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench.editor import Editor
from bench.served import Served
from bench.typist import Key
from completion.prompt.budget import Count, first_tokens, last_tokens

PREFIX_TOKENS, SUFFIX_TOKENS, LINE_TOKENS = 768, 256, 16
GREEDY = {"temperature": 0, "top_k": 1, "samplers": ["top_k"]}


@dataclass(frozen=True, slots=True)
class Answer:
    # In milliseconds from the key.
    first_token: float
    whole: float
    # Zero for an answer that needed no model.
    n_computed: int
    n_written: int
    n_prompt: int


@dataclass(frozen=True, slots=True)
class PeerAnswer:
    # When each token arrived.
    times: list[float]
    n_computed: int
    n_prompt: int

    def cut_to(self, n_tokens: int) -> Answer:
        whole = self.times[max(n_tokens, 1) - 1]
        return Answer(self.times[0], whole, self.n_computed, n_tokens, self.n_prompt)


def infill_body(key: Key, count: Count) -> dict[str, Any]:
    """As llama.vim sends it: whole lines before the cursor's, which is apart."""
    above, _, line = key.prefix.rpartition("\n")
    rest, _, below = key.suffix.partition("\n")
    prefix = last_tokens(f"{above}\n", PREFIX_TOKENS, count)
    suffix = rest + first_tokens(f"\n{below}", SUFFIX_TOKENS, count)
    return {"input_prefix": prefix, "prompt": line, "input_suffix": suffix} | GREEDY


async def through_lsp(editor: Editor, keys: Sequence[Key], paced: bool = True) -> list[Answer]:
    answers = []
    for key in keys:
        await _until(editor.pressed_at + key.gap * paced)
        if number := await editor.press(key):
            usage = await editor.usage_of(number)
            whole = _ms_since(editor.pressed_at)
            counts = (usage[f"{kind}_tokens"] for kind in ("prefilled", "generated", "prompt"))
            answers.append(Answer(whole - usage["decode_ms"], whole, *counts))
    return answers


async def through_infill(server: Served, keys: Sequence[Key], count: Count) -> list[Answer]:
    answers, pressed_at = [], 0.0
    for key, body in _bodies(keys, count):
        await _until(pressed_at + key.gap)
        pressed_at = time.perf_counter()
        reply = server.http.post("/infill", json=body).raise_for_status().json()
        whole, timings = _ms_since(pressed_at), reply["timings"]
        counts = timings["prompt_n"], timings["predicted_n"], reply["tokens_evaluated"]
        answers.append(Answer(whole - timings["predicted_ms"], whole, *counts))
    return answers


def through_peer(
    peer: Served, keys: Sequence[Key], lengths: Sequence[int], count: Count
) -> list[PeerAnswer]:
    """It does nothing between requests, so there is no need to wait."""
    answers = []
    for (_, body), length in zip(_bodies(keys, count), lengths, strict=True):
        body |= {"n_predict": max(length, 1), "ignore_eos": True, "stream": True}
        times: list[float] = []
        pressed_at = time.perf_counter()
        with peer.http.stream("POST", "/infill", json=body) as reply:
            if reply.is_error:
                raise SystemExit(f"llama-server failed: {reply.read().decode()}")
            for line in reply.iter_lines():
                if line.startswith("data: {"):
                    event = json.loads(line[6:])
                    times += [_ms_since(pressed_at)] * (event["tokens_predicted"] - len(times))
        answers.append(PeerAnswer(times, event["timings"]["prompt_n"], event["tokens_evaluated"]))
    return answers


def _bodies(keys: Sequence[Key], count: Count) -> list[tuple[Key, dict[str, Any]]]:
    return [(key, infill_body(key, count)) for key in keys if key.kind != "jump"]


def _ms_since(moment: float) -> float:
    return 1000 * (time.perf_counter() - moment)


async def _until(moment: float) -> None:
    await asyncio.sleep(max(0.0, moment - time.perf_counter()))
