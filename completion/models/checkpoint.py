"""Reading weights a few rows at a time, from safetensors, PyTorch or GGUF files."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from completion.base.errors import MidlineError
from completion.base.home import home, write_whole
from completion.models.architectures.network import Matrix
from completion.models.files import GGUF_POINTER, CorruptModel, file_digest, read_json, shard_names
from completion.models.weights import pytorch
from completion.models.weights.quantize import Array, Blocks
from completion.models.weights.tensors import Tensor

# Small enough to stay in a processor's cache while it is quantised.
VALUES_AT_ONCE = 1 << 18


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="np") as file:
            yield file
    except (SafetensorError, OSError, TypeError) as error:
        raise CorruptModel(path, error) from error


@dataclass(frozen=True, slots=True)
class _SafeTensor:
    path: Path
    name: str
    shape: tuple[int, ...]

    def floats(self, step: int) -> Iterator[Array]:
        # It teaches numpy bfloat16, and takes a second to load.
        import ml_dtypes  # noqa: F401

        n_rows = self.shape[0]
        # The file is mapped; opening it for one tensor gives the pages back afterwards.
        with _opened(self.path) as file:
            tensor = file.get_slice(self.name)
            for start in range(0, n_rows, step):
                yield tensor[start : min(start + step, n_rows)].astype(np.float32)


def _safetensors(path: Path) -> dict[str, _SafeTensor]:
    with _opened(path) as file:
        shapes = {name: tuple(file.get_slice(name).get_shape()) for name in list(file.keys())}
    return {name: _SafeTensor(path, name, shape) for name, shape in shapes.items()}


def _weight_files(folder: Path) -> list[Path]:
    kinds = ("model.safetensors", "[!.]*.safetensors"), ("pytorch_model.bin", "pytorch_model*.bin")
    for single, pattern in kinds:
        if (index := folder / f"{single}.index.json").exists():
            return [folder / name for name in shard_names(index)]
        if files := sorted(folder.glob(pattern)):
            return files
    raise MidlineError(
        f"{folder} has no .safetensors weights, nor a pytorch_model.bin. Copy them there, "
        "or name the model's Hugging Face repository or its .gguf file instead."
    )


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        # Llama 3.1's GGUF files have these in place of its RoPE scaling.
        self.rope_divisors: Array | None = None
        self._find: Callable[[str], Tensor | _SafeTensor | None]
        if pointer := read_json(folder / GGUF_POINTER, required=False):
            self._open_gguf(Path(pointer["path"]))
            self.name = pointer["name"]
            return
        self.files = _weight_files(folder)
        found: dict[str, Tensor | _SafeTensor] = {}
        for path in self.files:
            found |= pytorch.read_tensors(path) if path.suffix == ".bin" else _safetensors(path)
        self._find = found.get

    def _open_gguf(self, path: Path) -> None:
        # Imported here, as the gguf package is slow to load.
        from completion.models.gguf.model import open_model

        model = open_model(path)
        self.files = model.files
        self.rope_divisors = model.rope_divisors()
        self._find = model.tensor

    def digest(self) -> str:
        """Identifies the weights, config and tokenizer. Unchanged files are hashed only once."""
        paths = [self.folder / "config.json", self.folder / "tokenizer.json", *self.files]
        stats = [(str(path.resolve()), path.stat()) for path in paths]
        seen = [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats]
        memo = home() / "graphs" / "digests" / hashlib.sha256(ascii(seen).encode()).hexdigest()
        digest = memo.read_text("ascii", "ignore") if memo.exists() else ""
        if len(digest) != 64 or not digest.isalnum():
            digest = hashlib.sha256("".join(map(file_digest, paths)).encode()).hexdigest()
            write_whole(memo, digest)
        return digest

    def vector(self, names: list[str], size: int) -> Array:
        self._check(names, (size,))
        return np.concatenate([rows for name in names for rows in self._read(name, size)])

    def rows(self, matrix: Matrix, n_values: int = VALUES_AT_ONCE) -> Iterator[Array]:
        for name in self._names(matrix):
            yield from self._read(name, max(1, n_values // matrix.n_in))

    def rows_or_blocks(self, matrix: Matrix, copied: frozenset[str]) -> Iterator[Array | Blocks]:
        """Yields a matrix as rows of floats, or as the file's blocks for modules in `copied`."""
        step = max(1, VALUES_AT_ONCE // matrix.n_in)
        for module, name in zip(matrix.modules, self._names(matrix), strict=True):
            tensor = self._tensor(name)
            if module in copied and isinstance(tensor, Tensor):
                yield from tensor.blocks(step)
            else:
                yield from self._read(name, step)

    def _names(self, matrix: Matrix) -> list[str]:
        # Qwen3.5's stacked experts are tensors of the module's own name.
        is_bare = matrix.name.endswith((".experts.gate_up_proj", ".experts.down_proj"))
        names = [module if is_bare else f"{module}.weight" for module in matrix.modules]
        self._check(names, (matrix.n_out, matrix.n_in))
        return names

    def _tensor(self, name: str) -> Tensor | _SafeTensor:
        if tensor := self._find(name):
            return tensor
        raise CorruptModel(self.folder, f"the tensor {name} is missing")

    def _check(self, names: list[str], stacked: tuple[int, ...]) -> None:
        tensors = [self._tensor(name) for name in names]
        shapes = [tensor.shape for tensor in tensors]
        shapes = [(each[0] * each[1], each[2]) if len(each) == 3 else each for each in shapes]
        widths_match = all(shape and shape[1:] == stacked[1:] for shape in shapes)
        if not widths_match or sum(shape[0] for shape in shapes) != stacked[0]:
            fault = f"the shape of {names[0]} disagrees with config.json"
            raise CorruptModel(tensors[0].path, fault)

    def _read(self, name: str, step: int) -> Iterator[Array]:
        tensor = self._tensor(name)
        is_stack = len(tensor.shape) == 3
        for rows in tensor.floats(max(1, step // tensor.shape[1]) if is_stack else step):
            if not np.isfinite(rows).all():
                raise CorruptModel(tensor.path, f"the tensor {name} holds NaN or infinity")
            yield rows.reshape(-1, rows.shape[2]) if is_stack else rows
