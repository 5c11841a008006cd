"""A GGUF file's metadata and list of tensors, read without touching its weights.

`gguf.GGUFReader` takes seconds and hundreds of megabytes for a large vocabulary, and believes every
count that a damaged file states. This steps over the vocabulary, and checks each count first.
"""

import math
import mmap
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, GGUFValueType

from completion.base.errors import MidlineError
from completion.base.units import MIB, show_size
from completion.models.architectures import INSTEAD
from completion.models.gguf.names import PART
from completion.models.weights.tensors import Tensor

# Several times the largest published vocabulary.
MAX_HEADER_BYTES = 64 * MIB
_MAX_ITEMS = 1 << 20
_MAX_ENTRIES = 1 << 16
_STRINGS_AT_ONCE = 256
_NUMBERS = {
    GGUFValueType.UINT8: "<B",
    GGUFValueType.INT8: "<b",
    GGUFValueType.UINT16: "<H",
    GGUFValueType.INT16: "<h",
    GGUFValueType.UINT32: "<I",
    GGUFValueType.INT32: "<i",
    GGUFValueType.UINT64: "<Q",
    GGUFValueType.INT64: "<q",
    GGUFValueType.FLOAT32: "<f",
    GGUFValueType.FLOAT64: "<d",
    GGUFValueType.BOOL: "<?",
}
Buffer = bytes | mmap.mmap


class Unusable(MidlineError):
    """Midline cannot run this file. `cause` alone is short enough for a listing."""

    def __init__(self, path: Path, cause: str, fix: str = INSTEAD) -> None:
        super().__init__(f"Cannot use {path}: {cause}. {fix}")
        self.cause = cause


class DamagedGguf(Unusable):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause, "Download or copy it again.")


class CutShort(DamagedGguf):
    """The header goes on past the bytes at hand."""


@dataclass(frozen=True, slots=True)
class Strings:
    """An array of strings, left as the file has it: each after its length in eight bytes."""

    raw: bytes
    count: int

    def __iter__(self) -> Iterator[bytes]:
        reader = _HeaderParser(self.raw, Path())
        return (reader.string() for _ in range(self.count))

    def __contains__(self, text: str) -> bool:
        return struct.pack("<Q", len(text.encode())) + text.encode() in self.raw

    def at(self, index: int) -> bytes:
        reader = _HeaderParser(self.raw, Path())
        reader.skip_strings(index)
        return reader.string()


@dataclass(frozen=True, slots=True)
class Header:
    path: Path
    values: dict[str, Any]
    tensors: dict[str, Tensor]

    @property
    def architecture(self) -> str:
        return str(self.values.get("general.architecture"))

    def setting(self, key: str, default: Any = None) -> Any:
        """One of the architecture's own keys, such as `block_count`. Required without a default."""
        value = self.values.get(f"{self.architecture}.{key}", default)
        if value is None:
            raise DamagedGguf(self.path, f"it lacks the key {self.architecture}.{key}")
        return value.tolist() if isinstance(value, np.ndarray) else value

    def tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            raise Unusable(self.path, f"it lacks the tensor {name}")
        return self.tensors[name]


def read_header(path: Path) -> Header:
    try:
        size = path.stat().st_size
        if size == 0:
            raise DamagedGguf(path, "it is empty")
        length = min(size, MAX_HEADER_BYTES)
        with (
            path.open("rb") as file,
            mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ) as start,
        ):
            return parse_header(start, path, size)
    except FileNotFoundError:
        raise Unusable(path, "there is no such file", "Check the path.") from None
    except OSError as error:
        raise Unusable(
            path, f"it cannot be read ({error.strerror})", "Check its permissions."
        ) from error


def parse_header(start: Buffer, path: Path, size: int) -> Header:
    """Parses the header from the first bytes of a file of `size` bytes."""
    reader = _HeaderParser(start, path)
    _check_signature(reader)
    n_tensors = reader.count(_MAX_ENTRIES)
    n_values = reader.count(_MAX_ENTRIES)
    values = {reader.text(): reader.value() for _ in range(n_values)}
    listed = [(reader.text(), reader.shape(), reader.numbers("<IQ")) for _ in range(n_tensors)]
    alignment = values.get("general.alignment", 32)
    if type(alignment) is not int or alignment < 1:
        raise DamagedGguf(path, "its alignment is no positive number")
    data = -(-reader.at // alignment) * alignment
    tensors = {}
    for name, shape, (type_id, offset) in listed:
        if type_id not in GGML_QUANT_SIZES:
            raise Unusable(path, f"the tensor {name} has the unknown type {type_id}")
        kind = GGMLQuantizationType(type_id)
        block, block_bytes = GGML_QUANT_SIZES[kind]
        if not shape or 0 in shape or shape[-1] % block:
            raise DamagedGguf(path, f"the tensor {name} has an impossible shape")
        n_bytes = math.prod(shape) // block * block_bytes
        tensors[name] = Tensor(path, data + offset, n_bytes, shape, kind.name)
    end = max((each.offset + each.n_bytes for each in tensors.values()), default=0)
    if end > size:
        raise DamagedGguf(path, f"it is cut short, by {show_size(max(end - size, 1024))}")
    return Header(path, values, tensors)


class _HeaderParser:
    def __init__(self, buffer: Buffer, path: Path) -> None:
        self._buffer = buffer
        self.path = path
        self.at = 0

    def take(self, n_bytes: int) -> bytes:
        start = self.at
        self.at += n_bytes
        if self.at > MAX_HEADER_BYTES:
            raise DamagedGguf(self.path, "its header states an impossible length")
        if self.at > len(self._buffer):
            raise CutShort(self.path, "it is cut short, inside its header")
        return self._buffer[start : self.at]

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def count(self, most: int, layout: str = "<Q") -> int:
        (count,) = self.numbers(layout)
        if count > most:
            raise DamagedGguf(self.path, f"its header states an impossible count, {count}")
        return int(count)

    def string(self) -> bytes:
        return self.take(int.from_bytes(self.take(8), "little"))

    def text(self) -> str:
        return self.string().decode(errors="replace")

    def shape(self) -> tuple[int, ...]:
        return self.numbers(f"<{self.count(4, '<I')}Q")[::-1]

    def value(self) -> Any:
        (kind,) = self.numbers("<I")
        if kind == GGUFValueType.STRING:
            return self.text()
        if kind != GGUFValueType.ARRAY:
            return self.numbers(self._layout(kind))[0]
        (kind,) = self.numbers("<I")
        count = self.count(_MAX_ITEMS)
        if kind != GGUFValueType.STRING:
            layout = self._layout(kind)
            return np.frombuffer(self.take(count * struct.calcsize(layout)), layout)
        start = self.at
        self.skip_strings(count)
        return Strings(self._buffer[start : self.at], count)

    def skip_strings(self, count: int) -> None:
        for done in range(0, count, _STRINGS_AT_ONCE):
            n_strings = min(_STRINGS_AT_ONCE, count - done)
            run = _short_strings().match(self._buffer, self.at)
            if run and n_strings == _STRINGS_AT_ONCE:
                self.at = run.end()
            else:
                for _ in range(n_strings):
                    self.string()

    def _layout(self, kind: GGUFValueType) -> str:
        if kind not in _NUMBERS:
            raise DamagedGguf(self.path, f"its header has a value of the unknown type {kind}")
        return _NUMBERS[kind]


@cache
def _short_strings() -> re.Pattern[bytes]:
    """Matches a run of strings in about half the time that a loop steps over them."""
    each = b"|".join(re.escape(bytes([n])) + b".{%d}" % (7 + n) for n in range(256))
    short = rb"(?=.\x00\x00\x00\x00\x00\x00\x00)(?:%s)" % each
    return re.compile(b"(?:%s){%d}+" % (short, _STRINGS_AT_ONCE), re.DOTALL)


def _check_signature(reader: _HeaderParser) -> None:
    path = reader.path
    magic = reader.take(4)
    if magic == b"vers":
        raise Unusable(path, "it is a Git LFS pointer, not the model", "Run `git lfs pull`.")
    if magic in (b"lmgg", b"fmgg", b"tjgg"):
        raise Unusable(path, "it is in GGML's format from before GGUF", "Download a newer copy.")
    if magic != b"GGUF":
        raise DamagedGguf(path, "it does not begin as a GGUF file does")
    (version,) = reader.numbers("<I")
    if version in (2 << 24, 3 << 24):
        raise Unusable(path, "it is big-endian", "Download the usual, little-endian copy.")
    if version not in (2, 3):
        raise Unusable(path, f"it is GGUF version {version}, and Midline reads 2 and 3")


def read_whole(path: Path, read: Callable[[Path], Header] = read_header) -> Header:
    """Reads a model that may be split: the first part's metadata, and all parts' tensors."""
    first = read(path)
    count = first.values.get("split.count", 0)
    if type(count) is not int or count < 2:
        return first
    if first.values.get("split.no") != 0:
        name = PART.sub(r"-00001-of-\2.gguf", path.name)
        raise Unusable(path, "it is a later part of a split model", f"Name the first, {name}.")
    if not PART.search(path.name):
        fix = f"Their names must end like -00001-of-{count:05}.gguf."
        raise Unusable(path, f"it is one of {count} parts, and the others cannot be found", fix)
    tensors = dict(first.tensors)
    for index in range(1, count):
        other = path.with_name(PART.sub(f"-{index + 1:05}-of-{count:05}.gguf", path.name))
        try:
            part = read(other)
        except Unusable as error:
            raise DamagedGguf(path, f"in part {index + 1} of {count}, {error.cause}") from error
        if part.values.get("split.no") != index:
            raise DamagedGguf(path, f"{other.name} is not its part {index + 1}")
        tensors |= part.tensors
    if len(tensors) != first.values.get("split.tensors.count", len(tensors)):
        raise DamagedGguf(path, "its parts do not belong together")
    return replace(first, tensors=tensors)
