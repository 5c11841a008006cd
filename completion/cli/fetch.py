"""`midline fetch`."""

from completion.api.registry import running_server
from completion.base.errors import MidlineError
from completion.cli.wording import NONE_RUNNING, clone_line, printable
from completion.upkeep.client import Client


def fetch() -> None:
    """Have the running server fetch the repositories that --repo names by URL.

    Example: midline fetch
    """
    if (server := running_server()) is None:
        raise MidlineError(NONE_RUNNING)
    clones = Client(server).ask("/v1/repos/fetch", {})["clones"]
    if not clones:
        raise MidlineError("The server has no repository to fetch. Give --repo a git URL.")
    for clone in clones:
        print(printable(clone_line(clone)))
    if problems := [clone["problem"] for clone in clones if clone["problem"]]:
        raise MidlineError("\n".join(problems))
