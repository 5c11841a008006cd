"""`midline models`."""

import asyncio
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from completion.base.background import in_thread
from completion.base.settings import Settings
from completion.base.units import show_size
from completion.cli.flags import with_settings
from completion.cli.running import narrated_service, run

if TYPE_CHECKING:
    from completion.devices.report import Report
    from completion.models.sources.listing import Listed


@with_settings(only=("device", "vram"))
def models(settings: Settings) -> None:
    """List the models known by name and those of other programs, and whether each fits here.

    Example: midline models --vram 8GiB
    """

    async def work() -> None:
        from completion.devices.footprint import rough_fit
        from completion.engine.probing import imagined
        from completion.models.sources.catalogue import CATALOGUE
        from completion.models.sources.download import is_downloaded
        from completion.models.sources.listing import listed_models

        # Their headers are read while the device is probed.
        listing = asyncio.ensure_future(in_thread(listed_models))
        async with narrated_service(settings, only_progress=True) as service:
            if settings.vram is None:
                device = await service.engine.devices.choose(settings.device)
            else:
                device = imagined(settings.device, settings.vram)
        table = Table("Name", "Role", "Download", "Licence", "Gated", "Fits", "Here", box=None)
        for entry in CATALOGUE:
            table.add_row(
                entry.name,
                entry.role,
                show_size(entry.download_bytes),
                entry.licence,
                "yes" if entry.gated else "",
                rough_fit(entry, device) or "no",
                "yes" if is_downloaded(entry.repo) else "",
            )
        out = Console(highlight=False, markup=False)
        out.width = out.width if out.is_terminal else 120
        out.print(table)
        if listed := await listing:
            out.print(
                "\nGGUF files of other programs, which --model and --chat-model take by name:"
            )
            out.print(
                f"{'Store':10}{'Size':>10}  {'Type':8}{'Role':12}{'Runs':6}Name", style="bold"
            )
            for each in listed:
                # Not a table, which would break a long path that is to be copied.
                out.print(_line(each, device), soft_wrap=True)
        out.print(
            f"\nFits is an estimate for one model in the {show_size(device.free_bytes or 0)} free "
            f"on {device.kind}; `midline plan` is exact.\n"
            "Other Hugging Face ids, folders and GGUF files of these architectures work too."
        )

    run(work)


def _line(listed: "Listed", device: "Report") -> str:
    from completion.devices.operators import missing_operator
    from completion.devices.plan import ModelRequest, make_plan
    from completion.models.sources.source import Source

    found = listed.found
    fault = listed.fault
    if listed.role and listed.network:
        request = ModelRequest(listed.role, [(Source(found.name), listed.network)], device)
        network = listed.network
        if missing_operator(device, bool(network.mixtures()), bool(network.recurrences())):
            fault = f"{device.kind} lacks an operator for it; `midline plan` says which"
        elif not make_plan([request]).fits:
            fault = "it does not fit in the free memory"
    size = show_size(listed.n_bytes) if listed.n_bytes else ""
    facts = f"{found.store:10}{size:>10}  {listed.quantisation:7} {listed.role or '':12}"
    return f"{facts}no    {found.name} ({fault})" if fault else f"{facts}yes   {found.name}"
