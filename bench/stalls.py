"""How the CPU time of a large paste or of a formatter's edits grows with ten times the size.

uv run python -m bench.stalls
"""

import asyncio
import gc
import json
import random
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from bench.next_edit.editor import Editor
from completion.api.bridge.replay import Json, ReplayLog
from completion.api.lsp.protocol import Server
from completion.workspace.document import Document, Edit
from completion.workspace.visibility import Visibility
from completion.workspace.workspace import Workspace
from indexers import Repositories

_MAX_RATIO = 15
_URI = "file:///project/a.py"
# Each gives the pasted text's nth piece.
_PASTES: dict[str, Callable[[int], str]] = {
    "functions": lambda n: f"def f{n}(a): return g{n}(a)\n",
    "known names": lambda n: f"v{n + 1} = show(v{n})\n" if n else "v0 = v1 = 0\n",
    "identical lines": lambda n: "show(total)\n",
    "one line": lambda n: f"v{n} = show(v{n}, 1); ",
    "imports": lambda n: f"import m{n}\n" if n else "Path()\n",
    "prose, emoji": lambda n: f"word{n} 😀\n" if n else '"""\n',
    "CRLF": lambda n: f"def f{n}(a):\r\n    return f{n}(a)\r\n",
}
# The order of the edits, and the text that is repeated once for each.
_FORMATTINGS = [
    ("ascending", "total = price(a, b)\n"),
    ("descending", "total = price(a, b)\n"),
    ("random", "total = price(a, b)\n"),
    ("random", "total = price('😀')\r\n"),
    ("random", "total = price('😀'); "),
    ("one place", "total = price(a, b)\n"),
]


async def paste_seconds(piece: Callable[[int], str], n_pieces: int) -> float:
    """A paste, two edits that teach rules, and an offer after each."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Repositories(Path(folder))) as repositories,
    ):
        # A new first line each time, as parsed files are cached by their text.
        head = f"# {random.random():.12f}\ntotal = 0\nshow(1)\n\n"
        editor = Editor(Visibility(repositories), Path(folder, "a.py"), head)
        pasted = "".join(map(piece, range(n_pieces)))
        edits = [
            Edit(len(head), "", pasted + ('"""\n' if pasted.startswith('"""') else "\n")),
            Edit(head.index("1)") + 1, "", ", 2"),
            Edit(head.index("total"), "total", "amount"),
        ]
        started = time.process_time()
        for edit in edits:
            editor.apply(edit)
            await editor.session.offer(editor.location, 0)
        editor.close()
        return time.process_time() - started


def did_change(order: str, piece: str, n_edits: int) -> Json:
    places = [0] * n_edits if order == "one place" else list(range(n_edits))
    if order == "descending":
        places.reverse()
    elif order == "random":
        random.Random(0).shuffle(places)
    changes = []
    for place in places:
        line, column = (place, 5) if piece.endswith("\n") else (0, place * len(piece))
        position = {"line": line, "character": column}
        changes.append({"range": {"start": position, "end": position}, "text": "    "})
    params = {"textDocument": {"uri": _URI, "version": 2}, "contentChanges": changes}
    return {"jsonrpc": "2.0", "method": "textDocument/didChange", "params": params}


async def server_seconds(order: str, piece: str, n_edits: int) -> float:
    workspace = Workspace()
    protocol = Server(lambda _: None, workspace).protocol
    greeting: Json = {"processId": None, "capabilities": {}}
    await protocol.receive(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting})
    )
    workspace.open(_URI, document := Document(piece * n_edits, "python", 1, "utf-16"))
    frame = json.dumps(did_change(order, piece, n_edits))
    started = time.process_time()
    await protocol.receive(frame)
    seconds = time.process_time() - started
    assert len(document.text) == (len(piece) + 4) * n_edits
    return seconds


async def bridge_seconds(order: str, piece: str, n_edits: int) -> float:
    session = ReplayLog()
    item = {"uri": _URI, "languageId": "python", "version": 1, "text": piece * n_edits}
    session.editor_said({"method": "textDocument/didOpen", "params": {"textDocument": item}})
    message = did_change(order, piece, n_edits)
    started = time.process_time()
    session.editor_said(message)
    return time.process_time() - started


async def row(label: str, measure: Callable[[int], Awaitable[float]], size: int) -> float:
    """Prints the least of three times at each size, and returns their ratio."""
    times = [(await measure(size), await measure(10 * size)) for _ in range(3)]
    small = min(pair[0] for pair in times)
    large = min(pair[1] for pair in times)
    print(f"| {label} | {1000 * small:.0f} | {1000 * large:.0f} | {large / small:.1f} |")
    return large / small


async def main() -> int:
    # As the server does once it has started.
    gc.freeze()
    print("| Case | 1,000, ms | 10,000, ms | Ratio |\n| --- | --- | --- | --- |")
    ratios = []
    for name, pasted in _PASTES.items():
        ratios.append(await row(f"Paste: {name}", partial(paste_seconds, pasted), 1000))
    for order, piece in _FORMATTINGS:
        measure = partial(server_seconds, order, piece)
        ratios.append(await row(f"didChange: {order}, {piece!r}", measure, 1000))
    measure = partial(bridge_seconds, *_FORMATTINGS[2])
    ratios.append(await row("didChange in the bridge: random", measure, 1000))
    return int(max(ratios) > _MAX_RATIO)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
