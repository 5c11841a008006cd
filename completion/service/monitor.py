"""Counting what the service does, for health, the dashboard and Prometheus. It keeps no code."""

import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

from cachetools import LRUCache
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client import Counter as Tally

from completion.base.background import Tasks
from completion.engine.protocol import Usage
from completion.store.events import Event, Events, Kind
from completion.suggest.request import Suggestion, SuggestRequest, language_in, language_label

_SAMPLES_KEPT = 600
_LENGTHS_KEPT = 4096
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3, 6, 15, 60)


@dataclass(frozen=True, slots=True)
class Sample:
    time: float
    total_ms: float
    # None for an answer from memory.
    first_token_ms: float | None
    prompt_tokens: int
    # None where an upstream does not say.
    cached_tokens: int | None


class Monitor:
    def __init__(self, keep_events: float) -> None:
        self.events = Events(keep_events)
        self._tasks = Tasks()
        self.started = time.time()
        self.model_name = ""
        self.samples: deque[Sample] = deque(maxlen=_SAMPLES_KEPT)
        self.empty_reasons: Counter[str] = Counter()
        # By kind of edit, since the server started.
        self.edits: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._lengths: LRUCache[tuple[str, str], int] = LRUCache(_LENGTHS_KEPT)
        self.registry = CollectorRegistry()
        ProcessCollector("midline", registry=self.registry)

        def tally(name: str, meaning: str, *labels: str) -> Tally:
            return Tally(name, meaning, labels, "midline", registry=self.registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(
                name, meaning, labels, "midline", registry=self.registry, buckets=_SECONDS
            )

        self._requests = tally("requests", "HTTP and LSP requests.", "route", "status")
        self._request_seconds = histogram("request_seconds", "Time to answer them.", "route")
        self._suggestions = tally("suggestions", "Suggestions.", "language", "source", "result")
        self._suggestion_seconds = histogram("suggestion_seconds", "Time to finish.", "source")
        self._first_token_seconds = histogram("first_token_seconds", "Time to a first token.")
        self._prompt_tokens = tally("prompt_tokens", "Tokens in suggestions' prompts.")
        self._cached_tokens = tally("cached_tokens", "Those that were not computed again.")
        self._events = tally("events", "What users did with suggestions.", "language", "kind")
        self._edits = tally("next_edits", "Next edits, and what users did.", "kind", "outcome")

    def requested(self, route: str, status: str, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._request_seconds.labels(route).observe(seconds)

    def suggested(self, request: SuggestRequest, made: Suggestion, seconds: float) -> None:
        if made.empty_reason:
            self.empty_reasons[made.empty_reason] += 1
        source = "memory" if made.from_memory else "precedent" if made.from_precedent else "model"
        language = language_label(request.location, request.language)
        self._suggestions.labels(language, source, "text" if made.text else "empty").inc()
        self._suggestion_seconds.labels(source).observe(seconds)
        self.answered(made.usage, seconds, made.from_memory)

    def answered(self, usage: Usage, seconds: float, from_memory: bool = False) -> None:
        """Counts the time and the prompt of a suggestion, or of a plain completion."""
        first_token_ms = None
        n_cached = None if "cached_tokens" in usage.unknown else usage.cached_tokens
        if not from_memory and usage.prompt_tokens:
            first_token_ms = max(0.0, 1000 * seconds - usage.decode_ms)
            self._first_token_seconds.observe(first_token_ms / 1000)
            self._prompt_tokens.inc(usage.prompt_tokens)
            self._cached_tokens.inc(usage.cached_tokens)
        tokens = usage.prompt_tokens, n_cached
        self.samples.append(Sample(time.time(), 1000 * seconds, first_token_ms, *tokens))

    def count_edit(self, kind: str, outcome: str) -> None:
        self._edits.labels(kind, outcome).inc()
        self.edits[kind][outcome] += 1

    def offered(self, suggestion_id: str, user: str, text: str) -> None:
        """Notes a suggestion's length, in case it is accepted."""
        self._lengths[user, suggestion_id] = len(text)

    async def record(self, kind: Kind, suggestion_id: str, user: str) -> None:
        """Returns once the event is stored."""
        length = self._lengths.get((user, suggestion_id), 0) if kind == "accepted" else 0
        language = language_in(suggestion_id)
        event = Event(kind, suggestion_id, user, language, self.model_name, length)
        if await self.events.add(event):
            self._events.labels(event.language, kind).inc()

    def record_soon(self, kind: Kind, suggestion_id: str, user: str) -> None:
        """For what the server saw for itself. No keystroke waits for the disk."""
        self._tasks.start(self.record(kind, suggestion_id, user))

    def start(self) -> None:
        self._tasks.start(self.events.prune())

    async def close(self) -> None:
        await self._tasks.finish(within=0.3)
        self.events.close()
