"""Gemma and CodeGemma as GGUF."""

from dataclasses import replace

from completion.models.gguf.architectures import by_usual_name
from completion.models.gguf.header import Header
from completion.models.weights.tensors import Tensor


def tensor(header: Header, name: str) -> Tensor:
    found = by_usual_name(header, name)
    return less_one(found) if name.endswith("norm.weight") else found


def less_one(norm: Tensor) -> Tensor:
    """llama.cpp's converter has added the one that the checkpoint leaves out."""
    return replace(norm, restore=lambda values: values - 1)
