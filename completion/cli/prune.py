"""`midline prune`."""

from typing import Annotated

import typer

from completion.base.errors import MidlineError
from completion.base.home import home
from completion.base.units import show_size
from completion.cli.shell import downloaded_names
from completion.cli.wording import printable


def prune(
    models: Annotated[
        list[str] | None,
        typer.Argument(help="Downloads to remove as well.", autocompletion=downloaded_names),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show it.")] = False,
) -> None:
    """Show what Midline keeps on disk, and remove the caches that are stale.

    Example: midline prune --dry-run
    """
    from completion.upkeep import pruning

    items = pruning.stored_items()
    named = [each for name in models or [] for each in pruning.items_of_model(name, items)]
    n_freed = n_kept = 0
    refused = []
    for item in items:
        size = item.n_bytes
        reason = "named" if item in named else item.why_stale
        is_free = not pruning.is_in_use(item)
        if reason and is_free and (dry_run or (is_free := pruning.remove(item))):
            outcome = f"{'to remove' if dry_run else 'removed'}: {reason}"
            n_freed += size
        else:
            outcome = "kept" if is_free else "kept: in use"
            n_kept += size
            refused += [item.name] if item in named and item.kind == "model" else []
        print(printable(f"{item.kind:10}{show_size(size):>10}  {item.name} ({outcome})"))
    verb = "Would free" if dry_run else "Freed"
    print(f"{verb} {show_size(n_freed)}, leaving {show_size(n_kept)} in {home()}.")
    if refused:
        raise MidlineError(f"{refused[0]} is in use. Run `midline stop` first.")
