"""Typists and chats against one server, with dropped connections, slow readers and worker kills.
Meanwhile a repository is pushed to, and fetched.

Exits with status 1 if a request went unanswered, or anything leaked or stayed busy.
"""

import argparse
import asyncio
import json
import random
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
import psutil

from bench.editor import Editor, editor_at
from bench.pushing import Origin
from bench.served import Served, move_to_own_home, new_user, served
from bench.timing_models import SMOL, smol_fim
from bench.typist import Key, episodes, library_sources
from completion.models.sources.download import download_model

_PATIENCE, _SECONDS_BETWEEN_KILLS, _IDLE_SECONDS = 120, 130, 10
_DROP_CHANCE, _DEAF_CHANCE, _DEAF_SECONDS = 0.15, 0.15, 8
_CANCELLED, _FAILED = -32800, -32803
_MAX_GROWTH, _MAX_IDLE_LOAD = 1.1, 0.005
_MB = 1e6
_SECONDS_BETWEEN_PUSHES = 5
_SETTLING_SECONDS = 5


class Soak:
    def __init__(self, server: Served, seconds: float) -> None:
        self._server, self._seconds, self._end = server, seconds, time.monotonic() + seconds
        self.outcomes: Counter[str] = Counter()
        self.longest_wait = 0.0
        self.longest_fetch = 0.0
        # The server's own, and its whole tree's, whenever the models are loaded.
        self.memory: list[tuple[int, int]] = []

    @property
    def _goes_on(self) -> bool:
        return time.monotonic() < self._end

    async def typist(self, seed: int) -> None:
        chance, user, endless = random.Random(seed), new_user(), episodes(library_sources(), seed)
        while self._goes_on:
            # A client that stops reading cannot hear the answers to its own pings.
            async with editor_at(self._server.url, user, max_queue=1, ping_interval=None) as editor:
                for keys in endless:
                    if not (self._goes_on and await self._episode(editor, keys, chance)):
                        break
                    # A typist reads and thinks between bursts.
                    await asyncio.sleep(chance.uniform(2, 12))

    async def _episode(self, editor: Editor, keys: list[Key], chance: random.Random) -> bool:
        """No key waits for an answer. Returns whether the connection is still open."""
        asked: list[int] = []
        drop_at = chance.randrange(len(keys)) if chance.random() < _DROP_CHANCE else None
        for at, key in enumerate(keys):
            await asyncio.sleep(key.gap)
            asked += filter(None, [await editor.press(key)])
            if at == drop_at:
                editor.socket.transport.abort()
                self.outcomes["dropped connections"] += 1
                return False
            if chance.random() < 0.05 or at == len(keys) - 1:
                if chance.random() < _DEAF_CHANCE:
                    self.outcomes["slow reads"] += 1
                    await asyncio.sleep(_DEAF_SECONDS)
                await self._hear(editor, asked)
        return True

    async def _hear(self, editor: Editor, asked: list[int]) -> None:
        started = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                while asked:
                    if "method" not in (reply := await editor.receive()):
                        code = reply.get("error", {}).get("code")
                        if reply["id"] not in asked:
                            print(f"Late or twice: {reply}", flush=True)
                            self.outcomes["keys FAULTY"] += 1
                            continue
                        asked.remove(reply["id"])
                        known = {None: "answered", _CANCELLED: "outdated", _FAILED: "refused"}
                        self.outcomes[f"keys {known.get(code, 'FAULTY')}"] += 1
        self.longest_wait = max(self.longest_wait, time.monotonic() - started)
        self.outcomes["keys UNANSWERED"] += len(asked)
        asked.clear()

    async def chat(self, seed: int) -> None:
        chance = random.Random(seed)
        async with httpx2.AsyncClient(
            base_url=self._server.url, headers=new_user(), timeout=_PATIENCE, trust_env=False
        ) as client:
            while self._goes_on:
                try:
                    self.outcomes[f"chats {await self._ask(client, chance)}"] += 1
                except httpx2.HTTPError:
                    self.outcomes["chats UNANSWERED"] += 1
                await asyncio.sleep(2)

    async def _ask(self, client: httpx2.AsyncClient, chance: random.Random) -> str:
        question = {"role": "user", "content": f"Explain rule {chance.randrange(99)} of compilers."}
        body = {"messages": [question], "stream": True, "max_tokens": 24}
        leaves, dawdles = chance.random() < _DROP_CHANCE, chance.random() < _DEAF_CHANCE
        async with client.stream("POST", "/v1/chat/completions", json=body) as reply:
            if reply.is_error:
                return "refused" if "Retry-After" in reply.headers else "FAULTY"
            async for line in reply.aiter_lines():
                if leaves or line == "data: [DONE]":
                    return "dropped" if leaves else "answered"
                if line and (error := json.loads(line[6:]).get("error")):
                    return "refused" if error["code"] == 503 else "FAULTY"
                await asyncio.sleep(0.3 * dawdles)
        return "UNANSWERED"

    async def push(self, origin: Origin) -> None:
        while self._goes_on:
            await asyncio.sleep(_SECONDS_BETWEEN_PUSHES)
            await asyncio.to_thread(origin.push)
            started = time.monotonic()
            fetched = await asyncio.to_thread(self._server.http.post, "/v1/repos/fetch")
            (clone,) = fetched.json()["clones"]
            is_fresh = not clone["problem"] and await self._reaches_context(origin)
            self.outcomes["fetches done" if is_fresh else "fetches FAULTY"] += 1
            self.longest_fetch = max(self.longest_fetch, time.monotonic() - started)

    async def _reaches_context(self, origin: Origin) -> bool:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            await asyncio.sleep(2)
            if await asyncio.to_thread(origin.is_in_context, self._server):
                return True
        return False

    async def watch_and_kill(self) -> None:
        next_kill = time.monotonic() + min(_SECONDS_BETWEEN_KILLS, self._seconds / 2)
        while self._goes_on:
            await asyncio.sleep(5)
            health = (await asyncio.to_thread(self._server.http.get, "/v1/health")).json()
            if {each["state"] for each in health["placement"].values()} == {"ready"}:
                own = self._server.process.memory_info().rss
                self.memory.append((own, self._server.resident_bytes()))
                if time.monotonic() > next_kill:
                    psutil.Process(health["placement"]["completion"]["worker_pid"]).kill()
                    self.outcomes["worker kills"] += 1
                    next_kill += _SECONDS_BETWEEN_KILLS


def _held(server: Served) -> dict[str, float]:
    """What must be the same before and after."""
    count = "num_fds" if psutil.POSIX else "num_handles"
    # Asking first makes this client close the idle connections of its own pool.
    queued, connections = server.metric("queue"), server.metric("connections")
    return {
        "descriptors": sum(getattr(each, count)() for each in server.tree()),
        "processes": len(server.tree()),
        "queued": queued,
        "connections": connections,
    }


def _idle_load(server: Served) -> float:
    before = sum(sum(each.cpu_times()[:2]) for each in server.tree())
    time.sleep(_IDLE_SECONDS)
    return float(sum(sum(each.cpu_times()[:2]) for each in server.tree()) - before) / _IDLE_SECONDS


async def _slots_that_work(server: Served, n_slots: int) -> int:
    """How many long answers are under way at once. A leaked slot would make one wait."""
    begun, enough = 0, asyncio.Event()

    async def hold(client: httpx2.AsyncClient, number: int) -> None:
        nonlocal begun
        body = {"prompt": f"{number}, {number + 1},", "n_predict": 400, "ignore_eos": True}
        async with client.stream("POST", "/completion", json=body | {"stream": True}) as reply:
            lines = reply.aiter_lines()
            await anext(lines)
            begun += not enough.is_set()
            if begun < n_slots:
                async for _ in lines:
                    if enough.is_set():
                        break
            enough.set()

    async with httpx2.AsyncClient(base_url=server.url, timeout=None, trust_env=False) as client:
        await asyncio.gather(*(hold(client, number) for number in range(n_slots)))
    return begun


async def soak(server: Served, origin: Origin, options: argparse.Namespace) -> list[str]:
    """Returns what went wrong."""
    # The stores open on first use, and stay open.
    server.http.post("/v1/events", json={"type": "view"}, headers=new_user())
    server.http.post("/v1/repos/fetch")
    await server.indexed(1)
    await asyncio.sleep(_SETTLING_SECONDS)
    before, run = _held(server), Soak(server, options.seconds)
    typists, chats = map(run.typist, range(options.typists)), map(run.chat, range(2))
    await asyncio.gather(*typists, *chats, run.push(origin), run.watch_and_kill())
    n_slots = await _slots_that_work(server, options.parallelism)
    await asyncio.sleep(_SETTLING_SECONDS)
    after, load = _held(server), _idle_load(server)
    print(*(f"{count:7} {name}" for name, count in sorted((+run.outcomes).items())), sep="\n")
    print(f"Before: {before}\nAfter: {after}\nSlots that work: {n_slots}\nIdle load: {load:.2%}")
    print(f"Longest wait for a suggestion: {run.longest_wait:.0f} s")
    print(f"Longest time from a fetch to a prompt: {run.longest_fetch:.0f} s")
    faults = [name for name in +run.outcomes if name.endswith(("FAULTY", "UNANSWERED"))]
    quarter = max(1, len(run.memory) // 4)
    for at, name in enumerate(("The server", "With its worker")):
        sizes = [sample[at] / _MB for sample in run.memory]
        second, last = median(sizes[quarter : 2 * quarter]), median(sizes[-quarter:])
        print(f"{name}: {second:.0f} MB in the second quarter, {last:.0f} MB in the last")
        if last > _MAX_GROWTH * second:
            faults.append("memory grew")
    faults += [f"{name} leaked" for name in after if after[name] > before[name]]
    checks = {
        "a slot leaked": n_slots < options.parallelism,
        "no key was answered": not run.outcomes["keys answered"],
        "it stayed busy": load > _MAX_IDLE_LOAD,
        "it logged a traceback": "Traceback" in server.log.read_text(),
    }
    return faults + [fault for fault, is_found in checks.items() if is_found]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--typists", type=int, default=32)
    parser.add_argument("--parallelism", type=int, default=32)
    options = parser.parse_args()
    flags = ["--model", smol_fim(), "--chat-model", download_model(f"{SMOL}-Instruct")]
    # Small prompts, so that a CPU finishes some of them for so many people.
    flags += ["--prefix-tokens", 64, "--suffix-tokens", 16, "--repo-tokens", 32, "--max-tokens", 8]
    move_to_own_home()
    flags += ["--context-size", 512, "--parallelism", options.parallelism]
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        origin = Origin(Path(folder, "shop"))
        with served([*flags, "--repo", origin.url, "--fetch-every", "never"]) as server:
            if faults := asyncio.run(soak(server, origin, options)):
                raise SystemExit(f"{server.log.read_text()[-2000:]}\nFailed: {', '.join(faults)}.")


if __name__ == "__main__":
    main()
