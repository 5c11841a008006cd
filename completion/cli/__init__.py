"""The `midline` command. Each file here is one command, and imports what it needs when run."""

import importlib
import io
import logging
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from completion import __version__
from completion.base.errors import MidlineError

COMMANDS = (
    *("install", "serve", "status", "stop", "restart", "logs", "config", "complete", "chat"),
    *("search", "commit-message", "lsp", "index", "models", "download", "prune", "plan", "doctor"),
    *("setup", "eval", "token", "usage", "fetch"),
)


def make_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(midline)
    for name in names:
        module = name.replace("-", "_")
        command = getattr(importlib.import_module(f"completion.cli.{module}"), module)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"midline {__version__}")
        raise typer.Exit


def midline(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """A self-hosted code-completion backend.

    Example: midline install vscode
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    # These log tracebacks, and users' code, for failures that Midline reports itself.
    for library in ("huggingface_hub", "pygls"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        # Only the command that was asked for is imported.
        make_app([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)(
            prog_name="midline"
        )
    except MidlineError as error:
        from completion.cli.terminal import complain

        complain(str(error))
        sys.exit(1)


def main_of_lsp() -> None:
    """`midline lsp`, for editors that let you name a program but not its arguments."""
    sys.argv.insert(1, "lsp")
    main()
