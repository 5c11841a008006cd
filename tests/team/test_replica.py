"""One replica, with no Ray around it."""

from contextlib import aclosing

from completion.base.settings import Settings
from completion.engine.engine import Engine
from completion.replicas.replica import Replica


async def test_a_start_that_fails_unexpectedly_is_reported_to_the_front_end(monkeypatch):
    async def prepare(self, least_context):
        raise ValueError("no such option")

    monkeypatch.setattr(Engine, "prepare", prepare)
    async with aclosing(Replica(Settings(), 1024).watch()) as statuses:
        assert "no such option" in (await anext(statuses)).failure
