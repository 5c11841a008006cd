"""Granite 3 and 4."""

import math
from dataclasses import replace

from completion.models.architectures.experts import experts_of, separate_experts
from completion.models.architectures.llama import Llama
from completion.models.architectures.network import (
    Attention,
    Config,
    Experts,
    Matrix,
    Mlp,
    Network,
    Recurrence,
    Scales,
    Vector,
    factor_of,
    kinds_of,
    size_of,
)

# As the published configs name them, and as transformers 5 does.
_RECURRENT = ("mamba", "linear_attention")
_KINDS = (*_RECURRENT, "attention", "full_attention")


def describe_granite(config: Config) -> Network:
    return Granite(config).network()


class Granite(Llama):
    """Granite 3 and Granite 4.1: Llama with four constant factors."""

    def network(self) -> Network:
        scales = Scales(
            embedding=factor_of(self.config, "embedding_multiplier"),
            update=factor_of(self.config, "residual_multiplier"),
            scores=factor_of(self.config, "attention_multiplier"),
            logits=1 / factor_of(self.config, "logits_scaling"),
        )
        return replace(super().network(), scales=scales)


def describe_granite_hybrid(config: Config) -> Network:
    return GraniteHybrid(config).network()


class GraniteHybrid(Granite):
    """Granite 4.0: Mamba-2 in most layers or in none, with experts or without."""

    def mixer(self, index: int) -> tuple[Attention | Recurrence, Matrix]:
        kinds = kinds_of(self.config, "layer_types", _KINDS, ["mamba"] * self.n_layers)
        if kinds[index] not in _RECURRENT:
            return super().mixer(index)
        mamba = self._mamba(index)
        shape = self.hidden, mamba.value_width
        return mamba, self.matrix("output", index, ["mamba.out_proj"], shape, mamba.inputs.bias)

    def attention(self, index: int) -> Attention:
        attention = super().attention(index)
        has_rotary = self.config.get("position_embedding_type") == "rope"
        return attention if has_rotary else replace(attention, rotary=None)

    def mlp(self, index: int) -> Mlp:
        inner = size_of(self.config, "shared_intermediate_size", 1024)
        if self.config.get("unstacked_mlps"):
            return self.gated_mlp(index, "shared_mlp", inner)
        up = self.matrix("up", index, ["shared_mlp.input_linear"], (2 * inner, self.hidden))
        down = self.matrix("down", index, ["shared_mlp.output_linear"], (self.hidden, inner))
        return Mlp(None, up, down)

    def experts(self, index: int) -> Experts | None:
        if self.config.get("num_local_experts") == 0:
            return None
        at = "block_sparse_moe"
        inner = size_of(self.config, "intermediate_size")
        if self.config.get("unstacked_mlps"):
            return separate_experts(self, index, inner)
        ups, downs = [f"{at}.input_linear"], [f"{at}.output_linear"]
        return experts_of(self, index, inner, f"{at}.router.layer", ups, downs)

    def _mamba(self, index: int) -> Recurrence:
        config = self.config
        width = size_of(config, "mamba_expand", 2) * self.hidden
        n_heads = size_of(config, "mamba_n_heads", 128)
        key_size = size_of(config, "mamba_d_state", 256)
        if size_of(config, "mamba_n_groups", 1) != 1 or width % n_heads:
            raise ValueError("mamba_n_groups must be 1, and mamba_n_heads must divide the width")
        # transformers 5 writes infinity as an object.
        least, most = config.get("time_step_limit") or (0, math.inf)
        if least or most not in (math.inf, {"__float__": "Infinity"}):
            raise ValueError("time_step_limit is not supported")
        channels = width + 2 * key_size
        inputs = width + channels + n_heads, self.hidden
        taps = channels, size_of(config, "mamba_d_conv", 4)
        has_bias = bool(config.get("mamba_proj_bias"))
        taps_have_bias = bool(config.get("mamba_conv_bias", True))
        at = self.name(index, "mamba")
        return Recurrence(
            rule="mamba",
            inputs=self.matrix("qkv", index, ["mamba.in_proj"], inputs, has_bias),
            convolution=self.matrix("convolution", index, ["mamba.conv1d"], taps, taps_have_bias),
            n_key_heads=1,
            n_heads=n_heads,
            key_size=key_size,
            value_size=width // n_heads,
            log_decay=Vector(f"{at}.A_log", n_heads),
            step_bias=Vector(f"{at}.dt_bias", n_heads),
            norm=self.norm(f"{at}.norm", width),
            skip=Vector(f"{at}.D", n_heads),
        )
