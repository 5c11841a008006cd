"""A model in a worker process: its life cycle, and text to and from token ids."""

import asyncio
import codecs
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from completion.base.background import Tasks, in_thread, log
from completion.base.errors import BadRequest, MidlineError, Unavailable
from completion.devices import PROVIDERS
from completion.engine.back_off import BackOff
from completion.engine.loading import Loader
from completion.engine.model import Generation, Model, Piece, State, Work
from completion.engine.protocol import (
    Finished,
    Generate,
    Loaded,
    Overflowed,
    Priority,
    SpeedChanged,
    Unhealthy,
    Worked,
)
from completion.engine.stop_strings import StopStrings
from completion.engine.supervisor import Lost, News, Supervisor, Unloaded, WorkerError, WorkerLost
from completion.models.tokenizers.tokenizer import Tokenizer, spelt_out

_OVERFLOWS_TO_GIVE_UP = 3
# No real text has more, so a longer prompt is refused without being tokenised.
_MAX_CHARS_PER_TOKEN = 32
_QUICK_CHARS = 20_000
# The tokens by which the worker finds an expected answer among its hints.
_LEAD_IN = 8
# Enough for a word and the start of the next, which shows that it is whole.
_FIRST_DRAFT = 3


class LocalModel(Model):
    def __init__(
        self, loader: Loader, supervisor: Supervisor, changed: Callable[[], None], drafts: bool
    ) -> None:
        self.loader = loader
        self.supervisor = supervisor
        self._changed = changed
        self.name = loader.placement.source.name
        self.context_size = loader.placement.context_size
        self.state: State = "on first use"
        self._role = loader.placement.role
        self._loaded: Loaded | None = None
        self._loading: asyncio.Task[None] | None = None
        self._tasks = Tasks()
        self._trouble = self._slowness = ""
        self._n_overflows = 0
        self._drafts = drafts
        self._back_off = BackOff()
        self._work: dict[Priority, Work] = {}
        supervisor.listeners.append(self._hear)

    async def load(self) -> None:
        if self.state == "failed" and (self._back_off.is_waiting or self.supervisor.back_off > 1):
            raise Unavailable(self._trouble)
        while self.state != "ready":
            await asyncio.shield(self._start_loading())

    def _start_loading(self, fault: str = "") -> asyncio.Task[None]:
        if self._loading is None or self._loading.done():
            self._loading = self._tasks.start(self._load(fault))
            self._become("loading")
        return self._loading

    async def _load(self, fault: str) -> None:
        try:
            if fault:
                await self.loader.reject(fault)
            self._loaded = await self._load_through_crashes()
        except Exception as error:
            self._trouble = str(error) if isinstance(error, MidlineError) else repr(error)
            self._back_off.failed()
            self._become("failed")
            raise Unavailable(self._trouble) from error
        self.tokenizer = self.loader.tokenizer
        self.prefill_speed = self._loaded.prefill_speed
        self._trouble = self._slowness = ""
        self._n_overflows = 0
        self._back_off = BackOff()
        self._become("ready")

    async def _load_through_crashes(self) -> Loaded:
        while True:
            try:
                return await self.loader.load()
            except WorkerLost as error:
                # A model that never loaded would only crash the same way again.
                if self._loaded is None or self.supervisor.gave_up:
                    raise Unavailable(f"{error} Run `midline doctor` for a report.") from error

    def _become(self, state: State) -> None:
        self.state = state
        self._changed()

    def _hear(self, news: News) -> None:
        if self.state != "ready":
            return
        match news:
            case Worked(self._role, priority, tokens, seconds):
                work = self._work.setdefault(priority, Work())
                work.tokens += tokens
                work.seconds += seconds
            case Unloaded():
                self._become("unloaded")
            case Lost(message) if self.supervisor.gave_up:
                self._trouble = f"{message} It keeps failing: run `midline doctor`."
                self._become("failed")
            case Lost(message):
                self._trouble = f"{message} A new one is starting."
                self._start_loading()
            case Unhealthy(self._role, fault):
                self._trouble = f"The {self._role} model went wrong: {fault}."
                self._start_loading(fault)
            case Overflowed(self._role):
                self._n_overflows += 1
                if self._n_overflows >= _OVERFLOWS_TO_GIVE_UP and self.loader.has_safer_variant:
                    self._start_loading("it kept producing NaN")
            case SpeedChanged(self._role, symptom):
                self._note_slowness(symptom)

    def _note_slowness(self, symptom: str) -> None:
        cause = (
            "The machine is busy or swapping"
            if self.loader.placement.device.shares_ram
            else "Its VRAM has probably spilled into system memory"
        )
        self._slowness = symptom and (
            f"The {self._role} model {symptom}. {cause}: close other programs, "
            "or use a smaller model or --context-size."
        )
        if symptom:
            log.warning(self._slowness)
        self._changed()

    def problems(self) -> list[str]:
        found = [self._trouble, self._slowness, *self.supervisor.problems()]
        if self.state != "failed" and self.loader.rejections:
            reasons = " ".join(self.loader.rejections)
            found.append(f"The {self._role} model runs at a slower, safer precision. {reasons}")
        if self._loaded and self._loaded.chunk < PROVIDERS[self.supervisor.device].chunk:
            found.append(
                f"The {self._role} model reads prompts more slowly, {self._loaded.chunk} tokens at "
                "a time, as this GPU computes longer passes wrongly. A newer driver may mend that."
            )
        if self._n_overflows:
            found.append(f"The {self._role} model produced NaN for {self._n_overflows} prompt(s).")
        return [problem for problem in found if problem]

    def work(self) -> dict[Priority, Work]:
        return self._work

    def describe(self) -> dict[str, Any]:
        placement = self.loader.placement
        process = self.supervisor.process
        loaded = self._loaded if self.state == "ready" else None
        return {
            "name": self.name,
            "state": self.state,
            "device": placement.device.kind,
            "device_name": placement.device.name,
            "precision": loaded and self.loader.variant.label,
            "nodes": loaded and loaded.nodes,
            "canary_kl": loaded and loaded.canary,
            "prefill_tokens_per_second": loaded and round(loaded.prefill_speed),
            "context_size": self.context_size,
            "slots": placement.n_slots,
            "worker_pid": process and process.pid,
        }

    async def _generate(self, generation: Generation) -> AsyncGenerator[Piece]:
        await self.load()
        n_chars = len(spelt_out(generation.prompt))
        if n_chars > self.context_size * _MAX_CHARS_PER_TOKEN:
            raise self._too_long(f"{n_chars} characters")
        if n_chars < _QUICK_CHARS:
            request = self._request(generation)
        else:
            request = await in_thread(lambda: self._request(generation))
            await self.load()
        characters = codecs.getincrementaldecoder("utf-8")("replace")
        stops = StopStrings(generation.stop)
        logprob = 0.0
        try:
            async with aclosing(self.supervisor.stream(request)) as replies:
                async for reply in replies:
                    usage = reply.usage
                    logprob += reply.logprob
                    if isinstance(reply, Finished):
                        # Bytes that never made up a character are dropped.
                        yield Piece(stops.held, usage, logprob, reply.reason)
                        return
                    text = stops.feed(characters.decode(reply.raw))
                    if stops.stopped:
                        break
                    if text:
                        yield Piece(text, usage, logprob)
                        logprob = 0.0
        except WorkerError as error:
            raise Unavailable(f"The {self._role} model failed: {error}.") from error
        yield Piece(text, usage, logprob, "stop")

    def _request(self, generation: Generation) -> Generate:
        tokenizer = self.tokenizer
        assert tokenizer
        tokens = tokenizer.encode_prompt(generation.prompt) or sorted(tokenizer.end_ids)[:1]
        if len(tokens) >= self.context_size:
            raise self._too_long(f"{len(tokens)} tokens")
        if not tokens:
            raise BadRequest("The prompt is empty. Send some text to continue.")
        markers = tokenizer.markers.values() if generation.stop_at_markers else ()
        n_healed = tokens_to_heal(tokens, tokenizer) if generation.heal else 0
        hints: list[int] = []
        first_draft: list[int] = []
        if self._drafts:
            hints = tokenizer.encode(generation.hint)
        if self._drafts and generation.expected:
            n_kept = len(tokens) - n_healed
            tail = b"".join(tokenizer.token_bytes[token] for token in tokens[n_kept:])
            expected = tokenizer.encode(tail.decode(errors="replace") + generation.expected)
            hints += tokens[max(0, n_kept - _LEAD_IN) : n_kept] + expected
            first_draft = expected[: min(_FIRST_DRAFT, max(n_healed, generation.max_tokens - 1))]
        return Generate(
            role=self._role,
            user=generation.user,
            priority=generation.priority,
            tokens=tokens,
            n_healed=n_healed,
            max_tokens=generation.max_tokens,
            stop_ids=[*tokenizer.end_ids, *markers],
            drafts=self._drafts,
            hints=hints,
            first_draft=first_draft,
            sampling=generation.sampling,
        )

    def _too_long(self, size: str) -> BadRequest:
        return BadRequest(
            f"The prompt has {size}, but the context holds {self.context_size} tokens, the answer "
            "included. Shorten it, or start the server with a larger --context-size."
        )

    async def close(self) -> None:
        await self._tasks.cancel()


def tokens_to_heal(tokens: list[int], tokenizer: Tokenizer, most: int = 4) -> int:
    """How many final tokens could together be the start of one longer token."""
    tail = b""
    n_healed = 0
    for n_tokens, token in enumerate(tokens[:0:-1][:most], 1):
        if token in tokenizer.marker_ids:
            break
        tail = tokenizer.token_bytes[token] + tail
        if tokenizer.has_longer_token(tail):
            n_healed = n_tokens
    return n_healed
