"""Playing keys to a server, each after the answer to the one before."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.editor import Editor
from bench.typist import Key

PREFIX_TOKENS, SUFFIX_TOKENS, LINE_TOKENS = 768, 256, 16
GREEDY = {"temperature": 0, "top_k": 1, "samplers": ["top_k"]}
CONTEXT = 2048


def typing_flags(model: Path, threads: int) -> list[object]:
    budgets = ["--prefix-tokens", PREFIX_TOKENS, "--suffix-tokens", SUFFIX_TOKENS]
    # The confidence gate would end most lines early.
    answers = ["--max-tokens", LINE_TOKENS, "--confidence", 0, "--repo-tokens", 0]
    sizes = ["--threads", threads, "--context-size", CONTEXT, "--kept-prompts", 0]
    return ["--model", model, *budgets, *answers, *sizes]


@dataclass(frozen=True, slots=True)
class Answer:
    # In milliseconds from the key.
    whole: float
    # Zero for an answer that needed no model.
    n_computed: int
    n_written: int


async def through_lsp(editor: Editor, keys: Sequence[Key], paced: bool = True) -> list[Answer]:
    answers = []
    for key in keys:
        if paced:
            await _until(editor.pressed_at + key.gap)
        if number := await editor.press(key):
            usage = await editor.usage_of(number)
            whole = _ms_since(editor.pressed_at)
            answers.append(Answer(whole, usage["prefilled_tokens"], usage["generated_tokens"]))
    return answers


def _ms_since(moment: float) -> float:
    return 1000 * (time.perf_counter() - moment)


async def _until(moment: float) -> None:
    await asyncio.sleep(max(0.0, moment - time.perf_counter()))
