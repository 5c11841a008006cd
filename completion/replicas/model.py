"""One model that several replicas run."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import Any

from completion.base.background import in_thread
from completion.base.home import explaining_disk_errors, home, write_whole
from completion.base.roles import Role
from completion.engine.model import Generation, Model, Piece, State, Work
from completion.engine.protocol import Priority
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.replicas.cluster import Cluster, Link
from completion.replicas.status import ModelStatus


class ReplicatedModel(Model):
    def __init__(self, role: Role, cluster: Cluster) -> None:
        self._role = role
        self._cluster = cluster
        self._loading = asyncio.Lock()
        abouts = [self._status(link).about for link in cluster.links]
        self.name = abouts[0]["name"]
        # Any document may move to any replica, so the weakest sets the budgets.
        self.context_size = min(about["context_size"] for about in abouts)
        self.prefill_speed = (
            min(about["prefill_tokens_per_second"] or 0 for about in abouts) or None
        )

    @property
    def state(self) -> State:  # type: ignore[override]
        states = [self._status(link).about["state"] for link in self._cluster.links if link.is_up]
        best: tuple[State, ...] = ("ready", "loading", "unloaded", "on first use")
        return next((state for state in best if state in states), "failed")

    async def load(self) -> None:
        async with self._loading:
            if self.tokenizer is None:
                link = self._cluster.choose(self._role)
                async with aclosing(link.call("tokenizer_files", self._role)) as replies:
                    files = await anext(replies)
                self.tokenizer = await in_thread(lambda: self._tokenizer_from(files))

    def _tokenizer_from(self, files: dict[str, bytes]) -> Tokenizer:
        digest = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:20]
        folder = home() / "tokenizers" / digest
        with explaining_disk_errors("keep a replica's tokenizer"):
            for name, content in files.items():
                write_whole(folder / Path(name).name, content.decode(errors="replace"))
        return Tokenizer(folder)

    async def _generate(self, generation: Generation) -> AsyncGenerator[Piece]:
        link = self._cluster.choose(self._role, generation.user, generation.document)
        link.n_running += 1
        try:
            async with aclosing(link.call("generate", self._role, generation)) as pieces:
                async for piece in pieces:
                    yield piece
        finally:
            link.n_running -= 1

    def describe(self) -> dict[str, Any]:
        replicas: list[dict[str, Any]] = [
            self._status(link).about
            | {"replica": link.name, "host": link.status.host, "pid": link.status.pid}
            | ({} if link.is_up else {"state": "failed"})
            for link in self._cluster.links
            if link.status
        ]
        devices, names = (
            ", ".join(dict.fromkeys(each[key] for each in replicas))
            for key in ("device", "device_name")
        )
        about = {"name": self.name, "state": self.state, "context_size": self.context_size}
        where = f"{len(replicas)} Ray replica(s) on {names}"
        return about | {"device": devices, "device_name": where, "replicas": replicas}

    def problems(self) -> list[str]:
        found = []
        for link in self._cluster.links:
            if link.is_up:
                found += [f"{link.name}: {each}" for each in self._status(link).problems]
            else:
                why = link.status and link.status.failure
                found.append(f"{link.name} is down. {why or 'Ray is starting another.'}")
        return found

    def work(self) -> dict[Priority, Work]:
        total: dict[Priority, Work] = {}
        for link in self._cluster.links:
            for kind, work in self._status(link).work.items():
                total.setdefault(kind, Work()).tokens += work.tokens
                total[kind].seconds += work.seconds
        return total

    async def close(self) -> None:
        """The cluster is shared with the other model, so the engine closes it."""

    def _status(self, link: Link) -> ModelStatus:
        return link.models[self._role]
