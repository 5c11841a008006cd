"""A GGUF model, checked from its headers alone, under the names that its checkpoint had."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import gguf
import numpy as np

from completion.base.roles import Role
from completion.models.architectures import INSTEAD, network_of
from completion.models.architectures.network import Config, Network
from completion.models.gguf import architectures, hybrids, mixtures, vocabulary
from completion.models.gguf.architectures import Architecture
from completion.models.gguf.header import DamagedGguf, Header, Unusable, read_whole
from completion.models.weights.quantize import Array
from completion.models.weights.tensors import Tensor

ARCHITECTURES = {
    "gemma": Architecture(architectures.common_config, architectures.gemma_tensor),
    "granite": Architecture(hybrids.granite, hybrids.granite_tensor),
    "granitehybrid": Architecture(hybrids.granite, hybrids.granite_tensor),
    "llama": Architecture(architectures.llama, architectures.unpermuted),
    "mellum": Architecture(mixtures.mellum, mixtures.tensor),
    "qwen2": Architecture(architectures.common_config),
    "qwen3": Architecture(architectures.common_config),
    "qwen35": Architecture(hybrids.qwen35, hybrids.qwen35_tensor),
    "qwen35moe": Architecture(hybrids.qwen35_with_experts, hybrids.qwen35_tensor),
    "qwen3moe": Architecture(mixtures.qwen3, mixtures.tensor),
    "starcoder": Architecture(architectures.starcoder),
    "starcoder2": Architecture(architectures.starcoder2),
}
_MAX_LAYERS = 512
_MAX_EXPERTS = 1 << 16


@dataclass(frozen=True, slots=True)
class GgufModel:
    header: Header
    config: Config
    network: Network

    def tensor(self, name: str) -> Tensor:
        tensor = ARCHITECTURES[self.header.architecture].tensor(self.header, name)
        if not _can_dequantize(tensor.kind):
            cause = f"its tensors of type {tensor.kind} are not supported"
            raise Unusable(self.header.path, cause, "Use another quantisation, such as Q4_K_M.")
        return tensor

    def rope_divisors(self) -> Array | None:
        if not (tensor := self.header.tensors.get("rope_freqs.weight")):
            return None
        shapes = [(len(rotary.frequencies),) for rotary in self.network.rotaries()]
        if tensor.kind == "F32" and shapes == [tensor.shape]:
            divisors = next(tensor.floats(1))
            if (divisors > 0).all():
                return divisors
        raise DamagedGguf(self.header.path, "its rope_freqs do not fit its heads")

    @property
    def files(self) -> list[Path]:
        return sorted({self.header.path, *(each.path for each in self.header.tensors.values())})


def open_model(path: Path) -> GgufModel:
    return model_of(read_whole(path))


def model_of(header: Header) -> GgufModel:
    path = header.path
    if header.values.get("general.type") in ("adapter", "mmproj"):
        raise Unusable(path, "it is an adapter or a projector, not a language model")
    if header.architecture not in ARCHITECTURES:
        cause = f"the architecture {header.architecture[:40]!r} is not supported"
        raise Unusable(path, cause, f"Midline runs {', '.join(ARCHITECTURES)}. {INSTEAD}")
    try:
        n_layers = header.setting("block_count")
        if type(n_layers) is not int or not 0 < n_layers <= _MAX_LAYERS:
            raise DamagedGguf(path, "it states an impossible number of layers")
        if n_layers * int(header.setting("expert_count", 0)) > _MAX_EXPERTS:
            raise DamagedGguf(path, "it states an impossible number of experts")
        config = ARCHITECTURES[header.architecture].config(header)
        model = GgufModel(header, config, network_of(config))
        if types := _quantised_modules(model):
            config |= {"stored_as": quantisation(header), "stored_types": types}
            model = GgufModel(header, config, network_of(config))
        vocabulary.check(header, model.network.embedding.n_out)
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise Unusable(path, str(error)[:200]) from error
    return model


def _quantised_modules(model: GgufModel) -> dict[str, str]:
    """The type of each quantised module. It also checks every matrix's presence and size."""
    types: dict[str, str] = {}
    for matrix in model.network.matrices():
        tensors = {module: model.tensor(f"{module}.weight") for module in matrix.modules}
        if sum(math.prod(each.shape) for each in tensors.values()) != matrix.n_out * matrix.n_in:
            cause = f"the shape of {matrix.name} disagrees with its header"
            raise DamagedGguf(model.header.path, cause)
        types |= {
            module: tensor.kind
            for module, tensor in tensors.items()
            if tensor.kind not in ("F32", "F16", "BF16") and not tensor.restore
        }
    return types


@cache
def _can_dequantize(name: str) -> bool:
    kind = gguf.GGMLQuantizationType[name]
    try:
        gguf.dequantize(np.zeros((1, gguf.GGML_QUANT_SIZES[kind][1]), np.uint8), kind)
    except NotImplementedError:
        return False
    return True


def quantisation(header: Header) -> str:
    """What the file calls itself, such as Q4_K_M, or else its commonest type."""
    stated = header.values.get("general.file_type")
    names = {each.value: each.name for each in gguf.LlamaFileType if "MOSTLY" in each.name}
    if type(stated) is int and stated in names:
        return names[stated].removeprefix("MOSTLY_")
    sizes: Counter[str] = Counter()
    for tensor in header.tensors.values():
        sizes[tensor.kind] += tensor.n_bytes
    return max(sizes, key=sizes.__getitem__, default="")


def role_of(header: Header, name: str) -> Role:
    """Tells chat from completion models by their end token, as both may have a template."""
    template = vocabulary.chat_template(header)
    words = re.split(r"[^a-z]+", f"{name} {header.values.get('general.finetune', '')}".lower())
    if not template or "base" in words:
        return Role.COMPLETION
    end = vocabulary.spelling_of(header, "eos")
    ends_turns = "eos_token" in template or (end and end in template)
    return Role.CHAT if ends_turns or {"instruct", "chat"} & set(words) else Role.COMPLETION
