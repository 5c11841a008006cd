"""What a next edit costs in a large repository, beside a warm completion in the same process."""

import random
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.context.corpora import HELD_OUT, roots_for
from bench.context.scale import grow
from bench.context.tasks import Task, first_use_tasks
from bench.next_edit.editor import Editor
from bench.served import move_to_own_home
from completion.base.settings import Settings
from completion.models.sources.source import named_source
from completion.service.service import Service
from completion.suggest.request import SuggestRequest, Trigger
from completion.workspace.document import Edit
from completion.workspace.workspace import Workspace

_N_FILES = 10_000
_N_PLACES = 60
Timings = dict[str, list[float]]


async def compare(model: str) -> None:
    weights = named_source(model).with_weights()
    sources = roots_for(["poetry", "rxjs", "tiptap"], HELD_OUT)
    move_to_own_home()
    seconds: Timings = {name: [] for name in ("offer", "whole line", "history", "one token")}
    service = Service(Settings(str(weights), "none", device="cpu", keep_events=0))
    try:
        await service.start()
        with TemporaryDirectory() as folder:
            copies = grow(Path(folder), sources, _N_FILES, 0)
            service.repositories.index(Path(folder))
            tasks = [task for copy in copies for task in first_use_tasks(copy, _N_PLACES)]
            for task in random.Random(0).sample(tasks, _N_PLACES):
                await _time_edits(service, task, seconds)
                await _time_completion(service, task, seconds)
    finally:
        await service.close()
    print("| | Median, ms | 95th percentile, ms |")
    for name, values in seconds.items():
        median, high = 1000 * np.percentile(values, [50, 95])
        print(f"| {name} | {median:.2f} | {high:.2f} |")


async def _time_edits(service: Service, task: Task, seconds: Timings) -> None:
    """Renames a definition that other files use, and takes the offers in its own file."""
    assert task.target
    path = task.root / task.target.path
    text = path.read_text(encoding="utf-8")
    header = task.target.headers[0]
    cursor = max(text.find(header), 0) + len(header)
    with closing(Editor(service.visibility, path, text)) as editor:
        for key in "Anew":
            seconds["history"].append(editor.apply(Edit(cursor, "", key)))
            cursor += 1
        for _ in range(10):
            started = time.perf_counter()
            offer = await editor.session.offer(editor.location, cursor)
            seconds["offer"].append(time.perf_counter() - started)
            if offer is None or offer.location != editor.location:
                return
            editor.apply(Edit(offer.start, offer.old, offer.new))
            cursor = offer.start + len(offer.new)


async def _time_completion(service: Service, task: Task, seconds: Timings) -> None:
    start = task.at_line_start()
    prefix, suffix = start.text[: start.cursor], start.text[start.cursor :]
    with closing(Workspace()) as workspace:
        request = SuggestRequest(
            prefix, suffix, whole=True, location=str(task.root / task.path), workspace=workspace
        )
        await service.suggester.warm(request)
        for name, max_tokens, key in (
            ("one token", 1, "a"),
            ("whole line", None, start.answer[:1]),
        ):
            asked = replace(request, prefix=prefix + key, max_tokens=max_tokens, stop=("\n",))
            started = time.perf_counter()
            await service.suggester.suggest(replace(asked, trigger=Trigger.UNKNOWN))
            seconds[name].append(time.perf_counter() - started)
