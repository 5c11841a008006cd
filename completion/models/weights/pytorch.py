"""Finding the tensors of a `pytorch_model.bin`, with no torch and no pickled code run.

The file is an uncompressed zip: a pickle that describes the tensors, and an entry for each storage.
"""

import io
import math
import pickle
import pickletools
import struct
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

from completion.base.errors import MidlineError
from completion.base.units import MIB
from completion.models.files import CorruptModel
from completion.models.weights.tensors import Tensor

_MAX_PICKLE_BYTES = 4 * MIB
_FLOATS = {"FloatStorage": ("F32", 4), "HalfStorage": ("F16", 2), "BFloat16Storage": ("BF16", 2)}
# Masks and counters, which some checkpoints hold and no graph reads.
_UNUSED = ("BoolStorage", "ByteStorage", "IntStorage", "LongStorage")
_RESAVE = "Use a copy of the model in safetensors or GGUF."


class _StorageView(NamedTuple):
    storage: tuple[str, str]
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    """Every name in the pickle gets a stand-in that only records its arguments, or is refused."""

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _StorageView(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch", _ if name in _FLOATS or name in _UNUSED:
                return name
        raise MidlineError(f"its pickle asks to run {module}.{name}, and Midline runs none")

    def persistent_load(self, pid: Any) -> tuple[str, str]:
        _, storage_type, key, *_ = pid
        return storage_type, key


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        with path.open("rb") as file:
            if file.read(1) == pickle.PROTO:
                raise MidlineError("it is in the format of PyTorch before 1.6, which is no zip")
            archive = zipfile.ZipFile(file)
            index = next(each for each in archive.infolist() if each.filename.endswith("/data.pkl"))
            root = index.filename.removesuffix("data.pkl")
            return {
                name: _located(path, file, archive.getinfo(f"{root}data/{view.storage[1]}"), view)
                for name, view in _unpickled(archive, index).items()
                if isinstance(view, _StorageView) and view.shape and view.storage[0] in _FLOATS
            }
    except MidlineError as error:
        raise MidlineError(f"Cannot use {path}: {error}. {_RESAVE}") from error
    except Exception as error:  # A damaged pickle may raise anything.
        raise CorruptModel(path, f"not a PyTorch checkpoint: {error!r}") from error


def _unpickled(archive: zipfile.ZipFile, index: zipfile.ZipInfo) -> Any:
    if index.file_size > _MAX_PICKLE_BYTES:
        raise ValueError("its list of tensors is too large")
    data = archive.read(index)
    # The unpickler would make room for any index or length that a damaged file states.
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name in ("PUT", "LONG_BINPUT", "FRAME") and int(argument or 0) > len(data):
            raise ValueError("its list of tensors is damaged")
    return _Unpickler(io.BytesIO(data)).load()


def _located(
    path: Path, file: io.BufferedReader, entry: zipfile.ZipInfo, view: _StorageView
) -> Tensor:
    kind, width = _FLOATS[view.storage[0]]
    shape = tuple(map(int, view.shape))
    for axis, stride in enumerate(view.strides):
        if shape[axis] > 1 and stride != math.prod(shape[axis + 1 :]):
            raise MidlineError("a tensor in it is not stored row after row")
    if entry.compress_type != zipfile.ZIP_STORED:
        raise MidlineError("it has been compressed")
    start = int(view.start) * width
    n_bytes = math.prod(shape) * width
    if min(shape) < 0 or not 0 <= start <= entry.file_size - n_bytes:
        raise ValueError("a tensor lies outside its storage")
    # An entry's own header is 30 bytes, the last four of which give the lengths of what follows.
    file.seek(entry.header_offset + 26)
    data = entry.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))
    return Tensor(path, data + start, n_bytes, shape, kind)
