"""What runs in each Ray Serve replica: a whole engine, with a worker process of its own.

Failures are returned and not raised, so that they reach users in Midline's words and not in Ray's.
"""

import asyncio
import os
import socket
from collections.abc import AsyncGenerator
from contextlib import aclosing

from completion.base.background import Tasks, log, no_progress
from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.settings import Settings
from completion.engine.engine import Engine
from completion.engine.model import Generation, Piece
from completion.replicas.status import ModelStatus, ReplicaStatus

# Counts of work change with every key, and nobody needs them that often.
_SECONDS_BETWEEN_REPORTS = 0.25


class Replica:
    def __init__(self, settings: Settings, least_context: int) -> None:
        self._least_context = least_context
        self._news = asyncio.Event()
        self._tasks = Tasks()
        self._engine = Engine(settings, no_progress, self._news.set)
        self._starting: asyncio.Task[str] | None = None

    async def watch(self) -> AsyncGenerator[ReplicaStatus]:
        """Starts the engine, then reports at each change. It ends only if the replica dies."""
        self._starting = self._starting or self._tasks.start(self._start())
        failure = await asyncio.shield(self._starting)
        engine = self._engine
        while True:
            self._news.clear()
            models = {
                role: ModelStatus(model.describe(), model.problems(), model.work())
                for role, model in engine.models.items()
            }
            place = socket.gethostname(), os.getpid()
            plan = engine.planned.describe()
            yield ReplicaStatus(*place, failure, models, engine.notes, engine.missing, plan)
            await self._news.wait()
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)

    async def tokenizer_files(self, role: Role) -> AsyncGenerator[dict[str, bytes] | MidlineError]:
        """Loads the model. The front end counts tokens, but needs neither weights nor the hub."""
        model = self._engine.models[role]
        try:
            await model.load()
        except MidlineError as error:
            yield error
            return
        assert model.tokenizer
        paths = [*model.tokenizer.folder.glob("*.json"), *model.tokenizer.folder.glob("*.jinja")]
        yield {path.name: path.read_bytes() for path in paths}

    async def generate(
        self, role: Role, generation: Generation
    ) -> AsyncGenerator[Piece | MidlineError]:
        try:
            async with aclosing(self._engine.models[role].generate(generation)) as pieces:
                async for piece in pieces:
                    yield piece
        except MidlineError as error:
            yield error
        finally:
            self._news.set()

    async def _start(self) -> str:
        try:
            await self._engine.prepare(self._least_context)
            await self._engine.load()
        except MidlineError as error:
            return str(error)
        except Exception as error:
            # The front end would take a raised error for a lost replica, and wait for ever.
            log.exception("The replica could not start")
            return f"It could not start ({error!r}). Ray's log of that replica has the details."
        return ""
