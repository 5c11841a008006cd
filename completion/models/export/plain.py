"""The graph for MIGraphX, in standard operators.

MIGraphX's GroupQueryAttention treats every run of several tokens as a first prompt, and its
norms overflow in fp16. Norms and attention scores are therefore spelt out here, in fp32.
"""

import numpy as np
from onnx import TensorProto

from completion.models.architectures.network import Attention, Experts, Norm, Recurrence, Rotary
from completion.models.export.decoder import Decoder
from completion.models.layout import Layout


class PlainDecoder(Decoder):
    batch = 1

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        # Layers share these.
        self._angles: dict[Rotary, list[str]] = {}
        self._masks: dict[int | None, str] = {}

    def norm(self, x: str, norm: Norm) -> str:
        graph = self.graph
        op = self.graph.op
        x = graph.widen(x)
        if norm.centred:
            x = op("Sub", x, op("ReduceMean", x, axes=[-1], keepdims=1))
        variance = op("ReduceMean", op("Mul", x, x), axes=[-1], keepdims=1)
        x = op("Div", x, op("Sqrt", op("Add", variance, self._number(norm.epsilon))))
        x = op("Mul", graph.narrow(x), graph.weight(f"{norm.name}.weight"))
        return op("Add", x, graph.weight(f"{norm.name}.bias")) if norm.centred else x

    def gelu(self, x: str) -> str:
        op = self.graph.op
        x = self.graph.widen(x)
        # x * sigmoid(2u) is 0.5 * x * (1 + tanh(u)), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
        square = op("Mul", op("Mul", x, x), self._number(0.0713548163))
        inner = op("Mul", x, op("Add", square, self._number(1.5957691216)))
        return self.graph.narrow(op("Mul", x, op("Sigmoid", inner)))

    def recur(self, x: str, recurrence: Recurrence, index: int) -> str:
        raise TypeError("standard operators have no recurrence; see devices/operators.py")

    def consult(self, x: str, experts: Experts) -> str:
        raise TypeError("standard operators have no experts; see devices/operators.py")

    def attend(self, qkv: str, attention: Attention, index: int) -> str:
        if attention.gated:
            raise TypeError("gated attention comes only with a recurrence")
        graph = self.graph
        op = self.graph.op
        heads = self.network.heads
        counts = (heads.n_query, heads.n_kv, heads.n_kv)
        by_head = graph.reshape(qkv, 1, -1, sum(counts), heads.size)
        query, key, value = graph.split(op("Transpose", by_head, perm=[0, 2, 1, 3]), counts, 1)
        if attention.query_norm and attention.key_norm:
            query = self.norm(query, attention.query_norm)
            key = self.norm(key, attention.key_norm)
        if attention.rotary:
            query = self._rotate(query, attention.rotary)
            key = self._rotate(key, attention.rotary)
        keys = self._store(key, "key", index)
        values = self._store(value, "value", index)

        # The query heads that share a key head become extra rows, so keys are never repeated.
        query = graph.widen(graph.reshape(query, 1, heads.n_kv, -1, heads.size))
        query = op("Mul", query, self._number(self.network.score_scale))
        scores = op("MatMul", query, op("Transpose", graph.widen(keys), perm=[0, 1, 3, 2]))
        if attention.window not in self._masks:
            self._masks[attention.window] = self._mask(attention.window)
        scores = op("Add", scores, self._masks[attention.window])
        shares = graph.narrow(op("Softmax", scores, axis=-1))
        mixed = graph.reshape(op("MatMul", shares, values), 1, heads.n_query, -1, heads.size)
        return graph.reshape(op("Transpose", mixed, perm=[0, 2, 1, 3]), 1, -1, heads.widths[0])

    def _number(self, value: float) -> str:
        return self.graph.constant(value, np.float32)

    def _store(self, rows: str, kind: str, index: int) -> str:
        past, present = self.cache(kind, index)
        n_kv = self.network.heads.n_kv
        places = self.graph.input("cache_rows", TensorProto.INT64, 1, n_kv, "length", 3)
        self.graph.node("ScatterND", [past, places, rows], [present], reduction="none")
        return present

    def _rotate(self, x: str, rotary: Rotary) -> str:
        graph = self.graph
        op = self.graph.op
        if rotary not in self._angles:
            tables = map(graph.weight, self.layout.rotary_tables[rotary])
            self._angles[rotary] = [graph.rows(table, self.positions()) for table in tables]
        cos, sin = self._angles[rotary]
        half = self.network.heads.size // 2
        first, second = self.graph.split(x, (half, half), axis=3)
        turned_first = op("Sub", op("Mul", first, cos), op("Mul", second, sin))
        turned_second = op("Add", op("Mul", second, cos), op("Mul", first, sin))
        return op("Concat", turned_first, turned_second, axis=3)

    def _mask(self, window: int | None) -> str:
        """Zero where a row of the scores may look, and hugely negative elsewhere."""
        graph = self.graph
        op = self.graph.op
        columns = graph.input("cache_positions", TensorProto.INT32, "capacity")
        distance = op("Sub", graph.reshape(self.positions(), -1, 1), columns)
        hidden = self._number(-1e30)
        visible = self._number(0.0)
        mask = op("Where", op("Less", distance, graph.constant(0, np.int32)), hidden, visible)
        if window:
            mask = op("Where", op("Less", distance, graph.constant(window, np.int32)), mask, hidden)
        group = self.network.heads.n_query // self.network.heads.n_kv
        return op("Concat", *[mask] * group, axis=0)
