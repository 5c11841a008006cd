"""Refusing a network that needs an operator which a provider's ONNX Runtime lacks."""

from completion.base.errors import MidlineError
from completion.devices.report import Report
from completion.models.architectures.network import Network

_FIRST_WITH_RECURRENCE = (1, 26)
# Before it, the CPU expands each chosen expert at every pass, and CUDA wants another layout.
_FIRST_WITH_EXPERTS = (1, 32)
_UPSTREAM = "serve it with llama-server and name that server: --model http://HOST:PORT/v1"
_WAYS_OUT = {
    "cpu": f"This platform has no newer one. Pick another model, or {_UPSTREAM}.",
    "cuda": "With driver 580 or later, run `midline setup cuda`; or use --device cpu.",
    "webgpu": f"Upgrade Midline, or {_UPSTREAM}.",
}
_ELSEWHERE = f"Use --device cpu, or {_UPSTREAM}."
# By device and operator.
_NEVER = {
    ("rocm", "QMoE"): f"MIGraphX lacks the operator QMoE. {_ELSEWHERE}",
    ("rocm", "LinearAttention"): (
        "MIGraphX lacks the operator LinearAttention. Use --device webgpu or --device cpu."
    ),
    # In plugin 0.4, one workgroup clears the experts' counts while others add to them. That
    # spoils about one pass in a hundred, which the canary would seldom see.
    ("webgpu", "QMoE"): f"its operator QMoE now and then skips a token's experts. {_ELSEWHERE}",
}


def is_at_least(runtime: str, first: tuple[int, int]) -> bool:
    """Whether a version of ONNX Runtime, such as "1.32.0", is that one or later."""
    return tuple(int(part) for part in runtime.split(".")[:2]) >= first


def has_plain_form(network: Network) -> bool:
    """Whether standard operators at fixed shapes can compute it."""
    return not network.recurrences() and not network.mixtures()


def missing_operator(report: Report, has_experts: bool, is_hybrid: bool) -> str | None:
    """The reason and the way out, if the device cannot run such a model."""
    needs = []
    if has_experts:
        needs.append(("a mixture of experts", "QMoE", _FIRST_WITH_EXPERTS))
    if is_hybrid:
        needs.append(("a hybrid", "LinearAttention", _FIRST_WITH_RECURRENCE))
    # A device that is only imagined has the current one.
    runtime = report.facts.get("runtime")
    for what, operator, first in needs:
        refusal = f"This model is {what}, which {report.kind} cannot run:"
        if reason := _NEVER.get((report.kind, operator)):
            return f"{refusal} {reason}"
        if runtime and not is_at_least(runtime, first):
            return (
                f"{refusal} it needs the {operator} of ONNX Runtime {first[0]}.{first[1]} or "
                f"later, and this is {runtime}. {_WAYS_OUT[report.kind]}"
            )
    return None


def check_operators(report: Report, network: Network) -> None:
    """From the config alone, so before anything is downloaded or converted."""
    if reason := missing_operator(report, bool(network.mixtures()), bool(network.recurrences())):
        raise MidlineError(reason)
