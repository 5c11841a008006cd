"""Records the README's animation in real time: VS Code and Midline, both with default settings."""

import argparse
import asyncio
import io
import time
from base64 import b64decode
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image
from playwright.async_api import Page, expect

from bench.served import move_to_own_home, served
from bench.vscode import READ_GHOST_TEXT, window_with_midline
from completion.models.sources.source import named_source

_PARCELS = """from dataclasses import dataclass


@dataclass
class Parcel:
    weight: float
    price: float
"""
_ORDERS = """from parcels import Parcel


def total_price(parcels: list[Parcel]) -> float:
    total = 0.0
    for parcel in parcels:
        total += parcel.price
    return total


"""
_TYPED = "def total_weight(parcels: list[Parcel]) -> float:"
_KEY_MS = 120
_STEP_MS = 40
# The block counts as whole once it has not grown for this long.
_STILL_SECONDS = 2.5
_PATIENCE_SECONDS = 30


async def act(page: Page) -> str:
    """Types a signature, pauses in the empty body, and accepts the block, which it returns."""
    await asyncio.sleep(1)
    await page.keyboard.type(_TYPED, delay=_KEY_MS)
    await page.keyboard.press("Enter")
    block = ""
    started = grew_at = time.monotonic()
    while "\n" not in block or time.monotonic() - grew_at < _STILL_SECONDS:
        if time.monotonic() - started > _PATIENCE_SECONDS:
            raise SystemExit(f"No block was offered, only {block!r}. Nothing was written.")
        await asyncio.sleep(0.1)
        if (shown := await page.evaluate(READ_GHOST_TEXT)) != block:
            block, grew_at = shown, time.monotonic()
    await page.keyboard.press("Tab")
    await asyncio.sleep(2)
    return block


async def record(page: Page, target: Path) -> str:
    """Chromium sends a frame whenever the page changes, which leaves the model its CPU."""
    frames: list[tuple[float, str]] = []
    session = await page.context.new_cdp_session(page)

    async def keep(frame: Any) -> None:
        frames.append((frame["metadata"]["timestamp"], frame["data"]))
        await session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    session.on("Page.screencastFrame", keep)
    await session.send("Page.startScreencast", {"format": "png"})
    block = await act(page)
    await session.send("Page.stopScreencast")
    session.remove_listener("Page.screencastFrame", keep)
    # Browsers slow down a GIF's shortest frames, so of those in one step only the last is kept.
    steps = {round(moment * 1000 / _STEP_MS): data for moment, data in sorted(frames)}
    ends = [*steps, round(time.time() * 1000 / _STEP_MS) + 1]
    durations = [(later - step) * _STEP_MS for step, later in pairwise(ends)]
    images = [Image.open(io.BytesIO(b64decode(data))).convert("RGB") for data in steps.values()]
    palette = images[-1].quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *rest = [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in images]
    first.save(target, save_all=True, append_images=rest, duration=durations, loop=0)
    return block


async def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.animation", description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--output", type=Path, default=Path("docs/images/typing.gif"))
    options = parser.parse_args()
    model = named_source(options.model).with_weights()
    move_to_own_home()
    with TemporaryDirectory() as name, served(["--model", model]) as server:
        (project := Path(name, "shop")).mkdir()
        (project / "parcels.py").write_text(_PARCELS)
        (project / "orders.py").write_text(_ORDERS)
        async with window_with_midline(project.parent, project / "orders.py") as page:
            await server.indexed(1)
            await page.locator(".editor-instance .view-lines").first.click()
            await page.keyboard.press("Control+End")
            await page.mouse.move(0, 0)
            # A note about the model would cover the code until it goes by itself.
            await expect(page.locator(".notification-toast")).to_have_count(0, timeout=60_000)
            await asyncio.sleep(3)
            block = await record(page, options.output)
    print(f"Wrote {options.output}. One Tab took these {len(block)} characters:\n    {block}")


if __name__ == "__main__":
    asyncio.run(main())
