"""`midline token`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from completion.api.registry import running_server
from completion.base.errors import MidlineError
from completion.base.remotes import Remote, folder_of, label_of
from completion.base.settings import Given, load_settings, parsed
from completion.cli.flags import JsonFlag
from completion.cli.terminal import console
from completion.store.tokens import Tokens
from completion.upkeep.client import Client

token = typer.Typer(
    no_args_is_help=True,
    help="Create, list and revoke a shared server's tokens.\n\nExample: midline token list",
)


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Whom or what it is for.")],
    repo: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER|URL", help="Let it see only this --repo. Repeatable."),
    ] = None,
    all_usage: Annotated[
        bool, typer.Option("--all-usage", help="Show it everyone's usage on the dashboard.")
    ] = False,
) -> None:
    """Make a token and print it. It cannot be shown again.

    Example: midline token create laptop --repo /src/shop
    """
    limits = parsed("repo", Given(repo or [], "--repo"))
    if limits:
        _check_served(limits)
    print(Tokens().create(name, limits, all_usage), flush=True)
    console.print("Keep it now: only its hash is stored.")


@token.command("list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens that work, with the user that logs show for each.

    Example: midline token list
    """
    rows: list[dict[str, Any]] = [
        {
            "name": each.name,
            "user": each.user,
            "created": datetime.fromtimestamp(each.created, UTC).isoformat(timespec="seconds"),
            "repos": sorted(map(label_of, each.limits)) or None,
            "all_usage": each.sees_all_usage,
        }
        for each in Tokens().live()
    ]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif rows:
        for row in rows:
            limit = f"  (only {', '.join(row['repos'])})" if row["repos"] else ""
            usage = "  (sees all usage)" if row["all_usage"] else ""
            print(f"{row['user']:12}{row['created']}  {row['name']}{limit}{usage}")
    else:
        console.print("There are no tokens. `midline token create NAME` makes one.")


@token.command()
def revoke(name: Annotated[str, typer.Argument(help="Its name, or the token itself.")]) -> None:
    """Stop a token from working, and close the connections that use it.

    Example: midline token revoke laptop
    """
    Tokens().revoke(name)
    console.print("Revoked.")


def _check_served(limits: tuple[Path | Remote, ...]) -> None:
    """Refuses a limit that neither the running server nor the settings have as a --repo."""
    served = {str(folder_of(each)): label_of(each) for each in load_settings({}).repo}
    if server := running_server():
        served |= Client(server).status().get("repos", {})
    if not (server or served):
        console.print("No server runs to check with. Give it exactly the same --repo.")
        return
    for limit in limits:
        if str(folder_of(limit)) not in served:
            way_out = f"Name one of {', '.join(served.values())}, or add" if served else "Add"
            raise MidlineError(
                f"The server has no --repo {label_of(limit)}, so the token would see nothing of "
                f"it. {way_out} it with `midline config set repo`."
            )
