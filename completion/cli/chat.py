"""`midline chat`."""

import os
import stat
import sys
import threading
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Annotated

import typer

from completion.base.background import in_thread
from completion.base.errors import BadRequest, MidlineError
from completion.base.settings import Settings
from completion.cli.assisting import NOT_FOR_CHAT, Helper, helper_for, place_of
from completion.cli.flags import PrivateFlag, with_settings
from completion.cli.running import run
from completion.cli.terminal import complain, console, show_result
from completion.upkeep.client import Json
from indexers.files.git import enclosing_work_tree
from indexers.files.text import decode

_MAX_BYTES = 2 << 20
_PATIENCE_SECONDS = 3
_MAX_PLACES = 8


@with_settings(without=NOT_FOR_CHAT)
def chat(
    settings: Settings,
    question: Annotated[
        list[str] | None, typer.Argument(help="Without one: standard input, or a conversation.")
    ] = None,
    context: Annotated[bool, typer.Option(help="Draw on the repository that you are in.")] = True,
    private: PrivateFlag = False,
) -> None:
    """Ask the chat model, about what is piped in too. @FILE and @NAME add code.

    Example: cat app.py | midline chat "Review this"
    """
    words = question or []
    waits = words[:1] == ["-"] or words[-1:] == ["-"]
    asked = " ".join(words).removeprefix("- ").removesuffix(" -") if words != ["-"] else ""
    piped = read_piped(waits or not asked) if is_piped() else ""
    if not asked:
        asked, piped = piped, ""
    conversing = not words and sys.stdin.isatty()
    if not conversing and not asked.strip():
        raise MidlineError('There is no question. Try: midline chat "What is a closure?"')
    about = _about(piped, _repository() if context else None)

    async def work() -> None:
        async with helper_for(settings, private) as helper:
            if not conversing:
                await _answer(helper, about, [], asked)
                return
            console.print("Ask away. An empty line ends the conversation.")
            history: list[Json] = []
            while line := await in_thread(_read_line):
                try:
                    history = await _answer(helper, about, history, line)
                except BadRequest as error:
                    complain(str(error))

    run(work)


def _repository() -> Path | None:
    root = enclosing_work_tree(Path.cwd())
    # A home folder with dotfiles in git is no project.
    return None if root == Path.home() else root


def _about(piped: str, root: Path | None) -> Json:
    """What was piped in is a selection, in a file of the repository that does not exist."""
    uri = str(root / "standard input") if root else "standard input" if piped else None
    whole = {"start": {"line": 0, "character": 0}, "end": {"line": len(piped), "character": 0}}
    return {
        "document": {"text": piped, "uri": uri},
        "range": whole,
        "useRepository": root is not None,
        "folders": [str(root)] if root else [],
    }


def _read_line() -> str:
    console.print("> ", end="", style="bold")
    return sys.stdin.readline().strip()


async def _answer(helper: Helper, about: Json, history: list[Json], question: str) -> list[Json]:
    messages = [*history, {"role": "user", "content": question}]
    async with aclosing(helper.chat(about | {"messages": messages})) as events:
        async for event in events:
            show_result(event.get("text", ""), end="")
    print(flush=True)
    result = event["result"]
    if places := _places(result["context"]):
        n_more = len(places) - _MAX_PLACES
        more = f" and {n_more} more" if n_more > 0 else ""
        console.print(f"Used {', '.join(places[:_MAX_PLACES])}{more}", style="dim")
    for note in result["context"]["notes"]:
        console.print(note, style="yellow")
    if result["finishReason"] != "stop":
        console.print(f"The answer was cut off ({result['finishReason']}).", style="yellow")
    return [*messages, {"role": "assistant", "content": result["text"]}]


def _places(context: Json) -> list[str]:
    """Each source as `path:line`, then the files that have no lines to name."""
    sources = context.get("sources", [])
    unplaced = [path for path in context["files"] if all(each["path"] != path for each in sources)]
    return [*dict.fromkeys(map(place_of, sources)), *unplaced]


def is_piped() -> bool:
    with suppress(OSError):
        mode = os.fstat(0).st_mode
        return not stat.S_ISCHR(mode)
    return False


def read_piped(is_expected: bool) -> str:
    """Unless input is expected, a silent pipe is given up: a caller may have left it open."""
    # On Windows, loading a library blocks while another thread reads standard input itself.
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    waiting = threading.Thread(target=pipe.peek, daemon=True)
    waiting.start()
    waiting.join(None if is_expected else _PATIENCE_SECONDS)
    if waiting.is_alive():
        console.print(
            f"Nothing came on standard input in {_PATIENCE_SECONDS} seconds, so it is left out. "
            "Add - to the question to wait for it.",
            style="yellow",
        )
        return ""
    data = pipe.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise MidlineError(f"Standard input is over {_MAX_BYTES >> 20} MiB. Send less text.")
    if (text := decode(data)) is None:
        raise MidlineError("Standard input is not text. Pipe in a source file or a log.")
    return text
