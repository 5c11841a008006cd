"""What the mixtures of experts have in common."""

from completion.models.architectures.llama import Llama
from completion.models.architectures.network import (
    Config,
    Experts,
    size_of,
)

_MAX_EXPERTS = 1024
# CUDA's kernels for quantised experts need whole tiles.
_TILE = 64


def _count(config: Config) -> int:
    """The number of experts, which transformers knows by two names."""
    count = size_of(config, "num_experts" if "num_experts" in config else "num_local_experts")
    if count > _MAX_EXPERTS:
        raise ValueError(f"{count} experts are more than the {_MAX_EXPERTS} that are supported")
    return count


def separate_experts(model: Llama, index: int, inner: int) -> Experts:
    """Describes a layer whose experts each have three tensors of their own, as in Qwen3.

    GGUF files are read so too: their configs say `unstacked_mlps`, a setting of Midline's own.
    """
    experts = [f"mlp.experts.{number}" for number in range(_count(model.config))]
    ups = [f"{expert}.{part}_proj" for expert in experts for part in ("gate", "up")]
    downs = [f"{expert}.down_proj" for expert in experts]
    return experts_of(model, index, inner, "mlp.gate", ups, downs)


def experts_of(
    model: Llama, index: int, inner: int, router: str, ups: list[str], downs: list[str]
) -> Experts:
    count = _count(model.config)
    n_chosen = size_of(model.config, "num_experts_per_tok")
    hidden = model.hidden
    if n_chosen > count:
        raise ValueError(f"num_experts_per_tok is more than the {count} experts")
    if hidden % _TILE or inner % _TILE:
        raise ValueError(f"the widths of an expert must be multiples of {_TILE}")
    return Experts(
        router=model.matrix("router", index, [router], (count, hidden)),
        up=model.matrix("experts_up", index, ups, (count * 2 * inner, hidden)),
        down=model.matrix("experts_down", index, downs, (count * hidden, inner)),
        n_chosen=n_chosen,
    )
