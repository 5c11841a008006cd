"""Llama, and with it SmolLM2, DeepSeek-Coder, CodeLlama and Mellum.

Most architectures are Llama with a few parts changed, so they subclass `Llama`.
"""

from dataclasses import replace

from completion.models.architectures.network import (
    Attention,
    Config,
    Experts,
    Heads,
    Layer,
    Matrix,
    Mlp,
    Network,
    Norm,
    Recurrence,
    Role,
    size_of,
)
from completion.models.architectures.rope import rotary_of


def describe(config: Config) -> Network:
    return Llama(config).network()


class Llama:
    def __init__(self, config: Config, prefix: str = "model") -> None:
        self.config = config
        self.prefix = prefix
        self.hidden = size_of(config, "hidden_size")
        self.n_layers = size_of(config, "num_hidden_layers")
        n_heads = size_of(config, "num_attention_heads")
        self.heads = Heads(
            n_heads,
            size_of(config, "num_key_value_heads", n_heads),
            size_of(config, "head_dim", self.hidden // n_heads),
        )
        if (activation := config.get("hidden_act", "silu")) != "silu":
            raise ValueError(f"the activation {activation!r} is not supported, only silu")

    def network(self) -> Network:
        n_tokens = size_of(self.config, "vocab_size")
        embedding = Matrix("embedding", (f"{self.prefix}.embed_tokens",), n_tokens, self.hidden)
        own_head = Matrix("head", ("lm_head",), n_tokens, self.hidden)
        return Network(
            embedding=embedding,
            layers=tuple(self.layer(index) for index in range(self.n_layers)),
            final_norm=self.norm(f"{self.prefix}.norm", self.hidden),
            head=embedding if self.config.get("tie_word_embeddings") else own_head,
            heads=self.heads,
            max_positions=size_of(self.config, "max_position_embeddings", 2048),
        )

    def layer(self, index: int) -> Layer:
        mixer, output = self.mixer(index)
        return Layer(
            mixer_norm=self.norm(self.name(index, "input_layernorm"), self.hidden),
            mixer=mixer,
            output=output,
            mlp_norm=self.norm(self.name(index, "post_attention_layernorm"), self.hidden),
            mlp=self.mlp(index),
            experts=self.experts(index),
        )

    def mixer(self, index: int) -> tuple[Attention | Recurrence, Matrix]:
        """A layer's attention or recurrence, and the matrix of its output."""
        bias = bool(self.config.get("attention_bias"))
        shape = self.hidden, self.heads.widths[0]
        return self.attention(index), self.matrix(
            "output", index, ["self_attn.o_proj"], shape, bias
        )

    def attention(self, index: int) -> Attention:
        modules = [f"self_attn.{part}_proj" for part in "qkv"]
        shape = sum(self.heads.widths), self.hidden
        qkv = self.matrix("qkv", index, modules, shape, bool(self.config.get("attention_bias")))
        return Attention(qkv, rotary_of(self.config, self.heads.size))

    def mlp(self, index: int) -> Mlp | None:
        return self.gated_mlp(index, "mlp", size_of(self.config, "intermediate_size"))

    def experts(self, index: int) -> Experts | None:
        return None

    def gated_mlp(self, index: int, module: str, inner: int) -> Mlp:
        bias = bool(self.config.get("mlp_bias"))
        return Mlp(
            gate=self.matrix("gate", index, [f"{module}.gate_proj"], (inner, self.hidden), bias),
            up=self.matrix("up", index, [f"{module}.up_proj"], (inner, self.hidden), bias),
            down=self.matrix("down", index, [f"{module}.down_proj"], (self.hidden, inner), bias),
        )

    def norm(self, name: str, size: int) -> Norm:
        return Norm(name, size, float(self.config.get("rms_norm_eps", 1e-6)))

    def matrix(
        self, role: Role, index: int, modules: list[str], shape: tuple[int, int], bias: bool = False
    ) -> Matrix:
        names = tuple(self.name(index, module) for module in modules)
        return Matrix(role, names, *shape, bias, index / self.n_layers)

    def name(self, index: int, module: str) -> str:
        return f"{self.prefix}.layers.{index}.{module}"


def describe_mistral(config: Config) -> Network:
    return Mistral(config).network()


class Mistral(Llama):
    """Llama with an optional sliding window."""

    def attention(self, index: int) -> Attention:
        windowed = self.config.get("sliding_window", 4096) is not None
        window = size_of(self.config, "sliding_window", 4096) if windowed else None
        return replace(super().attention(index), window=window)
