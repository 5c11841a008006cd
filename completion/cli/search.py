"""`midline search`."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.cli.assisting import helper_for, place_of
from completion.cli.flags import JsonFlag, PrivateFlag, with_settings
from completion.cli.running import run
from completion.cli.terminal import console, show_result
from completion.upkeep.client import Json
from indexers.files.git import find_root, is_too_wide

_PREVIEW_LINES = 4
_PREVIEW_COLUMNS = 100


@with_settings(only=("search_model",))
def search(
    settings: Settings,
    question: Annotated[list[str], typer.Argument(help="In plain words. @FOLDER narrows it.")],
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=100, help="Results.")] = 10,
    as_json: JsonFlag = False,
    private: PrivateFlag = False,
) -> None:
    """Find the code that answers a question, in the repository that you are in.

    Example: midline search "Where are failed uploads retried?"
    """
    if is_too_wide(root := find_root(Path.cwd())):
        raise MidlineError(f"{root} is too wide to index. Run this inside a project's folder.")
    asked = " ".join(question)[:2000]
    request = {"question": asked, "limit": limit, "rootUri": str(root), "folders": [str(root)]}

    async def work() -> int:
        async with helper_for(settings, private, needs_chat=False) as helper:
            found = await helper.search(request)
        if as_json:
            print(json.dumps(found, indent=2))
        else:
            _show(found)
        return int(not found["results"])

    run(work)


def _show(found: Json) -> None:
    for result in found["results"]:
        lines = [line for line in result["text"].split("\n") if line.strip()][:_PREVIEW_LINES]
        preview = textwrap.dedent("\n".join(lines)).expandtabs(4).split("\n")
        show_result(f"{place_of(result)}  {result['name']}".rstrip())
        show_result("".join(f"    {line[:_PREVIEW_COLUMNS]}\n" for line in preview))
    for note in found["notes"]:
        console.print(note, style="yellow")
    if not found["results"]:
        console.print("Nothing was found. Try other words.")
