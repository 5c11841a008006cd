"""A thin layer over ONNX's protobufs, for graphs whose weights lie in an external file."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from completion.models.layout import Layout

WEIGHTS_FILE = "weights.bin"
# Old enough for the CUDA 12 and MIGraphX runtimes.
_OPSET = 17
_IR_VERSION = 8
_MICROSOFT = "com.microsoft"
_MICROSOFT_OPERATORS = {
    "CausalConvWithState",
    "FastGelu",
    "GatherBlockQuantized",
    "GroupQueryAttention",
    "LinearAttention",
    "MatMulIntegerToFloat",
    "MatMulNBits",
    "MoE",
    "QMoE",
    "SkipSimplifiedLayerNormalization",
}


class GraphWriter:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.floats: int = helper.np_dtype_to_tensor_dtype(layout.floats)
        self._graph = onnx.GraphProto(name="midline")
        self._declared: set[str] = set()

    def input(self, name: str, dtype: int, *shape: int | str) -> str:
        if self._is_new(name):
            self._graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def output(self, name: str, dtype: int, *shape: int | str) -> str:
        self._graph.output.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def weight(self, stored_as: str, shape: tuple[int, ...] | None = None) -> str:
        """A tensor of the weights file. With `shape`, a second view of the same bytes."""
        stored = self.layout.tensors[stored_as]
        name = f"{stored_as}.view" if shape else stored_as
        if self._is_new(name):
            tensor = self._graph.initializer.add(
                name=name,
                data_type=helper.np_dtype_to_tensor_dtype(stored.dtype),
                dims=shape or stored.shape,
                data_location=TensorProto.EXTERNAL,
            )
            place = {"location": WEIGHTS_FILE, "offset": stored.offset, "length": stored.n_bytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        return name

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        name = f"{np.dtype(dtype).name}:{value}"
        if self._is_new(name):
            self._graph.initializer.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def filled(self, size: int, value: float) -> str:
        return self.array(f"{size}x{value}", np.full(size, value, np.float32))

    def array(self, name: str, values: NDArray[Any]) -> str:
        """A small tensor that is kept in the graph itself."""
        if self._is_new(name):
            self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def fresh(self, count: int) -> list[str]:
        """Names for the outputs of the next node."""
        return [f"v{len(self._graph.node)}.{index}" for index in range(count)]

    def node(self, kind: str, inputs: list[str], outputs: list[str], **attributes: Any) -> None:
        domain = _MICROSOFT if kind in _MICROSOFT_OPERATORS else ""
        name = f"{kind}.{len(self._graph.node)}"
        node = helper.make_node(kind, inputs, outputs, name, domain=domain, **attributes)
        self._graph.node.append(node)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        outputs = self.fresh(1)
        self.node(kind, list(inputs), outputs, **attributes)
        return outputs[0]

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(list(shape)), allowzero=0)

    def rows(self, table: str, indexes: str) -> str:
        return self.op("Gather", table, indexes, axis=0)

    def split(self, x: str, sizes: tuple[int, ...], axis: int) -> list[str]:
        outputs = self.fresh(len(sizes))
        self.node("Split", [x, self.constant(list(sizes))], outputs, axis=axis)
        return outputs

    def silu(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))

    def widen(self, x: str) -> str:
        return x if self.floats == TensorProto.FLOAT else self.op("Cast", x, to=TensorProto.FLOAT)

    def narrow(self, x: str) -> str:
        return x if self.floats == TensorProto.FLOAT else self.op("Cast", x, to=self.floats)

    def finish(self) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(
            self._graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="midline"
        )

    def _is_new(self, name: str) -> bool:
        new = name not in self._declared
        self._declared.add(name)
        return new
