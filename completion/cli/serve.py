"""`midline serve`."""

import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from completion.base.home import explaining_disk_errors, home, write_whole
from completion.base.settings import Settings
from completion.base.system import is_loopback, share_one_heap
from completion.cli.flags import with_settings
from completion.cli.running import narrated_service, run
from completion.cli.terminal import console, keep_log
from completion.cli.wording import placement_line

if TYPE_CHECKING:
    from completion.store.tokens import Tokens

_NEXT = "Next: `midline install vscode` (or neovim, or jetbrains), then type in a source file."
_NEXT_IF_SHARED = (
    "Next: give each editor this address and a token from `midline token create NAME`."
)


@with_settings()
def serve(
    settings: Settings,
    # Tabby's flag, for what Midline never has.
    no_webserver: Annotated[bool, typer.Option("--no-webserver", hidden=True)] = False,
) -> None:
    """Serve completions and chat over HTTP and LSP.

    Example: midline serve --model Qwen2.5-Coder-1.5B --repo ~/work/shop
    """

    async def work() -> None:
        from completion.api import registry, server
        from completion.api.access import Access

        tls = server.tls_context(settings)
        listener = server.bind(settings.host, settings.port)
        address = server.reachable_host(listener), listener.getsockname()[1], tls is not None
        on_loopback = is_loopback(listener.getsockname()[0])
        access = Access(settings, on_loopback)
        url = registry.url_of(*address)

        def started() -> None:
            service.tell_listeners()
            for role, model in service.engine.models.items():
                if model.state == "on first use":
                    console.print(placement_line(role, model.describe()))
                for problem in model.problems():
                    console.print(problem, style="yellow")
            console.print(f"Ready on {url}", style="bold green")
            console.print(_NEXT_IF_SHARED if access.is_shared else _NEXT)
            if is_the_one:
                threading.Thread(target=_prune, daemon=True).start()

        with registry.registered(*address, access.owner_key) as is_the_one:
            if is_the_one:
                with explaining_disk_errors("write the log"):
                    keep_log()
            console.print(f"Listening on {url}")
            if not is_the_one:
                console.print("Another server is running, and `midline lsp` will keep to that one.")
            if access.is_shared:
                _introduce(access.tokens)
            if not (on_loopback or tls):
                warning = "Tokens and code travel unencrypted. See --tls-cert, or use a proxy."
                console.print(warning, style="yellow")
            async with narrated_service(settings) as service:
                await server.serve(service, listener, access, tls, started)

    share_one_heap()
    run(work, stopping_is_normal=True)


def _prune() -> None:
    from completion.upkeep.pruning import remove_unused

    remove_unused()


def _introduce(tokens: "Tokens") -> None:
    secret = tokens.create_first()
    # Without a terminal, this would land in a journal or a container's log.
    if secret and sys.stderr.isatty():
        print(f"Clients need a token. This first one is shown only once: {secret}", file=sys.stderr)
    elif secret:
        path = home() / "first-token"
        with explaining_disk_errors("store the first token"):
            write_whole(path, f"{secret}\n", is_private=True)
        console.print(
            f"Clients need a token. The first is in {path}; delete that once you have it."
        )
    else:
        console.print(
            f"Clients need one of {len(tokens.live())} token(s). `midline token create NAME` "
            "makes another."
        )
