"""`midline token`."""

import json
from datetime import UTC, datetime
from typing import Annotated

import typer

from completion.cli.plan import JsonFlag
from completion.cli.terminal import console
from completion.store.tokens import Tokens

token = typer.Typer(no_args_is_help=True, help="Create, list and revoke a shared server's tokens.")


@token.command()
def create(name: Annotated[str, typer.Argument(help="Whom or what it is for.")]) -> None:
    """Make a token and print it. It cannot be shown again."""
    print(Tokens().create(name), flush=True)
    console.print("Keep it now: only its hash is stored.")


@token.command("list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens that work, with the user that logs show for each."""
    rows = [
        {
            "name": each.name,
            "user": each.user,
            "created": datetime.fromtimestamp(each.created, UTC).isoformat(timespec="seconds"),
        }
        for each in Tokens().live()
    ]
    if as_json:
        print(json.dumps(rows, indent=2))
    elif rows:
        print("\n".join(f"{row['user']:12}{row['created']}  {row['name']}" for row in rows))
    else:
        console.print("There are no tokens. `midline token create NAME` makes one.")


@token.command()
def revoke(name: Annotated[str, typer.Argument(help="Its name, or the token itself.")]) -> None:
    """Stop a token from working, and close the connections that use it."""
    Tokens().revoke(name)
    console.print("Revoked.")
