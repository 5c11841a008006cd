"""`midline commit-message`."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.cli.assisting import NOT_FOR_CHAT, helper_for
from completion.cli.flags import PrivateFlag, with_settings
from completion.cli.running import run
from completion.cli.terminal import console, show_result
from indexers.files.git import enclosing_work_tree

# Whatever the user's git is set to do, this is the form that the server reads.
_DIFF = (
    *("-c", "core.quotePath=false", "diff", "--cached", "--no-color", "--no-ext-diff"),
    *("--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"),
)
_LOG = ("log", "-20", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s")
_MAX_BYTES = 2 << 20


@with_settings(without=(*NOT_FOR_CHAT, "search_model"))
def commit_message(settings: Settings, private: PrivateFlag = False) -> None:
    """Print a commit message for the staged changes.

    Example: git commit -e -m "$(midline commit-message)"
    """
    if (root := enclosing_work_tree(Path.cwd())) is None:
        raise MidlineError("This folder is in no git repository. Run it inside one.")
    diff = _git(root, _DIFF)
    if not diff.strip():
        raise MidlineError("Nothing is staged. Stage the changes with `git add` first.")

    subjects = []
    with suppress(MidlineError):  # Before the first commit there is no log.
        subjects = _git(root, _LOG).split("\n")[:-1]

    async def work() -> None:
        async with helper_for(settings, private) as helper:
            made = await helper.commit_message(diff, root, subjects)
        for note in made["notes"]:
            console.print(note, style="yellow")
        show_result(made["text"])

    run(work)


def _git(root: Path, arguments: Sequence[str]) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=root, stdin=subprocess.DEVNULL, capture_output=True
        )
    except OSError as error:
        raise MidlineError("Cannot run git. Install it, and put it on the path.") from error
    if done.returncode:
        raise MidlineError(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout[:_MAX_BYTES].decode(errors="replace")
