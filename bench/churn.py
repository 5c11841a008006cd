"""Threads, descriptors and memory after many clients have opened and closed their own folders.

python -m bench.churn [FLAGS OF midline serve]
"""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.real_typing.lsp_editor import lsp_editor
from bench.served import Served, move_to_own_home, served
from bench.timing_models import SMOL
from bench.typist import library_sources
from completion.models.sources.download import download_model

_FIRST = 10
_ALL = 200
_FILE_CHARS = 30_000
# The cache of kept prompts is meant to fill, and `midline plan` counts it.
_FLAGS = ["--kept-prompts", 0, "--prefix-tokens", 64, "--repo-tokens", 64, "--max-tokens", 2]


def write_project(folder: Path) -> dict[Path, str]:
    """Each project's text is its own, so that no cache can serve two of them."""
    folder.mkdir()
    files = {
        folder / Path(name).name: f"# {folder.name}\n{text[:_FILE_CHARS]}"
        for name, text in library_sources().items()
    }
    for file, text in files.items():
        file.write_text(text, encoding="utf-8")
    return files


async def one_client(server: Served, folder: Path) -> None:
    files = write_project(folder)
    async with lsp_editor(server.url, [folder], grows=False) as editor:
        await server.indexed(n_roots=1)
        for file, text in list(files.items())[:2]:
            prefix, suffix = text[: _FILE_CHARS // 2], text[_FILE_CHARS // 2 :]
            await editor.jump(file, prefix, suffix)
            await editor.change(prefix + "\n", suffix)
            await editor.answered()


async def levels(server: Served) -> dict[str, float]:
    await asyncio.sleep(2)
    process = server.process
    return {
        "Threads": process.num_threads(),
        "Descriptors": process.num_fds(),
        "The server's memory, MB": process.memory_info().rss / 1e6,
        "With the worker's, MB": server.resident_bytes() / 1e6,
    }


async def main() -> None:
    model = download_model(SMOL)
    move_to_own_home()
    measured = []
    with TemporaryDirectory() as top, served(["--model", model, *_FLAGS, *sys.argv[1:]]) as server:
        for number in range(1, _ALL + 1):
            await one_client(server, Path(top, f"project {number}"))
            if number in (_FIRST, _ALL):
                measured.append(await levels(server))
    print(f"| | After {_FIRST} | After {_ALL} | Ratio |\n| --- | --- | --- | --- |")
    for name, first in measured[0].items():
        last = measured[1][name]
        print(f"| {name} | {first:.0f} | {last:.0f} | {last / first:.2f} |")


if __name__ == "__main__":
    asyncio.run(main())
