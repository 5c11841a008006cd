"""A loaded model: its runner, its slots and the checks on its health."""

import math
from pathlib import Path
from timeit import repeat
from typing import TYPE_CHECKING

from completion.devices.provider import Provider, placement
from completion.engine.protocol import Load, Loaded
from completion.engine.worker.cache.prompt_cache import PromptCache, Slot
from completion.engine.worker.decoding.drafting import DraftStatistics
from completion.engine.worker.decoding.healing import Vocabulary
from completion.engine.worker.speed import SpeedWatch

if TYPE_CHECKING:
    from completion.engine.worker.runners.runner import Runner


def open_runner(
    provider: Provider, graph: Path, plain: bool, n_slots: int, context_size: int, threads: int
) -> "Runner":
    # Imported here, so that a runtime that does not load is a finding and not a crash.
    from completion.engine.worker.runners.hybrid import (
        PerSlotHybridRunner,
        SharedHybridRunner,
        state_shapes,
    )
    from completion.engine.worker.runners.runner import RunnerSpec, open_session
    from completion.engine.worker.runners.shared_cache import SharedCacheRunner
    from completion.engine.worker.runners.slot_buffers import FixedShapeRunner, PerSlotRunner

    spec = RunnerSpec(graph, n_slots, context_size, threads)
    if plain:
        return FixedShapeRunner(provider, spec)
    session = open_session(provider, spec, {})
    is_hybrid = bool(state_shapes(session))
    if provider.binds_at_offsets:
        return (SharedHybridRunner if is_hybrid else SharedCacheRunner)(provider, spec, session)
    return (PerSlotHybridRunner if is_hybrid else PerSlotRunner)(provider, spec, session)


class LoadedModel:
    def __init__(self, provider: Provider, spec: Load) -> None:
        self._graph = spec.graph
        self.runner = open_runner(
            provider, spec.graph, spec.plain, spec.n_slots, spec.context_size, spec.threads
        )
        self.vocabulary = Vocabulary(spec.vocabulary[: self.runner.n_logits], set(spec.markers))
        self.parallelism = spec.parallelism
        kept_tokens = spec.kept_bytes // spec.token_bytes
        state_tokens = math.ceil(self.runner.state_bytes / spec.token_bytes)
        self.cache = PromptCache(self.runner, spec.n_slots, kept_tokens, state_tokens)
        self.speed = SpeedWatch(spec.weights_bytes, spec.token_bytes, spec.has_vram)
        self.draft_statistics = DraftStatistics()
        self.last_checked = -math.inf
        # In tokens a second, once it has been proved.
        self.prefill_speed = math.inf

    def check(self, slots: list[Slot]) -> tuple[dict[str, float], str | None]:
        """Runs the canary in `slots`. A request that held one just computes its tokens again."""
        from completion.engine.worker.canary import fault_of, run_canary

        for slot in slots:
            slot.tokens.clear()
        indexes = [slot.index for slot in slots]
        found = run_canary(self.runner, self._graph, indexes, self.cache.lengths())
        for slot in slots:
            self.runner.expect(slot.index, slot.n_asked)
        return {check: min(kl, 1e9) for check, kl in found.items()}, fault_of(found)

    def prove(self) -> Loaded:
        from completion.engine.worker.canary import accurate_chunk

        self.runner.chunk = accurate_chunk(self.runner, self._graph)
        divergences, fault = self.check(self.cache.slots[:2])
        tokens = list(range(min(64, self.runner.chunk)))
        # The better of two, as token budgets follow from it and start-up is a busy time.
        seconds = min(repeat(lambda: self.runner.extend(0, 0, tokens, 1), repeat=2, number=1))
        self.prefill_speed = len(tokens) / seconds
        nodes = placement(self.runner.session)
        return Loaded(fault, divergences, nodes, self.prefill_speed, self.runner.chunk)
