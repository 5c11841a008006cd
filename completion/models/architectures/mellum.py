"""Mellum 2: Qwen3's mixture of experts, with a window and other rotary positions in some layers."""

from dataclasses import replace

from completion.models.architectures.network import (
    Attention,
    Config,
    Network,
    kinds_of,
    size_of,
)
from completion.models.architectures.qwen import Qwen3Moe
from completion.models.architectures.rope import rotary_of

_DEFAULTS = {
    "head_dim": 128,
    "norm_topk_prob": True,
    "rope_parameters": {
        "full_attention": {"rope_theta": 500_000},
        "sliding_attention": {"rope_theta": 10_000},
    },
}


def describe(config: Config) -> Network:
    return Mellum(_DEFAULTS | config).network()


class Mellum(Qwen3Moe):
    def is_sparse(self, index: int) -> bool:
        return self._kind("mlp_layer_types", ("sparse", "dense"), index) == "sparse"

    def attention(self, index: int) -> Attention:
        kind = self._kind("layer_types", ("full_attention", "sliding_attention"), index)
        rope = {"rope_scaling": self.config["rope_parameters"][kind]}
        window = size_of(self.config, "sliding_window", 1024) if "sliding" in kind else None
        rotary = rotary_of(self.config | rope, self.heads.size)
        return replace(super().attention(index), rotary=rotary, window=window)

    def _kind(self, key: str, known: tuple[str, str], index: int) -> str:
        return kinds_of(self.config, key, known, [known[0]] * self.n_layers)[index]
