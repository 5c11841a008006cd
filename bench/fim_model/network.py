"""SmolLM2 in torch, with low-rank adapters (LoRA) and trainable embeddings for the markers."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

_RANK = 32
_QUERIES_PER_RUN = 128
_TABLE = "model.embed_tokens.weight"
_ADAPTED = ("q_proj", "k_proj", "v_proj", "o_proj", "down_proj")
# The layers after which hidden states are compared with the untrained model's.
_COMPARED_LAYERS = (9, 15, 21, 26)


class Network:
    def __init__(self, folder: Path, markers: list[int]) -> None:
        self._config = json.loads((folder / "config.json").read_text("utf-8"))
        # Without bfloat16 instructions, 32 bits are several times faster.
        self._dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        stored = load_file(folder / "model.safetensors")
        self._weights = {name: each.to(self._dtype) for name, each in stored.items()}
        self._markers = torch.tensor(markers)
        self.trained = {"markers": torch.zeros(len(markers), self._config["hidden_size"])}
        for name, weight in stored.items():
            if name.split(".")[-2] in _ADAPTED:
                n_out, n_in = weight.shape
                self.trained[f"{name}.down"] = torch.randn(_RANK, n_in) / n_in**0.5
                self.trained[f"{name}.up"] = torch.zeros(n_out, _RANK)
        for parameter in self.trained.values():
            parameter.requires_grad_()

    def states(self, tokens: list[int], parents: list[int], adapted: bool) -> list[Tensor]:
        """Hidden states by layer, for a tree of tokens that each see their ancestors."""
        visible = torch.eye(len(tokens), dtype=torch.bool)
        for index, parent in enumerate(parents):
            if parent >= 0:
                visible[index] |= visible[parent]
        head_size = self._config["hidden_size"] // self._config["num_attention_heads"]
        rates = self._config["rope_theta"] ** -(torch.arange(0, head_size, 2) / head_size)
        angles = ((visible.sum(1) - 1)[:, None] * rates).repeat(1, 2)
        cos, sin = angles.cos().to(self._dtype), angles.sin().to(self._dtype)

        # Each run of queries gets only the keys that it can see, which halves the work.
        group = self._config["num_attention_heads"] // self._config["num_key_value_heads"]
        runs = []
        for rows in visible.split(_QUERIES_PER_RUN):
            keys = rows.any(0).nonzero()[:, 0]
            runs.append(
                (keys, torch.where(rows[:, keys], 0, -1e4).to(self._dtype).repeat(group, 1))
            )

        def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            """Written out, as torch's fused kernel is far slower in bfloat16 on a CPU."""
            mixed = []
            for queries, (keys, mask) in zip(q.split(_QUERIES_PER_RUN, 1), runs, strict=True):
                grouped = queries.reshape(len(k), -1, head_size) * head_size**-0.5
                scores = torch.baddbmm(mask, grouped, k.index_select(1, keys).transpose(1, 2))
                mixed.append((scores.softmax(-1) @ v.index_select(1, keys)).view(queries.shape))
            return torch.cat(mixed, 1).transpose(0, 1).reshape(len(tokens), -1)

        def project(x: Tensor, name: str) -> Tensor:
            y = functional.linear(x, self._weights[f"{name}.weight"])
            if not adapted or f"{name}.weight.up" not in self.trained:
                return y
            down = self.trained[f"{name}.weight.down"].to(x.dtype)
            up = self.trained[f"{name}.weight.up"].to(x.dtype)
            return torch.addmm(y, functional.linear(x, down), up.T)

        def heads(x: Tensor, rotated: bool) -> Tensor:
            x = x.view(len(tokens), -1, head_size).transpose(0, 1)
            first, second = x.chunk(2, -1)
            return x * cos + torch.cat([-second, first], -1) * sin if rotated else x

        ids = torch.tensor(tokens)
        hidden = self._weights[_TABLE][ids].float()
        if adapted:
            hidden = hidden + (ids[:, None] == self._markers).float() @ self.trained["markers"]
        states = []
        for index in range(self._config["num_hidden_layers"]):
            layer = f"model.layers.{index}"
            x = self._norm(hidden, f"{layer}.input_layernorm")
            q, k, v = (heads(project(x, f"{layer}.self_attn.{n}_proj"), n != "v") for n in "qkv")
            hidden = hidden + project(attend(q, k, v), f"{layer}.self_attn.o_proj")
            x = self._norm(hidden, f"{layer}.post_attention_layernorm")
            gate = functional.silu(project(x, f"{layer}.mlp.gate_proj"))
            x = gate * project(x, f"{layer}.mlp.up_proj")
            hidden = hidden + project(x, f"{layer}.mlp.down_proj")
            if index in _COMPARED_LAYERS:
                states.append(hidden)
        return [*states, self._norm(hidden, "model.norm").float()]

    def logits(self, final: Tensor, adapted: bool) -> Tensor:
        logits = functional.linear(final.to(self._dtype), self._weights[_TABLE]).float()
        if not adapted:
            return logits
        # The output head shares the embedding table.
        return logits.index_add(1, self._markers, final @ self.trained["markers"].T)

    def merged(self, trained: dict[str, Tensor]) -> dict[str, Tensor]:
        """Ordinary weights that include the adapters."""
        weights = {name: each.float() for name, each in self._weights.items()}
        weights[_TABLE] = weights[_TABLE].index_add(0, self._markers, trained["markers"])
        for name in weights:
            if f"{name}.up" in trained:
                weights[name] = weights[name] + trained[f"{name}.up"] @ trained[f"{name}.down"]
        return {name: each.to(torch.bfloat16) for name, each in weights.items()}

    def _norm(self, hidden: Tensor, name: str) -> Tensor:
        scale = torch.rsqrt(hidden.square().mean(-1, keepdim=True) + self._config["rms_norm_eps"])
        return (hidden * scale).to(self._dtype) * self._weights[f"{name}.weight"]
