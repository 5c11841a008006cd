"""Getting a model onto its device, at the fastest precision that passes the canary."""

from pathlib import Path

from completion.base.background import Progress, in_thread, log
from completion.base.errors import Unavailable
from completion.devices import PROVIDERS
from completion.devices.footprint import step_bytes, token_bytes
from completion.devices.plan import Placement
from completion.engine.protocol import Load, Loaded, Ping
from completion.engine.supervisor import Supervisor, WorkerError
from completion.models.graph_cache import discard_if_damaged, ensure_graph
from completion.models.tokenizers.tokenizer import Tokenizer
from completion.models.variant import Variant


class Loader:
    def __init__(
        self, placement: Placement, supervisor: Supervisor, threads: int, progress: Progress
    ) -> None:
        self.placement = placement
        self._supervisor = supervisor
        self._threads = threads
        self._progress = progress
        self._variants = list(placement.variants)
        # Why each faster variant was given up.
        self.rejections: list[str] = []
        self.folder: Path | None = None
        self.tokenizer: Tokenizer | None = None
        self._graph: Path | None = None

    @property
    def variant(self) -> Variant:
        """The fastest that has not been rejected."""
        return self._variants[0]

    @property
    def has_safer_variant(self) -> bool:
        return len(self._variants) > 1

    async def load(self) -> Loaded:
        if self.folder is None or self.tokenizer is None:
            self.folder = await in_thread(
                lambda: self.placement.source.with_weights(self._progress)
            )
            self.tokenizer = await in_thread(lambda: Tokenizer(self.folder or Path()))
        folder = self.folder
        tokenizer = self.tokenizer
        rebuilt = False
        while self._variants:
            variant = self._variants[0]
            self._graph = graph = await in_thread(
                lambda: ensure_graph(folder, self._variants[0], tokenizer, self._progress)
            )
            # A load may take many minutes, so first see that the worker answers at all.
            await self._supervisor.ask(Ping())
            timeout = PROVIDERS[self._supervisor.device].load_timeout
            try:
                loaded = await self._supervisor.ask(
                    self.request(graph, variant, tokenizer), timeout
                )
            except WorkerError as error:
                fault = f"it did not load: {str(error)[:400]}"
            else:
                if not loaded.fault:
                    return loaded
                fault = loaded.fault
            rebuilt = await self.reject(fault, may_rebuild=not rebuilt) or rebuilt
        # The cause may pass, as when another program held the memory, so a later load starts over.
        self._variants = list(self.placement.variants)
        reasons = " ".join(self.rejections)
        self.rejections.clear()
        device = self.placement.device
        way_out = "" if device.kind == "cpu" else ", or pass --device cpu"
        raise Unavailable(
            f"Midline refuses to run {self.placement.source.name} on {device.kind} "
            f"({device.name}). {reasons} Run `midline doctor` for a report; "
            f"try another driver version or another --quantize{way_out}."
        )

    async def reject(self, fault: str, may_rebuild: bool = True) -> bool:
        """Blames the files if they are damaged, and returns True; otherwise the precision."""
        graph = self._graph
        if may_rebuild and graph and await in_thread(lambda: discard_if_damaged(graph)):
            log.warning("The converted model in %s was damaged; converting it again.", graph)
            return True
        self.rejections.append(f"In {self._variants.pop(0).label}, {fault}.")
        log.warning(
            "%s on %s: %s", self.placement.role, self._supervisor.device, self.rejections[-1]
        )
        return False

    def request(self, graph: Path, variant: Variant, tokenizer: Tokenizer) -> Load:
        placement = self.placement
        return Load(
            role=placement.role,
            graph=graph,
            plain=variant.attention == "plain",
            n_slots=placement.n_slots,
            parallelism=placement.parallelism,
            context_size=placement.context_size,
            threads=self._threads,
            vocabulary=list(tokenizer.token_bytes),
            markers=list(tokenizer.markers.values()),
            weights_bytes=step_bytes(placement.network, variant),
            token_bytes=token_bytes(placement.network, variant),
            has_vram=not placement.device.shares_ram,
            kept_bytes=placement.kept_bytes,
        )
