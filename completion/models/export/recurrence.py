"""Gated DeltaNet and Mamba-2, both as ONNX Runtime's LinearAttention.

All between the projections is in fp32, as a state adds up the rounding of a whole prompt.
"""

import numpy as np
from onnx import TensorProto

from completion.models.architectures.network import Recurrence
from completion.models.export.matrices import project
from completion.models.export.writer import GraphWriter

_UNIT_EPSILON = 1e-6


def recur(graph: GraphWriter, x: str, recurrence: Recurrence, index: int) -> str:
    nodes = _Nodes(graph, recurrence, index)
    return graph.narrow(nodes.delta_net(x) if recurrence.rule == "delta" else nodes.mamba(x))


class _Nodes:
    def __init__(self, graph: GraphWriter, recurrence: Recurrence, index: int) -> None:
        self._graph = graph
        self._recurrence = recurrence
        self._index = index

    def delta_net(self, x: str) -> str:
        graph = self._graph
        own = self._recurrence
        assert own.rates
        inputs = graph.widen(project(graph, x, own.inputs))
        channels, gate = graph.split(inputs, (own.convolution.n_out, own.value_width), axis=2)
        widths = own.key_width, own.key_width, own.value_width
        query, key, value = graph.split(self._convolve(channels), widths, axis=2)
        rates = graph.widen(project(graph, x, own.rates))
        strength, step = graph.split(rates, (own.n_heads, own.n_heads), axis=2)
        read = self._remember(
            [self._unit(query), self._unit(key), value],
            [self._decay(self._step(step)), graph.op("Sigmoid", strength)],
            "gated_delta",
            scale=own.key_size**-0.5,
        )
        normed = self._norm(graph.reshape(read, 0, -1, own.value_size))
        return graph.op("Mul", graph.reshape(normed, 0, -1, own.value_width), graph.silu(gate))

    def mamba(self, x: str) -> str:
        graph = self._graph
        own = self._recurrence
        assert own.skip
        inputs = graph.widen(project(graph, x, own.inputs))
        widths = own.value_width, own.convolution.n_out, own.n_heads
        gate, channels, step = graph.split(inputs, widths, axis=2)
        widths = own.value_width, own.key_width, own.key_width
        value, key, query = graph.split(self._convolve(channels), widths, axis=2)
        step = self._step(step)
        by_head = graph.reshape(value, 0, 0, own.n_heads, own.value_size)

        def value_times(factors: str) -> str:
            return graph.reshape(graph.op("Mul", by_head, factors), 0, 0, own.value_width)

        written = value_times(graph.reshape(step, 0, 0, own.n_heads, 1))
        read = self._remember([query, key, written], [self._decay(step)], "gated", scale=1.0)
        read = graph.op("Add", read, value_times(graph.weight(own.skip.name, (own.n_heads, 1))))
        return self._norm(graph.op("Mul", read, graph.silu(gate)))

    def _state(self, kind: str) -> tuple[str, str]:
        """An input and an output that the worker binds to two different snapshots."""
        shape: list[int | str] = ["batch", *self._recurrence.state_shapes[kind]]
        before = self._graph.input(f"before.{self._index}.{kind}", TensorProto.FLOAT, *shape)
        return before, self._graph.output(f"after.{self._index}.{kind}", TensorProto.FLOAT, *shape)

    def _convolve(self, x: str) -> str:
        graph = self._graph
        taps = self._recurrence.convolution
        weight = graph.widen(graph.weight(f"{taps.name}.weight", (taps.n_out, 1, taps.n_in)))
        bias = graph.widen(graph.weight(f"{taps.name}.bias")) if taps.bias else ""
        before, after = self._state("recent")
        by_channel = graph.op("Transpose", x, perm=[0, 2, 1])
        (result,) = graph.fresh(1)
        inputs = [by_channel, weight, bias, before]
        graph.node("CausalConvWithState", inputs, [result, after], activation="silu", ndim=1)
        return graph.op("Transpose", result, perm=[0, 2, 1])

    def _remember(self, qkv: list[str], rates: list[str], rule: str, scale: float) -> str:
        own = self._recurrence
        query, key, value = qkv
        n_turns = own.n_heads // own.n_key_heads if own.takes_turns else 1
        if n_turns > 1:
            query, key = (self._graph.op("Concat", *[x] * n_turns, axis=2) for x in (query, key))
        before, after = self._state("memory")
        (read,) = self._graph.fresh(1)
        self._graph.node(
            "LinearAttention",
            [query, key, value, before, *rates],
            [read, after],
            q_num_heads=own.n_key_heads * n_turns,
            kv_num_heads=own.n_heads,
            update_rule=rule,
            scale=scale,
            chunk_size=64,
        )
        return read

    def _step(self, x: str) -> str:
        """Softplus, spelt out, as WebGPU has none. In this form nothing overflows."""
        op = self._graph.op
        x = op("Add", x, self._graph.weight(self._recurrence.step_bias.name))
        small = op("Add", op("Exp", op("Neg", op("Abs", x))), self._graph.constant(1, np.float32))
        return op("Add", op("Relu", x), op("Log", small))

    def _decay(self, step: str) -> str:
        op = self._graph.op
        rates = op("Exp", self._graph.weight(self._recurrence.log_decay.name))
        return op("Mul", step, op("Neg", rates))

    def _unit(self, x: str) -> str:
        """Each head scaled to a length of one, which is an RMSNorm with a constant weight."""
        graph = self._graph
        size = self._recurrence.key_size
        weight = graph.filled(size, size**-0.5)
        normed = self._rms_norm(graph.reshape(x, 0, -1, size), weight, _UNIT_EPSILON / size)
        return graph.reshape(normed, 0, -1, self._recurrence.key_width)

    def _norm(self, x: str) -> str:
        norm = self._recurrence.norm
        weight = self._graph.widen(self._graph.weight(f"{norm.name}.weight"))
        return self._rms_norm(x, weight, norm.epsilon)

    def _rms_norm(self, x: str, weight: str, epsilon: float) -> str:
        kind = "SimplifiedLayerNormalization"
        return self._graph.op(kind, x, weight, axis=-1, epsilon=epsilon, stash_type=1)
