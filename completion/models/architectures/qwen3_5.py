"""Qwen3.5: Gated DeltaNet in most layers, and gated attention in the rest.

The published models also see images. Only their text part is read.
"""

from dataclasses import replace

from completion.models.architectures.experts import experts_of, separate_experts
from completion.models.architectures.network import (
    Attention,
    Config,
    Experts,
    Matrix,
    Mlp,
    Network,
    Norm,
    Recurrence,
    Vector,
    kinds_of,
    size_of,
)
from completion.models.architectures.qwen import Qwen3
from completion.models.architectures.rope import rope_settings, rotary_of

_KINDS = ("linear_attention", "full_attention")


def describe(config: Config) -> Network:
    architecture = Qwen35Moe if "moe" in config["model_type"] else Qwen35
    defaults = {"head_dim": 256, "max_position_embeddings": 32768}
    if "text_config" not in config:
        return architecture(defaults | config).network()
    text = config["text_config"]
    tied = config.get("tie_word_embeddings", text.get("tie_word_embeddings"))
    text = defaults | text | {"tie_word_embeddings": tied}
    return architecture(text, "model.language_model").network()


class Qwen35(Qwen3):
    def norm(self, name: str, size: int) -> Norm:
        return replace(super().norm(name, size), offset=1.0)

    def mixer(self, index: int) -> tuple[Attention | Recurrence, Matrix]:
        every = size_of(self.config, "full_attention_interval", 4)
        usual = [_KINDS[(each + 1) % every == 0] for each in range(self.n_layers)]
        if kinds_of(self.config, "layer_types", _KINDS, usual)[index] == "full_attention":
            return super().mixer(index)
        delta = self._delta_net(index)
        shape = self.hidden, delta.value_width
        return delta, self.matrix("output", index, ["linear_attn.out_proj"], shape)

    def attention(self, index: int) -> Attention:
        attention = super().attention(index)
        qkv = replace(attention.qkv, n_out=attention.qkv.n_out + self.heads.widths[0])
        settings = self.config | rope_settings(self.config)
        n_turning = int(self.heads.size * settings.get("partial_rotary_factor", 0.25))
        if n_turning % 16 or not 0 < n_turning <= self.heads.size:
            raise ValueError("partial_rotary_factor must leave a multiple of 16 dimensions")
        # Text has the same position on all three axes of an image's, so they are one rotation.
        return replace(attention, qkv=qkv, rotary=rotary_of(self.config, n_turning), gated=True)

    def _delta_net(self, index: int) -> Recurrence:
        config = self.config
        n_key_heads = size_of(config, "linear_num_key_heads", 16)
        n_heads = size_of(config, "linear_num_value_heads", 32)
        key_size = size_of(config, "linear_key_head_dim", 128)
        value_size = size_of(config, "linear_value_head_dim", 128)
        if n_heads % n_key_heads:
            raise ValueError("linear_num_value_heads must be a multiple of linear_num_key_heads")
        channels = 2 * n_key_heads * key_size + n_heads * value_size
        taps = channels, size_of(config, "linear_conv_kernel_dim", 4)
        inputs = ["linear_attn.in_proj_qkv", "linear_attn.in_proj_z"]
        rates = ["linear_attn.in_proj_b", "linear_attn.in_proj_a"]
        at = self.name(index, "linear_attn")
        return Recurrence(
            rule="delta",
            inputs=self.matrix(
                "qkv", index, inputs, (channels + n_heads * value_size, self.hidden)
            ),
            convolution=self.matrix("convolution", index, ["linear_attn.conv1d"], taps),
            n_key_heads=n_key_heads,
            n_heads=n_heads,
            key_size=key_size,
            value_size=value_size,
            log_decay=Vector(f"{at}.A_log", n_heads),
            step_bias=Vector(f"{at}.dt_bias", n_heads),
            # The one norm that is stored whole.
            norm=replace(self.norm(f"{at}.norm", value_size), offset=0.0),
            rates=self.matrix("rates", index, rates, (2 * n_heads, self.hidden)),
            # Midline's own setting, for a GGUF file.
            takes_turns=bool(config.get("linear_heads_take_turns")),
        )


class Qwen35Moe(Qwen35):
    def mlp(self, index: int) -> Mlp:
        inner = size_of(self.config, "shared_expert_intermediate_size")
        share = self.matrix("router", index, ["mlp.shared_expert_gate"], (1, self.hidden))
        return replace(self.gated_mlp(index, "mlp.shared_expert", inner), share=share)

    def experts(self, index: int) -> Experts:
        inner = size_of(self.config, "moe_intermediate_size")
        if self.config.get("unstacked_mlps"):
            return separate_experts(self, index, inner)
        ups, downs = ["mlp.experts.gate_up_proj"], ["mlp.experts.down_proj"]
        return experts_of(self, index, inner, "mlp.gate", ups, downs)
