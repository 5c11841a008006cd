"""Qwen2, Qwen2.5, Qwen3, and Qwen3's mixtures of experts, such as Qwen3-Coder."""

from dataclasses import replace

from completion.models.architectures.experts import separate_experts
from completion.models.architectures.llama import Llama
from completion.models.architectures.network import (
    Attention,
    Config,
    Experts,
    Mlp,
    Network,
    size_of,
)


def describe_qwen2(config: Config) -> Network:
    _refuse_sliding_window(config)
    network = Qwen2(config | {"attention_bias": False, "mlp_bias": False}).network()
    # Those biases are large enough to push attention scores past the range of fp16.
    return replace(network, overflows_fp16=True)


class Qwen2(Llama):
    """Qwen2 and Qwen2.5: Llama with biases on the query, key and value."""

    def attention(self, index: int) -> Attention:
        attention = super().attention(index)
        return replace(attention, qkv=replace(attention.qkv, bias=True))


def describe_qwen3(config: Config) -> Network:
    _refuse_sliding_window(config)
    return Qwen3({"head_dim": 128} | config).network()


class Qwen3(Llama):
    """Llama with an RMSNorm over each query and key head."""

    def attention(self, index: int) -> Attention:
        return replace(
            super().attention(index),
            query_norm=self.norm(self.name(index, "self_attn.q_norm"), self.heads.size),
            key_norm=self.norm(self.name(index, "self_attn.k_norm"), self.heads.size),
        )


def describe_qwen3_moe(config: Config) -> Network:
    _refuse_sliding_window(config)
    return Qwen3Moe(config).network()


class Qwen3Moe(Qwen3):
    def is_sparse(self, index: int) -> bool:
        is_in_step = (index + 1) % size_of(self.config, "decoder_sparse_step", 1) == 0
        return is_in_step and index not in (self.config.get("mlp_only_layers") or ())

    def mlp(self, index: int) -> Mlp | None:
        return None if self.is_sparse(index) else super().mlp(index)

    def experts(self, index: int) -> Experts | None:
        if not self.is_sparse(index):
            return None
        if not self.config.get("norm_topk_prob"):
            raise ValueError("a mixture of experts without norm_topk_prob is not supported")
        return separate_experts(self, index, size_of(self.config, "moe_intermediate_size"))


def _refuse_sliding_window(config: Config) -> None:
    if config.get("use_sliding_window"):
        raise ValueError("use_sliding_window is not supported")
