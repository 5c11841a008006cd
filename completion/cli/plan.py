"""`midline plan`."""

import json
from typing import TYPE_CHECKING

from completion.base.settings import Settings
from completion.base.units import show_size
from completion.cli.flags import JsonFlag, with_settings
from completion.cli.running import narrated_service, run

if TYPE_CHECKING:
    from completion.devices.plan import Plan


@with_settings()
def plan(settings: Settings, as_json: JsonFlag = False) -> None:
    """Size the models against free memory, without downloading them. --vram skips probing.

    Example: midline plan --model Qwen2.5-Coder-7B --vram 8GiB
    """

    async def work() -> int:
        from completion.prompt.budget import least_context

        async with narrated_service(settings) as service:
            made = await service.engine.plan(least_context(settings), probe=settings.vram is None)
        print(json.dumps(made.describe(), indent=2) if as_json else plan_text(made))
        return int(not made.fits)

    run(work)


def plan_text(made: "Plan") -> str:
    from completion.devices.plan import SEARCH_BYTES

    lines = []
    for each in made.models:
        needs = each.needs
        lines += [
            f"{each.role.capitalize()}: {each}, {each.n_slots} slot(s), on {each.device.kind}",
            f"  weights {show_size(needs.weights_bytes)}, cache {show_size(needs.kv_bytes)}, "
            f"scratch {show_size(needs.scratch_bytes)}, kept prompts {show_size(each.kept_bytes)}",
        ]
    if made.search_model:
        lines.append(f"Search: {made.search_model}, {show_size(SEARCH_BYTES)} while in use, on cpu")
    for name, (needed, free) in made.pools().items():
        lines.append(f"{name}: {show_size(needed)} needed with the runtime, {show_size(free)} free")
    lines += made.advice
    if made.fits:
        lines.append("It fits.")
    return "\n".join(lines)
