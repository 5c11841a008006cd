"""Fitting the models into free memory before anything is downloaded or loaded.

A model is never split between devices. Settings on `auto` shrink; explicit ones are refused.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from typing import Any

from completion.base.errors import MidlineError
from completion.base.roles import Role
from completion.base.units import MIB, show_size
from completion.devices import PROVIDERS
from completion.devices.footprint import RUNTIME_BYTES, Footprint, footprint
from completion.devices.report import Report
from completion.models.architectures.network import Network
from completion.models.forms import doubles_a_small_file
from completion.models.layout import MAX_POSITIONS
from completion.models.sources.source import Source
from completion.models.variant import Variant

_CONTEXT_SIZES = (4096, 2048, 1024)
# About eight places, each with its whole prompt.
_KEPT_TOKENS = 8192
_MAX_KEPT_BYTES = 384 * MIB
# The search model's worker, with its runtime.
SEARCH_BYTES = 160 * MIB
_BITS = {"none": None, "int8": 8, "int4": 4}


@dataclass(frozen=True, slots=True)
class ModelRequest:
    role: Role
    # Several only for `auto`, the best first.
    candidates: Sequence[tuple[Source, Network]]
    device: Report
    quantize: str = "auto"
    context_size: int | None = None
    parallelism: int = 1
    # Whether to raise the parallelism as far as spare memory allows.
    adds_slots: bool = False
    # What explicit token budgets need.
    least_context: int = 0
    optional: bool = False
    # None takes a share of what is left over.
    kept_bytes: int | None = 0
    # Takes the rival of the usual precision, if it has one. See `_precisions`.
    prefers_rival: bool = False


@dataclass(frozen=True, slots=True)
class Placement:
    role: Role
    source: Source
    network: Network
    device: Report
    # The one to load, then safer ones.
    variants: Sequence[Variant]
    context_size: int
    parallelism: int
    # For prompts that have lost their slot.
    kept_bytes: int = 0

    @property
    def n_slots(self) -> int:
        """Completion has a spare, in which the next prompt is warmed."""
        return self.parallelism + 1 if self.role == Role.COMPLETION else self.parallelism

    @property
    def needs(self) -> Footprint:
        return footprint(
            self.network,
            self.variants[0],
            self.device.kind,
            self.context_size,
            self.n_slots,
            self.device.facts.get("runtime", ""),
        )

    def __str__(self) -> str:
        return f"{self.source.name} in {self.variants[0].label}, {self.context_size} tokens a slot"


@dataclass(slots=True)
class Plan:
    models: list[Placement]
    fits: bool
    advice: list[str] = field(default_factory=list)
    # Its name, if it is wanted and there is RAM left for it.
    search_model: str | None = None

    def add_search_model(self, name: str, free_ram: int) -> None:
        """It gets what the others leave, as search also works without it."""
        needed, free = self.pools().get("RAM", (0, free_ram))
        if needed + SEARCH_BYTES <= free:
            self.search_model = name
        elif self.fits:
            self.advice.append(f"Search goes by words alone: {name} does not fit in RAM.")

    def pools(self) -> dict[str, tuple[int, int]]:
        """Bytes needed and bytes free, for each distinct memory."""
        pools: dict[str, tuple[int, int]] = {}
        for kind, device in {each.device.kind: each.device for each in self.models}.items():
            name = "RAM" if device.shares_ram else f"{kind} memory"
            here = [each for each in self.models if each.device.kind == kind]
            needed = sum(each.needs.total + each.kept_bytes for each in here)
            needed += RUNTIME_BYTES[kind] + pools.get(name, (0, 0))[0]
            pools[name] = needed, device.free_bytes or 0
        if self.search_model and "RAM" in pools:
            pools["RAM"] = pools["RAM"][0] + SEARCH_BYTES, pools["RAM"][1]
        return pools

    def describe(self) -> dict[str, Any]:
        pools = self.pools()
        return {
            "fits": self.fits,
            "advice": self.advice,
            "search_model": self.search_model,
            "models": [
                {
                    "role": each.role,
                    "name": each.source.name,
                    "device": each.device.kind,
                    "precision": each.variants[0].label,
                    "context_size": each.context_size,
                    "slots": each.n_slots,
                    **asdict(each.needs),
                    "kept_bytes": each.kept_bytes,
                }
                for each in self.models
            ],
            "memory": [
                {"name": name, "needed_bytes": needed, "free_bytes": free}
                for name, (needed, free) in pools.items()
            ],
        }

    def refusal(self) -> MidlineError:
        return MidlineError("\n  ".join(self.advice))


def make_plan(requests: Sequence[ModelRequest]) -> Plan:
    chosen = _best_fit(requests)
    if chosen is None:
        smallest = [] if requests[-1].optional and len(requests) > 1 else [requests[-1]]
        plan = Plan([_smallest(request) for request in [*requests[:-1], *smallest]], fits=False)
        plan.advice = [*_shortfalls(plan), *_alternatives(requests)]
        return plan
    advice = []
    for request, got in zip(requests, chosen, strict=True):
        best = _options(request)[0]
        if got is None:
            advice.append(f"Chat is off: {best.source.name} does not fit. Try --chat-device cpu.")
        elif got != best:
            advice.append(f"To fit in memory, {request.role} uses {got} instead of {best}.")
    placed = [each for each in chosen if each]
    placed = _with_more_slots(placed, {each.role for each in requests if each.adds_slots})
    plan = Plan([_with_fallbacks_that_fit(each, placed) for each in placed], True, advice)
    if requests[0].kept_bytes is None and plan.models[0].device.kind == "cpu":
        plan.models[0] = _with_kept_prompts(plan.models[0], *plan.pools()["RAM"])
    return plan


def pinned(model: Placement) -> ModelRequest:
    """A request that only this placement meets."""
    quantize = next(name for name, bits in _BITS.items() if bits == model.variants[0].bits)
    return ModelRequest(
        role=model.role,
        candidates=[(model.source, model.network)],
        device=model.device,
        quantize=quantize,
        context_size=model.context_size,
        parallelism=model.parallelism,
        kept_bytes=model.kept_bytes,
        prefers_rival=not model.variants[0].rotated,
    )


def _with_more_slots(models: list[Placement], roles: set[Role]) -> list[Placement]:
    """Adds slots, completion's first, within half of the memory that the models leave."""
    limits = {
        name: (needed + free) // 2 for name, (needed, free) in Plan(models, True).pools().items()
    }
    for index, model in enumerate(models):
        most = PROVIDERS[model.device.kind].most_parallelism if model.role in roles else 0
        # Few people chat at once, and next edits are asked for less often than suggestions.
        for parallelism in range(2, 1 + (most if model.role == Role.COMPLETION else most // 4)):
            larger = [
                *models[:index],
                replace(model, parallelism=parallelism),
                *models[index + 1 :],
            ]
            if any(
                needed > limits[name] for name, (needed, _) in Plan(larger, True).pools().items()
            ):
                break
            models = larger
    return models


def _with_kept_prompts(model: Placement, needed: int, free: int) -> Placement:
    token_bytes = model.needs.kv_bytes // (model.n_slots * model.context_size)
    wanted = min(_KEPT_TOKENS * token_bytes, _MAX_KEPT_BYTES)
    return replace(model, kept_bytes=min(wanted, (free - needed) // 4))


def _fits(models: Sequence[Placement | None]) -> bool:
    pools = Plan([each for each in models if each], True).pools()
    return all(needed <= free for needed, free in pools.values())


def _smallest(request: ModelRequest) -> Placement:
    return min(_options(request), key=lambda option: option.needs.total)


def _best_fit(requests: Sequence[ModelRequest]) -> list[Placement | None] | None:
    ranked: list[list[tuple[int, Placement | None]]] = []
    for request in requests:
        # Completion gives way half as readily as chat, and dropping chat is the last resort.
        weight = 2 if request.role == Role.COMPLETION else 1
        ranked.append([(weight * rank, option) for rank, option in enumerate(_options(request))])
        if request.optional and len(requests) > 1:
            ranked[-1].append((1000, None))
    for choice in sorted(product(*ranked), key=lambda choice: sum(rank for rank, _ in choice)):
        if _fits(models := [option for _, option in choice]):
            return models
    return None


def _options(request: ModelRequest) -> list[Placement]:
    options = []
    for source, network in request.candidates:
        limit = min(network.max_positions, MAX_POSITIONS)
        if max(request.context_size or 0, request.least_context) > limit:
            raise MidlineError(
                f"{source.name} handles at most {limit} tokens. "
                "Lower --context-size and the token budgets to that."
            )
        sizes = [
            request.context_size or min(max(n, request.least_context), limit)
            for n in _CONTEXT_SIZES
        ]
        precisions = _precisions(request, network)
        # Half the context costs less than 4-bit weights do; a quarter costs more.
        for variants, size in [*product(precisions, sizes[:2]), (precisions[-1], sizes[2])]:
            options.append(
                Placement(
                    request.role,
                    source,
                    network,
                    request.device,
                    variants,
                    size,
                    request.parallelism,
                    (request.kept_bytes or 0) if request.device.kind == "cpu" else 0,
                )
            )
    return options


def _precisions(request: ModelRequest, network: Network) -> list[list[Variant]]:
    """The most faithful first. Each is a variant, and the safer ones that it falls back to.

    Eight bits in blocks are as good as what comes before them, which is 16 bits on CUDA and
    rotated weights on a CPU. Only speed decides between those two rivals.
    """
    device = request.device
    is_auto = request.quantize == "auto"
    precisions = []
    for bits in _auto_bits(device, network) if is_auto else [_BITS[request.quantize]]:
        if not (variants := PROVIDERS[device.kind].variants(device, network, bits)):
            raise MidlineError(
                f"{device.kind} has no int{bits} kernels. Use --quantize none or int4."
            )
        precisions.append([replace(each, stored_as=network.stored_as) for each in variants])
        if variants[0].rotated:
            precisions.append(precisions[-1][1:])
    has_rival = len(precisions) > 1 and precisions[1][0].bits == 8
    return precisions[1:] if has_rival and request.prefers_rival else precisions


def _auto_bits(device: Report, network: Network) -> list[int | None]:
    provider = PROVIDERS[device.kind]
    # Floats would add nothing to a quantised file but size.
    wanted = [bits for bits in provider.auto_bits if bits or not network.stored_as]
    had = [bits if provider.variants(device, network, bits) else None for bits in wanted]
    if network.stored_as and doubles_a_small_file(network, Variant(had[0])):
        return [4]
    return had


def _with_fallbacks_that_fit(model: Placement, models: list[Placement]) -> Placement:
    others = [each for each in models if each is not model]
    fitting = [each for each in model.variants if _fits([*others, replace(model, variants=[each])])]
    return replace(model, variants=fitting)


def _shortfalls(plan: Plan) -> Iterator[str]:
    parts = "; ".join(
        f"{each} has {show_size(each.needs.weights_bytes)} of weights and "
        f"{show_size(each.needs.kv_bytes)} of cache"
        for each in plan.models
    )
    for name, (needed, free) in plan.pools().items():
        if needed > free:
            yield (
                f"This does not fit in {name}: it needs {show_size(needed)} and "
                f"{show_size(free)} is free ({parts})."
            )


def _alternatives(requests: Sequence[ModelRequest]) -> Iterator[str]:
    changes: list[tuple[str, list[ModelRequest]]] = []
    for quantize in ("", "int8", "int4"):
        if quantize == "int8" and any(request.device.kind == "rocm" for request in requests):
            continue
        flag = f"--quantize {quantize} " if quantize else ""
        lighter = [replace(request, quantize=quantize or request.quantize) for request in requests]
        single = [replace(request, parallelism=1) for request in lighter]
        shorter = [
            (f"{flag}--context-size {size}", [replace(w, context_size=size) for w in lighter])
            for size in (32768, 16384, 8192, *_CONTEXT_SIZES)
            if all(
                request.least_context <= size < (request.context_size or 0) for request in requests
            )
        ]
        tries = [(flag.strip(), lighter), (f"{flag}--parallelism 1", single), *shorter]
        changes += [change for change in tries if _best_fit(change[1])][:1]
    if requests[0].kept_bytes and _best_fit([replace(each, kept_bytes=0) for each in requests]):
        changes.append(("--kept-prompts 0", []))
    for spared in requests[1:]:
        if _best_fit([each for each in requests if each is not spared]):
            can_move = spared.role == Role.CHAT and spared.device.kind != "cpu"
            changes.append(("--chat-device cpu" if can_move else f"--{spared.role}-model none", []))
    yield from (f"It fits with {flags}." for flags, _ in changes)
    way_out = "" if requests[0].device.kind == "cpu" else ", or run from RAM with --device cpu"
    yield f"Pick a smaller model from `midline models`, such as Qwen2.5-Coder-0.5B{way_out}."
