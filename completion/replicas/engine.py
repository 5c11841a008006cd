"""An engine whose local models run on replicas instead of this machine."""

from collections.abc import Callable
from typing import Any

from completion.base.background import Progress
from completion.base.errors import MidlineError
from completion.base.settings import Settings
from completion.engine.engine import Engine
from completion.models.sources.source import is_upstream
from completion.replicas.cluster import Cluster
from completion.replicas.model import ReplicatedModel


class ReplicatedEngine(Engine):
    def __init__(self, settings: Settings, progress: Progress, changed: Callable[[], None]) -> None:
        super().__init__(settings, progress, changed)
        self._cluster = Cluster(settings, changed)

    async def place_models(self, least_context: int) -> None:
        if all(map(is_upstream, self.names.values())):
            raise MidlineError(
                "--replicas has no model to run, as upstreams run elsewhere. Drop it."
            )
        first = await self._cluster.deploy(least_context)
        for sentence in first.notes:
            self.note(sentence)
        self.missing |= first.missing
        self.models |= {role: ReplicatedModel(role, self._cluster) for role in first.models}

    def memory_plans(self) -> dict[str, dict[str, Any]]:
        return {link.name: link.status.plan for link in self._cluster.links if link.status}

    async def close(self) -> None:
        await super().close()
        await self._cluster.close()
