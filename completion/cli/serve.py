"""`midline serve`."""

from typing import Annotated

import typer

from completion.addresses import is_loopback
from completion.cli.flags import with_settings
from completion.cli.running import narrated_service, run
from completion.cli.terminal import console, placement_line
from completion.settings import Settings


@with_settings()
def serve(
    settings: Settings,
    # Tabby's flag, for what Midline never has.
    no_webserver: Annotated[bool, typer.Option("--no-webserver", hidden=True)] = False,
) -> None:
    """Serve completions and chat over HTTP and LSP."""

    async def work() -> None:
        from completion.api import registry, server

        listener = server.bind(settings.host, settings.port)
        address = server.reachable_host(listener), listener.getsockname()[1]
        url = registry.url_of(*address)

        def started() -> None:
            service.tell_listeners()
            for role, model in service.engine.models.items():
                if model.state == "on first use":
                    console.print(placement_line(role, model.describe()))
                for problem in model.problems():
                    console.print(problem, style="yellow")
            console.print(f"Ready on {url}", style="bold green")

        with registry.registered(*address) as is_the_one:
            console.print(f"Listening on {url}")
            if not is_the_one:
                console.print("Another server is running, and `midline lsp` will keep to that one.")
            if not is_loopback(listener.getsockname()[0]):
                warning = (
                    "Anyone who can reach this port can use the models and the --repo context."
                )
                console.print(warning, style="yellow")
            async with narrated_service(settings) as service:
                await server.serve(service, listener, started)

    run(work, stopping_is_normal=True)
