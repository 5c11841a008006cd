"""Turning the settings into command-line flags, so that each is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from completion.base.settings import Settings, flag_of, load_settings
from completion.cli.shell import completer_of

Command = Callable[..., None]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PrivateFlag = Annotated[
    bool, typer.Option("--private", help="Load a copy of the model, even if a server has it.")
]
SERVER_ONLY = (
    *("host", "port", "exit_after", "unload_after", "auth", "allowed_host", "tls_cert", "tls_key"),
    *("keep_events", "log_requests", "fetch_every"),
)


def with_settings(
    *, without: tuple[str, ...] = (), only: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Gives a command the settings' flags, and passes it the result as `settings`.

    A parameter named `given` gets the names of those that were on the command line.
    """
    chosen = [f for f in fields(Settings) if f.name not in without and (not only or f.name in only)]

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters

        def run(**given: Any) -> None:
            flags = {setting.name: given.pop(setting.name) for setting in chosen}
            if "given" in own:
                given["given"] = {name for name, value in flags.items() if value}
            command(settings=load_settings(flags), **given)

        parameters = [each for each in own.values() if each.name not in ("settings", "given")]
        for setting in chosen:
            default = setting.metadata.get("default")
            summary = setting.metadata["help"] + (f" Default: {default}." if default else "")
            kind: Any = list[str] if "split" in setting.metadata else str
            option = typer.Option(
                flag_of(setting.name),
                help=summary,
                show_default=False,
                metavar="",
                autocompletion=completer_of(setting.name),
            )
            parameters.append(
                inspect.Parameter(
                    setting.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind | None, option],
                )
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        run.__name__ = command.__name__
        run.__doc__ = command.__doc__
        return run

    return decorate
