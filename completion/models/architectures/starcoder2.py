"""StarCoder2: Llama's attention with LayerNorm, biases, a window and a GELU MLP."""

from completion.models.architectures.llama import Mistral
from completion.models.architectures.network import (
    Config,
    Mlp,
    Network,
    Norm,
    size_of,
)


def describe(config: Config) -> Network:
    if (activation := config.get("hidden_act", "gelu_pytorch_tanh")) != "gelu_pytorch_tanh":
        raise ValueError(f"the activation {activation!r} is not supported")
    defaults = {"tie_word_embeddings": True, "sliding_window": None}
    as_llama = {"hidden_act": "silu", "attention_bias": config.get("use_bias", True)}
    return StarCoder2(defaults | config | as_llama).network()


class StarCoder2(Mistral):
    def norm(self, name: str, size: int) -> Norm:
        return Norm(name, size, float(self.config.get("norm_epsilon", 1e-5)), centred=True)

    def mlp(self, index: int) -> Mlp:
        inner = size_of(self.config, "intermediate_size")
        bias = bool(self.config["attention_bias"])
        up = self.matrix("up", index, ["mlp.c_fc"], (inner, self.hidden), bias)
        down = self.matrix("down", index, ["mlp.c_proj"], (self.hidden, inner), bias)
        return Mlp(None, up, down, "gelu")
