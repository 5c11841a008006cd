"""`midline complete`."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.cli.flags import SERVER_ONLY, PrivateFlag, with_settings
from completion.cli.sharing import suitable_server
from completion.cli.terminal import console, show_result
from completion.cli.wording import printable
from indexers import UnreadableFile, find_root, read_text
from indexers.files.git import is_too_wide

# The settings that can change a suggestion.
_DECISIVE = (
    *("model", "device", "quantize", "prefix_tokens", "suffix_tokens", "repo_tokens"),
    *("max_tokens", "context_size", "model_format", "anchor", "steering"),
)
# More than any prompt holds, and less than a request may.
_MAX_CHARS = 1 << 20


@with_settings(without=SERVER_ONLY)
def complete(
    settings: Settings,
    place: Annotated[
        str,
        typer.Argument(
            metavar="FILE:LINE[:COL]", help="Both count from 1. No COL is the line's end."
        ),
    ],
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Show the context, prompt, timings and why it stopped."),
    ] = False,
    private: PrivateFlag = False,
) -> None:
    """Print one suggestion for a place in a file.

    Example: midline complete app.py:12 --explain
    """
    path, prefix, suffix = read_place(place)
    roots = settings.local_repos or [root for root in [find_root(path)] if not is_too_wide(root)]

    def show(made: dict[str, Any]) -> None:
        if explain:
            print(printable(explanation(made)))
            print(printable(made["text"]), end="\n" if made["text"] else "")
        elif made["text"]:
            show_result(made["text"])
        if not made["text"]:
            console.print(f"No suggestion: {made['empty_reason']}")

    if not private and (server := suitable_server(settings, _DECISIVE, ["completion"])):
        text = {"prefix": prefix[-_MAX_CHARS:], "suffix": suffix[:_MAX_CHARS]}
        where = {"filepath": str(path), "folders": list(map(str, roots))}
        show(server.ask("/v1/explain", text | where))
        return

    import msgspec

    from completion.api.explanation import explanation_of
    from completion.base.background import in_thread
    from completion.cli.running import narrated_service, run
    from completion.suggest.request import SuggestRequest, Trigger

    async def work() -> None:
        async with narrated_service(
            replace(settings, chat_model="none", edit_model="none", repo=())
        ) as service:
            await service.start()
            if service.suggester.builder.budget.repo:
                await in_thread(lambda: [service.repositories.index(root) for root in roots])
            request = SuggestRequest(
                prefix, suffix, whole=True, location=str(path), trigger=Trigger.MANUAL
            )
            made = await service.suggester.suggest(request)
        show(msgspec.to_builtins(explanation_of(made, service.suggester)))

    run(work)


def read_place(place: str) -> tuple[Path, str, str]:
    match = re.fullmatch(r"(.+?):([1-9][0-9]{0,8})(?::([1-9][0-9]{0,8}))?", place)
    # In `app.py:0:1`, the file is not `app.py:0`.
    if not match or (re.search(r":-?\d+$", match[1]) and not os.path.lexists(match[1])):
        raise MidlineError(
            f"{place!r} is not FILE:LINE:COL or FILE:LINE, such as app.py:12:5. Both count from 1."
        )
    path = Path(match[1]).expanduser().resolve()
    line = int(match[2])
    try:
        text = read_text(path)
    except UnreadableFile as error:
        raise MidlineError(str(error)) from error
    lines = text.split("\n")
    if line > len(lines):
        raise MidlineError(f"{path} has no line {line}; its last is {len(lines)}.")
    column = int(match[3] or len(lines[line - 1]) + 1)
    if column > len(lines[line - 1]) + 1:
        raise MidlineError(f"Line {line} of {path} ends at column {len(lines[line - 1]) + 1}.")
    offset = sum(len(each) + 1 for each in lines[: line - 1]) + column - 1
    return path, text[:offset], text[offset:]


def explanation(made: dict[str, Any]) -> str:
    usage, unknown = made["usage"], made["unknown"]
    pieces = [f"{s['path']} ({s['tokens']} tokens): {s['reason']}" for s in made["context"]]
    prefill = f"{usage['prefilled_tokens']} tokens in {usage['prefill_ms']:.0f} ms"
    confidence = f"{made['confidence']:.3f}"
    not_given = "not given by the upstream"

    def count(name: str) -> str:
        return f"{'about ' if name in unknown else ''}{usage[name]} tokens"

    sections = {
        f"Context (budget {made['context_budget']} tokens)": "\n".join([*pieces, *made["notes"]])
        or "None.",
        f"Prompt ({made['format']}, {count('prompt_tokens')})": "".join(
            part["text"] for part in made["prompt"]
        ),
        "Timings": f"Context and prompt: {made['prompt_ms']:.0f} ms\n"
        f"Prefill: {not_given if 'prefill_ms' in unknown else prefill}\n"
        f"Decoding: {count('generated_tokens')} in {usage['decode_ms']:.0f} ms",
        "Why it stopped": f"{made['stopped_by'].capitalize() or made['empty_reason']}.\n"
        f"Model output: {made['raw']!r}\n"
        f"Confidence: {not_given if 'confidence' in unknown else confidence}\n"
        f"Rules applied: {', '.join(made['rules']) or 'none'}",
    }
    return "".join(f"== {title}\n{body}\n\n" for title, body in sections.items()) + "== Suggestion"
