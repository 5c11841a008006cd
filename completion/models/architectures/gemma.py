"""Gemma and CodeGemma: Llama with a scaled embedding, gated GELU, and norms stored less one."""

from dataclasses import replace

from completion.models.architectures.llama import Llama
from completion.models.architectures.network import (
    Config,
    Mlp,
    Network,
    Norm,
    Scales,
)


def describe(config: Config) -> Network:
    # The published configs say "gelu", and mean the tanh form.
    if (activation := config.get("hidden_act") or "gelu") not in ("gelu", "gelu_pytorch_tanh"):
        raise ValueError(f"the activation {activation!r} is not supported")
    if config.get("use_bidirectional_attention"):
        raise ValueError("use_bidirectional_attention is not supported")
    defaults = {"head_dim": 256, "tie_word_embeddings": True, "max_position_embeddings": 8192}
    gemma = Gemma(defaults | config | {"hidden_act": "silu"})
    return replace(gemma.network(), scales=Scales(embedding=gemma.hidden**0.5))


class Gemma(Llama):
    def norm(self, name: str, size: int) -> Norm:
        return replace(super().norm(name, size), offset=1.0)

    def gated_mlp(self, index: int, module: str, inner: int) -> Mlp:
        return replace(super().gated_mlp(index, module, inner), activation="gelu")
