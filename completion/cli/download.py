"""`midline download`."""

from dataclasses import replace
from typing import Annotated

import typer

from completion.base.background import in_thread
from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.cli.flags import with_settings
from completion.cli.running import narrated_service, run
from completion.cli.shell import model_names
from completion.cli.terminal import Bars


@with_settings(only=("model", "chat_model", "edit_model", "device"))
def download(
    settings: Settings,
    given: set[str],
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="Without any: the models that `serve` would use.", autocompletion=model_names
        ),
    ] = None,
    # Tabby's flag, for what Midline always does.
    prefer_local_file: Annotated[bool, typer.Option("--prefer-local-file", hidden=True)] = True,
) -> None:
    """Download models, so that Midline can start with no network.

    Example: midline download Qwen2.5-Coder-1.5B
    """
    flagged = [getattr(settings, flag) for flag in sorted(given - {"device"}, reverse=True)]
    wanted = [name for name in [*(names or []), *flagged] if name.lower() not in ("auto", "none")]

    async def work() -> None:
        from completion.models.architectures import read_network
        from completion.models.sources.search_model import search_model_files
        from completion.models.sources.source import GgufSource, is_upstream, named_source

        if any(map(is_upstream, wanted)):
            raise MidlineError("An upstream runs its own model, so there is nothing to download.")
        sources = [named_source(name) for name in wanted]
        if not sources:
            async with narrated_service(replace(settings, repo=())) as service:
                plan = await service.engine.plan(ask_again=True)
            sources = [placement.source for placement in plan.models]
        bars = Bars()

        def fetch() -> None:
            for source in sources:
                read_network(source.with_config())  # Refuses what Midline could not run.
                get = source.fetched if isinstance(source, GgufSource) else source.with_weights
                print(source.note or f"{source.name} is in {get(bars.show)}")
            if not wanted and settings.search_model.lower() != "none":
                graph, _ = search_model_files(settings.search_model, bars.show)
                print(f"The search model is in {graph.parent}")

        try:
            await in_thread(fetch)
        finally:
            bars.keep_only(set())

    run(work)
